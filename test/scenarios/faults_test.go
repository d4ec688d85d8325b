package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func TestBadNodeIsNeverSafe(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	const secret = "s3cr3t-api-key"

	answerAll := func(status int, body string) func(*relay.Relay) {
		return func(r *relay.Relay) {
			r.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
				return true
			})
		}
	}
	// A node that cannot give an account in one way cannot give it in bulk either.
	answer := func(method, reply string) func(*relay.Relay) {
		return func(r *relay.Relay) {
			r.OnCall(func(call *relay.Call) string {
				if call.Method == method || call.HasOverrides() {
					return reply
				}
				return ""
			})
		}
	}
	for name, fault := range map[string]struct {
		set  func(*relay.Relay)
		says string
	}{
		"hangs": {func(r *relay.Relay) {
			r.OnRequest(func(_ http.ResponseWriter, request *http.Request, _ []relay.Call) bool {
				<-request.Context().Done()
				return true
			})
		}, "did not answer in time"},
		"throttles":       {answerAll(http.StatusTooManyRequests, "slow down"), "limiting our requests"},
		"is down":         {answerAll(http.StatusBadGateway, "<html>"), "HTTP 502"},
		"answers garbage": {answerAll(http.StatusOK, "hello"), "not JSON-RPC"},
		"redirects":       {answerAll(http.StatusFound, ""), "HTTP 302"},
		"another chain":   {answer("eth_chainId", relay.Result(`"0x1"`)), "chain 1, not 1337"},
		"has no head":     {answer("eth_getBlockByNumber", relay.Result("null")), "no such block"},
		"lacks the block": {answer("eth_getBalance", relay.Error(-32000, "header not found")), "header not found"},
		"null for code":   {answer("eth_getCode", relay.Result("null")), "no such block"},
		"drops a call":    {answer("eth_getTransactionCount", relay.Drop), "eth_getTransactionCount"},
		"fails queries":   {answer("eth_call", relay.Error(-32000, "upstream is busy")), "upstream is busy"},
		"echoes its key":  {answer("eth_getBalance", relay.Error(-32000, "bad key "+secret)), "bad key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint := relay.Start(t, node.URL)
			fault.set(endpoint)
			guard := gt.Start(t, gt.LocalConfig(endpoint.URL+"/v2/"+secret))

			start := time.Now()
			v := guard.Check(t, gt.Call(usdc, transfer, friend, 1))
			if took := time.Since(start); took > 20*time.Second {
				t.Errorf("the caller waited %s", took)
			}
			gt.Expect(t, v, review, "simulation-failed")
			message := v.Findings[0].Message
			if !strings.Contains(message, fault.says) || !strings.Contains(message, "chains.local.rpc[0]") {
				t.Errorf("%q should name the endpoint, and say %q", message, fault.says)
			}
			status, err := guard.Client(t, home.Agent).Get(t.Context(), "/v1/status", nil)
			gt.Must(t, err)
			if !strings.Contains(string(status), `"failing"`) {
				t.Errorf("status hides the fault: %s", status)
			}
			shown := string(gt.JSON(t, v)) + string(status)
			if strings.Contains(shown, secret) || strings.Contains(shown, endpoint.URL[len("http://"):]) {
				t.Errorf("the endpoint's URL is shown: %s", shown)
			}
		})
	}
}

func TestDeadNode(t *testing.T) {
	t.Parallel()
	dead := httptest.NewServer(nil)
	guard := gt.Start(t, gt.LocalConfig(dead.URL))
	dead.Close()
	runScenarios(t, guard, map[string]scenario{
		"payment":     {gt.Tx{To: friend, Value: ether(1)}, review, "simulation-failed", "", "connection refused"},
		"plainly bad": {gt.Tx{Value: ether(1)}, reject, "simulation-failed send-to-zero", "", ""},
	})
}

func TestLaggingNode(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	node.Mine()
	pay := gt.Tx{To: friend, Value: ether(1)}

	t.Run("behind a block already seen", func(t *testing.T) {
		endpoint := relay.Start(t, node.URL)
		guard := gt.Start(t, gt.LocalConfig(endpoint.URL))
		gt.Expect(t, guard.Check(t, pay), safe)
		endpoint.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getBlockByNumber" {
				call.Params = []json.RawMessage{[]byte(`"0x1"`), []byte("false")}
			}
			return ""
		})
		runScenarios(t, guard, map[string]scenario{"payment": {pay, review, "simulation-failed", "", "it lags"}})
		endpoint.OnCall(nil)
		gt.Expect(t, guard.Check(t, pay), safe)
	})
	t.Run("an old head", func(t *testing.T) {
		head, err := node.HeaderByNumber(t.Context(), nil)
		gt.Must(t, err)
		head.Time -= 3600
		endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 8453}).URL)
		endpoint.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getBlockByNumber" {
				return relay.Result(string(gt.JSON(t, head)))
			}
			return ""
		})
		guard := guardOn(t, "base", endpoint.URL, usdc)
		runScenarios(t, guard, map[string]scenario{"payment": {pay, review, "simulation-failed", "", "it lags"}})
	})
}

