package sign

import (
	"context"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
)

const (
	// sellersLead is how much sooner than our node a seller may know of a settlement. A rollup
	// confirms a transaction before its block is sealed, which takes up to two seconds.
	sellersLead = 2500 * time.Millisecond
	headPause   = 250 * time.Millisecond
	// maxAwaiting keeps an agent that repeats itself from holding up the stage for others.
	maxAwaiting = 16
)

// askAboutEarlierPayments asks the chain whether the open payments for a job's purchase are settled, since an agent may pay
// again before a watcher has seen that. It runs outside the writer. With no answer they count as open, so a failure is only logged.
func (s *Signer) askAboutEarlierPayments(j *job.Job) chain.UseAnswers {
	purchase, isPurchase := purchaseOf(j)
	// With no quote an earlier payment is only worth a note, and so no round trip.
	if !isPurchase || j.X402 == nil || j.Block == nil {
		return nil
	}
	payments, err := s.openPayments(purchase, j)
	var answers chain.UseAnswers
	if err == nil && len(payments) > 0 {
		answers, err = s.askAbout(payments, j)
	}
	if err != nil {
		s.Log.Debug("the chain could not be asked about earlier payments", "err", err)
	}
	return answers
}

// openPayments returns those on the job's chain, other than its own, of which the ledger knows no end.
func (s *Signer) openPayments(purchase store.Purchase, j *job.Job) (payments []store.Payment, err error) {
	own := j.Meaning.Validity.Nonce
	err = s.Store.View(func(view store.View) error {
		payments, err = view.Payments(purchase)
		book := view.Ledger(s.Clock.Now())
		payments = slices.DeleteFunc(payments, func(payment store.Payment) bool {
			isOwn := own != nil && payment.Nonce == *own
			return isOwn || payment.ChainID != j.Subject.ChainID || fateInLedger(book, payment) != open
		})
		return err
	})
	return payments, err
}

// askAbout asks at the job's block. An agent that has just been served may buy the same URL again before
// that block has its last payment, so where a settlement would clear the job, it also asks the next blocks.
func (s *Signer) askAbout(payments []store.Payment, j *job.Job) (chain.UseAnswers, error) {
	ctx, cancel := context.WithTimeout(context.Background(), refreshTime)
	defer cancel()
	answers, err := s.Chains[j.Subject.ChainID].At(j.Block).AskChecks(ctx, checksOf(payments))
	if err != nil || j.X402.Purchase != "" {
		return answers, err
	}
	return s.awaitSettlements(ctx, payments, j, answers)
}

// awaitSettlements asks each new block until no payment is open, or the seller's lead is over. It returns the latest answers.
func (s *Signer) awaitSettlements(
	ctx context.Context, payments []store.Payment, j *job.Job, answers chain.UseAnswers,
) (chain.UseAnswers, error) {
	awaiting := s.awaiting.Add(1)
	defer s.awaiting.Add(-1)
	if awaiting > maxAwaiting {
		return answers, nil
	}
	client := s.Chains[j.Subject.ChainID]
	isOpen := func(payment store.Payment) bool { return fateOnChain(payment, j.Block, answers) == open }
	end := time.Now().Add(sellersLead)
	for slices.ContainsFunc(payments, isOpen) && time.Now().Before(end) {
		time.Sleep(headPause)
		head, err := client.Head(ctx)
		if err != nil {
			return answers, err
		}
		if head.Number <= j.Block.Number {
			continue
		}
		later, err := client.At(head).AskChecks(ctx, checksOf(payments))
		if err != nil {
			return answers, err
		}
		answers = later
	}
	return answers, nil
}

func checksOf(payments []store.Payment) []chain.UseCheck {
	var checks []chain.UseCheck
	for _, payment := range payments {
		checks = append(checks, payment.Nonce.Checks()...)
	}
	return checks
}
