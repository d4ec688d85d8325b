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
func (p *planner) vote(ctx context.Context) error {
	ask := func(function string) chain.Query {
		return chain.NewQuery(p.terms.oracle, function+"(bytes32)", chain.HashWord(p.plan.QuestionID))
	}
	closed := ask("isFinalized")
	best := ask("getBestAnswer")
	bond := ask("getBond")
	closes := ask("getFinalizeTS")
	queries := []chain.Query{closed, best, bond, closes}
	answers, err := p.state.Ask(ctx, queries...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(queries, func(q chain.Query) bool { return len(answers[q]) != 32 }) {
		return fmt.Errorf("the oracle %s does not answer as Reality.eth does", p.terms.oracle)
	}
	isClosed := answers[closed].True()
	isYes := answers[best].True()
	switch {
	case isClosed && isYes:
		return p.finalize(ctx)
	case isClosed:
		return fmt.Errorf("the vote turned the submission %s down; to submit it again, delete %s", p.plan.UID, p.record.path)
	case isYes:
		seconds, _ := answers[closes].Number()
		end := time.Unix(seconds.Int64(), 0).UTC().Format("2006-01-02 15:04 MST")
		p.setStage(Wait, "The vote stands at yes, and closes at %s unless someone answers otherwise.", end)
		return nil
	}
	lastBond, _ := answers[bond].Number()
	return p.answerYes(ctx, verdict.NewAmount(lastBond))
}

// answerYes plans a vote for the submission. The oracle takes an answer only with twice the bond of the last.
func (p *planner) answerYes(ctx context.Context, last verdict.Amount) error {
	stake := last.Plus(last).Max(p.terms.bond)
	situation := "The vote is open, and nobody has answered."
	if last.Sign() > 0 {
		situation = "Someone has answered against the submission. Answering back risks a doubled bond."
	}
	held, err := p.balance(ctx, p.From)
	if err != nil {
		return err
	}
	if held.Cmp(stake) < 0 {
		p.setStage(Wait, "%s A yes takes %s, and %s has %s; anyone who has enough can answer.",
			situation, p.terms.token.Quantity(stake), p.From, p.terms.token.Quantity(held))
		return nil
	}
	p.setStage(Vote, "%s", situation)
	err = p.approve(ctx, p.terms.oracle, stake)
	yes := common.Hash{31: 1}
	p.addStep(call{
		what:      "Vote that the descriptor is valid",
		to:        p.terms.oracle,
		function:  "submitAnswerERC20",
		arguments: []argument{hashArgument(p.plan.QuestionID), hashArgument(yes), amountArgument(last), amountArgument(stake)},
	})
	return err
}

func (p *planner) finalize(ctx context.Context) error {
	entries, err := p.Registry.Lookup(ctx, p.state, p.Target, []common.Hash{p.plan.UID})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e kaisign.Entry) bool { return e.UID == p.plan.UID && e.State == kaisign.Pending }) {
		return fmt.Errorf("the submission %s has been revoked; to submit it again, delete %s", p.plan.UID, p.record.path)
	}
	finalize := p.finalizeCall(p.terms.siblings)
	output, err := p.try(ctx, finalize)
	if err == nil && output == nil {
		return errors.New("the vote is won, but the registry does not take the call that finalises it")
	}
	p.setStage(Finalize, "The vote is won. Anyone can now finalise it.")
	p.addStep(finalize)
	return err
}
