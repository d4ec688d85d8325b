package request

import (
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// signature is that of a transaction or an authorisation.
type signature struct {
	r, s   verdict.Amount
	parity uint8
	// v is as it was given, or zero. From 27 up, it also says which chain a legacy transaction names.
	v uint64
}

// The values of v for a parity of 0. EIP-155 adds twice the chain id to the second.
const (
	chainlessV = 27
	eip155V    = 35
)

// readSignature reads r, s and the parity, which ethers 6 puts in an object of their own. It returns nil if r and s are zero or absent.
func readSignature(outer *object) *signature {
	obj := outer
	if name, isNested := outer.find("sig", "signature"); isNested {
		obj = outer.child(name)
		obj.drop("_type")
		// Here v is always 27 or 28, and networkV is what a legacy transaction carries.
		if networkV, ok := obj.take("networkV"); ok {
			obj.members["v"] = networkV
		}
		defer obj.finish()
	}
	found := &signature{r: orZero(optional(obj, asAmount, "r")), s: orZero(optional(obj, asAmount, "s"))}
	parity := optional(obj, asUint64, "yParity")
	if v := optional(obj, asUint64, "v"); v != nil {
		parityOfV := parityOf(*v)
		if parity != nil && *parity != parityOfV {
			obj.failf("yParity", "it disagrees with v")
		}
		parity = &parityOfV
		found.v = *v
	}
	if found.r.Sign() == 0 && found.s.Sign() == 0 {
		return nil
	}
	// Any parity above 1 is invalid. The cap keeps a large one from wrapping around to a valid one.
	found.parity = uint8(min(orZero(parity), 2))
	return found
}

func parityOf(v uint64) uint64 {
	switch {
	case v >= eip155V:
		return (v - eip155V) % 2
	case v >= chainlessV:
		return v - chainlessV
	default:
		return v
	}
}

// minedNames are what a node or a library adds to a transaction that has been sent.
var minedNames = []string{
	"blockHash", "blockNumber", "blockTimestamp", "transactionIndex", "index", "confirmations", "creates", "_type", "typeHex",
}

// readSigned reads a transaction that comes as its fields and a signature. It is serialized again, so that the signature says who sent it.
func (p *parser) readSigned(obj *object, tx *verdict.Tx, txType uint64, signed signature) {
	obj.drop(minedNames...)
	if obj.err() != nil {
		return
	}
	encoded, err := serialize(tx, txType, p.innermostChain(), signed)
	if err != nil {
		obj.failf("r", "the fields and the signature make no transaction (%s); give the serialized one", verdict.Clean(err.Error(), 120))
		return
	}
	p.readEncoded(obj, "r", encoded)
}

// serialize leaves it to go-ethereum to say which fields a type has. So the gasPrice that a node adds to every type counts only if signed.
func serialize(tx *verdict.Tx, txType, chainID uint64, signed signature) ([]byte, error) {
	quantity := func(amount *verdict.Amount) *hexutil.Big { return (*hexutil.Big)(orZero(amount).Big()) }
	v := uint64(signed.parity)
	switch {
	case txType == types.LegacyTxType && signed.v >= chainlessV:
		v = signed.v
	case txType == types.LegacyTxType:
		v += eip155V + 2*chainID
	}
	authorizations := []types.SetCodeAuthorization{}
	for _, authorization := range tx.AuthorizationList {
		authorizations = append(authorizations, authorization.SetCode())
	}
	fields, err := json.Marshal(map[string]any{
		"type": hexutil.Uint64(txType), "chainId": hexutil.Uint64(chainID), "nonce": hexutil.Uint64(orZero(tx.Nonce)),
		"to": tx.To, "value": quantity(&tx.Value), "input": tx.Data,
		"gas": hexutil.Uint64(orZero(tx.Gas)), "gasPrice": quantity(tx.GasPrice),
		"maxFeePerGas": quantity(tx.MaxFeePerGas), "maxPriorityFeePerGas": quantity(tx.MaxPriorityFeePerGas),
		"maxFeePerBlobGas": quantity(tx.MaxFeePerBlobGas), "blobVersionedHashes": tx.BlobHashes,
		"accessList": tx.AccessList, "authorizationList": authorizations,
		"v": hexutil.Uint64(v), "r": quantity(&signed.r), "s": quantity(&signed.s),
	})
	if err != nil {
		return nil, err
	}
	var whole types.Transaction
	if err := whole.UnmarshalJSON(fields); err != nil {
		return nil, err
	}
	return whole.MarshalBinary()
}
