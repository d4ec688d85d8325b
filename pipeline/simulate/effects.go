package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxEffects bounds the transfers, balances and approvals of one run.
const maxEffects = 2500

var errTooManyEffects = fmt.Errorf("it has more than the limit of %d transfers, balances and approvals to confirm", maxEffects)

// measure finds the effects of a run that succeeded. The logs, the contracts
// called and the claim say where to look; the contracts' answers are the result.
func (s *simulation) measure(ctx context.Context, e engine, run *run, result *pipeline.Simulation) error {
	var moves []movement
	for _, p := range run.payments {
		moves = append(moves, movement{Transfer: verdict.Transfer{From: p.from, To: p.to, Amount: verdict.NewAmount(p.amount)}})
	}
	for _, log := range run.logs {
		moves = append(moves, log.movements()...)
	}
	moves = slices.DeleteFunc(moves, func(m movement) bool { return m.From != s.wallet && m.To != s.wallet || m.Amount.Sign() == 0 })
	if len(moves) > maxEffects {
		return errTooManyEffects
	}
	balances, rights := s.balancesToRead(run, moves), s.rightsToRead(run)
	if len(moves)+len(balances)+len(rights) > maxEffects {
		return errTooManyEffects
	}

	var queries []chain.Query
	for _, b := range balances {
		queries = append(queries, b.query())
	}
	for _, r := range rights {
		queries = append(queries, r.query())
	}
	var (
		answers comparison
		err     error
	)
	if len(queries) > 0 {
		if answers, err = e.compare(ctx, queries); err != nil {
			return err
		}
	}
	if err := s.confirmBalances(run, moves, balances, answers, result); err != nil {
		return err
	}
	if result.Approvals, err = s.confirmRights(rights, answers); err != nil {
		return err
	}
	return s.describe(ctx, result)
}

// describe gives every token in the result its symbol and decimals.
func (s *simulation) describe(ctx context.Context, result *pipeline.Simulation) error {
	var tokens []*verdict.Token
	for i := range result.Assets {
		tokens = append(tokens, &result.Assets[i].Token)
	}
	for i := range result.Others {
		tokens = append(tokens, &result.Others[i].Token)
	}
	for i := range result.Transfers {
		tokens = append(tokens, &result.Transfers[i].Token)
	}
	for i := range result.Approvals {
		tokens = append(tokens, &result.Approvals[i].Token)
	}
	assets := make([]verdict.Asset, len(tokens))
	for i, token := range tokens {
		assets[i] = token.Asset
	}
	known, err := s.state.Tokens(ctx, assets...)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		*token = known[token.Asset].Describe(*token)
	}
	for i, approval := range result.Approvals {
		result.Approvals[i].Unlimited = known[approval.Asset].Unlimited(approval)
	}
	return nil
}
