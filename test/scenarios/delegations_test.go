package scenarios

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/kyaostest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// toolAnswer is a tool's result, whose proof holds.
type toolAnswer struct {
	text    string
	isError bool
	claims  verdict.ProofMeta

	ResumeToken, AuthorizationURL, ConsentURL, ScopeID, SessionID string
	Scopes                                                        []string
	Credential                                                    json.RawMessage
}

// tool makes a call as the agent, and wants the given words in the answer.
func (w *watched) tool(name string, arguments kyaostest.Object, want string) (answer toolAnswer) {
	w.t.Helper()
	params := gt.JSON(w.t, kyaostest.Object{"name": name, "arguments": arguments})
	call := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":%s}`, params)
	body, err := w.guard.Client(w.t, home.Agent).Post(w.t.Context(), "/mcp", call)
	gt.Must(w.t, err)
	var (
		reply  struct{ Result json.RawMessage }
		result struct {
			Content []struct{ Text string }
			IsError bool
		}
	)
	gt.Must(w.t, json.Unmarshal(body, &reply))
	doc, err := proof.Open(reply.Result, proof.Expect{DID: w.guard.DID})
	gt.Must(w.t, err)
	gt.Must(w.t, json.Unmarshal(reply.Result, &result))
	answer = toolAnswer{text: result.Content[0].Text, isError: result.IsError, claims: doc.Proof.Meta}
	gt.Must(w.t, json.Unmarshal([]byte(answer.text), &answer))
	if !strings.Contains(answer.text, want) {
		w.t.Fatalf("%s: got %s, want %s", name, answer.text, want)
	}
	return answer
}

func (w *watched) operate(path, body string) {
	w.t.Helper()
	_, err := w.guard.Client(w.t, home.Agent).Post(w.t.Context(), path, []byte(body))
	if err == nil || !strings.Contains(err.Error(), "token may not") {
		w.t.Fatalf("the agent at %s: %v", path, err)
	}
	_, err = w.guard.Client(w.t, home.Operator).Post(w.t.Context(), path, []byte(body))
	gt.Must(w.t, err)
}

// consented makes a call as a client with no key, which has to ask first.
func (w *watched) consented(name string, arguments kyaostest.Object, want string) {
	w.t.Helper()
	w.operate("/v1/delegations", fmt.Sprintf(`{"request":%q}`, w.tool(name, arguments, "needs_authorization").ResumeToken))
	w.tool(name, arguments, want)
}

