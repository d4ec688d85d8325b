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
	o := outer.child("safeTx")
	amount := func(name string) verdict.Amount { return orZero(optional(o, asAmount, name)) }
	tx := &verdict.SafeTx{
		Safe: required(outer, asAddress, "safe"), To: required(o, asAddress, "to"), Nonce: required(o, asAmount, "nonce"),
		Value: amount("value"), Data: orZero(optional(o, asBytes, "data")),
		SafeTxGas: amount("safeTxGas"), BaseGas: amount("baseGas"), GasPrice: amount("gasPrice"),
		GasToken: orZero(optional(o, asAddress, "gasToken")), RefundReceiver: orZero(optional(o, asAddress, "refundReceiver")),
		StatedHash: optional(outer, asHash, "safeTxHash"),
	}
	if inner := optional(o, asHash, "safeTxHash"); inner != nil {
		if tx.StatedHash != nil && *tx.StatedHash != *inner {
			o.failf("safeTxHash", "it disagrees with the request's own safeTxHash")
		}
		tx.StatedHash = inner
	}
	operation := orZero(optional(o, asUint64, "operation"))
	if tx.Operation = uint8(operation); operation > 1 {
		o.fail("operation", errOperation)
	}
	o.finish()
	p.Subject.Kind, p.Subject.SafeTx = verdict.SafeExecution, tx
}

// SafeTxOf takes a Safe transaction from a decoded message or call.
func SafeTxOf(fields abi.Value) *verdict.SafeTx {
	amount := func(name string) verdict.Amount { return verdict.NewAmount(fields.Field(name).Big()) }
	return &verdict.SafeTx{
		To: fields.Field("to").Address(), Value: amount("value"), Data: fields.Field("data").Bytes(),
		Operation: uint8(fields.Field("operation").Big().Uint64()), Nonce: amount("nonce"),
		SafeTxGas: amount("safeTxGas"), BaseGas: amount("baseGas"), GasPrice: amount("gasPrice"),
		GasToken: fields.Field("gasToken").Address(), RefundReceiver: fields.Field("refundReceiver").Address(),
	}
}
