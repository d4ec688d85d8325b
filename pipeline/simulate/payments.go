package simulate

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// loggedPayments reads the logs that stand for movements of the coin. A node
// may write both kinds for one payment, so only one kind is read.
func loggedPayments(logs []eventLog) []verdict.Transfer {
	var payments []verdict.Transfer
	for _, logger := range coinLoggers {
		for _, log := range logs {
			if log.Address == logger && len(log.Topics) == 3 && log.Topics[0] == chain.TransferTopic {
				payments = append(payments, verdict.Transfer{From: log.addressAt(1), To: log.addressAt(2), Amount: amountOf(log.Data)})
			}
		}
		if len(payments) > 0 {
			break
		}
	}
	return payments
}

// settlePayments sets a run's payments, given how each holder's balance changed. The logged ones stand only if the
// balances bear them out: reth keeps the log of an inner call that failed, and a chain's own code may log nothing.
func (e *simulateV1) settlePayments(r *run, changes map[common.Address]verdict.Amount) {
	margins := e.removeFees(r, changes)
	var logged []verdict.Transfer
	for _, top := range r.frames {
		logged = append(logged, top.payments...)
	}
	if paymentsExplain(logged, changes, margins) {
		r.payments = logged
		return
	}

	for i, top := range r.frames {
		top.payments = certainPayments(e.plan.steps[i], top)
		r.payments = append(r.payments, top.payments...)
	}
	for holder, change := range changes {
		changes[holder] = change.Minus(r.coinChange(holder))
	}
	r.payments = append(r.payments, paymentsFor(changes, logged)...)
	// With several steps, nothing says which of them made these payments.
	if len(r.frames) == 1 {
		r.frames[0].payments = r.payments
	}
}

// certainPayments returns the value of a step that succeeded. That was paid for certain, and is its first log.
func certainPayments(done step, top *frame) []verdict.Transfer {
	if len(top.payments) == 0 || !done.hasValue() {
		return nil
	}
	return []verdict.Transfer{{From: top.From, To: top.payments[0].To, Amount: verdict.NewAmount(done.Value.ToInt())}}
}

// removeFees takes the gas out of the changes of those who paid it or were paid it. For each of them it returns
// a margin of error the size of the fee, since nodes differ in what they charge in a simulation.
func (e *simulateV1) removeFees(r *run, changes map[common.Address]verdict.Amount) map[common.Address]verdict.Amount {
	price := verdict.NewAmount(e.plan.prices.shown)
	tip := price.Minus(verdict.NewAmount(e.block.BaseFee))
	margins := map[common.Address]verdict.Amount{}
	for i, top := range r.frames {
		used := verdict.AmountOf(uint64(top.GasUsed))
		billed := used
		if e.facts.state.Network.Stack.BillsGasLimit {
			billed = verdict.AmountOf(uint64(e.plan.steps[i].Gas))
		}
		remove := func(holder common.Address, gain verdict.Amount) {
			if change, isInspected := changes[holder]; isInspected {
				changes[holder] = change.Minus(gain)
				margins[holder] = margins[holder].Plus(billed.Times(price))
			}
		}
		remove(top.From, used.Times(price).Neg())
		remove(e.block.Coinbase, used.Times(tip))
	}
	return margins
}

// paymentsExplain reports whether the payments add up to each holder's change. Those with no margin must match exactly.
func paymentsExplain(payments []verdict.Transfer, changes, margins map[common.Address]verdict.Amount) bool {
	for holder, change := range changes {
		unexplained := change.Minus(netOf(payments, holder, coin))
		if unexplained.Abs().Cmp(margins[holder]) > 0 {
			return false
		}
	}
	return true
}

// paymentsFor returns payments that add up to the changes, which it uses up. The hints say whom to pair first.
// What nobody received is paid to the zero address, and what nobody paid comes from there.
func paymentsFor(changes map[common.Address]verdict.Amount, hints []verdict.Transfer) []verdict.Transfer {
	var payments []verdict.Transfer
	pay := func(from, to common.Address, amount verdict.Amount) {
		if amount.Sign() > 0 {
			payments = append(payments, verdict.Transfer{From: from, To: to, Amount: amount})
			changes[from] = changes[from].Plus(amount)
			changes[to] = changes[to].Minus(amount)
		}
	}
	// One can have paid another no more than the first has lost, or the second has gained.
	mostPaid := func(from, to common.Address) verdict.Amount {
		return changes[from].Neg().Min(changes[to])
	}
	for _, hint := range hints {
		pay(hint.From, hint.To, hint.Amount.Min(mostPaid(hint.From, hint.To)))
	}
	holders := slices.SortedFunc(maps.Keys(changes), common.Address.Cmp)
	for _, from := range holders {
		for _, to := range holders {
			pay(from, to, mostPaid(from, to))
		}
	}
	var nobody common.Address
	for _, holder := range holders {
		if holder != nobody {
			pay(holder, nobody, changes[holder].Neg())
			pay(nobody, holder, changes[holder])
		}
	}
	return payments
}