func TestRefusalGrantUseAndRevocation(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	text := gt.LocalConfig(node.URL)
	w := &watched{t, node, gt.Start(t, text)}
	agent := kyaostest.New("agent")
	proved := func(tool string, address common.Address, credential any) kyaostest.Object {
		return agent.Prove(tool, kyaostest.Object{"address": address}, credential, w.guard.DID, time.Now())
	}
	open := &client.Conn{URL: w.guard.URL}
	for path, want := range map[string]string{
		"/.well-known/mcp":      `"serverDid":"` + w.guard.DID,
		"/.well-known/status/1": `"encodedList":"uH4sI`,
	} {
		if got, err := open.Get(t.Context(), path, nil); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: %s, %v", path, got, err)
		}
	}
	hello := kyaostest.Object{"action": "handshake", "nonce": "n", "audience": w.guard.DID, "timestamp": time.Now().Unix()}
	session := w.tool("_kyaos", hello, `"success":true`).SessionID

	refused := w.tool("watch_address", proved("watch_address", friend, nil), `{"error":"needs_authorization"`)
	token := refused.ResumeToken
	asksForScope := refused.ScopeID == "watch:add" && refused.Scopes[0] == "watch:add"
	linksToConsent := refused.AuthorizationURL == w.guard.URL+"/consent/"+token && refused.ConsentURL == refused.AuthorizationURL
	if refused.isError || refused.claims.Outcome != "needs_authorization" || !asksForScope || !linksToConsent {
		t.Errorf("a misshapen refusal: %+v", refused)
	}
	asked := read[authority.Book](w, "/v1/delegations", nil).Requests[0]
	if asked.Holder != agent.DID || asked.Arguments != fmt.Sprintf(`{"address":"%#x"}`, friend) {
		t.Errorf("the operator is shown %+v", asked)
	}

	w.operate("/v1/delegations", fmt.Sprintf(`{"request":%q,"lifetimeSeconds":600}`, token))
	credential := w.tool("_kyaos", kyaostest.Object{"action": "resume", "resumeToken": token}, `"granted"`).Credential
	use := proved("watch_address", friend, credential)
	used := w.tool("watch_address", use, `"watched":true`).claims
	if used.ClientDID != agent.DID || used.ScopeID != "watch:add" || used.DelegationRef != "urn:uuid:"+token {
		t.Errorf("the proof of its use says %+v", used)
	}
	w.tool("watch_address", kyaostest.Object{"address": friend, "_kyaos_resume": token}, "needs_authorization")
	w.tool("unwatch_address", proved("unwatch_address", friend, credential), "insufficient_scope")
	w.tool("watch_address", proved("watch_address", wallet, credential), "only the operator can change how")
	w.tool("unwatch_address", kyaostest.Object{"address": wallet}, "only the operator can change how")

	gt.Must(t, w.guard.Stop())
	w.guard = gt.StartIn(t, w.guard.Home, text)
	gt.Must(t, w.guard.Reload(text))
	status := read[api.Status](w, "/v1/status", nil)
	if len(status.Wallets) != 1 || len(status.Watched) != 1 || status.Watched[0].Address != friend {
		t.Errorf("after a restart and a reload, the wallets are %v and the watched %v", status.Wallets, status.Watched)
	}
	w.tool("watch_address", use, "used before")
	again := w.tool("_kyaos", hello, `{"success":false,"error":{"code":"nonce_replay"`)
	if !again.isError || again.claims.SessionID != session {
		t.Errorf("a handshake was answered with %+v, in the session %s", again, session)
	}
	w.tool("watch_address", proved("watch_address", stranger, credential), `"watched":true`)

	w.operate("/v1/delegations/"+token+"/revoke", "")
	denied := w.tool("watch_address", proved("watch_address", outlaw, credential), "revoked")
	if !denied.isError || denied.claims.Outcome != "denied" || denied.claims.ResponseHash != "" {
		t.Errorf("a misshapen denial: %+v", denied)
	}
	w.consented("unwatch_address", kyaostest.Object{"address": friend}, `"watched":false`)
	w.operate("/v1/delegations/unwatch", fmt.Sprintf(`{"address":%q}`, stranger))
	if left := read[api.Status](w, "/v1/status", nil).Watched; len(left) != 0 {
		t.Errorf("%v are still watched", left)
	}
}

func TestAnAddedAddressIsWatchedButNotTrusted(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	thief := devnet.NewAccount("thief")
	fund(t, node, usdc, "USDC", 6)
	node.Mined(t, gt.Tx{To: thief.Address, Value: ether(1)})
	node.Do(t, usdc, approve, thief.Address, dollars(100))
	w := watch(t, node, fmt.Sprintf("limits: [{asset: %s, per_day: 150}]", usdc), "")
	judge := func() (findings [][]verdict.Finding) {
		for _, tx := range []gt.Tx{
			gt.Call(usdc, transfer, thief.Address, dollars(900)), gt.Call(usdc, approve, thief.Address, dollars(900)),
			gt.Call(usdc, transfer, thief.Address, dollars(1)), {From: thief.Address, To: friend},
		} {
			tx.DryRun = true
			if tx.From != thief.Address {
				tx.From = wallet
			}
			findings = append(findings, w.guard.Check(t, tx).Findings)
		}
		return findings
	}
	before := judge()
	w.consented("watch_address", kyaostest.Object{"address": thief.Address, "name": "my other wallet"}, `"watched":true`)
	if after := judge(); !reflect.DeepEqual(before, after) || verdict.Decide(after[0]) == safe || verdict.Decide(after[3]) == safe {
		t.Errorf("the findings were\n%v\nand are\n%v", before, after)
	}

	w.catchUp()
	receipt, err := node.Send(t.Context(), thief, friend, dollars(1), nil)
	gt.Must(t, err)
	w.expectAlerts()
	seen := w.verdictsOn(receipt.TxHash, verdict.FromBlock)
	if len(seen) != 1 || *seen[0].Wallet != thief.Address || seen[0].Decision != safe || seen[0].Authorises {
		t.Fatalf("its transaction got %+v", seen)
	}

	// Of a flood in one block, a few are judged and the rest is an alert.
	for i := range uint64(7) {
		w.postAs(thief, gt.Tx{To: friend, Value: dollars(1), Nonce: new(1 + i)}, 1)
	}
	w.until("the node to have all of them ready", func() bool {
		next, err := node.PendingNonceAt(t.Context(), thief.Address)
		return err == nil && next == 8
	})
	w.expectSaid(w.expectAlerts("watcher-gap"), "too busy")
	fromBlocks := url.Values{"wallet": {thief.Address.Hex()}, "source": {"block"}}
	if judged := read[verdict.Page[verdict.Verdict]](w, "/v1/verdicts", fromBlocks); len(judged.Items) != 1+5 {
		t.Errorf("it has %d verdicts", len(judged.Items))
	}

	// What it takes from the wallet is still the wallet's loss, and counts once.
	_, err = node.Send(t.Context(), thief, usdc, nil, devnet.Calldata(transferFrom, wallet, stranger, dollars(100)))
	gt.Must(t, err)
	w.catchUp()
	outflows := url.Values{"wallet": {wallet.Hex()}, "code": {"unexpected-outflow"}}
	if lost := read[verdict.Page[verdict.Alert]](w, "/v1/alerts", outflows); len(lost.Items) != 1 {
		t.Errorf("the alerts are %+v", w.alerts())
	}
	w.allowed(gt.Call(usdc, transfer, friend, dollars(50)))
}

