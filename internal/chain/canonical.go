package chain

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Canonical is a contract that clearwatch knows by its address.
type Canonical struct {
	Role Role
	Name string
	Can  Capabilities
	// Protocol names the protocol that a wallet must be allowed in order to use it. It is empty if every wallet may.
	Protocol string

	// These are set for a token. Decimals are used only where no chain can be asked.
	Symbol   string
	Decimals *uint8
}

// Role says which contract a Canonical is, and so how its calls are read. It grants no trust: only Capabilities do.
// Each protocol names the roles of its own contracts.
type Role string

// The roles of the tokens that a chain lists.
const (
	Wrapped     Role = "wrapped"
	ListedToken Role = "token"
)

// Capabilities are what the rules may assume of a contract. Each is a claim about its code, so give only those that hold.
type Capabilities uint

// These are the capabilities of a contract. Those from PayAnyone on are hazards.
const (
	// HoldAllowances means that it moves a token only when that token's owner asks. An allowance for it is then no loss.
	HoldAllowances Capabilities = 1 << iota
	// EnforceReturns means that a call of it fails unless the caller gets what was signed for.
	EnforceReturns
	// TakePayments means that what it is paid is the price of something, and no gift to a stranger.
	TakePayments
	// RunPredictably means that it does not look at its block or gas in order to fool a simulation.
	RunPredictably
	// LogTruly means that it logs only what has happened.
	LogTruly
	// RouteSwaps means that it swaps at pools whose addresses it works out from their code, and gives change back.
	RouteSwaps
	// KeepPositions means that what is deposited with it stays its owner's, who can take it out again.
	KeepPositions
	// HoldItemRights means that what HoldAllowances says of tokens holds of NFTs too.
	HoldItemRights
	// HoldPermit2Allowances means that what HoldAllowances says holds of an allowance at Permit2 too.
	// It does not follow from that: a contract that calls anything but a token for anyone also calls Permit2.
	HoldPermit2Allowances
	// IssueReceipts means that the only tokens that it burns are its own records of deposits and debts.
	IssueReceipts
	// PayMinimums is EnforceReturns for its described swaps and bridge deposits alone, whose minimum is paid out of its own hands.
	PayMinimums

	// PayAnyone means that it hands whatever it holds to anyone who asks.
	PayAnyone
	// LendItemRights means that it uses its rights over NFTs for anyone who asks.
	LendItemRights
	// BeUpgraded means that its code can be replaced, so that an allowance for it depends on the code of the day.
	BeUpgraded
	// HidePayees means that it collects payments for anyone, and that what a payer signs names the real payee only inside a hash.
	HidePayees

	// BehaveAsWritten is what holds of any contract whose code is known and does what its name says.
	BehaveAsWritten = EnforceReturns | TakePayments | RunPredictably | LogTruly
)

// Permit2 has the same address on every chain.
var Permit2 = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")

// Canonical returns what is known to be at an address. It is the zero value if nothing is.
func (n *Network) Canonical(address common.Address) Canonical { return n.Contracts[address] }

// Can reports whether the contract at an address has all of some capabilities.
func (n *Network) Can(address common.Address, wanted Capabilities) bool {
	return n.Contracts[address].Can&wanted == wanted
}

// IsListedToken reports whether an asset is one of the tokens that the chain lists, and so no impostor.
func (n *Network) IsListedToken(asset verdict.Asset) bool {
	known := n.Canonical(asset.Address())
	// A protocol's own token, such as stETH, has that protocol's role.
	return known.Role == ListedToken || known.Role == Wrapped || known.Symbol != ""
}

// IsWrapped reports whether an asset is the chain's wrapped coin.
func (n *Network) IsWrapped(asset verdict.Asset) bool {
	return n.Canonical(asset.Address()).Role == Wrapped
}

// Unwrapped returns the coin in place of its wrapped form, and any other asset as it is.
func (n *Network) Unwrapped(asset verdict.Asset) verdict.Asset {
	if n.IsWrapped(asset) {
		return verdict.Native
	}
	return asset
}

// WrappedCoin returns the chain's wrapped coin, or Native if it has none.
func (n *Network) WrappedCoin() verdict.Asset {
	wrapped, _ := n.Listed("W" + n.Coin)
	return wrapped
}

// Listed finds an asset by "native", the coin's symbol or a listed token's, in any letter case.
func (n *Network) Listed(symbol string) (asset verdict.Asset, ok bool) {
	if strings.EqualFold(symbol, "native") || strings.EqualFold(symbol, n.Coin) {
		return verdict.Native, true
	}
	for address, known := range n.Contracts {
		hasSymbol := known.Symbol != "" && strings.EqualFold(known.Symbol, symbol)
		// Of two tokens with one symbol the higher address wins, so that the choice is the same each time.
		if hasSymbol && address.Cmp(asset.Address()) > 0 {
			asset = verdict.Asset(address)
			ok = true
		}
	}
	return asset, ok
}

// NewToken describes a listed token. Its decimals are nil if only the chain can tell them.
func NewToken(symbol, name string, decimals *uint8) Canonical {
	return Canonical{Role: ListedToken, Name: name, Can: BehaveAsWritten, Symbol: symbol, Decimals: decimals}
}

// NewWrappedCoin describes the wrapped form of a chain's coin.
func NewWrappedCoin(coin, name string) Canonical {
	return Canonical{Role: Wrapped, Name: name, Can: BehaveAsWritten, Symbol: "W" + coin, Decimals: new(uint8(18))}
}
