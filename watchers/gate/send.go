package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// send relays a transaction if its verdict authorises it.
func (g *Gate) send(ctx context.Context, node *chain.Client, c *jsonrpc.Call) {
	var raw hexutil.Bytes
	// A second parameter is refused, not dropped: some providers read conditions from it.
	if len(c.Params) != 1 || json.Unmarshal(c.Params[0], &raw) != nil || len(raw) == 0 {
		c.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "%s takes one parameter, a signed transaction in hex", sendRaw)
		return
	}
	v, err := g.judge(ctx, node.Network.ID, raw)
	if _, isInput := errors.AsType[*request.Error](err); isInput {
		c.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "not sent: %v", err)
		return
	}
	if err != nil {
		if !errors.Is(err, pipeline.ErrUnavailable) && ctx.Err() == nil {
			g.Log.Error("the gate could not judge a transaction", "err", err)
		}
		c.Error = jsonrpc.NewError(jsonrpc.InternalError, "not sent, as it could not be judged: %v", err)
		return
	}
	if !v.Authorises {
		c.Error = jsonrpc.Stopped("not sent", &v)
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
