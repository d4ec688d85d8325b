package safe

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Step is one entry of a MultiSend.
type Step struct {
	Delegate bool
	To       common.Address
	Value    verdict.Amount
	Data     []byte
}

// An entry starts with its operation in one byte. These are the offsets of its other fields.
const (
	toOffset     = 1
	valueOffset  = toOffset + common.AddressLength
	lengthOffset = valueOffset + 32
	dataOffset   = lengthOffset + 32
)

// delegateCall is the highest operation. The only other is 0, for a call.
const delegateCall = 1

// Steps unpacks the argument of multiSend. The contract reads past the end of
// input that is cut short, so that is refused.
func Steps(packed []byte) ([]Step, error) {
	var steps []Step
	for len(packed) > 0 {
		operation := packed[0]
		if len(packed) < dataOffset || operation > delegateCall {
			return steps, errors.New("a MultiSend entry is cut short, or has an unknown operation")
		}
		length := new(big.Int).SetBytes(packed[lengthOffset:dataOffset])
		rest := packed[dataOffset:]
		if !length.IsUint64() || length.Uint64() > uint64(len(rest)) {
			return steps, errors.New("a MultiSend entry is longer than the input")
		}
		steps = append(steps, Step{
			Delegate: operation == delegateCall,
			To:       common.Address(packed[toOffset:valueOffset]),
			Value:    verdict.NewAmount(new(big.Int).SetBytes(packed[valueOffset:lengthOffset])),
			Data:     rest[:length.Uint64()],
		})
		packed = rest[length.Uint64():]
	}
	return steps, nil
}