// To geth a failed read is an empty slot, with which this call would succeed.
func TestFailedReadInsideTheRun(t *testing.T) {
	t.Parallel()
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL).WithoutOverrides()
	endpoint.OnCall(func(call *relay.Call) string {
		switch {
		case call.Method == "debug_traceCall" || call.Method == "eth_createAccessList":
			return relay.Error(-32601, "no such method")
		case call.Method == "eth_getStorageAt" && string(call.Params[1]) == fmt.Sprintf(`"0x%064x"`, 1002):
			return relay.Error(-32000, "missing trie node")
		}
		return ""
	})
	runScenarios(t, gt.Start(t, gt.LocalConfig(endpoint.URL)+"trusted: [{address: "+gadget.Hex()+"}]"), map[string]scenario{
		"short of the slot": {gt.Call(gadget, "readSlots(uint256)", 2), safe, "", "", ""},
		"reaches the slot":  {gt.Call(gadget, "readSlots(uint256)", 3), review, "simulation-failed", "", "missing trie node"},
	})
}

func TestAPrefetchThatHangsIsPassedOver(t *testing.T) {
	t.Parallel()
	endpoint := relay.Start(t, funded(t).URL)
	endpoint.OnRequest(func(_ http.ResponseWriter, request *http.Request, calls []relay.Call) bool {
		if calls[0].Method == "debug_traceCall" {
			<-request.Context().Done()
		}
		return calls[0].Method == "debug_traceCall"
	})
	gt.Expect(t, gt.Start(t, gt.LocalConfig(endpoint.URL)).Check(t, pay(1)), safe)
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	reads := func(n int) gt.Tx { return fromWallet(gt.Call(gadget, "readSlots(uint256)", n)) }
	for name, tc := range map[string]struct {
		lacks []string
		most  int
	}{
		"prestateTracer": {nil, 5},
		"access list":    {[]string{"debug_traceCall"}, 8},
		"neither":        {[]string{"debug_traceCall", "eth_createAccessList"}, 70},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := relay.Start(t, node.URL)
			endpoint.Without(tc.lacks...)
			guard := unwatched(t, endpoint.URL, gadget)
			gt.Expect(t, guard.Check(t, reads(60)), safe)
			if requests := len(endpoint.Take()); requests > tc.most {
				t.Errorf("%d requests, want at most %d", requests, tc.most)
			}
			gt.Expect(t, guard.Check(t, reads(50)), safe)
			for _, request := range endpoint.Take() {
				// A hint is asked for beside the head, before it is known that the block is the same.
				method := request[len(request)-1].Method
				if !slices.Contains([]string{"eth_getBlockByNumber", "debug_traceCall", "eth_createAccessList"}, method) {
					t.Errorf("%s was asked, though the block's state is cached", method)
				}
			}
			gt.Expect(t, guard.Check(t, reads(120)), safe)
			if requests := len(endpoint.Take()); requests > tc.most {
				t.Errorf("%d requests when the same function reads other slots, want at most %d", requests, tc.most)
			}
			if name == "neither" {
				endpoint.WithoutOverrides()
				runScenarios(t, guard, map[string]scenario{
					"a loop over cold slots": {reads(7000), review, "simulation-failed", "", "limit of 400"},
				})
			}
		})
	}
}

func TestABlockFromTheFutureFreesNoBudget(t *testing.T) {
	t.Parallel()
	node := funded(t)
	endpoint := relay.Start(t, node.URL)
	guard := gt.Start(t, gt.LocalConfig(endpoint.URL, fmt.Sprintf("{asset: %s, per_day: 100}", usdc)))
	gt.Expect(t, guard.Check(t, gt.Call(usdc, transfer, friend, dollars(60))), safe)

	node.Mine()
	var head map[string]any
	gt.Must(t, node.Client.Client().Call(&head, "eth_getBlockByNumber", "latest", false))
	head["timestamp"] = fmt.Sprintf("%#x", time.Now().Add(time.Hour).Unix())
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getBlockByNumber" {
			return relay.Result(string(gt.JSON(t, head)))
		}
		return ""
	})
	gt.Expect(t, guard.Check(t, gt.Call(usdc, transfer, friend, dollars(60))), review, "spend-limit")
}
