package cost

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Payment is how much of a token a run takes from an account.
type Payment struct {
	verdict.Token
	Amount verdict.Amount
}

// Payments returns what the run takes from an account, less a router's refunds. Unlike a budget, it counts moves between our accounts.
func Payments(f job.Facts, account verdict.AccountChanges) []Payment {
	var payments []Payment
	for _, flow := range (counting{subtractsRefunds: true}).seenOutflows(f, account) {
		if flow.amount.Sign() > 0 {
			payments = append(payments, Payment{Token: flow.Token, Amount: flow.amount})
		}
	}
	return payments
}

// counting says how the transfers of a run are added up.
type counting struct {
	// skipsOwnMoves leaves out wraps, and moves between the operator's accounts.
	skipsOwnMoves bool
	// subtractsRefunds takes what a built-in router gives back off what it was paid.
	subtractsRefunds bool
}

// seenOutflows leaves out the burns of receipts and debts. It sets nothing but a refund
// against a payment: the net change would let a request withdraw, borrow or claim what it gives away.
func (c counting) seenOutflows(f job.Facts, account verdict.AccountChanges) outflows {
	holder := account.Account
	settled := settledTokens(f, account)
	var flows outflows
	// change is how each balance would have changed without the transfers that are left out.
	change := map[verdict.TokenKey]verdict.Amount{}
	for _, asset := range account.Assets {
		flows.of(holder, asset.Token)
		change[asset.Key()] = change[asset.Key()].Plus(asset.Delta)
	}
	refundable := refundable{}
	for _, t := range account.Transfers {
		if t.From == t.To {
			continue
		}
		flow := flows.of(holder, t.Token)
		isSettlement := settled[t.Key()] && (t.To == nobody || isRedeemedAtOnce(f, t))
		isLeftOut := isSettlement || c.skipsOwnMoves && staysOurs(f, t)
		switch {
		case isLeftOut && t.From == holder:
			change[t.Key()] = change[t.Key()].Plus(t.Amount)
		case isLeftOut:
			change[t.Key()] = change[t.Key()].Minus(t.Amount)
		case t.From == holder:
			flow.amount = flow.amount.Plus(t.Amount)
			refundable.pay(t)
			if t.To == nobody {
				flow.burnt = flow.burnt.Plus(t.Amount)
			}
		default:
			refund := refundable.refund(f, t)
			flow.received = flow.received.Plus(t.Amount.Minus(refund))
			if c.subtractsRefunds {
				flow.amount = flow.amount.Minus(refund)
			}
		}
	}
	// What leaves with no log shows in the balance alone.
	for i, flow := range flows {
		flows[i].amount = flow.amount.Max(change[flow.Key()].Neg())
	}
	return flows
}

// refundable is what each payee has been paid so far, and has not given back.
type refundable map[holding]verdict.Amount

type holding struct {
	holder common.Address
	token  verdict.TokenKey
}

func (r refundable) pay(t verdict.Transfer) {
	payee := holding{holder: t.To, token: t.Key()}
	r[payee] = r[payee].Plus(t.Amount)
}

// refund returns how much of an incoming transfer is change. Any payee but a router could be paying out a deposit of ours.
func (r refundable) refund(f job.Facts, t verdict.Transfer) verdict.Amount {
	if !f.Network.Can(t.From, chain.RouteSwaps) {
		return verdict.Amount{}
	}
	payee := holding{holder: t.From, token: t.Key()}
	refund := t.Amount.Min(r[payee])
	r[payee] = r[payee].Minus(refund)
	return refund
}
