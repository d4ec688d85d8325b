package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxReasons bounds the findings in a message. The error's data has them all.
const maxReasons = 3

// send relays a transaction if its verdict authorises it.
func (g *Gate) send(ctx context.Context, node *chain.Client, c *call) {
	var raw hexutil.Bytes
	// A second parameter is refused, not dropped: some providers read conditions from it.
	if len(c.Params) != 1 || json.Unmarshal(c.Params[0], &raw) != nil || len(raw) == 0 {
		c.Error = newError(invalidParams, "%s takes one parameter, a signed transaction in hex", sendRaw)
		return
	}
	v, err := g.judge(ctx, node.Network.ID, raw)
	if _, isInput := errors.AsType[*request.Error](err); isInput {
		c.Error = newError(invalidParams, "not sent: %v", err)
		return
	}
	if err != nil {
		if !errors.Is(err, pipeline.ErrUnavailable) && ctx.Err() == nil {
			g.Log.Error("the gate could not judge a transaction", "err", err)
		}
		c.Error = newError(internalError, "not sent, as it could not be judged: %v", err)
		return
	}
	if !v.Authorises {
		c.Error = stoppedError(v)
		return
	}
	// The transaction now counts as pending, so it goes out even if the caller has left.
	c.Params = []json.RawMessage{fmt.Appendf(nil, `"%s"`, raw)}
	forward(context.WithoutCancel(ctx), node, c)
}

func (g *Gate) judge(ctx context.Context, chainID uint64, raw []byte) (v verdict.Verdict, _ error) {
	sealed, err := g.Service.Gate(ctx, chainID, raw)
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(sealed, &v)
	return v, err
}

// stoppedError explains a verdict that does not authorise. It puts all that matters in the message,
// as many clients show nothing else.
func stoppedError(v verdict.Verdict) *rpcError {
	var reasons []string
	for _, severity := range []verdict.Severity{verdict.SeverityReject, verdict.SeverityReview} {
		for _, finding := range v.Findings {
			if finding.Severity == severity {
				reasons = append(reasons, finding.Code+": "+strings.TrimSuffix(finding.Message, "."))
			}
		}
	}
	if more := len(reasons) - maxReasons; more > 0 {
		reasons = append(slices.Clip(reasons[:maxReasons]), fmt.Sprintf("and %d more", more))
	}
	why := cmp.Or(strings.Join(reasons, "; "), "it does not authorise this transaction")
	failure := newError(rejected, "not sent: verdict %s is %s (%s).", v.ID, v.Decision, why)
	if v.Decision == verdict.Review {
		failure.Message += " To go on, have the operator run `clearwatch approve " + v.ID + "`, and then send the same transaction again."
	}
	// These types always encode, so there is no error to handle.
	failure.Data, _ = json.Marshal(struct {
		VerdictID string            `json:"verdictId"`
		Decision  verdict.Decision  `json:"decision"`
		Summary   string            `json:"summary"`
		Findings  []verdict.Finding `json:"findings"`
	}{VerdictID: v.ID, Decision: v.Decision, Summary: v.Summary, Findings: v.Findings})
	return failure
}
