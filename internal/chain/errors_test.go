package chain_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func answerWith(endpoint *relay.Relay, method, answer string) {
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method == method {
			return answer
		}
		return ""
	})
}

func TestAThrottleIsNoRefusalOfSize(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for provider, throttle := range relay.Throttles {
		t.Run(provider+", for a call", func(t *testing.T) {
			t.Parallel()
			endpoint := relay.Start(t, node.URL)
			answerWith(endpoint, "eth_getLogs", throttle)
			span := uint64(1000)
			_, _, err := newest(t, clientOf(endpoint.URL)).LogsFrom(t.Context(), chain.LogFilter{}, 0, &span)
			if err == nil || chain.IsRefusal(err) || chain.IsMissingState(err) || span != 1000 {
				t.Errorf("got %v, and a span of %d", err, span)
			}
		})
		t.Run(provider+", for a batch", func(t *testing.T) {
			t.Parallel()
			endpoint := relay.Start(t, node.URL)
			var throttled atomic.Bool
			endpoint.OnRequest(func(w http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
				if len(calls) < 90 || throttled.Swap(true) {
					return false
				}
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,%s}`, throttle)
				return true
			})
			readMany(t, clientOf(endpoint.URL))
			if requests := endpoint.Take(); len(requests) != 3 {
				t.Errorf("got %d requests, want the head, the batch and the same batch again", len(requests))
			}
		})
	}
}

func TestOtherClientsWordsForCodeThatFails(t *testing.T) {
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	query := chain.NewQuery(devnet.At("Token"), "unknown()")
	for _, message := range []string{
		"invalid instruction", "max call depth exceeded", "precompile error", "contract address collision",
		"gas uint64 overflow", "invalid code: must not begin with 0xef",
		"Transaction processing could not be completed due to an exception (Bad jump destination)",
		"Transaction processing could not be completed due to an exception: INVALID_OPERATION",
	} {
		answerWith(endpoint, "eth_call", relay.Error(-32000, message))
		answers, err := newest(t, clientOf(endpoint.URL)).Ask(t.Context(), query)
		if err != nil || len(answers[query]) > 0 {
			t.Errorf("%s: got %v and %v", message, answers[query], err)
		}
	}
}

func TestPrefetchOnBesu(t *testing.T) {
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	endpoint.OnCall(func(call *relay.Call) string {
		takesOnlyNumbers := call.Method == "debug_traceCall" || call.Method == "eth_createAccessList"
		if takesOnlyNumbers && strings.Contains(string(call.Params[1]), "blockHash") {
			return relay.Error(-32602, "Invalid block param (block not found)")
		}
		return ""
	})
	client := clientOf(endpoint.URL)
	state := newest(t, client)
	for _, wantRequests := range []int{2, 1} {
		endpoint.Take()
		means := state.PrefetchMeans(t.Context())
		if requests := len(endpoint.Take()); means != chain.ByAccessList || requests != wantRequests {
			t.Errorf("got %q in %d requests, want an access list in %d", means, requests, wantRequests)
		}
	}
	if usage := client.Usage()[0]; usage.Errors > 0 {
		t.Errorf("the endpoint counts as failing: %+v", usage)
	}
}