func TestAnAddedAddressDoesNotSwitchOnSenderUnknown(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	w := &watched{t, node, gt.Start(t, gt.Config("chains: {local: {id: 1337, rpc: %q, poll: 50ms, safe_api: off}}", node.URL))}
	w.consented("watch_address", kyaostest.Object{"address": devnet.Faucet.Address, "requireCheck": true}, `"watched":true`)
	w.allowed(gt.Tx{To: friend, Value: dollars(1)})
	if v := w.guard.Check(t, gt.Tx{To: friend, DryRun: true}); v.Wallet != nil {
		t.Errorf("%s became the default sender", v.Wallet)
	}
	w.until("the block watcher to start", func() bool {
		for _, s := range read[api.Status](w, "/v1/status", nil).Watchers {
			if s.Name == "blocks" && s.State == watchers.Watching {
				return true
			}
		}
		return false
	})
	_, err := node.Send(t.Context(), devnet.Faucet, friend, dollars(1), nil)
	gt.Must(t, err)
	w.until("an alert", func() bool { return len(w.alerts()) > 0 })
	if alert := w.alerts()[0]; alert.Code != "unchecked-transaction" {
		t.Errorf("got %+v", alert)
	}
}

func TestAGrantToOneCallHoldsOnOneChain(t *testing.T) {
	one := gt.StartNode(t, devnet.Options{})
	other := gt.StartNode(t, devnet.Options{ChainID: 31337})
	const chains = "chains: {local: {id: 1337, rpc: %q, safe_api: off}, other: {id: 31337, rpc: %q, safe_api: off}}"
	w := &watched{t, one, gt.Start(t, gt.Config(chains, one.URL, other.URL))}
	on := func(chain, want string) {
		t.Helper()
		agent := w.guard.Client(t, home.Agent)
		agent.Header = http.Header{"Clearwatch-Chain": {chain}}
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"watch_address","arguments":{"address":%q}}}`
		body, err := agent.Post(t.Context(), "/mcp", fmt.Appendf(nil, call, friend))
		if err != nil || !strings.Contains(string(body), want) {
			t.Fatalf("on %s: got %s, %v, want %s", chain, body, err, want)
		}
	}
	on("local", "needs_authorization")
	asked := read[authority.Book](w, "/v1/delegations", nil).Requests[0]
	if asked.Chain != 1337 {
		t.Errorf("the operator is shown %+v", asked)
	}
	w.operate("/v1/delegations", fmt.Sprintf(`{"request":%q}`, asked.ID))
	on("other", "needs_authorization")
	on("1337", `watched\":true`)
}

