package blocks

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/watchers"
)

var measure = flag.Duration("measure", 0, "measure the cost of watching 200 ms blocks, for this long")

func TestCost(t *testing.T) {
	if *measure == 0 {
		t.Skip("needs -measure")
	}
	for name, load := range map[string]struct {
		public bool
		every  int // the number of blocks for each event
		act    func(*rig) string
	}{
		"public, idle":              {public: true},
		"public, key every 25":      {true, 25, (*rig).pay},
		"public, key every 5":       {true, 5, (*rig).pay},
		"public, key every block":   {true, 1, (*rig).pay},
		"public, contract every 25": {true, 25, func(r *rig) string { return r.drain(till) }},
		"public, contract every 5":  {true, 5, func(r *rig) string { return r.drain(till) }},
		"public, contract every 2":  {true, 2, func(r *rig) string { return r.drain(till) }},
		"own node, idle":            {},
		"own node, key every block": {false, 1, (*rig).pay},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, wallet.Address)
			if strings.Contains(name, "contract") {
				r.watch(till)
			}
			r.send(faucet, till, 1e6, nil)
			r.public = load.public
			r.network.Poll = time.Second
			if load.public {
				r.network.Poll = 4 * time.Second
				r.network.Endpoints[0].Batch = 10
			}
			r.start()
			r.asked()
			var want []string
			ticks := time.Tick(200 * time.Millisecond)
			blocks := 0
			began := time.Now()
			for ; time.Since(began) < *measure; blocks++ {
				<-ticks
				if load.act != nil && blocks%load.every == 0 {
					want = append(want, load.act(r))
				} else {
					r.mine(1)
				}
			}
			requests, calls, _ := r.asked()
			ended := time.Now()
			seconds := time.Since(began).Seconds()
			r.expect(want...)
			r.reaches(watchers.Watching, "")
			t.Logf("%s, %.1f blocks/s: %.1f requests/s, %.1f calls/s; the last event came %.0f s after the end",
				name, float64(blocks)/seconds, float64(requests)/seconds, float64(calls)/seconds, time.Since(ended).Seconds())
		})
	}
}
