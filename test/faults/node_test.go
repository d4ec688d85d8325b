//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// Most of these strike only some calls, so that a verdict has part of what it needs.
// scenarios has the nodes that fail outright, and what each verdict then says.
var nodeFaults = map[string]map[string]func(*rig){
	"unwilling": {
		"hangs": func(r *rig) {
			r.relay.OnRequest(func(_ http.ResponseWriter, request *http.Request, _ []relay.Call) bool {
				<-request.Context().Done()
				return true
			})
		},
		"answers HTTP 429": func(r *rig) {
			r.answerSome(0.8, func(w http.ResponseWriter, _ int) {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			})
		},
		"answers that a limit is exceeded": func(r *rig) {
			r.replySome(0.5,
				relay.Error(-32005, "limit exceeded"),
				relay.Error(429, "too many requests"),
				relay.Error(-32016, "over rate limit"),
			)
		},
		"drops half of each batch": func(r *rig) { r.replySome(0.5, relay.Drop) },
	},
	"wrong": {
		"answers garbage": func(r *rig) {
			bodies := []string{
				"", "<html>", "[]", "null", "[null]", `[{"jsonrpc":"2.0","id":1,"result":"0x`, `[{"id":999,"result":"0x0"}]`, "\x00\xff",
			}
			r.answerSome(0.6, func(w http.ResponseWriter, n int) { _, _ = io.WriteString(w, bodies[n%len(bodies)]) })
		},
		"gives results of the wrong shape": func(r *rig) {
			var replies []string
			for _, value := range []string{"null", "{}", `"0xzz"`, "-1", "true", "[null]", "[{}]"} {
				replies = append(replies, relay.Result(value))
			}
			r.replySome(0.3, replies...)
		},
		"claims to be behind": func(r *rig) {
			r.relay.OnCall(func(call *relay.Call) string {
				if call.IsForHead() {
					call.Params = []json.RawMessage{gt.JSON(r, hexutil.Uint64(richBlock)), call.Params[1]}
				}
				return ""
			})
		},
		"claims to be far ahead": func(r *rig) { r.claimAhead() },
	},
}

func TestNode(t *testing.T) {
	t.Parallel()
	for group, faults := range nodeFaults {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			r := loaded(t, t.TempDir(), "")
			for _, name := range slices.Sorted(maps.Keys(faults)) {
				faults[name](r)
				r.endure()
				r.relay.OnRequest(nil)
				r.relay.OnCall(nil)
				r.check("a node that "+name, time.Now())
			}
		})
	}
}

// The block watcher reads a block, and the stages cannot judge what is in it. It must not pass
// that block, and a request that could not be checked must not be safe.
func TestNodeThatFailsOnlyTheStages(t *testing.T) {
	t.Parallel()
	r := loaded(t, t.TempDir(), "")
	// Only the stages read the payee's account.
	payee := string(gt.JSON(t, friend))
	r.relay.WithoutOverrides().OnCall(func(call *relay.Call) string {
		if len(call.Params) > 0 && string(call.Params[0]) == payee {
			return relay.Error(-32603, "internal error")
		}
		return ""
	})
	r.until(time.Now(), "the block watcher to be held up", func() error {
		status, err := read[api.Status](r, "/v1/status", nil)
		return says(errors.Join(err, fmt.Errorf("%+v", status.Watchers)), "take in block")
	})
	// The other faults of the quick form mostly end before the client's retries do.
	_, err := r.ask(t.Context(), r.overHTTP, r.newNote(bad+" as it cannot be checked"), harmless)
	gt.Must(t, err)
	r.relay.OnCall(nil)
	r.check("a node that fails only the stages", time.Now())
}

// A height that is false from the start must not become the block watcher's cursor.
func TestNodeThatIsAheadFromTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), "")
	r.claimAhead()
	r.start()
	r.endure()
	r.relay.OnCall(nil)
	ended := time.Now()
	r.load()
	r.until(time.Now(), "a block with the wallet's payments", func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.mined) == 0 {
			return errors.New("none has been mined")
		}
		return nil
	})
	r.check("a first head that is far ahead", ended)
}

// claimAhead adds a million blocks, and their time, to the head.
func (r *rig) claimAhead() {
	r.relay.OnCall(func(call *relay.Call) string {
		if !call.IsForHead() {
			return ""
		}
		var block map[string]json.RawMessage
		if r.node.Client.Client().Call(&block, call.Method, "latest", call.Params[1]) != nil {
			return ""
		}
		for member, more := range map[string]hexutil.Uint64{"number": 1e6, "timestamp": 12e6} {
			var n hexutil.Uint64
			// geth wrote the number, so it can be read.
			_ = json.Unmarshal(block[member], &n)
			block[member] = fmt.Appendf(nil, "%q", n+more)
		}
		return relay.Result(string(gt.JSON(r, block)))
	})
}

// chance returns a draw that many goroutines can make. It hits with the given share, and also gives a number.
func (r *rig) chance(share float64) func() (n int, hit bool) {
	var mu sync.Mutex
	random := seededRandom(r.T, r.random.Int())
	return func() (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		return random.Int(), random.Float64() < share
	}
}

// answerSome takes a share of the HTTP requests.
func (r *rig) answerSome(share float64, answer func(w http.ResponseWriter, n int)) {
	draw := r.chance(share)
	r.relay.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
		n, hit := draw()
		if hit {
			answer(w, n)
		}
		return hit
	})
}

// replySome takes a share of the calls.
func (r *rig) replySome(share float64, replies ...string) {
	draw := r.chance(share)
	r.relay.OnCall(func(*relay.Call) string {
		if n, hit := draw(); hit {
			return replies[n%len(replies)]
		}
		return ""
	})
}
