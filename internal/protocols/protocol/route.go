package protocol

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Aggregator is what holds of a contract that takes no more than its caller signs for, and runs whatever route the caller gives.
const Aggregator = chain.HoldAllowances | chain.RunPredictably

// Outlays is the most that a call gives of each token.
type Outlays []job.Outlay

// Add raises the most that is given of a token.
func (o *Outlays) Add(token verdict.Token, amount verdict.Amount) {
	if amount.Sign() == 0 {
		return
	}
	i := slices.IndexFunc(*o, func(outlay job.Outlay) bool { return outlay.Key() == token.Key() })
	if i < 0 {
		*o = append(*o, job.Outlay{Token: token, Most: &amount})
		return
	}
	(*o)[i].Most = new((*o)[i].Most.Plus(amount))
}

// String puts the amounts into words.
func (o Outlays) String() string {
	var quantities []string
	for _, outlay := range o {
		quantities = append(quantities, outlay.Quantity(*outlay.Most))
	}
	return cmp.Or(strings.Join(quantities, " and "), "nothing")
}

// Pays returns an amount of a token, and then the call's value. The value is all that
// a contract can get of the coin, so an amount of the coin that the arguments name is left out.
func (c *Call) Pays(token verdict.Token, amount verdict.Amount) Outlays {
	var gives Outlays
	if token.Asset != verdict.Native {
		gives.Add(token, amount)
	}
	gives.Add(c.Network.NativeToken(), c.Value)
	return gives
}

// ContractName is the name of the built-in contract that is called.
func (c *Call) ContractName() string { return c.Network.Canonical(c.To).Name }

// SwapAtLeast states a swap whose minimum the contract's own code enforces.
func (c *Call) SwapAtLeast(gives Outlays, gets job.Receipt) {
	c.Exchange(job.Exchange{Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Swap, Gives: gives, Gets: []job.Receipt{gets}})
	c.describeSwap(gives, "at least "+gets.Quantity(gets.Least), gets.To)
}

// SwapByRoute states a swap for which the contract guarantees nothing in return.
func (c *Call) SwapByRoute(gives Outlays, receiver common.Address) {
	c.Exchange(job.Exchange{Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Route, Gives: gives})
	c.describeSwap(gives, "whatever its route returns", receiver)
}

func (c *Call) describeSwap(gives Outlays, got string, receiver common.Address) {
	c.IsValueRead = true
	c.Credit(c.From, receiver).Bought = true
	c.Show("Pay", gives.String())
	c.Show("Receive", got)
	c.Show("Recipient", c.Name(receiver))
	c.Say("Swap %s for %s via %s", gives, got, c.ContractName())
	if receiver != c.From {
		c.Sentence += ", paying out to " + c.Name(receiver)
	}
}

// OnMainnets returns an address that a contract has on every built-in chain but the testnets.
func OnMainnets(address string) Addresses {
	return Addresses{Ethereum: {address}, Optimism: {address}, Base: {address}, Arbitrum: {address}, Monad: {address}}
}
