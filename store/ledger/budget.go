package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Budget names what one account may lose of one asset on one chain.
type Budget struct {
	Account common.Address `json:"account"`
	ChainID uint64         `json:"chainId"`
	Asset   verdict.Asset  `json:"asset"`
	Fees    bool           `json:"fees,omitzero"` // the coin that is paid in fees has a budget of its own
}

func (b Budget) key() string {
	purpose := "s"
	if b.Fees {
		purpose = "f"
	}
	return string(b.Account[:]) + numberKey(b.ChainID) + string(b.Asset[:]) + purpose
}

// Description is what the last booking knew of a budget, so that showing it needs no node.
type Description struct {
	Budget Budget         `json:"budget"`
	Token  verdict.Token  `json:"token"`
	Base   verdict.Amount `json:"base"` // the holdings that a default budget is a share of
}

// Usage is how much of a budget is taken.
type Usage struct {
	Description
	Spent    verdict.Amount // has left in the last Day
	Reserved verdict.Amount // can still leave
	// Allowances is the part of Reserved that spenders can take, by spender.
	Allowances map[common.Address]verdict.Amount
	// Inflows is what has come in the last Day, or can still come, from each other account of the operator's.
	Inflows map[common.Address]verdict.Amount
}

// Counted is all that counts against the budget.
func (u Usage) Counted() verdict.Amount { return u.Spent.Plus(u.Reserved) }

// total is the running sum of the holds of one kind and party, so that a request costs the same however many came before it.
type total struct {
	Kind     HoldKind       `json:"kind,omitempty"`
	Party    common.Address `json:"party,omitzero"`
	Spent    verdict.Amount `json:"spent"`
	Reserved verdict.Amount `json:"reserved"`
}

// Describe notes a budget's token, and what its account holds.
func (l *Ledger) Describe(description Description) {
	l.put(budgetsTable+description.Budget.key(), description)
}

// Usage returns how much of a budget is taken now.
func (l *Ledger) Usage(budget Budget) Usage {
	l.forgetSpent(budget)
	usage := Usage{Allowances: map[common.Address]verdict.Amount{}, Inflows: map[common.Address]verdict.Amount{}}
	usage.Budget = budget
	l.get(budgetsTable+budget.key(), &usage.Description)
	throughSpender := map[common.Address]verdict.Amount{}
	for key := range l.keys(totalsTable + budget.key()) {
		var t total
		l.get(key, &t)
		switch t.Kind {
		case Outflow:
			usage.Spent, usage.Reserved = t.Spent, t.Reserved
		case Inflow:
			usage.Inflows[t.Party] = t.Spent.Plus(t.Reserved)
		case Allowance:
			usage.Allowances[t.Party] = t.Reserved
			throughSpender[t.Party] = throughSpender[t.Party].Max(t.Reserved)
		case Pull:
			throughSpender[t.Party] = throughSpender[t.Party].Max(t.Reserved)
		}
	}
	for _, amount := range throughSpender {
		usage.Reserved = usage.Reserved.Plus(amount)
	}
	return usage
}

// Budgets returns those of an account against which something counts.
func (l *Ledger) Budgets(account common.Address) []Usage {
	var list []Usage
	for key := range l.keys(budgetsTable + string(account[:])) {
		var description Description
		l.get(key, &description)
		if usage := l.Usage(description.Budget); usage.Counted().Sign() > 0 {
			list = append(list, usage)
		}
	}
	return list
}

func totalKey(hold Hold) string {
	return totalsTable + hold.key() + string(hold.Kind) + string(hold.Party[:])
}

// count changes the running total that a hold belongs to.
func (l *Ledger) count(hold Hold, spent, reserved verdict.Amount) {
	key := totalKey(hold)
	t := total{Kind: hold.Kind, Party: hold.Party}
	l.get(key, &t)
	t.Spent = t.Spent.Plus(spent)
	t.Reserved = t.Reserved.Plus(reserved)
	if t.Spent.Sign() == 0 && t.Reserved.Sign() == 0 {
		l.delete(key)
	} else {
		l.put(key, t)
	}
}

// spend counts a hold as having left, until a time. It returns the key that takes that back.
func (l *Ledger) spend(hold Hold, until time.Time, name string) string {
	key := spentTable + hold.key() + timeKey(until) + name
	l.put(key, hold)
	l.count(hold, hold.Amount, verdict.Amount{})
	return key
}

// unspend does nothing for a key that is gone.
func (l *Ledger) unspend(key string) {
	var hold Hold
	if l.get(key, &hold) {
		l.count(hold, hold.Amount.Neg(), verdict.Amount{})
		l.delete(key)
	}
}

// forgetSpent drops what left more than a Day ago.
func (l *Ledger) forgetSpent(budget Budget) {
	prefix := spentTable + budget.key()
	for key := range l.keys(prefix) {
		if key >= prefix+timeKey(l.now) {
			return
		}
		l.unspend(key)
	}
}
