package request

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// asMessage reads the argument of personal_sign as wallets do: hex is bytes, and all else is text.
func asMessage(value jsontext.Value) (hexutil.Bytes, error) {
	// viem marks bytes as raw.
	if wrapper := peek(value); wrapper.has("raw") && len(wrapper.members) == 1 {
		return asBytes(wrapper.members["raw"])
	}
	text, err := asString(value)
	if err != nil {
		return []byte{}, err
	}
	if !isHex(text) {
		return []byte(text), nil
	}
	if strings.HasPrefix(text, "0X") {
		return nil, errors.New("wallets differ on whether 0X starts hex or text; write 0x")
	}
	return parseHex(text)
}

func (p *parser) readMessage(obj *object, name string) {
	p.Subject.Kind = verdict.Message
	p.Subject.Message = new(required(obj, asMessage, name))
}

// readTypedData reads EIP-712 data. One who signs that of a Safe transaction or of a
// user operation signs that very thing, so it is judged as one.
func (p *parser) readTypedData(obj *object, name string) {
	data, err := abi.ParseTypedData(required(obj, asDocument, name))
	if err != nil {
		obj.fail(name, err)
		return
	}
	p.setTypedData(obj, name, data)
}

var errInexactOperation = errors.New("JavaScript rounds a JSON number of this user operation, " +
	"so wallets differ on what they sign; put each number from 2^53 up in quotes")

// setTypedData makes typed data the subject. Its errors blame the named member.
func (p *parser) setTypedData(obj *object, name string, data *abi.TypedData) {
	if data.Ambiguity != nil {
		obj.fail(name, data.Ambiguity)
		return
	}
	if data.HasLargeNumber {
		p.remarkf("The typed data has a JSON number of 2^53 or more, which was read exactly. " +
			"JavaScript would round it, so give it to such a wallet as a string.")
	}
	if id := data.ChainID(); id != nil {
		if id.BitLen() > exactBits {
			obj.failf(name+".domain.chainId", "it is out of range")
		} else {
			p.setChain(id.Uint64())
		}
	}
	if tx := safeTxIn(data); tx != nil {
		if data.Message.Field("operation").Big().BitLen() > 1 {
			obj.fail(name+".message.operation", errOperation)
		}
		p.Subject.Kind = verdict.SafeExecution
		p.Subject.SafeTx = tx
		return
	}
	op := userOperationIn(data, p.chains)
	safeOp := safeOperationIn(data)
	if data.HasInexactNumber && (op != nil || safeOp != nil) {
		obj.fail(name, errInexactOperation)
		return
	}
	if op != nil {
		p.Subject.Kind = verdict.UserOp
		p.Subject.UserOperation = op
		return
	}
	p.Subject.Kind = verdict.TypedData
	p.HasInexactNumber = data.HasInexactNumber
	// The typed data of a Safe's operation is kept too, as its hash is what gets signed.
	if safeOp != nil {
		p.Subject.Kind = verdict.UserOp
		p.Subject.UserOperation = safeOp
	}
	normal, err := data.MarshalJSON()
	if err != nil {
		obj.fail(name, err)
	}
	p.Subject.TypedData = normal
}

// safeTxIn returns the Safe transaction that typed data is, or nil.
func safeTxIn(data *abi.TypedData) *verdict.SafeTx {
	address, hasContract := data.VerifyingContract()
	if !hasContract || data.EncodedType != safe.TxType {
		return nil
	}
	tx := SafeTxOf(data.Message)
	tx.Safe = address
	tx.StatedHash = new(data.Hash())
	return tx
}

// userOperationIn returns the operation whose userOpHash, from EntryPoint 0.8 on, is the hash of the typed data, or nil.
func userOperationIn(data *abi.TypedData, chains chain.Networks) *verdict.UserOperation {
	entryPoint, hasContract := data.VerifyingContract()
	if !hasContract || data.EncodedType != userop.Type || data.ChainID() == nil {
		return nil
	}
	op := userop.Op{UserOperation: UserOperationOf(entryPoint, data.Message), Version: userop.V08}
	network := chains.ByID(data.ChainID().Uint64())
	if network != nil && userop.VersionAt(network, entryPoint) == userop.V09 {
		op.Version = userop.V09
		op.PaymasterAndData = digest.FromSignedPaymasterData(op.PaymasterAndData)
	}
	if op.Hash(data.ChainID().Uint64()) != data.Hash() {
		return nil
	}
	return op.UserOperation
}

// safeOperationIn returns the operation that the owner of a Safe with the ERC-4337 module signs as typed data, or nil.
func safeOperationIn(data *abi.TypedData) *verdict.UserOperation {
	if !slices.Contains(safe.OperationTypes, data.EncodedType) {
		return nil
	}
	op := UserOperationOf(data.Message.Field("entryPoint").Address(), data.Message)
	op.Sender = data.Message.Field("safe").Address()
	return op
}
