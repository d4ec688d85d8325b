package guardtest

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
)

// Tx is a request for a transaction.
type Tx struct {
	From  common.Address `json:"from,omitzero"`
	To    common.Address `json:"to"`
	Value *big.Int       `json:"-"`
	Data  hexutil.Bytes  `json:"data"`

	Gas                  uint64  `json:"gas,omitempty"`
	Nonce                *uint64 `json:"nonce,omitempty"`
	GasPrice             uint64  `json:"gasPrice,omitempty"`
	MaxFeePerGas         uint64  `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas uint64  `json:"maxPriorityFeePerGas,omitempty"`
	DryRun               bool    `json:"dryRun,omitempty"`

	Expect json.RawMessage `json:"expect,omitempty"`
}

// MarshalJSON writes the value as a string, as a careful agent would.
func (tx Tx) MarshalJSON() ([]byte, error) {
	type plain Tx
	return json.Marshal(struct {
		plain
		Value *hexutil.Big `json:"value,omitempty"`
	}{plain(tx), (*hexutil.Big)(tx.Value)})
}

// Call is a request to call a function.
func Call(to common.Address, signature string, arguments ...any) Tx {
	return Tx{To: to, Data: devnet.Calldata(signature, arguments...)}
}

// Paying returns tx with a value.
func (tx Tx) Paying(value *big.Int) Tx {
	tx.Value = value
	return tx
}

// JSON encodes a request. A string is taken to be JSON already.
func JSON(t testing.TB, request any) []byte {
	t.Helper()
	if text, ok := request.(string); ok {
		return []byte(text)
	}
	encoded, err := json.Marshal(request)
	Must(t, err)
	return encoded
}
