package guard

import (
	"context"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// GateOperation judges a user operation that is to be relayed to a bundler, and takes it to be sent if the verdict
// authorises it. That may be an earlier verdict on the operation, in any of the forms in which it can be asked about.
func (g *Service) GateOperation(ctx context.Context, chainID uint64, operation *verdict.UserOperation) (json.RawMessage, error) {
	subject := verdict.Subject{Kind: verdict.UserOp, ChainID: chainID, UserOperation: operation}
	return g.judge(ctx, &job.Job{ID: uuid.Must(uuid.NewV7()).String(), Source: verdict.ByGate, Request: verdict.Request{Subject: subject}})
}
