package simulate

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// stakeHiddenByPending runs a call again without what pending transactions do to the contracts that it uses, and says what it then
// puts at stake. A call that gives away "all" does nothing behind a pending withdrawal, which can still fail or be replaced.
func (s *simulation) stakeHiddenByPending(ctx context.Context, first execution, call *unstatedCall, used []common.Address) (string, error) {
	const preface = "if the wallet's pending transactions fail or are replaced, "
	// Listed tokens stay as they are, since an honest call often needs a pending approval.
	alone, differs := first.plan.withoutPendingWrites(func(contract common.Address) bool {
		return slices.Contains(used, contract) && !s.watches(contract) && !s.state.Network.IsListedToken(verdict.Asset(contract))
	})
	// What a watcher reports gets no authorisation, and a Safe's proposals are meant to build on each other.
	if !differs || s.job.Source.IsWatcher() {
		return "", nil
	}
	again, err := s.execute(ctx, s.newLocal, alone)
	if errors.Is(err, errNeedsNode) {
		return preface + "only the node can run it", nil
	}
	if err != nil {
		return "", err
	}
	if again.run.failure != "" {
		// A replacement could leave just enough for it to go through, with effects that no run has shown.
		standing := s.standingIn(call.frame, again.run)
		if standing == "" {
			return "", nil
		}
		return standing + ", and fails without the wallet's pending transactions", nil
	}
	for _, same := range attribute(s.facts, again, new(job.Simulation)) {
		if same.id != call.id {
			continue
		}
		if stake := s.stakeOfStanding(same); stake != "" {
			return preface + stake, nil
		}
	}
	return "", nil
}

// standingIn says how a call uses standing, in its first run or in another that failed.
func (s *simulation) standingIn(call *frame, failed *run) string {
	for _, top := range append([]*frame{call}, failed.frames...) {
		if standing := newStakeFinder(s.facts, top, nil).bound().Standing; standing != "" {
			return standing
		}
	}
	return ""
}

// stakeOfStanding says why a call that uses standing has no bound. It is empty if the call has one, or uses none.
func (s *simulation) stakeOfStanding(call *unstatedCall) string {
	moves := transfersOf(call.effects.movements(s.state.Network))
	bound := newStakeFinder(s.facts, call.frame, moves).bound()
	paysOthers := slices.ContainsFunc(moves, func(move verdict.Transfer) bool { return !involves(move, call.id.From) })
	switch {
	case bound.Standing == "":
		return ""
	case bound.Fault != "":
		return bound.Fault
	case bound.Involves != "":
		return bound.Standing + ", and " + bound.Involves
	case paysOthers:
		return bound.Standing + ", and it pays someone else"
	default:
		return ""
	}
}