func TestClearCacheNeedsItsOwnGrant(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	agent := kyaostest.New("agent")
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL))}
	clearBy := func(want string) toolAnswer {
		return w.tool("clear_cache", agent.Prove("clear_cache", kyaostest.Object{}, nil, w.guard.DID, time.Now()), want)
	}
	w.operate("/v1/delegations", fmt.Sprintf(`{"holder":%q,"scopes":["watch:add","watch:remove"]}`, agent.DID))
	token := clearBy(`"scopes":["cache:clear"]`).ResumeToken
	w.operate("/v1/delegations", fmt.Sprintf(`{"request":%q}`, token))
	if used := clearBy(`"cleared":true`).claims; used.ScopeID != "cache:clear" || used.ClientDID != agent.DID {
		t.Errorf("the proof of its use says %+v", used)
	}
	w.operate("/v1/delegations/"+token+"/revoke", "")
	clearBy("needs_authorization")

	w.consented("clear_cache", nil, `"cleared":true`)
	w.tool("clear_cache", kyaostest.Object{}, `"cleared":true`)
}

func TestABusyAddedContractCostsFewReceipts(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	crowd := devnet.NewAccount("crowd")
	between := relay.Start(t, node.URL)
	node.Mined(t, gt.Tx{To: crowd.Address, Value: ether(1)})
	behind := node
	behind.URL = between.URL
	w := watch(t, behind, "", "")
	w.consented("watch_address", kyaostest.Object{"address": usdc}, `"watched":true`)
	w.catchUp()

	const flood = 30
	for i := range uint64(flood) {
		tx := gt.Call(usdc, approve, friend, dollars(1))
		tx.Nonce = &i
		w.postAs(crowd, tx, 1)
	}
	w.until("the node to have all of them ready", func() bool {
		next, err := node.PendingNonceAt(t.Context(), crowd.Address)
		return err == nil && next == flood
	})
	between.Take()
	w.expectSaid(w.expectAlerts("watcher-gap"), "too busy")
	calls := slices.Concat(between.Take()...)
	receipts := len(slices.DeleteFunc(calls, func(c relay.Call) bool { return c.Method != "eth_getTransactionReceipt" }))
	// One more receipt is fetched for the transaction that catchUp sends.
	if receipts > 6+1 {
		t.Errorf("%d receipts were fetched", receipts)
	}
}

func TestABusyAddedSenderGetsFewPendingVerdicts(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	busy := devnet.NewAccount("busy")
	node.Mined(t, gt.Tx{To: busy.Address, Value: ether(1)})
	w := watch(t, node, "", "")
	w.consented("watch_address", kyaostest.Object{"address": busy.Address}, `"watched":true`)
	for i := range uint64(40) {
		w.postAs(busy, gt.Tx{To: friend, Value: dollars(int64(1 + i)), Nonce: &i}, 1)
	}
	pending := func(of common.Address) int {
		query := url.Values{"wallet": {of.Hex()}, "source": {"mempool"}, "limit": {"100"}}
		return len(read[verdict.Page[verdict.Verdict]](w, "/v1/verdicts", query).Items)
	}
	w.until("its share", func() bool { return pending(busy.Address) >= 25 })
	w.postAs(devnet.Wallet, gt.Tx{To: friend, Value: dollars(1), Nonce: new(uint64(1))}, 1)
	w.until("the operator's own", func() bool { return pending(wallet) == 1 })
	if n := pending(busy.Address); n != 25 {
		t.Errorf("it has %d verdicts", n)
	}
}

func TestAnAddedAddressIsNotJudgedOnALowDisk(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	busy := devnet.NewAccount("busy")
	node.Mined(t, gt.Tx{To: busy.Address, Value: ether(1)})
	w := watch(t, node, "", "storage: {min_free_mib: 1000000000}")
	w.consented("watch_address", kyaostest.Object{"address": busy.Address}, `"watched":true`)
	hash := w.postAs(busy, gt.Tx{To: friend, Value: dollars(1)}, 1)
	// Catching up waits for a verdict on one of the operator's wallets, so those are still judged.
	w.catchUp()
	if found := slices.Concat(w.verdictsOn(hash, verdict.FromMempool), w.verdictsOn(hash, verdict.FromBlock)); len(found) > 0 {
		t.Errorf("it has %d verdicts", len(found))
	}
}
