package sign

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	budgetWindow = 24 * time.Hour
	// longestReservation keeps a signature with no real deadline from taking a budget for good.
	longestReservation = 30 * 24 * time.Hour
)

func budgetOf(facts rules.Facts, spend rules.Spend) store.Budget {
	return store.Budget{Account: spend.Account, ChainID: facts.Network.ID, Asset: spend.Budget}
}

// executed returns the Safe transaction's nonce, where an owner's own transaction executes one for an account.
func executed(facts rules.Facts, account common.Address) (nonce verdict.Amount, ok bool) {
	if facts.Simulation != nil && facts.Subject.Kind == verdict.Transaction {
		nonce, ok = facts.Simulation.SafeNonces[account]
	}
	// Its signatures are for that nonce alone, unless it has none but the sender's.
	return nonce, ok && facts.Meaning.SignedForSafe
}

// slotOf names the nonce that a request has fixed for an account, if any.
func slotOf(facts rules.Facts, account common.Address) string {
	nonce, executes := executed(facts, account)
	switch s := facts.Subject; {
	case s.Concerns != nil:
		return ""
	case executes:
		return fmt.Sprint("safe ", account, " ", nonce)
	case s.Kind == verdict.Transaction && s.Nonce != nil && s.From != nil:
		return fmt.Sprint("tx ", s.From, " ", *s.Nonce)
	case s.Kind == verdict.SafeExecution:
		return fmt.Sprint("safe ", s.SafeTx.Safe, " ", s.SafeTx.Nonce)
	case s.Kind == verdict.UserOp:
		return fmt.Sprint("op ", s.UserOperation.EntryPoint, " ", s.UserOperation.Sender, " ", s.UserOperation.Nonce)
	case facts.Meaning.Payment != nil && facts.Meaning.Payment.Nonce != "":
		return "payment " + facts.Meaning.Payment.Nonce
	default:
		return ""
	}
}

// sendsItself reports whether the wallet's own nonce tells if the request was carried out.
func sendsItself(facts rules.Facts) bool {
	if facts.Subject.Kind != verdict.Transaction || !facts.Simulation.Succeeded() || facts.Mined() != nil {
		return false
	}
	// A delegated account can act without using a nonce.
	account := facts.Accounts[*facts.Subject.From]
	return account.Kind == verdict.EOA && account.Proxy == nil
}

// spendsOf sets what the request spends against what the ledger holds.
func spendsOf(tx store.Tx, facts rules.Facts) ([]rules.Spend, error) {
	if sendsItself(facts) {
		// A verdict lasts by our clock, so a block that claims a later time must not free its budget.
		at := time.Unix(int64(facts.Block.Time), 0)
		if at.After(facts.Now) {
			at = facts.Now
		}
		if err := tx.ReleaseUnused(*facts.Subject.From, facts.Network.ID, facts.Simulation.Nonce, at); err != nil {
			return nil, err
		}
	}
	spends := facts.Spending()
	for i := range spends {
		spend, budget := &spends[i], budgetOf(facts, spends[i])
		for spender, pulled := range spend.Pulled {
			prepaid, err := tx.Prepaid(budget, spender, facts.Now)
			if err != nil {
				return nil, err
			}
			spend.Pulled[spender] = pulled.Min(prepaid.Amount).Min(spend.Amount)
			spend.Amount = spend.Amount.Minus(spend.Pulled[spender])
		}
		used, inSlot, err := tx.Used(budget, slotOf(facts, spend.Account), facts.Now)
		if err != nil {
			return nil, err
		}
		spend.Spent, spend.Base = used.Spent.Minus(inSlot.Min(spend.Amount)), used.Base
	}
	return spends, nil
}

// book takes what a request spends from its budgets and, if it is safe, notes whom it pays.
func book(tx store.Tx, facts rules.Facts, v *verdict.Verdict) (err error) {
	booking := store.Booking{VerdictID: v.ID, Until: facts.Now.Add(budgetWindow)}
	if payment := facts.Meaning.Payment; payment != nil {
		if until := payment.Until(facts.Now.Add(longestReservation)); until.After(booking.Until) {
			booking.Until = until
		}
	}
	if sendsItself(facts) {
		booking.Lapse = &store.Lapse{Sender: *facts.Subject.From, Nonce: facts.Simulation.Nonce, At: facts.Now.Add(verdict.Lifetime)}
	}
	for _, spend := range facts.Spends {
		budget, base, booking := budgetOf(facts, spend), spend.Base, booking
		booking.Slot = slotOf(facts, spend.Account)
		if _, executes := executed(facts, spend.Account); executes {
			booking.Lapse = nil // anyone else can execute it too
		}
		if booking.Amount = spend.Amount; spend.Balance != nil {
			base = spend.Holdings()
		}
		err = errors.Join(err, tx.Book(budget, booking, base))
		for spender, covered := range spend.Pulled {
			prepaid, readErr := tx.Prepaid(budget, spender, facts.Now)
			prepaid.Amount = prepaid.Amount.Minus(covered)
			err = errors.Join(err, readErr, tx.SetPrepaid(budget, spender, prepaid))
		}
		for spender, allowed := range spend.Allowed {
			err = errors.Join(err, tx.SetPrepaid(budget, spender, store.Prepaid{Amount: allowed, Until: booking.Until}))
		}
	}
	if v.Decision != verdict.Safe || !facts.Simulation.Succeeded() && !v.Authorises {
		return err
	}
	for _, payment := range facts.Payees() {
		err = errors.Join(err, tx.AddPayee(payment.From, payment.To, facts.Network.ID))
	}
	return err
}
