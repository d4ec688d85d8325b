package reconcile

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// longestClaim is how long a verdict explains what is done under an allowance, or a signature with no deadline.
const longestClaim = 30 * ledger.Day

// anyone is the party of a claim that anyone may settle, such as an order.
var anyone common.Address

// FileClaims notes what a safe verdict lets others do later: settle a payment
// or an order, submit a permit, or draw on an allowance.
func FileClaims(book *ledger.Ledger, in rules.Input, v *verdict.Verdict) {
	claim := ledger.Claim{VerdictID: v.ID, Digest: v.Digest, Until: in.Now.Add(longestClaim), Counted: v.Authorises}
	if in.Meaning.Payment != nil {
		claim.Nonce = in.BindingNonce(in.Digest)
		claim.Until = cmp.Or(in.Meaning.Validity.Until(), claim.Until)
	}
	for _, account := range in.Run().Accounts {
		if in.Meaning.Payment != nil {
			filePayments(book, in, account, claim)
		}
		fileAllowances(book, in, account, claim)
	}
}

func filePayments(book *ledger.Ledger, in rules.Input, account verdict.AccountChanges, claim ledger.Claim) {
	totals := map[verdict.TokenKey]verdict.Amount{}
	for _, t := range account.Transfers {
		if t.From != account.Account {
			continue
		}
		payee := anyone
		if _, isToPayee := in.Meaning.SignedPayment(); isToPayee {
			payee = t.To
			claim.Once = true
		}
		totals[t.Key()] = totals[t.Key()].Plus(t.Amount)
		claim.Amount = totals[t.Key()]
		claim.Order = orderTermsOf(in, claim.Amount)
		on := ledger.Budget{Account: account.Account, ChainID: in.Network.ID, Asset: t.Asset}
		book.AddClaim(on, payee, claim.Digest.Hex()+itemOf(t.Token), claim)
	}
}

// orderTermsOf returns nil unless the request is one order that pays its payer something priced, at a contract that enforces that.
func orderTermsOf(in rules.Input, gives verdict.Amount) *ledger.OrderTerms {
	orders := in.Meaning.Exchanges
	if len(orders) != 1 || !in.Network.Can(orders[0].Via, chain.EnforceReturns) {
		return nil
	}
	order := orders[0]
	// Any other token may log no payment, and what else arrives in the transaction would then pass for it.
	isPricedPayment := func(receipt job.Receipt) bool {
		_, isPriced := in.PriceOfReceipt(receipt)
		return isPriced && receipt.To == order.Payer
	}
	if !slices.ContainsFunc(order.Gets, isPricedPayment) {
		return nil
	}
	terms := &ledger.OrderTerms{Contract: order.Via, Gives: gives}
	for _, receipt := range order.Gets {
		if receipt.Asset == verdict.Native && receipt.To == order.Payer && len(order.Gives) == 1 && !in.IsAbroad(receipt) {
			terms.Coin = terms.Coin.Plus(receipt.Least)
		}
	}
	return terms
}

func fileAllowances(book *ledger.Ledger, in rules.Input, account verdict.AccountChanges, template ledger.Claim) {
	for _, approval := range account.Approvals {
		isSet := slices.ContainsFunc(in.Meaning.Grants, func(grant job.Grant) bool { return grant.SameRight(approval) })
		// One that is only spent keeps its claim, since the permit behind it may not have been seen mined yet.
		if !approval.Raised() && !isSet {
			continue
		}
		name := string(approval.Kind) + itemOf(approval.Token)
		if approval.Kind == verdict.Permit2Transfer {
			// An order has a claim of its own.
			if len(in.Meaning.Exchanges) > 0 {
				continue
			}
			// Each is good for one use, and replaces no other.
			name = template.Digest.Hex()
		}
		claim := template
		claim.Amount = approval.Amount
		claim.Allowance = true
		claim.Unlimited = approval.Unlimited
		claim.Counted = template.Counted && cost.CountsWhenGiven(in.Facts, approval)
		on := ledger.Budget{Account: account.Account, ChainID: in.Network.ID, Asset: approval.Asset}
		book.AddClaim(on, approval.Spender, name, claim)
	}
}

func itemOf(token verdict.Token) string {
	if token.TokenID == nil {
		return ""
	}
	return " #" + token.TokenID.String()
}
