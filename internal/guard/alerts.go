package guard

import (
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// Acknowledge notes that the operator has seen some alerts, and returns them as they are now listed. It takes all or none.
func (g *Service) Acknowledge(ids []string) (verdict.Page[json.RawMessage], error) {
	listed, err := g.store.Acknowledge(ids, g.clock.Now())
	return verdict.Page[json.RawMessage]{Items: listed}, err
}
