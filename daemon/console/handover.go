package console

import (
	"encoding/json"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

var errNotLive = errors.New("the verdict authorises no transaction now: it is not safe, or has expired, been used or been superseded")

// fitsAWallet reports whether eth_sendTransaction can carry all that was judged.
func fitsAWallet(v *verdict.Verdict) bool {
	tx := v.Subject.Tx
	return tx != nil && v.TxHash == nil && len(tx.AuthorizationList)+len(tx.BlobHashes) == 0
}

// handOver gives the transaction for the browser's wallet. The page asks at the last moment, so that the verdict is still live.
func (c *Console) handOver(v visit) error {
	s, err := c.sheetOf(v.PathValue("id"))
	if err == nil {
		s.state, err = c.stateOf(s.Verdict)
	}
	if err != nil {
		return err
	}
	if !s.Live || !fitsAWallet(s.Verdict) {
		return errNotLive
	}
	tx := s.Subject.Tx
	hex := func(amount *verdict.Amount) *hexutil.Big {
		if amount == nil {
			return nil
		}
		return (*hexutil.Big)(amount.Big())
	}
	v.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.w).Encode(struct {
		ChainID    hexutil.Uint64   `json:"chainId"`
		From       *common.Address  `json:"from"`
		To         *common.Address  `json:"to,omitempty"`
		Value      *hexutil.Big     `json:"value"`
		Data       hexutil.Bytes    `json:"data"`
		Nonce      *hexutil.Uint64  `json:"nonce,omitempty"`
		Gas        *hexutil.Uint64  `json:"gas,omitempty"`
		GasPrice   *hexutil.Big     `json:"gasPrice,omitempty"`
		MaxFee     *hexutil.Big     `json:"maxFeePerGas,omitempty"`
		MaxTip     *hexutil.Big     `json:"maxPriorityFeePerGas,omitempty"`
		AccessList types.AccessList `json:"accessList,omitempty"`
	}{
		hexutil.Uint64(s.ChainID), s.Wallet, tx.To, hex(&tx.Value), tx.Data, (*hexutil.Uint64)(tx.Nonce), (*hexutil.Uint64)(tx.Gas),
		hex(tx.GasPrice), hex(tx.MaxFeePerGas), hex(tx.MaxPriorityFeePerGas), tx.AccessList,
	})
}
