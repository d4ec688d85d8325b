package request

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// asMessage reads the argument of personal_sign as wallets do: hex is bytes, and all else is text.
func asMessage(value jsontext.Value) (hexutil.Bytes, error) {
	text, err := asString(value)
	if _, notHex := hexBody(text); err != nil || notHex != nil {
		return []byte(text), err
	}
	if strings.HasPrefix(text, "0X") {
		return nil, errors.New("wallets differ on whether 0X starts hex or text; write 0x")
	}
	return hexBytes(text)
}

func (p *parser) readTypedData(o *object, name string) {
	data, err := abi.ParseTypedData(required(o, asDocument, name))
	if err != nil {
		o.fail(name, err)
		return
	}
	if id := data.ChainID(); id != nil && id.BitLen() > exactBits {
		o.failf(name+".domain.chainId", "it is out of range")
	} else if id != nil {
		p.nameChain(id.Uint64())
	}
	// An owner who signs this signs a Safe transaction, so it is judged as one.
	if address, ok := data.VerifyingContract(); ok && data.EncodedType == safe.TxType {
		tx := SafeTxOf(data.Message)
		tx.Safe, tx.StatedHash = address, new(data.Hash())
		if data.Message.Field("operation").Big().BitLen() > 1 {
			o.fail(name+".message.operation", errOperation)
		}
		p.Subject.Kind, p.Subject.SafeTx = verdict.SafeExecution, tx
		return
	}
	// And one who signs this signs a user operation.
	if address, ok := data.VerifyingContract(); ok && data.EncodedType == userop.Type && data.ChainID() != nil {
		op := userop.Op{UserOperation: UserOperationOf(address, data.Message), Version: userop.V08}
		if op.Hash(data.ChainID().Uint64()) == data.Hash() {
			p.Subject.Kind, p.Subject.UserOperation = verdict.UserOp, op.UserOperation
			return
		}
	}
	p.Subject.Kind = verdict.TypedData
	// So does the owner of a Safe with the ERC-4337 module. The typed data is kept, as its hash is what gets signed.
	if slices.Contains(safe.OperationTypes, data.EncodedType) {
		op := UserOperationOf(data.Message.Field("entryPoint").Address(), data.Message)
		op.Sender = data.Message.Field("safe").Address()
		p.Subject.Kind, p.Subject.UserOperation = verdict.UserOp, op
	}
	if p.Subject.TypedData, err = data.MarshalJSON(); err != nil {
		o.fail(name, err)
	}
}
