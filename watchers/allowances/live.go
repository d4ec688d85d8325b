package allowances

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// latestExpiry is the end of the year 9999. A grant at Permit2 that ends later is shown as one that never does.
const latestExpiry = 253_402_300_799

// liveRight is a right with the amount that it has now.
type liveRight struct {
	verdict.Approval
	expiresAt time.Time
}

// readLive returns those of the rights that can still be used. Most have long ended, so only the rest are described.
func (l *Lister) readLive(ctx context.Context, state *chain.State, of holder, given []store.GivenRight) ([]verdict.LiveAllowance, error) {
	rights, err := readRights(ctx, state, of, given)
	if err != nil {
		return nil, err
	}
	var (
		assets  []verdict.Asset
		queries []chain.Query
	)
	for _, right := range rights {
		assets = append(assets, right.Asset)
		queries = append(queries, holdingQuery(of, right.Approval))
		if right.Kind == verdict.Permit2Allowance {
			queries = append(queries, permit2Query(of, right.Asset))
		}
	}
	read := facts{holder: of}
	read.answers, err = state.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	read.tokens, err = state.Tokens(ctx, assets...)
	if err != nil {
		return nil, err
	}
	read.prices, err = state.Prices(ctx, assets...)
	if err != nil {
		return nil, err
	}
	current := l.Policy.Load().For(of.network.ID, of.address)
	var items []verdict.LiveAllowance
	for _, right := range rights {
		// The approval of one NFT is its present owner's, who may be someone else by now.
		if right.Kind == verdict.OneNFT && read.answers[holdingQuery(of, right.Approval)].Address() != of.address {
			continue
		}
		item := read.describe(right)
		item.WalletName = current.WalletName(of.address)
		item.SpenderName = current.Name(of.network, right.Spender)
		item.UnknownToken = !l.isKnown(of, right.Asset)
		items = append(items, item)
	}
	return items, nil
}

func readRights(ctx context.Context, state *chain.State, of holder, given []store.GivenRight) (rights []liveRight, _ error) {
	var queries []chain.Query
	for _, right := range given {
		queries = append(queries, chain.RightQuery(of.address, right.Approval()))
	}
	answers, err := state.Ask(ctx, queries...)
	isTaken := map[rightKey]bool{}
	for i, query := range queries {
		right := liveRight{Approval: given[i].Approval()}
		right.Amount = chain.RightAmount(right.Approval, answers[query], uint64(state.Head.Time))
		if right.Amount.IsZero() || isTaken[keyOf(right.Approval)] {
			continue
		}
		isTaken[keyOf(right.Approval)] = true
		expiry := chain.Permit2Expiry(answers[query])
		if right.Kind == verdict.Permit2Allowance && expiry.IsInt64() && expiry.Int64() <= latestExpiry {
			right.expiresAt = time.Unix(expiry.Int64(), 0).UTC()
		}
		rights = append(rights, right)
	}
	return rights, err
}

// holdingQuery asks how much the holder has of what a right is over. For one NFT, it asks who owns it.
func holdingQuery(of holder, right verdict.Approval) chain.Query {
	if right.Kind == verdict.OneNFT {
		return chain.NewQuery(right.Asset.Address(), "ownerOf(uint256)", chain.NumberWord(right.TokenID.Big()))
	}
	return chain.NewQuery(right.Asset.Address(), "balanceOf(address)", chain.AddressWord(of.address))
}

// permit2Query asks for Permit2's own allowance, which bounds every grant that is made there.
func permit2Query(of holder, asset verdict.Asset) chain.Query {
	right := verdict.Approval{Token: verdict.Token{Asset: asset}, Kind: verdict.Allowance, Spender: chain.Permit2}
	return chain.RightQuery(of.address, right)
}

// facts is what the chain says of the assets that a holder's live rights are over.
type facts struct {
	holder
	answers map[chain.Query]chain.Answer
	tokens  map[verdict.Asset]chain.TokenInfo
	prices  []verdict.Price
}

func (f facts) describe(right liveRight) verdict.LiveAllowance {
	info := f.tokens[right.Asset]
	unit := info.Token
	if right.IsOverItems() {
		// A collection is counted in pieces.
		unit.Decimals = new(uint8(0))
	}
	item := verdict.LiveAllowance{
		Wallet: f.address, ChainID: f.network.ID, Chain: f.network.Name,
		Kind: right.Kind, Spender: right.Spender, Asset: right.Asset, TokenID: right.TokenID,
		Unit: unit.Unit(), Unlimited: info.Unlimited(right.Approval), ExpiresAt: right.expiresAt,
		Revoke: verdict.UnsignedCall{ChainID: f.network.ID, From: f.address},
	}
	item.Revoke.To, item.Revoke.Data = chain.Revocation(right.Approval)
	if right.Kind != verdict.Operator {
		item.Amount = unit.Whole(right.Amount)
	}
	atRisk, isKnown := f.atRisk(right.Approval)
	if !isKnown {
		return item
	}
	item.AtRisk = unit.Whole(atRisk)
	for _, price := range f.prices {
		if price.Asset == f.network.Unwrapped(right.Asset) && price.IsReliable() {
			item.AtRiskUSD = verdict.Dollar.Whole(price.Value(atRisk))
		}
	}
	return item
}

func (f facts) atRisk(right verdict.Approval) (_ verdict.Amount, isKnown bool) {
	number, isKnown := f.answers[holdingQuery(f.holder, right)].Number()
	held := verdict.NewAmount(number)
	switch right.Kind {
	case verdict.OneNFT:
		return right.Amount, true
	case verdict.Operator:
		return held, isKnown
	case verdict.Permit2Allowance:
		ofPermit2, _ := f.answers[permit2Query(f.holder, right.Asset)].Number()
		return right.Amount.Min(held).Min(verdict.NewAmount(ofPermit2)), isKnown
	default:
		return right.Amount.Min(held), isKnown
	}
}
