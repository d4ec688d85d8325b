package mcp

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

func (g Guard) watch(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.changeWatchlist(ctx, input, g.Watchlist.Add)
}

func (g Guard) unwatch(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.changeWatchlist(ctx, input, g.Watchlist.Remove)
}

func (g Guard) checkWatch(ctx context.Context, input json.RawMessage) error {
	_, err := g.withParty(ctx, input, g.Watchlist.CheckAdd)
	return err
}

func (g Guard) checkUnwatch(ctx context.Context, input json.RawMessage) error {
	_, err := g.withParty(ctx, input, g.Watchlist.CheckRemove)
	return err
}

// withParty gives the address that a call names to a step.
func (g Guard) withParty(ctx context.Context, input json.RawMessage, step func(policy.Party) error) (policy.Party, error) {
	party, err := request.ParseWatch(input, g.Service.Context(ctx))
	if err != nil {
		return party, err
	}
	return party, step(party)
}

func (g Guard) changeWatchlist(ctx context.Context, input json.RawMessage, change func(policy.Party) error) (json.RawMessage, error) {
	party, err := g.withParty(ctx, input, change)
	if err != nil {
		return nil, err
	}
	answer := struct {
		Address common.Address `json:"address"`
		ChainID uint64         `json:"chainId"`
		Watched bool           `json:"watched"`
		Note    string         `json:"note,omitempty"`
	}{Address: party.Address, ChainID: party.Chains[0], Watched: g.Service.Policy().Watched.Has(party.Chains[0], party.Address)}
	if _, running := g.Authority.Site(); answer.Watched && !running {
		answer.Note = "It is on the list, but nothing is watched until the operator starts clearwatch run."
	}
	return json.Marshal(answer)
}
