package simulate

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxOtherAssets bounds the assets that are described although only others move them.
const maxOtherAssets = 16

// describeTokens gives every token that a reader may be shown its symbol and decimals.
func describeTokens(ctx context.Context, f *facts, result *job.Simulation) error {
	shown := shownTokens(result)
	var ownAssets []verdict.Asset
	for _, token := range shown {
		ownAssets = append(ownAssets, token.Asset)
	}
	for _, transfer := range f.job.Meaning.Transfers {
		ownAssets = append(ownAssets, transfer.Asset)
	}
	known, err := f.state.Tokens(ctx, slices.Concat(ownAssets, otherAssets(result.Moves, ownAssets))...)
	if err != nil {
		return err
	}

	for _, token := range shown {
		*token = known[token.Asset].Describe(*token)
	}
	for _, account := range result.Accounts {
		for i, approval := range account.Approvals {
			account.Approvals[i].Unlimited = known[approval.Asset].Unlimited(approval)
		}
	}
	markUnlimitedExposures(result, known)
	for _, token := range mentionedTokens(result) {
		if info, ok := known[token.Asset]; ok {
			*token = info.Describe(*token)
		}
	}
	result.Tokens = tokenTexts(ownAssets, known)
	return nil
}

// shownTokens returns each place in a result that has a token which the request itself has to do with.
func shownTokens(result *job.Simulation) []*verdict.Token {
	var tokens []*verdict.Token
	for _, account := range result.Accounts {
		for i := range account.Assets {
			tokens = append(tokens, &account.Assets[i].Token)
		}
		for i := range account.Transfers {
			tokens = append(tokens, &account.Transfers[i].Token)
		}
		for i := range account.Approvals {
			tokens = append(tokens, &account.Approvals[i].Token)
		}
	}
	for _, bound := range result.Bounds {
		for i := range bound.Allowances {
			tokens = append(tokens, &bound.Allowances[i].Token)
		}
	}
	for i := range result.Unsellable {
		tokens = append(tokens, &result.Unsellable[i].Token)
	}
	for i := range result.Seen.Transfers {
		tokens = append(tokens, &result.Seen.Transfers[i].Token)
	}
	if result.Shortfall != nil {
		tokens = append(tokens, &result.Shortfall.Token)
	}
	for i, holding := range result.Holdings {
		hasLoggedChange := holding.Logged != nil && holding.Logged.Sign() != 0
		if holding.Delta.Sign() != 0 || hasLoggedChange {
			tokens = append(tokens, &result.Holdings[i].Token)
		}
	}
	return tokens
}

// mentionedTokens returns the places whose token is described only if it has been looked up anyway.
func mentionedTokens(result *job.Simulation) []*verdict.Token {
	var tokens []*verdict.Token
	for i := range result.Holdings {
		tokens = append(tokens, &result.Holdings[i].Token)
	}
	for i := range result.Moves {
		tokens = append(tokens, &result.Moves[i].Token)
	}
	for _, call := range result.Unstated {
		for i := range call.Moves {
			tokens = append(tokens, &call.Moves[i].Token)
		}
	}
	return tokens
}

// otherAssets returns some of what only others move. It may be named in a finding, but its text is not held against the request.
func otherAssets(moves []verdict.Transfer, ownAssets []verdict.Asset) []verdict.Asset {
	var others []verdict.Asset
	for _, move := range moves {
		if len(others) == maxOtherAssets {
			break
		}
		if !slices.Contains(others, move.Asset) && !slices.Contains(ownAssets, move.Asset) {
			others = append(others, move.Asset)
		}
	}
	return others
}

// tokenTexts returns what each of the tokens calls itself, once.
func tokenTexts(assets []verdict.Asset, known map[verdict.Asset]chain.TokenInfo) []job.TokenText {
	var texts []job.TokenText
	listed := map[verdict.Asset]bool{}
	for _, asset := range assets {
		info, isKnown := known[asset]
		if !isKnown || asset == verdict.Native || listed[asset] {
			continue
		}
		listed[asset] = true
		texts = append(texts, job.TokenText{Asset: asset, Symbol: info.RawSymbol, Name: info.RawName})
	}
	return texts
}
