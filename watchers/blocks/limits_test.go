package blocks

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

// paceCost returns what the requests since the last count would take from a public endpoint's pace.
func (r *rig) paceCost() (cost int) {
	for _, request := range r.relay.Take() {
		cost += max(len(request), minRequestCost)
	}
	return cost
}

func TestCatchesUpFasterThanBaseMakesBlocks(t *testing.T) {
	const blocks, baseRate = 250, 5
	r := newRig(t, wallet.Address)
	for name, answer := range map[string]func(*relay.Call) string{
		"only receipts": func(call *relay.Call) string {
			if call.Method == "eth_getLogs" && !strings.Contains(string(call.Params[0]), "address") {
				return relay.Error(-32701, "Please specify an address in your request")
			}
			return ""
		},
		"logs of 200 blocks": func(call *relay.Call) string {
			if call.Span() > 200 {
				return relay.Error(-32614, "eth_getLogs is limited to a 200 range")
			}
			return ""
		},
	} {
		r.down()
		r.mine(blocks - 1)
		pulled := r.pull()
		r.relay.OnCall(answer)
		r.paceCost()
		r.start()
		r.expect(pulled)
		r.stop()
		rate := float64(blocks*publicRate) / float64(r.paceCost())
		t.Logf("%s: %.1f blocks a second at a public endpoint's pace", name, rate)
		if rate < 1.5*baseRate {
			t.Errorf("%s: that gains too little on a chain that makes %d", name, baseRate)
		}
	}
}

func TestAThrottleDoesNotNarrowTheRange(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.network.Poll *= 10
	r.down()
	r.mine(maxRange/2 + 10)
	pulled := r.pull()
	r.relay.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getLogs" {
			return relay.Throttles["Base"]
		}
		return ""
	})
	r.start()
	r.reaches(watchers.Failing, "request limit reached")
	r.relay.OnCall(nil)
	r.expect(pulled)
	for _, request := range r.relay.Take() {
		for _, call := range request {
			if call.Method == "eth_getBlockReceipts" || call.Method == "eth_getLogs" && call.Span() <= maxRange/2 {
				t.Fatalf("it asked %s about %d blocks", call.Method, call.Span())
			}
		}
	}
}

func TestAStuckFirstEndpointHidesNothing(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.network.Endpoints = append(r.network.Endpoints, chain.Endpoint{Label: "second", URL: r.node.URL})
	r.relay.OnCall(func(call *relay.Call) string {
		if call.IsForHead() {
			call.Params[0] = []byte(`"0x1"`)
		}
		return ""
	})
	r.start()
	r.expect(r.pull())
}

// panickingSink panics in Mined while it is broken.
type panickingSink struct {
	watchers.Sink
	broken atomic.Bool
}

func (s *panickingSink) Mined(ctx context.Context, chainID uint64, block watchers.Block) error {
	if s.broken.Load() {
		panic(errors.New("a bug"))
	}
	return s.Sink.Mined(ctx, chainID, block)
}

func TestAPanicIsAFailingWatcherAndLosesNothing(t *testing.T) {
	r := newRig(t, wallet.Address)
	sink := &panickingSink{Sink: r}
	sink.broken.Store(true)
	r.chain.Sink = sink
	r.start()
	paid := r.pay()
	r.reaches(watchers.Failing, "internal error at limits_test.go")
	sink.broken.Store(false)
	r.expect(paid)
}
