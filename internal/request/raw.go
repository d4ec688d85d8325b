package request

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rlp"
)

// Raw is a serialized transaction, signed or not.
type Raw struct {
	*types.Transaction
	Chain *big.Int        // zero for a legacy transaction that names no chain
	From  *common.Address // nil when it is unsigned
}

// unsignedFields is how many fields each type has before its signature.
var unsignedFields = map[byte]int{
	types.LegacyTxType:     6,
	types.AccessListTxType: 8,
	types.DynamicFeeTxType: 9,
	types.BlobTxType:       11,
	types.SetCodeTxType:    10,
}

// DecodeRaw reads a transaction of types 0 to 4, in the form that is sent or
// the form that is signed.
func DecodeRaw(encoded []byte) (Raw, error) {
	encoded, err := withSignatureFields(encoded)
	if err != nil {
		return Raw{}, err
	}
	tx := new(types.Transaction)
	if err := tx.UnmarshalBinary(encoded); err != nil {
		return Raw{}, fmt.Errorf("not a serialized transaction: %w", err)
	}
	raw := Raw{Transaction: tx, Chain: tx.ChainId()}
	v, r, s := tx.RawSignatureValues()
	if r.Sign() == 0 && s.Sign() == 0 {
		// EIP-155 puts the chain id in v until the transaction is signed.
		if tx.Type() == types.LegacyTxType {
			raw.Chain = v
		}
		return raw, nil
	}
	from, err := types.Sender(raw.signer(), tx)
	if err != nil {
		return Raw{}, fmt.Errorf("its signature is not valid: %w", err)
	}
	raw.From = &from
	return raw, nil
}

func (raw Raw) signer() types.Signer {
	if raw.Chain.Sign() == 0 {
		return types.HomesteadSigner{}
	}
	return types.LatestSignerForChainID(raw.Chain)
}

// withSignatureFields gives an unsigned transaction an empty signature, so that
// go-ethereum's strict decoder can read both forms.
func withSignatureFields(encoded []byte) ([]byte, error) {
	// A legacy transaction is a bare RLP list. Any other has its type in a byte before the list.
	const firstListByte = 0xc0
	txType := byte(types.LegacyTxType)
	prefixLength := 0
	if len(encoded) > 0 && encoded[0] < firstListByte {
		txType = encoded[0]
		prefixLength = 1
	}
	count, known := unsignedFields[txType]
	if !known {
		return nil, fmt.Errorf("transaction type %#x is not supported; types 0 to 4 are", txType)
	}
	var fields []rlp.RawValue
	if rlp.DecodeBytes(encoded[prefixLength:], &fields) != nil {
		return nil, errors.New("not a serialized transaction: it is cut short, or is not RLP")
	}
	if len(fields) != count {
		return encoded, nil
	}
	fields = append(fields, rlp.EmptyString, rlp.EmptyString, rlp.EmptyString)
	list, err := rlp.EncodeToBytes(fields)
	return slices.Concat(encoded[:prefixLength], list), err
}
