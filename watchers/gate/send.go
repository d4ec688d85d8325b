package gate

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

// send relays a transaction if its verdict authorises it.
func (g *Gate) send(ctx context.Context, node *chain.Client, c *jsonrpc.Call) {
	var raw hexutil.Bytes
	// A second parameter is refused, not dropped: some providers read conditions from it.
	if len(c.Params) != 1 || json.Unmarshal(c.Params[0], &raw) != nil || len(raw) == 0 {
		c.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "%s takes one parameter, a signed transaction in hex", sendRaw)
		return
	}
	judge := func() (json.RawMessage, error) { return g.Service.Gate(ctx, node.Network.ID, raw) }
	if !g.admit(ctx, c, judge) {
		return
	}
	// The transaction now counts as pending, so it goes out even if the caller has left.
	c.Params = []json.RawMessage{fmt.Appendf(nil, `"%s"`, raw)}
	forward(context.WithoutCancel(ctx), node, c)
}
