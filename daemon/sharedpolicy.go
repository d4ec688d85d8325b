package daemon

import (
	"context"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/proof"
)

const (
	// policySubject is where a worker asks the owner for the policy in force, by its hash.
	policySubject = "stage.policy"
	policyTimeout = 2 * time.Second
)

// isPolicyOffered reports whether an owner already answers on the stages' account.
func (e *engine) isPolicyOffered() bool {
	_, err := e.bus.Stages.Request(policySubject, nil, policyTimeout)
	return err == nil
}

// offerPolicy answers a worker that names the hash of the policy in force with that policy, and any other with nothing.
func (e *engine) offerPolicy() error {
	_, err := e.bus.Stages.Subscribe(policySubject, func(request *nats.Msg) {
		var answer []byte
		if current := e.policy.Load(); current.Hash == string(request.Data) {
			// This cannot fail, because the policy was encoded before, for its hash.
			answer, _ = json.Marshal(current)
		}
		// A lost answer does no harm: a worker that gets none takes no job.
		_ = request.Respond(answer)
	})
	if err != nil {
		return fmt.Errorf("offer workers the policy: %w", pipeline.RedactNATSError(err))
	}
	return nil
}

// fetchPolicy returns nil unless the owner answers with the policy that has this hash.
func (e *engine) fetchPolicy(ctx context.Context, hash string) *policy.Policy {
	ctx, cancel := context.WithTimeout(ctx, policyTimeout)
	defer cancel()
	answer, err := e.bus.Stages.RequestWithContext(ctx, policySubject, []byte(hash))
	if err != nil {
		return nil
	}
	fetched := new(policy.Policy)
	if err := json.Unmarshal(answer.Data, fetched); err != nil {
		return nil
	}
	fetched.Hash, err = proof.Hash(fetched)
	if err != nil || fetched.Hash != hash {
		return nil
	}
	fetched.IndexWallets()
	e.log.Info("took on the owner's policy", "policyHash", hash)
	return fetched
}
