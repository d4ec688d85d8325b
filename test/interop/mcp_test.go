//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestEveryToolOverEveryTransport(t *testing.T) {
	in := install(t, gt.LocalConfig(startAnvil(t).url))
	daemon, address, token := in.run(t)
	for _, args := range [][]string{{"stdio", binary, "mcp"}, {"http", address + "/mcp", token}, {"sse", address + "/sse", token}} {
		t.Run(args[0], func(t *testing.T) {
			a := in.agent(t, args...)
			callEveryTool(t, in, a)
			a.quit(t)
		})
	}
	gt.Must(t, daemon.Process.Signal(syscall.SIGTERM))
	gt.Must(t, daemon.Wait())
}

func callEveryTool(t *testing.T, in installation, a agent) {
	var offered struct {
		Tools []struct {
			Name        string
			Annotations struct{ ReadOnlyHint *bool }
		}
	}
	var listing json.RawMessage
	a.call(t, "tools/list", object{}, &listing)
	gt.Must(t, json.Unmarshal(listing, &offered))
	t.Logf("%d tools in %d bytes", len(offered.Tools), len(listing))
	if len(listing) > 14_200 {
		t.Error("the list is larger than KaiSign's")
	}

	var called []string
	// use wants a tool's answer to hold some text, and consents as the operator where it is asked to.
	use := func(tool string, arguments any, want string) (answer object) {
		t.Helper()
		a.call(t, tool, arguments, &answer)
		if answer["error"] == "needs_authorization" {
			gt.Must(t, in.command(t, binary, "delegations", "grant", answer["resumeToken"].(string)).Run())
			answer = nil
			a.call(t, tool, arguments, &answer)
		}
		if text := string(gt.JSON(t, answer)); answer["error"] != nil || !strings.Contains(strings.ToLower(text), strings.ToLower(want)) {
			t.Errorf("%s gives no %s: %s", tool, want, text)
		}
		called = append(called, tool)
		return answer
	}
	payment := transfer(usdc, friend, dollars(2))
	contract := object{"contractAddress": usdc}
	stored := use("put_payload_chunk", object{"chunk": string(gt.JSON(t, payment))}, `"complete":true`)
	id := use("clear_sign_payload", object{"payloadRef": stored["payloadRef"]}, `"canAutonomouslySign":true`)["verdictId"].(string)
	signed := use("get_verdict", object{"id": id}, `"authorises":true`)
	use("verify_proof", object{"verdict": signed}, `"valid":true`)
	use("list_verdicts", object{"limit": 1}, id)
	use("decode_transaction", payment, `"safeToAutonomouslySign":false`)
	use("validate_transaction", payment, `"safeToAutonomouslySign":true`)
	use("get_clear_sign_prompt", payment, `"displayText":"SAFE: Send 2 USDC`)
	refused := use("clear_sign_payload", approve(usdc, stranger, ether(1e18)), `"decision":"reject"`)["verdictId"].(string)
	use("list_alerts", object{}, refused)
	use("get_budgets", object{"wallet": wallet}, `"left"`)
	use("get_status", object{}, wallet.Hex())
	use("verify_contract_metadata", contract, `"verified":false`)
	use("get_function_selectors", contract, `"selector":"0xa9059cbb"`)
	use("get_cached_metadata", contract, `"found":true`)
	use("prune_expired_cache", object{}, `"prunedCount":0`)
	use("clear_cache", object{}, `"cleared":true`)

	preview := object{"sender": wallet, "recipient": friend, "amount": "0.5", "chainId": 1337}
	use("preview_discover", object{}, "transfer_native_local")
	use("preview_load", object{"actionId": "transfer_native_local"}, "SIMULATION_REQUIRED")
	preview["unsignedTx"] = use("preview_action", preview, "PENDING_SIMULATION")["unsignedTx"]
	use("preview_simulate", preview, "READY_FOR_WALLET_REVIEW")

	use("_kyaos", object{"action": "identity"}, `"did":"did:key:z`)
	use("watch_address", object{"address": stranger}, stranger.Hex())
	use("unwatch_address", object{"address": stranger}, stranger.Hex())

	for _, tool := range offered.Tools {
		if !slices.Contains(called, tool.Name) || tool.Annotations.ReadOnlyHint == nil {
			t.Errorf("%s was not called, or has no annotations", tool.Name)
		}
	}

	type resource struct{ URI string }
	var (
		listed struct{ Resources []resource }
		read   verdict.Verdict
		uri    = "clearwatch://verdicts/" + id
	)
	a.call(t, "resources/list", object{}, &listed)
	a.call(t, "resources/read", object{"uri": uri}, &read)
	if read.ID != id || !slices.Contains(listed.Resources, resource{uri}) {
		t.Errorf("%s holds verdict %s, and the list is %v", uri, read.ID, listed)
	}
}

func TestCompactAnswersOnUniswap(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.startGuard(shared.url, neverPolls)
	a := installation{home: m.guard.Home}.agent(t, "http", m.guard.URL+"/mcp", m.guard.Token(t, home.Agent))
	sale := sellUSDC(agent.Address)
	for _, tc := range []struct {
		name string
		tx   gt.Tx
		want verdict.Decision
	}{
		{"an approval", sale[0], verdict.Safe},
		{"a swap on SwapRouter02", sale[1], verdict.Safe},
		{"a swap on the Universal Router", buyUSDC(universal2, msgSender, dollars(25)), verdict.Safe},
		{"a swap for a stranger", buyUSDC(universal2, stranger, dollars(25)), verdict.Reject},
	} {
		var full, compact json.RawMessage
		var answer struct {
			Decision verdict.Decision
			Summary  string
		}
		a.call(t, "clear_sign_payload", object{"tx": tc.tx}, &full)
		a.call(t, "clear_sign_payload", object{"tx": tc.tx, "compact": true}, &compact)
		gt.Must(t, json.Unmarshal(compact, &answer))
		t.Logf("%s: %d bytes, and %d in full", tc.name, len(compact), len(full))
		if len(compact) > 1000 || answer.Decision != tc.want || !strings.Contains(answer.Summary, "USDC") {
			t.Errorf("%s gives %s", tc.name, compact)
		}
		m.send(agent.Account, tc.tx)
	}
	var decoded struct {
		DecodedCommands []struct{ Command, Name string }
	}
	a.call(t, "decode_transaction", buyUSDC(universal2, msgSender, dollars(25)), &decoded)
	if got := fmt.Sprint(decoded.DecodedCommands); got != "[{0x0b WRAP_ETH} {0x00 V3_SWAP_EXACT_IN}]" {
		t.Errorf("the router's commands are %s", got)
	}
	a.quit(t)
}

// TestMCPConformance runs the scenarios that apply. docs/internals/testing.md says why the others do not.
func TestMCPConformance(t *testing.T) {
	g := gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	// A verdict gives the scenario resources-list something to list.
	g.Check(t, gt.Tx{To: friend})

	// The suite sends no token. The proxy adds it, and leaves Host and Origin as they are.
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(g.URL)))
	token := g.Token(t, home.Agent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	for scenario, checks := range map[string]int{
		"server-initialize":        1,
		"ping":                     1,
		"tools-list":               1,
		"resources-list":           1,
		"dns-rebinding-protection": 2,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "node", "node_modules/@modelcontextprotocol/conformance/dist/index.js",
				"server", "--url", server.URL+"/mcp", "--scenario", scenario).CombinedOutput()
			if err != nil || !strings.Contains(string(output), fmt.Sprintf("Passed: %d/%[1]d, 0 failed, 0 warnings", checks)) {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}
