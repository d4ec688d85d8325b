package request

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/verdict"
)

// ParseAuthorizationList reads a transaction's EIP-7702 authorisations. Its errors are of type *Error.
func ParseAuthorizationList(list jsontext.Value) ([]verdict.Authorization, error) {
	const name = "authorizationList"
	tx := &object{members: map[string]jsontext.Value{name: list}, firstErr: new(error)}
	authorizations := objectList(tx, name, readAuthorization)
	return authorizations, tx.err()
}

// readCarriedAuthorization reads an authorisation of a transaction that is to be judged. It refuses a signature that is
// spelt out as zero: a wallet would sign the transaction with that, and the chain would skip what a run takes as signed.
func readCarriedAuthorization(obj *object) verdict.Authorization {
	hasSignature := obj.has("r", "s", "sig", "signature")
	authorization := readAuthorization(obj)
	if hasSignature && authorization.Signer == nil {
		obj.failf("", "its signature is zero, so the chain would skip it; sign it first, or leave the signature out to ask before signing")
	}
	return authorization
}

// readAuthorization reads an EIP-7702 authorisation, signed or not.
func readAuthorization(obj *object) verdict.Authorization {
	signed := types.SetCodeAuthorization{
		ChainID: *uint256.NewInt(required(obj, asChainNumber, "chainId")),
		Address: required(obj, asAddress, "address", "contractAddress"),
		Nonce:   required(obj, asUint64, "nonce"),
	}
	if found := readSignature(obj); found != nil {
		signed.R = *uint256.MustFromBig(found.r.Big())
		signed.S = *uint256.MustFromBig(found.s.Big())
		signed.V = found.parity
		if found.v >= eip155V {
			obj.failf("", "its signature is not valid: v must be 0, 1, 27 or 28")
		}
	}
	authorization, err := authorizationOf(signed)
	if err != nil {
		obj.fail("", err)
	}
	return authorization
}

// authorizationOf converts an authorisation as a transaction carries it, and recovers its signer if it is signed.
func authorizationOf(signed types.SetCodeAuthorization) (verdict.Authorization, error) {
	authorization := verdict.Authorization{ChainID: signed.ChainID.Uint64(), Address: signed.Address, Nonce: signed.Nonce}
	if signed.ChainID.BitLen() > exactBits {
		return authorization, errors.New("an authorisation's chain id is out of range")
	}
	if signed.R.IsZero() && signed.S.IsZero() {
		return authorization, nil
	}
	signer, err := signed.Authority()
	if err != nil {
		return authorization, fmt.Errorf("an authorisation's signature is not valid: %w", err)
	}
	authorization.Signer = &signer
	authorization.Signature = slices.Concat(signed.R.PaddedBytes(32), signed.S.PaddedBytes(32), []byte{signed.V})
	return authorization, nil
}

// readDelegation reads an authorisation that is to be signed on its own.
func (p *parser) readDelegation(obj *object) {
	authorization := readAuthorization(obj)
	p.Subject.Kind = verdict.Delegation
	p.Subject.Authorization = &authorization
	if authorization.ChainID != 0 {
		p.setChain(authorization.ChainID)
	}
	if authorization.Signer != nil {
		p.setSender(obj, "r", *authorization.Signer)
	}
	obj.finish()
}
