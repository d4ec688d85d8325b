package job

import (
	"fmt"
	"math"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// UnknownChain is the ChainID of a receipt on a chain that has no id that we know, such as one that is no EVM chain.
const UnknownChain = math.MaxUint64

// ChainName is what a sentence calls the chain that a bridge pays on.
func ChainName(chainID uint64) string {
	if network := chain.BuiltIn(chainID); network != nil {
		return network.Name
	}
	if chainID == UnknownChain {
		return "an unknown chain"
	}
	return fmt.Sprintf("chain %d", chainID)
}

// IsElsewhere reports whether it is paid on another chain, so that no run shows it.
func (r Receipt) IsElsewhere() bool { return r.ChainID != 0 }

// CrossesChains reports whether any of what is got is paid on another chain.
func (e Exchange) CrossesChains() bool { return slices.ContainsFunc(e.Gets, Receipt.IsElsewhere) }

// isPaidElsewhere reports whether a credit is the one that a built-in bridge pays on another chain.
// A hint gives it without the chain, where the receipt says on which chain its recipient must be known.
func (f Facts) isPaidElsewhere(credit Credit) bool {
	paysIt := func(receipt Receipt) bool { return receipt.IsElsewhere() && receipt.To == credit.To }
	return !credit.Bought && !credit.Unbounded && slices.ContainsFunc(f.Meaning.Exchanges, func(exchange Exchange) bool {
		return exchange.Payer == credit.Payer && slices.ContainsFunc(exchange.Gets, paysIt)
	})
}
