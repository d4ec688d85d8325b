package simulate

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// findBounds works out what each call that needs a bound puts at stake: the allowances that its code can draw on,
// and what contracts keep for its caller. The rules then say whether it is any worse than paying a stranger.
func (s *simulation) findBounds(ctx context.Context, first execution, calls []*unstatedCall, result *job.Simulation) error {
	for _, call := range calls {
		needsBound := func(r job.Reading) bool { return r.To != nil && r.ID() == call.id && s.jobFacts().NeedsBound(r) }
		if !slices.ContainsFunc(s.job.Meaning.Readings, needsBound) {
			continue
		}
		bound, err := s.findBound(ctx, first, call, result)
		if err != nil {
			return err
		}
		result.Bounds = append(result.Bounds, bound)
	}
	return nil
}

func (s *simulation) findBound(ctx context.Context, first execution, call *unstatedCall, result *job.Simulation) (job.Bound, error) {
	moves := transfersOf(call.effects.movements(s.state.Network))
	stakes := newStakeFinder(s.facts, call.frame, moves)
	// Not every token logs as the standards ask, and a lone call is the cause of all that the balances show.
	stakes.isSeenToGain = len(s.job.Meaning.Readings) == 1 && len(job.Gains(result.Accounts[0])) > 0
	stakes.approved = s.trustedSpenderOf(call.frame, result.Accounts[0].Approvals)
	bound := stakes.bound()
	bound.CallID = call.id
	if _, isLocal := first.engine.(*local); !isLocal {
		bound = job.Bound{CallID: call.id, Fault: "it could be run only by the node, which does not show the storage that it uses"}
	}

	var err error
	allowances := allowanceFinder{facts: s.facts, first: first, result: result, call: call.frame, moves: moves}
	bound.Allowances, err = allowances.find(ctx)
	if err != nil {
		return bound, err
	}
	if bound.Fault == "" {
		bound.Fault, err = s.itemsAtStake(ctx, first, call.frame, moves)
	}
	if err != nil {
		return bound, err
	}
	if bound.Fault == "" && bound.Standing == "" && stakes.isWorthAskingAStranger(bound) {
		bound.Standing, err = s.standingByComparison(ctx, first, call.frame)
	}
	if err == nil && bound.Fault == "" {
		bound.HiddenByPending, err = s.stakeHiddenByPending(ctx, first, call, stakes.contracts)
	}
	return bound, err
}

var approvalSelectors = [][]byte{chain.Selector("approve(address,uint256)"), chain.Selector("setApprovalForAll(address,bool)")}

// trustedSpenderOf returns the spender of a plain approval, if that is trusted and the run shows the approval.
// The contract need not be recognised as a token, since the rules on approvals judge what the run shows.
func (s *simulation) trustedSpenderOf(call *frame, approvals []verdict.Approval) *common.Address {
	if call.From != s.wallet || len(call.Input) != selectorSize+2*wordSize || !startsWithAny(call.Input, approvalSelectors) {
		return nil
	}
	spender := common.BytesToAddress(call.Input[selectorSize : selectorSize+wordSize])
	confirms := func(approval verdict.Approval) bool {
		return approval.Asset.Address() == call.To && approval.Spender == spender && s.jobFacts().TrustsWith(approval)
	}
	if !slices.ContainsFunc(approvals, confirms) {
		return nil
	}
	return &spender
}

// itemsAtStake returns a fault if a call takes an NFT under a right, and leaves others of its collection that the right may cover too.
func (s *simulation) itemsAtStake(ctx context.Context, first execution, call *frame, moves []verdict.Transfer) (string, error) {
	var queries []chain.Query
	for _, move := range moves {
		if move.From == call.From && move.TokenID != nil && move.Asset.Address() != call.To {
			queries = append(queries, balance{holder: call.From, token: verdict.Token{Asset: move.Asset}}.query())
		}
	}
	if len(queries) == 0 {
		return "", nil
	}
	answers, err := first.engine.compare(ctx, queries)
	for _, query := range queries {
		// An ERC-1155 collection cannot say how many items are left.
		if left, isTold := answers.after[query].Number(); !isTold || left.Sign() > 0 {
			return "it takes an item under a right that may cover the wallet's other items", err
		}
	}
	return "", err
}

// standingByComparison makes the same call from a stranger who has the coin for it.
// That finds standing which is kept in a form that the storage watch cannot follow, such as a signature.
func (s *simulation) standingByComparison(ctx context.Context, first execution, call *frame) (string, error) {
	value := verdict.Amount{}
	if call.hasValue() {
		value = verdict.NewAmount(call.Value.ToInt())
	}
	asStranger := first.plan
	asStranger.steps = []step{newStep(chain.QuerySender, verdict.BatchCall{To: &call.To, Value: value, Data: call.Input}, s.gasCap())}
	asStranger.override(chain.QuerySender, func(o *chain.Override) { o.Balance = (*hexutil.Big)(value.Big()) })
	again, err := s.execute(ctx, s.newLocal, asStranger)
	if errors.Is(err, errNeedsNode) || err == nil && again.run.failure != "" {
		return "it fails for any other sender", nil
	}
	return "", err
}
