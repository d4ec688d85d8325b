package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// outflow is what one account gives of one token.
type outflow struct {
	holder common.Address
	verdict.Token
	amount verdict.Amount
	// received is what the account gets of the same token meanwhile, refunds apart.
	received verdict.Amount
	// signed is the most that the request's words let leave, redemptions apart.
	signed verdict.Amount

	// These are parts of amount. The first three are explained at Spend.
	unlogged, paidOut verdict.Amount
	indirect          verdict.Amount // all that is not Direct
	burnt             verdict.Amount // what goes to nobody
	redeemed          verdict.Amount // of a share, the part whose asset is counted apart
	recovered         verdict.Amount // explained at Spend
}

// outflows has one entry for each account and token.
type outflows []outflow

// of returns an entry, which it adds if there is none. The pointer holds until the next call.
func (list *outflows) of(holder common.Address, token verdict.Token) *outflow {
	key := token.Key()
	i := slices.IndexFunc(*list, func(flow outflow) bool {
		return flow.holder == holder && flow.Asset == token.Asset && flow.Key() == key
	})
	if i < 0 {
		i = len(*list)
		*list = append(*list, outflow{holder: holder, Token: token})
	}
	return &(*list)[i]
}

func (list *outflows) add(holder common.Address, token verdict.Token, amount verdict.Amount) {
	flow := list.of(holder, token)
	flow.amount = flow.amount.Plus(amount)
}

// worstOutflows returns the most that can leave each account, apart from redemptions,
// most wraps, and moves between the operator's addresses.
func worstOutflows(f job.Facts) outflows {
	isMined := f.Mined() != nil
	if isMined && f.Mined().Receipt.Status == 0 {
		return nil
	}
	// A refund is the payee's to make or not, so it counts only once it has been made. Under a call
	// that does not state what it does, the payee could as well be paying out a position of ours.
	counting := counting{skipsOwnMoves: true, subtractsRefunds: isMined && !f.HasOpenCall()}
	var flows outflows
	for _, account := range f.Run().Accounts {
		flows = append(flows, counting.seenOutflows(f, account)...)
	}
	for i := range flows {
		flows[i].unlogged = unloggedPart(f, flows[i])
	}
	if !isMined || f.Simulation == nil {
		for _, signed := range signedMaximums(f) {
			flow := flows.of(signed.holder, signed.Token)
			flow.amount = flow.amount.Max(signed.amount.Plus(burntBesideTerms(f, *flow)))
			flow.signed = signed.amount
		}
	}
	for _, ceiling := range f.Meaning.Ceilings {
		if ceiling.Unlogged && !isMined && f.IsGuarded(ceiling.Call.From) {
			flow := flows.of(ceiling.Call.From, ceiling.Token)
			flow.unlogged = flow.unlogged.Plus(ceiling.Most).Min(flow.amount)
			flow.paidOut = flow.paidOut.Plus(ceiling.Most).Min(flow.unlogged)
		}
	}
	payouts := Payouts(f)
	for _, payout := range payouts {
		flows.of(payout.Account, payout.Token).addPayout(payout)
	}
	for i := range flows {
		flows[i].redeemed = redeemedPart(f, flows[i], payouts)
	}
	markRecovered(f, flows)
	flows.addWrapsOutOfLimits(f)
	return flows
}

func (flow *outflow) addPayout(payout Payout) {
	flow.amount = flow.amount.Plus(payout.Amount)
	flow.unlogged = flow.unlogged.Plus(payout.Amount)
	flow.paidOut = flow.paidOut.Plus(payout.Amount)
	if payout.isPassingFee {
		flow.indirect = flow.indirect.Plus(payout.Amount)
	}
}

// staysOurs reports whether a transfer takes nothing from the operator.
func staysOurs(f job.Facts, t verdict.Transfer) bool {
	return f.IsOurs(t.From) && f.IsOurs(t.To) && !handsOverPosition(f, t) || f.IsWrap(t)
}

// handsOverPosition reports whether a transfer gives another account a position, or a receipt that it can borrow against.
// That account takes it out as other assets, which the giver's budget cannot follow. So it counts even between the operator's accounts.
func handsOverPosition(f job.Facts, t verdict.Transfer) bool {
	isPosition := t.TokenID != nil && f.Network.Can(t.Asset.Address(), chain.KeepPositions)
	return t.From != t.To && (isPosition || f.Run().Backings[t.Asset].IsReceipt)
}

// unloggedPart returns what a receipt would not show of an outflow: a token that
// moves with no log, and the coin of an account that can pay from inside a call.
func unloggedPart(f job.Facts, flow outflow) verdict.Amount {
	if flow.Asset == verdict.Native && canPayInsideCall(f, flow.holder) {
		return flow.amount
	}
	logged := f.MovedFrom(flow.Token, flow.holder)
	if flow.amount.Cmp(logged.Plus(logged.Share(1, 1000))) > 0 {
		return flow.amount.Minus(logged)
	}
	return verdict.Amount{}
}

// canPayInsideCall reports whether an account may have code while the request runs. A key that
// the request itself delegates can lose its code again in the same block, so that no watcher sees it.
func canPayInsideCall(f job.Facts, account common.Address) bool {
	if f.Accounts[account].CodeHash != nil || f.Form().IsCheckedByContract || account != *f.Wallet() {
		return true
	}
	return slices.ContainsFunc(request.Authorizations(f.Subject), func(authorization verdict.Authorization) bool {
		return authorization.Signer == nil || *authorization.Signer == account
	})
}

// MovesOwnFundsOnly reports whether all that a request can cost leaves the accounts' own balances, and no position or deposit.
func MovesOwnFundsOnly(f job.Facts) bool {
	hasUnloggedCeiling := slices.ContainsFunc(f.Meaning.Ceilings, func(ceiling job.Ceiling) bool { return ceiling.Unlogged })
	return !hasUnloggedCeiling && len(Payouts(f)) == 0
}
