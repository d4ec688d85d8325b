package guard

import (
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Verdicts returns a page of the verdicts that the caller may read, with what has become of each.
func (g *Service) Verdicts(ctx context.Context, filter verdict.Filter) (store.List, error) {
	return g.list(ctx, filter, g.store.List)
}

// Reviews is Verdicts for the queue of reviews. It has one verdict for each request that waits for the operator.
func (g *Service) Reviews(ctx context.Context, filter verdict.Filter) (store.List, error) {
	return g.list(ctx, filter, g.store.Reviews)
}

// listReader reads one of the store's lists of verdicts.
type listReader func(filter verdict.Filter, now time.Time, among ...common.Address) (store.List, error)

func (g *Service) list(ctx context.Context, filter verdict.Filter, read listReader) (store.List, error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(filter.Wallet); err != nil {
		return store.List{}, err
	}
	list, err := read(filter, g.clock.Now(), scope.Wallets...)
	if err != nil {
		return store.List{}, err
	}
	followed := g.Policy().Followed()
	for i, sealed := range list.Items {
		var about struct {
			Wallet *common.Address `json:"wallet"`
		}
		if err := json.Unmarshal(sealed, &about); err != nil {
			return store.List{}, err
		}
		if about.Wallet != nil {
			list.States[i].WalletName = followed.NameOf(*about.Wallet)
		}
	}
	return list, nil
}

// Alerts returns a page of the alerts that the caller may read. One about no wallet may name any, so it is not for a limited agent.
func (g *Service) Alerts(ctx context.Context, filter verdict.AlertFilter) (verdict.Page[json.RawMessage], error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(filter.Wallet); err != nil {
		return verdict.Page[json.RawMessage]{}, err
	}
	return g.store.Alerts(filter, scope.Wallets...)
}

// FullID returns the id of the one record that a whole or a shortened id names.
// It answers for a record on another's wallet as for one that does not exist.
func (g *Service) FullID(ctx context.Context, log store.Log, id string) (string, error) {
	full, err := g.store.FullID(log, id, ScopeOf(ctx).Wallets...)
	if errors.Is(err, store.ErrAmbiguous) {
		return "", &request.Error{Cause: err}
	}
	return full, err
}

// Stored returns the verdict that the operator names by a whole or a shortened id.
func (g *Service) Stored(id string) (*verdict.Verdict, error) {
	sealed, err := g.Verdict(context.Background(), request.VerdictQuery{ID: id})
	if err != nil {
		return nil, err
	}
	v := new(verdict.Verdict)
	return v, json.Unmarshal(sealed, v)
}
