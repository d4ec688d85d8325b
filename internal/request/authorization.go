package request

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/verdict"
)

// readAuthorization reads an EIP-7702 authorisation, signed or not.
func readAuthorization(o *object) verdict.Authorization {
	number := func(names ...string) uint256.Int {
		return *uint256.MustFromBig(orZero(optional(o, asAmount, names...)).Big())
	}
	signed := types.SetCodeAuthorization{
		ChainID: *uint256.NewInt(required(o, asChainNumber, "chainId")),
		Address: required(o, asAddress, "address", "contractAddress"),
		Nonce:   required(o, asUint64, "nonce"),
		R:       number("r"), S: number("s"),
	}
	parity := optional(o, asUint64, "yParity")
	if v := optional(o, asUint64, "v"); v != nil {
		agree(o, "yParity", parity, *v%27)
		parity = new(*v % 27)
	}
	signed.V = uint8(min(orZero(parity), 2))
	authorization, err := authorizationOf(signed)
	if err != nil {
		o.fail("", err)
	}
	return authorization
}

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
	authorization.Signer, authorization.Signature = &signer, slices.Concat(signed.R.PaddedBytes(32), signed.S.PaddedBytes(32), []byte{signed.V})
	return authorization, nil
}

// SetCode returns an authorisation as a transaction carries it.
func SetCode(a verdict.Authorization) types.SetCodeAuthorization {
	signed := types.SetCodeAuthorization{ChainID: *uint256.NewInt(a.ChainID), Address: a.Address, Nonce: a.Nonce}
	if len(a.Signature) == 65 {
		signed.R.SetBytes(a.Signature[:32])
		signed.S.SetBytes(a.Signature[32:64])
		signed.V = a.Signature[64]
	}
	return signed
}

// readDelegation reads an authorisation that is to be signed on its own.
func (p *parser) readDelegation(o *object) {
	authorization := readAuthorization(o)
	p.Subject.Kind, p.Subject.Authorization = verdict.Delegation, &authorization
	if authorization.ChainID != 0 {
		p.nameChain(authorization.ChainID)
	}
	if authorization.Signer != nil {
		p.nameSender(o, "r", *authorization.Signer)
	}
	o.finish()
}
