package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Purchase is something that a wallet is to pay for once.
type Purchase struct {
	Wallet common.Address
	// Name tells it from the wallet's other purchases. It may hold outside text.
	Name string
}

// Payment is a signed payment that a verdict has authorised. The ledger knows what has become of it.
type Payment struct {
	VerdictID string      `json:"verdictId"`
	ChainID   uint64      `json:"chainId"`
	Nonce     chain.Nonce `json:"nonce"`
	Deadline  time.Time   `json:"deadline,omitzero"`
}

// hashedKey keeps a key short, whatever outside text is among its parts.
func hashedKey(kind string, wallet common.Address, parts ...any) string {
	return fmt.Sprintf("%s %x %x", kind, wallet, crypto.Keccak256(fmt.Appendln(nil, parts...)))
}

func (p Purchase) key() string { return hashedKey("purchase", p.Wallet, p.Name) }

// Payments returns the payments that are remembered of a purchase, oldest first.
func (v View) Payments(purchase Purchase) (payments []Payment, err error) {
	err = v.cursor(purchase.key(), &payments)
	return payments, err
}

// PutPayments replaces the payments that are remembered of a purchase.
func (tx Tx) PutPayments(purchase Purchase, payments []Payment) error {
	return tx.SetCursor(purchase.key(), payments)
}

// Sale is the terms on which a wallet pays a server for a resource.
type Sale struct {
	ChainID   uint64
	Wallet    common.Address
	Host, URL string
	Payee     common.Address
	Asset     verdict.Asset
	Price     verdict.Amount
}

// SalesHistory is what a wallet was allowed to pay a server before.
type SalesHistory struct {
	// LastPayee is the host's, or nil if it has never been paid.
	LastPayee *common.Address
	// HasPaidPayee is set if the sale's own payee has been paid for the host.
	HasPaidPayee bool
	// HighestPrice is that of the URL in the sale's asset, or zero.
	HighestPrice verdict.Amount
}

func (s Sale) hostKey() string  { return hashedKey("seller", s.Wallet, s.ChainID, s.Host) }
func (s Sale) payeeKey() string { return hashedKey("payee", s.Wallet, s.ChainID, s.Payee, s.Host) }
func (s Sale) priceKey() string {
	return hashedKey("price", s.Wallet, s.ChainID, s.Asset.Address(), s.URL)
}

// SalesBefore returns what is remembered of a sale's server.
func (v View) SalesBefore(sale Sale) (SalesHistory, error) {
	var history SalesHistory
	err := errors.Join(
		v.cursor(sale.hostKey(), &history.LastPayee),
		v.cursor(sale.payeeKey(), &history.HasPaidPayee),
		v.cursor(sale.priceKey(), &history.HighestPrice),
	)
	return history, err
}

// PutSale remembers a sale. It writes nothing for one that is like those before.
func (tx Tx) PutSale(sale Sale) error {
	before, err := tx.SalesBefore(sale)
	if err != nil {
		return err
	}
	if sale.Price.Cmp(before.HighestPrice) > 0 {
		if err := tx.SetCursor(sale.priceKey(), sale.Price); err != nil {
			return err
		}
	}
	if before.LastPayee != nil && *before.LastPayee == sale.Payee {
		return nil
	}
	return errors.Join(tx.SetCursor(sale.hostKey(), sale.Payee), tx.SetCursor(sale.payeeKey(), true))
}
