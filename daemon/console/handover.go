package console

import (
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

var errNotLive = errors.New("the verdict authorises no transaction now: it is not safe, or has expired, been used or been superseded")

// walletTransaction is the parameter of eth_sendTransaction.
type walletTransaction struct {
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
}

// fitsAWallet reports whether eth_sendTransaction can carry all that was judged.
func fitsAWallet(v *verdict.Verdict) bool {
	tx := v.Subject.Tx
	isUnsignedTransaction := tx != nil && v.TxHash == nil
	return isUnsignedTransaction && len(tx.AuthorizationList) == 0 && len(tx.BlobHashes) == 0
}

// sendTransaction gives the transaction for the browser's wallet. The page asks at the last moment, so that the verdict is still live.
func (c *Console) sendTransaction(r pageRequest) error {
	view, err := c.verdictViewWithState(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !view.HandOver {
		return errNotLive
	}
	tx := view.Subject.Tx
	r.writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.writer).Encode(walletTransaction{
		ChainID:    hexutil.Uint64(view.ChainID),
		From:       view.Wallet,
		To:         tx.To,
		Value:      hexAmount(&tx.Value),
		Data:       tx.Data,
		Nonce:      (*hexutil.Uint64)(tx.Nonce),
		Gas:        (*hexutil.Uint64)(tx.Gas),
		GasPrice:   hexAmount(tx.GasPrice),
		MaxFee:     hexAmount(tx.MaxFeePerGas),
		MaxTip:     hexAmount(tx.MaxPriorityFeePerGas),
		AccessList: tx.AccessList,
	})
}

func hexAmount(amount *verdict.Amount) *hexutil.Big {
	if amount == nil {
		return nil
	}
	return (*hexutil.Big)(amount.Big())
}
