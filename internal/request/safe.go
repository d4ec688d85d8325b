package request

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

var errOperation = errors.New("it must be 0 for a call, or 1 for a delegatecall")

// readSafeTx reads a request that has the Safe beside a member safeTx.
func (p *parser) readSafeTx(outer *object) {
	obj := outer.child("safeTx")
	// Safe's Protocol Kit keeps the fields under data, beside the signatures so far.
	if obj.members["data"].Kind() == jsontext.KindBeginObject {
		fields := obj.child("data")
		obj.drop("signatures")
		obj.finish()
		obj = fields
	}
	p.readSafeFields(outer, obj)
	obj.finish()
}

// fromEither reads a member that an object or the one around it may have. If both have it, they must agree.
func fromEither[T comparable](outer, obj *object, read func(jsontext.Value) (T, error), names ...string) *T {
	outerValue := optional(outer, read, names...)
	innerValue := optional(obj, read, names...)
	if outerValue != nil && innerValue != nil && *outerValue != *innerValue {
		obj.failf(names[0], "it disagrees with the request's own %s", names[0])
	}
	return cmp.Or(outerValue, innerValue)
}

// readSafeFields reads the signed fields. Those that Safe's own tools leave out when
// they are zero may be left out here, and the digest shows what was taken.
func (p *parser) readSafeFields(outer, obj *object) {
	obj.drop(safeServiceNames...)
	safe := fromEither(outer, obj, asAddress, "safe", "safeAddress")
	if safe == nil {
		outer.failf("safe", "it is missing; a Safe transaction needs the address of its Safe")
	}
	amount := func(name string) verdict.Amount { return orZero(optional(obj, asAmount, name)) }
	tx := &verdict.SafeTx{
		Safe:           orZero(safe),
		To:             required(obj, asAddress, "to"),
		Nonce:          required(obj, asAmount, "nonce"),
		Value:          amount("value"),
		Data:           orZero(optional(obj, asBytes, "data")),
		SafeTxGas:      amount("safeTxGas"),
		BaseGas:        amount("baseGas"),
		GasPrice:       amount("gasPrice"),
		GasToken:       orZero(optional(obj, asAddress, "gasToken")),
		RefundReceiver: orZero(optional(obj, asAddress, "refundReceiver")),
		StatedHash:     fromEither(outer, obj, asHash, "safeTxHash", "contractTransactionHash"),
	}
	operation := orZero(optional(obj, asUint64, "operation"))
	tx.Operation = uint8(operation)
	if operation > 1 {
		obj.fail("operation", errOperation)
	}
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
