package sign

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// spender is someone who takes an account's token under an allowance.
type spender struct {
	address common.Address
	owner   common.Address
	token   verdict.Asset
}

// rights has what the chain lets a spender take, by the kind of its allowance.
type rights map[verdict.ApprovalKind]verdict.Amount

// reservedSpenders returns those of a spend's spenders whose reserved allowance bounds all that they can take.
//
// A spender can have an older allowance that the ledger never counted. What it takes under that one
// leaves the reserved one whole, which could then excuse any number of requests. So the chain has to be asked.
func (j *judgement) reservedSpenders(spend cost.Spend, before ledger.Usage) []common.Address {
	var addresses []common.Address
	for address := range spend.Pulled {
		reserved := before.Allowances[address]
		// A trusted spender can be given any number of allowances that nothing counts, so a reserved one bounds nothing.
		isTrusted := j.in.TrustsWith(verdict.Approval{Token: spend.Token, Kind: verdict.Allowance, Spender: address})
		if reserved.Sign() == 0 || isTrusted {
			continue
		}
		who := spender{address: address, owner: spend.Account, token: spend.Asset}
		onChain, isKnown := j.allowances[who]
		if !isKnown && j.in.Source.CanAuthorise() {
			j.unaskedSpenders = append(j.unaskedSpenders, who)
			continue
		}
		allowed := onChain[verdict.Allowance].Plus(onChain[verdict.Permit2Allowance])
		given, mayBeUnlimited := j.mayBeGiven(before.Budget, address, onChain)
		// An unlimited allowance is reserved as the balance. Any other must explain all, because the balance can be filled up again.
		if mayBeUnlimited && spend.Balance != nil {
			allowed = allowed.Min(*spend.Balance)
		}
		if allowed.Cmp(given) <= 0 {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// isPrepaid reports whether all the holds of a spend are pulled through allowances that were reserved before, and have room for them.
// The holds must be in the ledger.
func (j *judgement) isPrepaid(holds []ledger.Hold, before ledger.Usage) bool {
	for _, hold := range holds {
		if hold.Kind != ledger.Pull || j.overdrawsUnlimited(hold, before) {
			return false
		}
	}
	return true
}

// overdrawsUnlimited reports whether more would leave in a budget's period than was reserved for an unlimited allowance.
// The chain never shows such an allowance fall, so each refill of the balance could otherwise be drawn under the one approval.
func (j *judgement) overdrawsUnlimited(pull ledger.Hold, before ledger.Usage) bool {
	unlimited := slices.DeleteFunc(j.book.Allowances(pull.Budget, pull.Party), func(allowance ledger.ReservedAllowance) bool {
		return !allowance.MayBeUnlimited
	})
	if len(unlimited) == 0 {
		return false
	}
	oldest := slices.MinFunc(unlimited, func(a, b ledger.ReservedAllowance) int { return a.ReservedAt.Compare(b.ReservedAt) })
	// Spending does not say who took it. But all of it came out of the balance that was reserved, or out of a refill.
	spent := j.book.SpentSince(pull.Budget, oldest.ReservedAt)
	room := before.Allowances[pull.Party].Minus(j.book.ReservedPulls(pull.Budget, pull.Party))
	if spent.Cmp(room) > 0 {
		return true
	}
	limit, _ := j.in.Policy.DollarLimitOn(pull.Account)
	if limit.PerWeek == "" || before.Price.USD == "" {
		return false
	}
	// What left over a day ago is known only in dollars.
	lost := j.book.SpentSince(ledger.Budget{Account: pull.Account, Dollars: ledger.Weekly}, oldest.ReservedAt)
	return lost.Cmp(before.Price.Cost(room)) > 0
}

// mayBeGiven returns how much of a spender's reserved allowances the chain may show already, and whether any of those has no limit.
// One that is held back must not explain an older one, because it gives all its amount afresh once that is spent.
func (j *judgement) mayBeGiven(budget ledger.Budget, address common.Address, onChain rights) (given verdict.Amount, mayBeUnlimited bool) {
	for _, allowance := range j.book.Allowances(budget, address) {
		showsRise := func(verdictID string) bool {
			previous, isKnown := j.allowanceBefore(verdictID, allowance)
			return isKnown && onChain[allowance.Right.Kind].Cmp(previous) > 0
		}
		if allowance.IsSettled || slices.ContainsFunc(allowance.VerdictIDs, showsRise) {
			given = given.Plus(allowance.Amount)
			mayBeUnlimited = mayBeUnlimited || allowance.MayBeUnlimited
		}
	}
	return given, mayBeUnlimited
}

// allowanceBefore returns what the chain let a spender take when a verdict was given, if the verdict says.
func (j *judgement) allowanceBefore(verdictID string, allowance ledger.ReservedAllowance) (previous verdict.Amount, isKnown bool) {
	v, err := reconcile.Decoded(j.view.Verdict(verdictID))
	if err != nil || v == nil || v.Wallet == nil {
		return previous, false
	}
	// These run on top of what waits before them, which may lower the allowance and never be mined. Their nonce shows their use.
	namesKeyNonce := v.Subject.Kind == verdict.Transaction && v.Subject.Nonce != nil && !allowance.IsUnbound
	if namesKeyNonce || v.Subject.Kind == verdict.SafeExecution {
		return previous, false
	}
	for _, account := range append(v.Effects.Others, verdict.AccountChanges{Account: *v.Wallet, Changes: v.Effects.Changes}) {
		for _, approval := range account.Approvals {
			right := ledger.Right{Token: approval.Asset, Kind: approval.Kind}
			if account.Account == allowance.Account && approval.Spender == allowance.Party && right == *allowance.Right {
				return approval.Previous, true
			}
		}
	}
	return previous, false
}

// askAboutAllowances finds what each spender can take at the job's block, by itself and through Permit2.
// With no answer, what it takes counts beside its allowance, so a failure is only logged.
func (s *Signer) askAboutAllowances(ctx context.Context, e *entry) {
	if len(e.spenders) == 0 {
		return
	}
	var queries []chain.Query
	for _, who := range e.spenders {
		queries = append(queries, who.query(verdict.Allowance), who.query(verdict.Permit2Allowance))
	}
	answers, err := s.Chains[e.job.Subject.ChainID].At(e.job.Block).Ask(ctx, queries...)
	if err != nil {
		s.Log.Debug("the chain could not be asked about allowances", "err", err)
		return
	}
	e.allowances = map[spender]rights{}
	for _, who := range e.spenders {
		direct, isAnswered := answers[who.query(verdict.Allowance)].Number()
		// On a chain without Permit2, its lack of an answer reads as zero. So does an expired allowance, as in a verdict.
		atPermit2 := verdict.Approval{Kind: verdict.Permit2Allowance}
		throughPermit2 := chain.RightAmount(atPermit2, answers[who.query(verdict.Permit2Allowance)], uint64(e.job.Block.Time))
		if isAnswered {
			e.allowances[who] = rights{
				verdict.Allowance:        verdict.NewAmount(direct),
				verdict.Permit2Allowance: throughPermit2,
			}
		}
	}
}

func (s spender) query(kind verdict.ApprovalKind) chain.Query {
	return chain.RightQuery(s.owner, verdict.Approval{Token: verdict.Token{Asset: s.token}, Kind: kind, Spender: s.address})
}
