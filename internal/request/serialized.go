package request

import (
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

// readSerialized reads a serialized transaction from a member that may go by several names.
func (p *parser) readSerialized(obj *object, names ...string) {
	name, _ := obj.find(names...)
	p.readEncoded(obj, name, required(obj, asSerialized, names...))
}

// asSerialized also takes hex with no 0x, as Python prints bytes.
var asSerialized = inString(func(text string) ([]byte, error) {
	if isHexDigits(text) {
		text = "0x" + text
	}
	return parseHex(text)
})

// readEncoded reads the bytes of a transaction. Its errors blame the named member.
func (p *parser) readEncoded(obj *object, name string, encoded []byte) {
	raw, err := DecodeRaw(encoded)
	if err != nil {
		obj.fail(name, err)
		return
	}
	amountBits := max(raw.Value().BitLen(), raw.GasFeeCap().BitLen(), raw.GasTipCap().BitLen())
	if raw.Chain.BitLen() > exactBits || amountBits > 256 {
		obj.failf(name, "its chain id, value or fee is out of range")
		return
	}
	p.setChain(raw.Chain.Uint64())

	tx := raw.fields()
	// One authorisation past the limit is enough for checkTx to refuse the list, so no more signers are recovered.
	authorizations := raw.SetCodeAuthorizations()
	for _, signed := range authorizations[:min(len(authorizations), MaxCalls+1)] {
		authorization, err := authorizationOf(signed)
		if err != nil {
			obj.fail(name, err)
		}
		// The signing hash covers the empty signature, so the chain would skip what a run takes as signed.
		if authorization.Signer == nil {
			obj.failf(name, "its authorisation for %s is not signed; ask about the authorisation, and sign it first", signed.Address)
		}
		tx.AuthorizationList = append(tx.AuthorizationList, authorization)
	}
	p.Subject.Kind = verdict.Transaction
	p.Subject.Tx = tx
	p.SigningHash = new(raw.signer().Hash(raw.Transaction))
	checkTx(obj, tx)
	if raw.From != nil {
		checkAgrees(obj, "from", p.Subject.From, *raw.From)
		p.Subject.From = raw.From
		p.TxHash = new(raw.Hash())
	}
	raw.checkRepeated(obj)
}

// checkRepeated checks the fields that some clients send beside the serialized form.
func (raw Raw) checkRepeated(obj *object) {
	tx := raw.fields()
	checkAgrees(obj, "to", optional(obj, asAddress, toNames...), orZero(tx.To))
	checkAgrees(obj, "data", optional(obj, asBytes, dataNames...), []byte(tx.Data))
	checkAgrees(obj, "value", optional(obj, asAmount, valueNames...), tx.Value)
	if raw.From == nil {
		return
	}
	v, r, s := raw.RawSignatureValues()
	checkAgrees(obj, "hash", optional(obj, asHash, "hash"), raw.Hash())
	checkAgrees(obj, "signer", optional(obj, asAddress, "signer"), *raw.From)
	checkAgrees(obj, "v", optional(obj, asAmount, "v"), verdict.NewAmount(v))
	checkAgrees(obj, "r", optional(obj, asAmount, "r"), verdict.NewAmount(r))
	checkAgrees(obj, "s", optional(obj, asAmount, "s"), verdict.NewAmount(s))
}

// fields returns the transaction as a subject holds it, without its authorisations.
func (raw Raw) fields() *verdict.Tx {
	tx := &verdict.Tx{
		BatchCall:  verdict.BatchCall{To: raw.To(), Data: raw.Data(), Value: verdict.NewAmount(raw.Value())},
		Nonce:      new(raw.Nonce()),
		Gas:        new(raw.Gas()),
		AccessList: raw.AccessList(),
		BlobHashes: raw.BlobHashes(),
	}
	if raw.Type() < types.DynamicFeeTxType {
		tx.GasPrice = new(verdict.NewAmount(raw.GasPrice()))
	} else {
		tx.MaxFeePerGas = new(verdict.NewAmount(raw.GasFeeCap()))
		tx.MaxPriorityFeePerGas = new(verdict.NewAmount(raw.GasTipCap()))
	}
	if raw.Type() == types.BlobTxType {
		tx.MaxFeePerBlobGas = new(verdict.NewAmount(raw.BlobGasFeeCap()))
	}
	return tx
}

// checkAgrees fails a member that is stated, and differs from what the serialized form has.
func checkAgrees[T any](obj *object, name string, stated *T, serialized T) {
	if stated != nil && !isSame(*stated, serialized) {
		obj.failf(name, "it disagrees with the serialized transaction")
	}
}
