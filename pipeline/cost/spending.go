// Package cost works out the most that a request can take from each budget, which is what the ledger books.
//
// That is more than one run shows. It is the largest of what the run takes from an account's balances
// (outflows.go) and what the signed words allow (maximums.go), plus what is paid out to others on the
// account's behalf (payouts.go), plus the allowances that it gives. A share also counts as the asset
// behind it. For a mined transaction, it is what did leave.
//
// A part of that may be no loss, because signed terms bring its worth back or it stays the account's (recoveries.go).
package cost

import (
	"fmt"
	"github.com/ethereum/go-ethereum/common"
	"strings"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// nobody is the zero address, from which a mint comes and to which a burn goes.
var nobody common.Address

// receiptRounding is how many base units a lender's receipt can lose by rounding, when it is withdrawn.
var receiptRounding = verdict.AmountOf(10)

// Spend is the most that a request can take from one budget of one account.
type Spend struct {
	Account common.Address
	Budget  verdict.Asset // what it is booked under
	verdict.Token
	Amount  verdict.Amount
	Balance *verdict.Amount // before the request; nil if it is not known

	// Direct is the part of Amount that the default budget is checked for. The rest is the worth
	// of a vault's shares, which have a default budget of their own, or a fee in an asset that is only passed through.
	Direct verdict.Amount
	// Unlogged is the part of Amount that no transfer of the account's own would show in a receipt.
	Unlogged verdict.Amount
	// PaidOut is the part of Unlogged that comes out of a position, and not out of the account's balance.
	PaidOut verdict.Amount
	// Recovered is the part of Amount that is no loss.
	Recovered verdict.Amount
	// Allowances are the part of Amount that spenders may take later.
	Allowances []verdict.Approval
	// Backings are the part of Amount that spenders may take later in the form of shares.
	Backings []Backing
	// Pulled is what spenders take, in this request, of the allowances that they had.
	Pulled map[common.Address]verdict.Amount
	// HasWrapped is set if any of it may be the wrapped coin.
	HasWrapped bool
	// Items are the ids of all that is taken of a collection. Token has only the first.
	Items []verdict.Amount
}

// Quantity puts an amount of the spend into words. Several items of a collection are all named, as far as a sentence can.
func (s Spend) Quantity(amount verdict.Amount) string {
	const mostNamed = 5
	if len(s.Items) < 2 {
		return s.Token.Quantity(amount)
	}
	var ids []string
	for _, id := range s.Items[:min(len(s.Items), mostNamed)] {
		ids = append(ids, "#"+id.String())
	}
	if len(s.Items) > mostNamed {
		ids = append(ids, "…")
	}
	collection := s.Token
	collection.TokenID = nil
	return fmt.Sprintf("%s of %s (%s)", amount, collection.Name(), strings.Join(ids, ", "))
}

// Loss is the most that the account can end up without.
func (s Spend) Loss() verdict.Amount { return s.Amount.Minus(s.Recovered) }

func (s *Spend) add(flow outflow) {
	if flow.TokenID != nil && flow.amount.Sign() > 0 {
		s.Items = append(s.Items, *flow.TokenID)
	}
	s.Recovered = s.Recovered.Plus(flow.recovered)
	s.Amount = s.Amount.Plus(flow.amount)
	s.Direct = s.Direct.Plus(flow.amount.Minus(flow.indirect))
	s.Unlogged = s.Unlogged.Plus(flow.unlogged)
	s.PaidOut = s.PaidOut.Plus(flow.paidOut)
}

// spending gathers the spends of a request, one for each budget.
type spending struct {
	job.Facts
	spends []*Spend
	// grants are those that have been counted so far.
	grants []job.Grant
}

// Spending returns what a request would take from each budget.
func Spending(f job.Facts) []Spend {
	s := spending{Facts: f}
	for _, flow := range worstOutflows(f) {
		s.addOutflow(flow)
	}
	for _, grant := range f.Grants() {
		if CountsWhenGiven(f, grant.Approval) {
			s.addGrant(grant)
		}
	}
	s.addPulls()
	s.addExposedPulls()

	var spends []Spend
	for _, spend := range s.spends {
		if spend.Amount.Sign() > 0 {
			spends = append(spends, *spend)
		}
	}
	return spends
}

// SignedSpending returns what a request's own words let leave, whatever a run did.
func SignedSpending(f job.Facts) []Spend {
	var spends []Spend
	flows := signedMaximums(f)
	markRecovered(f, flows)
	for _, flow := range flows {
		budget := f.Policy.BudgetFor(f.Network, flow.holder, flow.Asset)
		spends = append(spends, Spend{
			Account: flow.holder, Budget: budget, Token: flow.Token, Amount: flow.amount, Recovered: flow.recovered,
		})
	}
	return spends
}

// Fee returns the most that the wallet can be charged in fees. Once it is mined, that is what it was charged.
func Fee(f job.Facts) verdict.Amount {
	fee := f.Run().Fee
	// A fee that a paymaster pays counts too, since it can take that from an allowance, or from what the wallet has paid in.
	if fee == nil {
		return verdict.Amount{}
	}
	return fee.Max
}

// on returns the spend that a token of an account falls under.
func (s *spending) on(account common.Address, token verdict.Token) *Spend {
	budget := s.Policy.BudgetFor(s.Network, account, token.Asset)
	for _, spend := range s.spends {
		if spend.Account == account && spend.Budget == budget {
			spend.HasWrapped = spend.HasWrapped || s.Network.IsWrapped(token.Asset)
			return spend
		}
	}
	spend := &Spend{
		Account: account, Budget: budget, Token: token, HasWrapped: s.Network.IsWrapped(token.Asset),
		Balance: s.balanceUnder(account, token), Pulled: map[common.Address]verdict.Amount{},
	}
	s.spends = append(s.spends, spend)
	return spend
}

// balanceUnder returns what an account held of all that shares a token's budget, or nil if that is not known.
func (s *spending) balanceUnder(account common.Address, token verdict.Token) *verdict.Amount {
	budget := s.Policy.BudgetFor(s.Network, account, token.Asset)
	var total, pending verdict.Amount
	isKnown := false
	for _, held := range s.Run().Holdings {
		isOtherForm := held.Asset != token.Asset && s.Network.Unwrapped(held.Asset) == s.Network.Unwrapped(token.Asset)
		sharesBudget := isOtherForm && s.Policy.BudgetFor(s.Network, account, held.Asset) == budget
		if held.Holder == account && (held.Key() == token.Key() || sharesBudget) {
			total = total.Plus(held.Before)
			pending = pending.Plus(held.Pending)
			isKnown = true
		}
	}
	if !isKnown {
		return nil
	}
	// What a pending transaction brings in raises no budget, since its payer can take it back before that is mined.
	if pending.Sign() > 0 {
		total = total.Minus(pending)
	}
	return &total
}

func (s *spending) addOutflow(flow outflow) {
	spend := s.on(flow.holder, flow.Token)
	spend.add(flow)
	// What only comes in during a run raises no budget: anyone can lend that, and take it back before the request is sent.
	if spend.Balance != nil && s.Mined() != nil {
		spend.Balance = new(spend.Balance.Plus(flow.received))
	}

	// A share also counts as the asset behind it. What is redeemed in another's favour is counted as that asset already.
	worth := worthOf(s.Facts, flow.holder, flow.Token, flow.amount.Minus(flow.redeemed).Max(flow.signed))
	if worth.amount.Sign() > 0 {
		worth.unlogged = worthOf(s.Facts, flow.holder, flow.Token, flow.unlogged).amount.Min(worth.amount)
		worth.paidOut = worthOf(s.Facts, flow.holder, flow.Token, flow.paidOut).amount.Min(worth.unlogged)
		s.on(flow.holder, worth.Token).add(worth)
	}
}

// worthOf returns an amount of a share as the asset behind it.
// It is nothing for a token that is no share, or has a daily limit of its own.
func worthOf(f job.Facts, holder common.Address, token verdict.Token, amount verdict.Amount) outflow {
	worth := outflow{holder: holder}
	isLossCounted := false
	for range job.MaxShareDepth {
		backing, isShare := f.Run().Backings[token.Asset]
		limit, _ := f.Policy.LimitOn(f.Network, holder, token.Asset)
		if !isShare || limit.IsDaily() || amount.Sign() <= 0 {
			break
		}
		// The loss of a share that has a price is counted as the share's, and not again as its asset's.
		_, isPriced := f.PriceOf(token)
		isLossCounted = isLossCounted || isPriced
		token = backing.Asset
		amount = backing.Of(amount)
		worth = outflow{holder: holder, Token: token, amount: amount, indirect: amount}
		// A loan against a receipt has a default budget, so the receipt cannot have one beside that.
		if backing.IsReceipt && amount.Cmp(receiptRounding) > 0 {
			worth.indirect = verdict.Amount{}
		}
	}
	if isLossCounted {
		worth.recovered = worth.amount
	}
	return worth
}
