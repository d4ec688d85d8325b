package simulate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// valueShares finds the asset behind each share that our accounts give up, so that it can count against that asset's budget.
func (s *simulation) valueShares(ctx context.Context, result *job.Simulation) error {
	amounts := s.unlistedTokensGiven(result)
	for range job.MaxShareDepth {
		if len(amounts) == 0 {
			break
		}
		backings, err := s.state.Backings(ctx, amounts)
		if err != nil {
			return err
		}
		if result.Backings == nil {
			result.Backings = map[verdict.Asset]chain.Backing{}
		}
		maps.Copy(result.Backings, backings)
		// The asset of one vault can be the share of another.
		clear(amounts)
		for _, backing := range backings {
			_, valued := result.Backings[backing.Asset.Asset]
			if !valued && s.isUnlisted(backing.Asset) && backing.Worth.Sign() > 0 {
				amounts[backing.Asset.Asset] = backing.Worth
			}
		}
	}
	return nil
}

func (s *simulation) isUnlisted(token verdict.Token) bool {
	return token.Asset.IsToken() && token.TokenID == nil && !s.state.Network.IsListedToken(token.Asset)
}

// unlistedTokensGiven returns an amount of each such token that leaves, or may. Any amount gives a rate, and the largest the most exact.
func (s *simulation) unlistedTokensGiven(result *job.Simulation) map[verdict.Asset]verdict.Amount {
	amounts := map[verdict.Asset]verdict.Amount{}
	add := func(token verdict.Token, amount verdict.Amount) {
		// A stranger's token could claim to be worth anything, and so use up a budget by its logs alone.
		isStrangers := s.subject.Concerns != nil && !s.believes(token.Asset)
		if s.isUnlisted(token) && amount.Sign() > 0 && !isStrangers {
			amounts[token.Asset] = amounts[token.Asset].Max(amount)
		}
	}
	for _, account := range result.Accounts {
		for _, change := range account.Assets {
			add(change.Token, change.Delta.Neg())
		}
		for _, t := range account.Transfers {
			if t.From == account.Account {
				add(t.Token, t.Amount)
			}
		}
		for _, approval := range account.Approvals {
			held, _ := result.Holding(account.Account, approval.Token)
			if approval.Unlimited {
				add(approval.Token, held.Before)
			} else {
				add(approval.Token, approval.Amount)
			}
		}
	}
	// A step that may fail can move nothing in the run, and all that it names later.
	meaning := s.job.Meaning
	for _, t := range meaning.Transfers {
		add(t.Token, t.Amount)
	}
	for _, ceiling := range meaning.Ceilings {
		add(ceiling.Token, ceiling.Most)
	}
	for _, exchange := range meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			add(outlay.Token, *cmp.Or(outlay.Most, new(verdict.Amount)))
		}
	}
	return amounts
}

// believes reports whether a token's logs count in a stranger's transaction, even where its balances do not bear them out.
func (s *simulation) believes(token verdict.Asset) bool {
	_, limited := s.policy.LimitOn(s.state.Network, s.wallet, token)
	return limited || s.trusts(token.Address()) || slices.Contains(s.job.Mined().AtStake, token)
}
