package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Grouping is something by which spending is told apart. It is always told apart by chain and asset too.
type Grouping string

// The groupings.
const (
	ByDay          Grouping = "day"
	ByWallet       Grouping = "wallet"
	ByAgent        Grouping = "agent"
	ByCounterparty Grouping = "counterparty"
)

// Groupings lists every grouping.
var Groupings = []Grouping{ByDay, ByWallet, ByAgent, ByCounterparty}

// SpendingFilter selects spending. What is not set selects all.
type SpendingFilter struct {
	Wallet  *common.Address
	ChainID uint64
	Agent   string
	// Since and Until go by the time of a block.
	Since, Until time.Time
	By           []Grouping
}

// Groups reports whether spending is to be told apart by something.
func (f SpendingFilter) Groups(by Grouping) bool { return slices.Contains(f.By, by) }

// Spending is what really left the wallets and arrived in them.
type Spending struct {
	Since time.Time     `json:"since"`
	Until time.Time     `json:"until,omitzero"`
	Items []SpendingRow `json:"items"`
	// Unwatched has the periods of which Items may lack anything.
	Unwatched []Unwatched `json:"unwatched"`
}

// SpendingRow adds up the movements of one asset. Of the four groupings, it has only those that were asked for.
type SpendingRow struct {
	Day        string          `json:"day,omitempty"` // in UTC
	Wallet     *common.Address `json:"wallet,omitempty"`
	WalletName string          `json:"walletName,omitempty"`
	// Agent is empty if no agent asked for it.
	Agent string `json:"agent,omitempty"`
	// Counterparty is nil for fees, mints and burns, and where only the balance has shown the movement.
	Counterparty     *common.Address `json:"counterparty,omitempty"`
	CounterpartyName string          `json:"counterpartyName,omitempty"`

	ChainID uint64 `json:"chainId"`
	Chain   string `json:"chain"`
	Asset   Asset  `json:"asset"`
	// Unit is what In, Out and Fees count. Out does not include Fees.
	Unit string        `json:"unit"`
	In   DecimalAmount `json:"in"`
	Out  DecimalAmount `json:"out"`
	Fees DecimalAmount `json:"fees"`
	// The dollars are at the prices of each movement's block. They are empty if none of the movements had a price.
	InUSD   DecimalAmount `json:"inUsd,omitempty"`
	OutUSD  DecimalAmount `json:"outUsd,omitempty"`
	FeesUSD DecimalAmount `json:"feesUsd,omitempty"`
	// Movements is how many there were, and Unpriced is how many of them the dollars leave out.
	Movements int64 `json:"movements"`
	Unpriced  int64 `json:"unpriced"`
}

// Unwatched is a period in which the block watcher did not follow a wallet on a chain in full.
type Unwatched struct {
	Wallet     common.Address `json:"wallet"`
	WalletName string         `json:"walletName,omitempty"`
	ChainID    uint64         `json:"chainId"`
	Chain      string         `json:"chain"`
	From       time.Time      `json:"from"`
	To         time.Time      `json:"to"`
}

// Label says what a row has for a grouping, or gives "".
func (r SpendingRow) Label(by Grouping) string {
	switch {
	case by == ByDay:
		return r.Day
	case by == ByAgent:
		return r.Agent
	case by == ByWallet && r.Wallet != nil:
		return cmp.Or(r.WalletName, r.Wallet.Hex())
	case by == ByCounterparty && r.Counterparty != nil:
		return Named(r.CounterpartyName, *r.Counterparty)
	default:
		return ""
	}
}

// AssetLabel gives the address of a token that has no price, since any token can take the symbol of another.
func (r SpendingRow) AssetLabel() string {
	address := r.Asset.Address().Hex()
	if !r.Asset.IsToken() || r.Unpriced < r.Movements || strings.Contains(r.Unit, address) {
		return r.Unit
	}
	return r.Unit + " (" + address + ")"
}

// Total puts the dollars of all rows into a sentence.
func (s Spending) Total() string {
	var (
		out, fees, in       Amount
		movements, unpriced int64
	)
	for _, row := range s.Items {
		out = out.Plus(row.OutUSD.millionths())
		fees = fees.Plus(row.FeesUSD.millionths())
		in = in.Plus(row.InUSD.millionths())
		movements += row.Movements
		unpriced += row.Unpriced
	}
	if unpriced == movements {
		return "nothing that moved had a price in dollars."
	}
	total := fmt.Sprintf("%s out, %s in fees, and %s in.", Dollars(out), Dollars(fees), Dollars(in))
	if unpriced > 0 {
		total += fmt.Sprintf(" That leaves out %d of %d movements, for want of a price.", unpriced, movements)
	}
	return total
}

// InDollars puts a number of dollars into words, as Dollars does.
func (w DecimalAmount) InDollars() string { return Dollars(w.millionths()) }

func (w DecimalAmount) millionths() Amount { return w.BaseUnits(Dollar) }

// BaseUnits is Units rounded down. It is zero where Units fails.
func (w DecimalAmount) BaseUnits(token Token) Amount {
	units, isSet := w.Units(token)
	if !isSet {
		return Amount{}
	}
	return NewAmount(units.Num()).Over(NewAmount(units.Denom()))
}

// Float is for a chart or a metric, where the last digits do not matter. It is zero for an amount that is not set.
func (w DecimalAmount) Float() float64 {
	number, _ := strconv.ParseFloat(string(w), 64)
	return number
}
