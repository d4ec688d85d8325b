package mempool_test

import (
	"context"
	"net/http/httptrace"
	"sync"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/mempool"
)

type panickingSink struct{ watchers.Sink }

func (panickingSink) Pending(context.Context, uint64, chain.Transaction) error { panic("a bug") }

func TestAPanicOverOneTransactionIsAFailure(t *testing.T) {
	node := startNode(t)
	n := network(node.URL)
	send(t, node, devnet.Wallet, 0)
	r := newRig(t, n, devnet.Wallet.Address)
	r.Sink = panickingSink{}
	r.start().expectHealth(watchers.Failing, "internal error")
}

func TestAPanicInARoundIsAFailure(t *testing.T) {
	r := newRig(t, network(startNode(t).URL), devnet.Wallet.Address)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { panic("a bug") }})
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { mempool.Run(ctx, r.Chain) })
	r.expectHealth(watchers.Failing, "internal error")
}
