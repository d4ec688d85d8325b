package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
)

// vote plans what follows the reveal.
func (r *run) vote(ctx context.Context) error {
	ask := func(function string) chain.Query {
		return chain.NewQuery(r.terms.oracle, function+"(bytes32)", chain.HashWord(r.plan.QuestionID))
	}
	closed, best, bond, closes := ask("isFinalized"), ask("getBestAnswer"), ask("getBond"), ask("getFinalizeTS")
	answers, err := r.state.Ask(ctx, closed, best, bond, closes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc([]chain.Query{closed, best, bond, closes}, func(q chain.Query) bool { return len(answers[q]) != 32 }) {
		return fmt.Errorf("the oracle %s does not answer as Reality.eth does", r.terms.oracle)
	}
	switch yes := answers[best].True(); {
	case answers[closed].True() && yes:
		return r.finalize(ctx)
	case answers[closed].True():
		return fmt.Errorf("the vote turned the submission %s down; to submit it again, delete %s", r.plan.UID, r.record.path)
	case yes:
		end, _ := answers[closes].Number()
		r.say(Wait, "The vote stands at yes, and closes at %s unless someone answers otherwise.", time.Unix(end.Int64(), 0).UTC().Format("2006-01-02 15:04 MST"))
		return nil
	}
	standing, _ := answers[bond].Number()
	last := verdict.NewAmount(standing)
	stake := last.Plus(last).Max(r.terms.bond)
	situation := "The vote is open, and nobody has answered."
	if last.Sign() > 0 {
		situation = "Someone has answered against the submission. Answering back risks a doubled bond."
	}
	held, err := r.balance(ctx, r.From)
	if err != nil {
		return err
	}
	if held.Cmp(stake) < 0 {
		r.say(Wait, "%s A yes takes %s, and %s has %s; anyone who has enough can answer.", situation, r.terms.token.Quantity(stake), r.From, r.terms.token.Quantity(held))
		return nil
	}
	r.say(Vote, "%s", situation)
	err = r.approve(ctx, r.terms.oracle, stake)
	r.add(call{
		"Vote that the descriptor is valid", r.terms.oracle, "submitAnswerERC20",
		[]argument{hash(r.plan.QuestionID), hash(common.Hash{31: 1}), amount(last), amount(stake)},
	})
	return err
}

func (r *run) finalize(ctx context.Context) error {
	entries, err := r.Registry.Lookup(ctx, r.state, r.Target, []common.Hash{r.plan.UID})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e kaisign.Entry) bool { return e.UID == r.plan.UID && e.State == kaisign.Pending }) {
		return fmt.Errorf("the submission %s has been revoked; to submit it again, delete %s", r.plan.UID, r.record.path)
	}
	finalize := r.finalizeCall(r.terms.siblings)
	var output chain.Answer
	if output, err = r.try(ctx, finalize); err == nil && output == nil {
		return errors.New("the vote is won, but the registry does not take the call that finalises it")
	}
	r.say(Finalize, "The vote is won. Anyone can now finalise it.")
	r.add(finalize)
	return err
}
