package console

import (
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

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

// fitsAWallet reports whether eth_sendTransaction can carry all that was judged. A sender that retries sends for itself.
func fitsAWallet(v *verdict.Verdict) bool {
	tx := v.Subject.Tx
	isUnsignedTransaction := tx != nil && v.TxHash == nil && v.Wallet != nil
	return isUnsignedTransaction && len(tx.AuthorizationList) == 0 && len(tx.BlobHashes) == 0 && (v.DryRun || !v.WillRetry)
}

// confirm has a preview judged for real, for an operator who wants to approve it, or to sign it elsewhere.
func (c *Console) confirm(r pageRequest) error {
	preview, err := c.Service.Stored(r.PathValue("id"))
	if err != nil {
		return err
	}
	v, err := c.Service.Confirm(r.Context(), preview)
	switch {
	case errors.Is(err, guard.ErrNotConfirmable):
		r.redirectWith(pathOf(preview.ID), notConfirmed)
	case err != nil:
		return err
	default:
		r.redirect(pathOf(v.ID))
	}
	return nil
}

// beginHandOver answers with the transaction for the browser's wallet, or leads to the page that says why there is none.
func (c *Console) beginHandOver(r pageRequest) error {
	shown, err := c.Service.Stored(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !fitsAWallet(shown) {
		return guard.ErrNotLive
	}
	v := shown
	if shown.DryRun {
		v, err = c.Service.Confirm(r.Context(), shown)
	}
	if err == nil && shown.DryRun && !v.Authorises {
		r.redirectWith(pathOf(v.ID), nowStopped)
		return nil
	}
	if err == nil {
		err = c.Service.BeginHandOver(v, shown.DryRun)
	}
	if errors.Is(err, guard.ErrNotConfirmable) || errors.Is(err, guard.ErrNotLive) || errors.Is(err, store.ErrHandedOver) {
		r.redirectWith(pathOf(shown.ID), notSent)
		return nil
	}
	if err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.writer).Encode(struct {
		Page        string            `json:"page"`
		Transaction walletTransaction `json:"transaction"`
	}{Page: pathOf(v.ID), Transaction: walletTransactionOf(v)})
}

func (c *Console) finishHandOver(r pageRequest) error {
	var hash common.Hash
	if err := hash.UnmarshalText([]byte(r.PostFormValue("hash"))); err != nil {
		return &request.Error{Cause: errors.New("the wallet gave no transaction hash, so look in the wallet to see whether it sent")}
	}
	if err := c.Service.FinishHandOver(r.PathValue("id"), hash); err != nil {
		return err
	}
	r.redirect(pathOf(r.PathValue("id")))
	return nil
}

func (c *Console) cancelHandOver(r pageRequest) error {
	if err := c.Service.CancelHandOver(r.PathValue("id")); err != nil {
		return err
	}
	r.redirectWith(pathOf(r.PathValue("id")), declined)
	return nil
}

func walletTransactionOf(v *verdict.Verdict) walletTransaction {
	tx := v.Subject.Tx
	return walletTransaction{
		ChainID:    hexutil.Uint64(v.ChainID),
		From:       v.Wallet,
		To:         tx.To,
		Value:      hexAmount(&tx.Value),
		Data:       tx.Data,
		Nonce:      (*hexutil.Uint64)(tx.Nonce),
		Gas:        (*hexutil.Uint64)(tx.Gas),
		GasPrice:   hexAmount(tx.GasPrice),
		MaxFee:     hexAmount(tx.MaxFeePerGas),
		MaxTip:     hexAmount(tx.MaxPriorityFeePerGas),
		AccessList: tx.AccessList,
	}
}

func hexAmount(amount *verdict.Amount) *hexutil.Big {
	if amount == nil {
		return nil
	}
	return (*hexutil.Big)(amount.Big())
}
