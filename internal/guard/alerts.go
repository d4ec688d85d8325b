package guard

import (
	"context"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Acknowledge notes that the operator has seen some alerts, and returns them as they are now listed. It takes all or none.
func (g *Service) Acknowledge(ids []string) (verdict.Page[json.RawMessage], error) {
	ids = slices.Clone(ids)
	for i, id := range ids {
		full, err := g.FullID(context.Background(), store.Alerts, id)
		if err != nil {
			return verdict.Page[json.RawMessage]{}, err
		}
		ids[i] = full
	}
	listed, err := g.store.Acknowledge(ids, g.clock.Now())
	return verdict.Page[json.RawMessage]{Items: listed}, err
}
