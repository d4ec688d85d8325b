package request

import (
	"errors"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

var errOperation = errors.New("it must be 0 for a call, or 1 for a delegatecall")

// readSafeTx reads the signed fields. Those that Safe's own tools leave out when
// they are zero may be left out here, and the digest shows what was taken.
func (p *parser) readSafeTx(outer *object) {
	obj := outer.child("safeTx")
	amount := func(name string) verdict.Amount { return orZero(optional(obj, asAmount, name)) }
	tx := &verdict.SafeTx{
		Safe:           required(outer, asAddress, "safe"),
		To:             required(obj, asAddress, "to"),
		Nonce:          required(obj, asAmount, "nonce"),
		Value:          amount("value"),
		Data:           orZero(optional(obj, asBytes, "data")),
		SafeTxGas:      amount("safeTxGas"),
		BaseGas:        amount("baseGas"),
		GasPrice:       amount("gasPrice"),
		GasToken:       orZero(optional(obj, asAddress, "gasToken")),
		RefundReceiver: orZero(optional(obj, asAddress, "refundReceiver")),
		StatedHash:     optional(outer, asHash, "safeTxHash"),
	}
	if innerHash := optional(obj, asHash, "safeTxHash"); innerHash != nil {
		if tx.StatedHash != nil && *tx.StatedHash != *innerHash {
			obj.failf("safeTxHash", "it disagrees with the request's own safeTxHash")
		}
		tx.StatedHash = innerHash
	}
	operation := orZero(optional(obj, asUint64, "operation"))
	tx.Operation = uint8(operation)
	if operation > 1 {
		obj.fail("operation", errOperation)
	}
	obj.finish()
	p.Subject.Kind = verdict.SafeExecution
	p.Subject.SafeTx = tx
}

// SafeTxOf takes a Safe transaction from a decoded message or call.
func SafeTxOf(fields abi.Value) *verdict.SafeTx {
	return &verdict.SafeTx{
		To:             fields.Field("to").Address(),
		Value:          amountField(fields, "value"),
		Data:           fields.Field("data").Bytes(),
		Operation:      uint8(fields.Field("operation").Big().Uint64()),
		SafeTxGas:      amountField(fields, "safeTxGas"),
		BaseGas:        amountField(fields, "baseGas"),
		GasPrice:       amountField(fields, "gasPrice"),
		GasToken:       fields.Field("gasToken").Address(),
		RefundReceiver: fields.Field("refundReceiver").Address(),
		Nonce:          amountField(fields, "nonce"),
	}
}
