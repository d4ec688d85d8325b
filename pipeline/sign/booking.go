package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// needsBooking reports whether the ledger takes the job in. It has no business with an address that is only watched.
func (j *judgement) needsBooking() bool {
	return j.in.Wallet() != nil && !j.in.IsThirdParty() && !j.past.IsBooked
}

// bookRequest frees what the same request holds already, so that it counts once, and then tries its booking.
// waiting is what the node has under the request's nonce, or nil.
func (j *judgement) bookRequest(waiting *verdict.Subject) error {
	if !j.needsBooking() {
		return nil
	}
	firstID, err := j.firstAuthorisation()
	if err != nil {
		return err
	}
	if firstID != "" {
		// However often a request is checked again, its first authorisation holds its budget. An approval takes its place.
		if j.in.Source == verdict.Recheck {
			return nil
		}
		j.book.FreeSuperseded(firstID)
	}
	bumped, err := reconcile.Bumped(j.view, j.book, j.in, waiting)
	if err != nil {
		return err
	}
	if bumped != nil {
		j.book.Send(*bumped)
	}
	j.wasHeldToBudgets, err = j.usesVerdictWithinBudgets()
	if err != nil {
		return err
	}
	j.tryBooking()
	return nil
}

// firstAuthorisation returns the id of the verdict that authorised a request which is now judged again, or "".
func (j *judgement) firstAuthorisation() (_ string, err error) {
	v := j.in.Earlier
	if j.in.Source == verdict.Recheck {
		v = j.in.Previous
	}
	for v != nil && !v.Authorises {
		v, err = reconcile.Decoded(j.view.Verdict(v.Supersedes))
		if err != nil {
			return "", err
		}
	}
	if v == nil {
		return "", nil
	}
	return v.ID, nil
}

// tryBooking gives the job's events to the ledger, as if its verdict were to be safe, and notes for the rules
// what is then counted. So the rules see exactly what would be booked. If it is not to be, the change set is dropped.
func (j *judgement) tryBooking() {
	spends := slices.DeleteFunc(cost.Spending(j.in.Facts), func(spend cost.Spend) bool { return j.isBookedApart(spend.Account) })
	cost.CreditFills(j.in.Facts, spends, j.past.Fills)
	var holds []ledger.Hold
	before := make([]ledger.Usage, len(spends))
	own := make([][]ledger.Hold, len(spends))
	for i, spend := range spends {
		budget := j.budgetOf(spend.Account, spend.Budget)
		j.book.NotePrice(budget, j.in.FeedAnswer(spend.Token))
		before[i] = j.usageIn(j.book, budget)
		own[i] = holdsOf(spend, before[i], j.reservedSpenders(spend, before[i]))
		holds = slices.Concat(holds, own[i], wrappedHolds(spend, own[i]))
	}
	holds = slices.Concat(holds, j.inflowHolds(), j.loanHolds())
	fee := cost.Fee(j.in.Facts)
	feesBefore := j.book.Usage(ledger.Budget{Account: *j.in.Wallet(), ChainID: j.in.Network.ID, Fees: true})
	if fee.Sign() > 0 {
		holds = append(holds, ledger.Hold{Budget: feesBefore.Budget, Amount: fee})
	}
	overdrawable := j.overdrawableLoans()

	j.giveEvents(holds)

	for i, spend := range spends {
		counted := j.countSpend(spend, before[i])
		counted.Prepaid = j.isPrepaid(own[i], before[i]) || j.wasHeldToBudgets && !counted.Rises
		j.in.Spends = append(j.in.Spends, counted)
	}
	if fee.Sign() > 0 {
		j.countFee(fee, feesBefore)
	}
	j.countDollars()
	j.countOrigins()
	j.in.ContestedLoans = j.contestedLoans(overdrawable)
}

// isBookedApart reports whether an account's part in a mined transaction is booked by another job.
func (j *judgement) isBookedApart(account common.Address) bool {
	return j.in.Mined() != nil && slices.Contains(j.in.Mined().Apart, account)
}

// giveEvents tells the ledger what the job is: a request, something that was sent, or both, as at the gate.
func (j *judgement) giveEvents(holds []ledger.Hold) {
	in := j.in
	block := j.lastBlockBefore()
	terms := termsOf(in, holds)
	if !in.IsSending() {
		j.book.Authorise(reconcile.AuthorisationOf(in), block, terms)
		return
	}
	sending := j.past.Sending()
	sending.Block = block
	sending.Terms = terms
	sending.Understated = in.Mined() != nil || !in.Simulation.Succeeded()
	if sending.VerdictID != "" {
		sending.Stated = slices.Concat(j.statedHolds(), j.statedAllowances(holds))
	}
	j.tryAsSureUse(sending)
	j.book.Send(sending)
	// The gate is asked and relays in one step, so its verdict is recorded and then marked as used.
	// Both sendings have one nonce, and so count once.
	if in.Source == verdict.ByGate && (in.Cover == nil || j.usesApproval) {
		j.book.Authorise(reconcile.AuthorisationOf(in), block, terms)
		j.book.Send(ledger.Sending{ChainID: sending.ChainID, Block: block, Terms: terms, VerdictID: in.ID, Digest: in.Digest})
	}
	if in.Mined() != nil {
		// A reorganisation must bring back all that was signed, even if the transaction failed.
		j.book.Send(ledger.Sending{ChainID: sending.ChainID, Block: block, Terms: termsOf(in, j.signedHolds(in.Facts))})
		j.giveOutcome(holds)
	}
}

// lastBlockBefore returns the last block that is known not to have the job's subject, or zero.
// A mined transaction is judged at the head if the node has pruned its state, so the job's block will not do for that.
func (j *judgement) lastBlockBefore() uint64 {
	switch {
	case j.in.Mined() != nil:
		return uint64(j.in.Mined().Block.Number) - 1
	case j.in.Block != nil:
		return uint64(j.in.Block.Number)
	default:
		return 0
	}
}

// giveOutcome puts what a mined transaction spent in the place of its reservations, and notes what could not be seen of it.
func (j *judgement) giveOutcome(spent []ledger.Hold) {
	outcome := j.past.Outcome()
	outcome.Spent = slices.Concat(spent, j.purchaseHolds())
	j.book.Mine(outcome)
	j.usedNonces = outcome.Nonces
	// An operation is not given the trace's payments, so coin that another signature paid beside it can pass for its fee.
	if outcome.SharesTransaction && j.in.Subject.Kind == verdict.UserOp {
		j.book.NoteCoinGap(outcome.ChainID, *j.in.Wallet(), outcome.Block.Number)
	}
	// The watcher traces only accounts that it finds with code, and a key can gain and lose that between two of its steps.
	for _, authorization := range request.Authorizations(j.in.Subject) {
		clearsCode := authorization.Address == common.Address{}
		if clearsCode && authorization.Signer != nil && j.in.Policy.HasWallet(outcome.ChainID, *authorization.Signer) {
			j.book.NoteCoinGap(outcome.ChainID, *authorization.Signer, outcome.Block.Number)
		}
	}
	// The request may also be one that is not reserved under this nonce, and whose reservation ends later.
	if outcome.MayWrapRequest && !outcome.Failed {
		j.book.NoteCoinGap(outcome.ChainID, *j.in.Wallet(), outcome.Block.Number)
	}
	if outcome.Unread {
		j.book.NoteGap(outcome.ChainID, *j.in.Wallet(), outcome.Block.Number)
	}
}
