package guard

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Verdicts returns a page of the verdicts that the caller may read.
func (g *Service) Verdicts(ctx context.Context, filter verdict.Filter) (verdict.Page[json.RawMessage], error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(filter.Wallet); err != nil {
		return verdict.Page[json.RawMessage]{}, err
	}
	return g.store.Verdicts(filter, scope.Wallets...)
}

// Alerts returns a page of the alerts that the caller may read. One about no wallet may name any, so it is not for a limited agent.
func (g *Service) Alerts(ctx context.Context, filter verdict.AlertFilter) (verdict.Page[json.RawMessage], error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(filter.Wallet); err != nil {
		return verdict.Page[json.RawMessage]{}, err
	}
	return g.store.Alerts(filter, scope.Wallets...)
}

// readVerdict answers for a verdict on another's wallet as for one that does not exist.
func (g *Service) readVerdict(ctx context.Context, id string) (json.RawMessage, error) {
	sealed, err := g.store.Verdict(id)
	scope := ScopeOf(ctx)
	if err != nil || !scope.IsLimited() {
		return sealed, err
	}
	var about struct{ Wallet *common.Address }
	if err := json.Unmarshal(sealed, &about); err != nil {
		return nil, err
	}
	if about.Wallet == nil || !scope.Allows(*about.Wallet) {
		return nil, fmt.Errorf("verdict %s: %w", verdict.Quote(id), store.ErrNotFound)
	}
	return sealed, nil
}
