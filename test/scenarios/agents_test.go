package scenarios

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestNamedAgents(t *testing.T) {
	t.Parallel()
	f := startFirm(t)
	t.Run("another's wallet is refused", f.refusesOthersWallets)
	t.Run("a wallet inside a request is refused", f.refusesWalletsInside)
	t.Run("the name is signed", f.namesTheAgent)
	t.Run("the name follows a verdict", f.nameFollows)
	t.Run("each reads only its own", f.readsOnlyItsOwn)
	t.Run("pages hold all of an agent's wallets", f.pagesOverSeveralWallets)
	t.Run("keys, chunks, inboxes and consents are apart", f.keepsStateApart)
	t.Run("a token ends at once", f.endsTokens)
}

func (f firm) refusesOthersWallets(t *testing.T) {
	theirs := payFriend(f.reserve.Address, 1)
	_, err := f.trader.Check(t.Context(), gt.JSON(t, theirs))
	expectStatus(t, "HTTP", err, http.StatusForbidden)
	preview := map[string]any{"chainId": 1337, "sender": f.reserve.Address, "recipient": friend, "amount": "1"}
	for name, answer := range map[string]string{
		"MCP":            toolText(t, f.trader, "clear_sign_payload", theirs),
		"a dry run":      toolText(t, f.trader, "decode_transaction", theirs),
		"A2A":            a2aText(t, f.trader, theirs),
		"an A2A preview": a2aText(t, f.trader, preview),
		"NATS":           natsText(t, f.connect(t, "trader", f.trader), theirs),
		"the gate":       f.gateText(t, f.trader, f.reserve),
	} {
		expectIn(t, name, answer, f.reserve.Address.Hex()+" is not a wallet of the agent trader")
	}
	operator := f.Client(t, home.Operator)
	expectIn(t, "the log", getText(t, operator, "/v1/verdicts"), `"items":[]`)
	if alerts := getText(t, operator, "/v1/alerts"); strings.Count(alerts, `"code":"wallet-refused"`) != 1 {
		t.Errorf("want one alert for all the refusals, got %s", alerts)
	}
}

func (f firm) refusesWalletsInside(t *testing.T) {
	execution, err := f.vault.Execution(t.Context(), f.vault.Tx(0, friend, ether(1), nil))
	gt.Must(t, err)
	driveSafe := gt.Tx{From: wallet, To: f.vault.Address, Data: execution}
	pull := gt.Call(usdc, "transferFrom(address,address,uint256)", f.reserve.Address, friend, dollars(5))
	const operation = `{"entryPoint":"0x0000000071727De22E5E9d8BAf0edAc6f37da032","userOperation":{"sender":%q,"nonce":"0x0",
		"callData":"0x","callGasLimit":"0x1","verificationGasLimit":"0x1","preVerificationGas":"0x1",
		"maxFeePerGas":"0x1","maxPriorityFeePerGas":"0x1"}}`
	safeTx := fmt.Sprintf(`{"from":%q,"safe":%q,"safeTx":{"to":%q,"value":"1","nonce":"0"}}`, wallet, f.vault.Address, friend)
	for name, request := range map[string]any{
		"execTransaction":     driveSafe,
		"a batch":             fmt.Sprintf(`{"calls":[{"to":%q,"data":"%#x"}]}`, f.vault.Address, execution),
		"a Safe transaction":  safeTx,
		"a user operation":    fmt.Sprintf(operation, f.reserve.Address),
		"a pull by allowance": pull,
		"an unlisted account": fmt.Sprintf(operation, stranger),
	} {
		_, err := f.trader.Check(t.Context(), gt.JSON(t, request))
		expectStatus(t, name, err, http.StatusForbidden)
	}
	// The Safe is the treasurer's, but the key that would sign is not.
	_, err = f.treasurer.Check(t.Context(), []byte(safeTx))
	expectStatus(t, "another's key", err, http.StatusForbidden)
	expectIn(t, "the log", getText(t, f.Client(t, home.Operator), "/v1/verdicts"), `"items":[]`)

	// An agent that has both wallets is answered, and so is one that only pays another's wallet.
	driveSafe.DryRun = true
	f.ask(t, f.AddAgent(t, "owner", wallet, f.vault.Address), driveSafe)
	for _, payee := range []common.Address{f.vault.Address, f.reserve.Address} {
		if v := f.ask(t, f.trader, gt.Tx{To: payee, Value: common.Big1}); !v.Authorises {
			t.Errorf("a payment to %s gets %+v", payee, v.Findings)
		}
	}
}

func (f firm) namesTheAgent(t *testing.T) {
	// The config has two wallets, so only the token can say whose this is.
	own := gt.Tx{To: friend, Value: common.Big2}
	if v := f.ask(t, f.trader, own); v.Agent != "trader" || *v.Wallet != wallet || !v.Authorises {
		t.Errorf("got %+v", v)
	}
	expectIn(t, "NATS", natsText(t, f.connect(t, "trader", f.trader), own), `"agent":"trader"`)
	expectIn(t, "A2A", a2aText(t, f.trader, own), `\"agent\":\"trader\"`)
	if v := f.Check(t, payFriend(f.reserve.Address, 3)); v.Agent != "agent" || !v.Authorises {
		t.Errorf("agent.token gets %+v", v)
	}
	if v := f.ask(t, f.Client(t, home.Operator), payFriend(wallet, 4)); v.Agent != "" {
		t.Errorf("the operator's own request names %q", v.Agent)
	}
}

func (f firm) nameFollows(t *testing.T) {
	operator := f.Client(t, home.Operator)
	open := f.ask(t, f.trader, gt.Tx{To: friend, Value: ether(2)})
	var alerts verdict.Page[verdict.Alert]
	gt.Must(t, json.Unmarshal([]byte(getText(t, f.trader, "/v1/alerts")), &alerts))
	if len(alerts.Items) == 0 || alerts.Items[0].VerdictID != open.ID || alerts.Items[0].Agent != "trader" {
		t.Errorf("the review %s has the alerts %+v", open.ID, alerts.Items)
	}
	approval, err := operator.Settle(t.Context(), open.ID, true)
	gt.Must(t, err)
	expectIn(t, "the approval", string(approval), `"agent":"trader"`)

	// One transaction is sent with the approval, one through the gate, and one with no verdict.
	f.node.Mined(t, gt.Tx{To: friend, Value: ether(2)})
	expectIn(t, "the gate", f.gateText(t, f.treasurer, f.reserve), `"result":"0x`)
	f.node.Mined(t, gt.Tx{To: stranger, Value: common.Big3})
	agentByValue := map[string]string{}
	gt.Eventually(agentPatience, func() bool {
		var mined verdict.Page[verdict.Verdict]
		answer, err := operator.Get(t.Context(), "/v1/verdicts", url.Values{"state": {"mined"}})
		gt.Must(t, errors.Join(err, json.Unmarshal(answer, &mined)))
		for _, v := range mined.Items {
			agentByValue[v.Subject.Value.String()] = v.Agent
		}
		return len(agentByValue) >= 3
	})
	if got := fmt.Sprint(agentByValue); got != "map[2000000000000000000:trader 3: 77:treasurer]" {
		t.Errorf("the mined transactions name the agents %s", got)
	}
}

var taskID = regexp.MustCompile(`"task":\{"id":"([^"]+)"`)

func (f firm) readsOnlyItsOwn(t *testing.T) {
	secret := f.ask(t, f.treasurer, gt.Tx{To: outlaw, Value: ether(60)})
	task := taskID.FindStringSubmatch(a2aText(t, f.treasurer, payFriend(f.reserve.Address, 5)))[1]
	uri := fmt.Sprintf(`{"uri":"clearwatch://verdicts/%s"}`, secret.ID)
	reads := map[string]func(*client.Conn) string{
		"verdicts":       func(c *client.Conn) string { return getText(t, c, "/v1/verdicts") },
		"alerts":         func(c *client.Conn) string { return getText(t, c, "/v1/alerts") },
		"status":         func(c *client.Conn) string { return getText(t, c, "/v1/status") },
		"get_verdict":    func(c *client.Conn) string { return toolText(t, c, "get_verdict", map[string]any{"id": secret.ID}) },
		"list_verdicts":  func(c *client.Conn) string { return toolText(t, c, "list_verdicts", "{}") },
		"list_alerts":    func(c *client.Conn) string { return toolText(t, c, "list_alerts", "{}") },
		"get_status":     func(c *client.Conn) string { return toolText(t, c, "get_status", "{}") },
		"resources/read": func(c *client.Conn) string { return postText(t, c, "/mcp", "resources/read", uri) },
		"resources/list": func(c *client.Conn) string { return postText(t, c, "/mcp", "resources/list", "{}") },
		"GetTask":        func(c *client.Conn) string { return postText(t, c, "/a2a", "GetTask", map[string]any{"id": task}) },
		"ListTasks":      func(c *client.Conn) string { return postText(t, c, "/a2a", "ListTasks", `{"includeArtifacts":true}`) },
	}
	// The trader's own verdicts may name the reserve as a payee, so the telltales are what only the treasurer's have.
	telltales := regexp.MustCompile(`(?i)treasurer|` + outlaw.Hex() + `|"name":"(treasury|strongbox)"|"name":"[^"]*Safe strongbox`)
	for name, read := range reads {
		if !telltales.MatchString(read(f.treasurer)) {
			t.Errorf("%s does not show the treasurer its own", name)
		}
		if leak := telltales.FindString(read(f.trader)); leak != "" {
			t.Errorf("%s shows the trader %s", name, leak)
		}
	}
	othersSeries := regexp.MustCompile(`(?i)treasury|strongbox|clearwatch_verdicts_total|` + f.reserve.Address.Hex())
	if metrics := getText(t, f.trader, "/metrics"); othersSeries.MatchString(metrics) || !strings.Contains(metrics, "clearwatch_ready") {
		t.Errorf("the trader scrapes %s", metrics)
	}
	for _, query := range []url.Values{nil, {"state": {"true"}}, {"wait": {"1"}}} {
		_, err := f.trader.Get(t.Context(), "/v1/verdicts/"+secret.ID, query)
		expectStatus(t, "another's verdict", err, http.StatusNotFound)
	}
	for _, path := range []string{"/v1/verdicts", "/v1/alerts"} {
		_, err := f.trader.Get(t.Context(), path, url.Values{"wallet": {f.reserve.Address.Hex()}})
		expectStatus(t, "a filter for another's wallet", err, http.StatusForbidden)
	}
}

func (f firm) pagesOverSeveralWallets(t *testing.T) {
	both := f.AddAgent(t, "both", wallet, stranger)
	var want, got []string
	for i, from := range []common.Address{wallet, stranger, f.reserve.Address, f.reserve.Address, stranger, wallet, f.reserve.Address} {
		v := f.Check(t, fmt.Sprintf(`{"from":%q,"message":"page %d","dryRun":true}`, from, i))
		if from != f.reserve.Address {
			want = slices.Insert(want, 0, v.ID)
		}
	}
	var page verdict.Page[verdict.Verdict]
	for range 2 {
		answer, err := both.Get(t.Context(), "/v1/verdicts", url.Values{"limit": {"2"}, "source": {"intent"}, "cursor": {page.Next}})
		gt.Must(t, errors.Join(err, json.Unmarshal(answer, &page)))
		for _, v := range page.Items {
			got = append(got, v.ID)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages have %v, want %v", got, want)
	}
}

func (f firm) keepsStateApart(t *testing.T) {
	twin := f.AddAgent(t, "twin", wallet)
	withKey := func(agent *client.Conn) *verdict.Verdict {
		conn := *agent
		conn.Header = http.Header{"Idempotency-Key": {"one key"}}
		return f.ask(t, &conn, gt.Tx{To: friend, Value: common.Big32, DryRun: true})
	}
	first := withKey(f.trader)
	again := withKey(f.trader)
	twins := withKey(twin)
	if first.ID != again.ID || twins.ID == first.ID || twins.Agent != "twin" {
		t.Errorf("one key gives the trader %s and %s, and its twin %s", first.ID, again.ID, twins.ID)
	}

	toolText(t, f.trader, "put_payload_chunk", map[string]any{"payloadId": "p", "chunk": string(gt.JSON(t, payFriend(wallet, 6)))})
	const byReference = `{"payloadRef":"kaisign-payload:p"}`
	expectIn(t, "another's chunks", toolText(t, twin, "clear_sign_payload", byReference), "is unknown or has expired")
	expectIn(t, "its own chunks", toolText(t, f.trader, "clear_sign_payload", byReference), `"verdictId"`)

	// The twin's own answer comes after the trader's, so it would not be the first if the trader's had come too.
	twinsConn := f.connect(t, "twin", twin)
	inboxes, err := twinsConn.SubscribeSync("_INBOX.>")
	gt.Must(t, errors.Join(err, twinsConn.Flush()))
	natsText(t, f.connect(t, "trader", f.trader), payFriend(wallet, 7))
	natsText(t, twinsConn, payFriend(wallet, 8))
	overheard, err := inboxes.NextMsg(agentPatience)
	gt.Must(t, err)
	expectIn(t, "the first in the twin's inboxes", string(overheard.Data), `"agent":"twin"`)

	watch := map[string]any{"address": stranger}
	var challenge struct{ ResumeToken string }
	gt.Must(t, json.Unmarshal([]byte(toolText(t, twin, "watch_address", watch)), &challenge))
	_, err = f.Client(t, home.Operator).Post(t.Context(), "/v1/delegations", fmt.Appendf(nil, `{"request":%q}`, challenge.ResumeToken))
	gt.Must(t, err)
	expectIn(t, "another's consent", toolText(t, f.trader, "watch_address", watch), "needs_authorization")
	expectIn(t, "its own consent", toolText(t, twin, "watch_address", watch), `"watched":true`)

	a2aText(t, twin, payFriend(wallet, 9))
	f.RevokeAgent(t, "twin")
	heir := f.AddAgent(t, "twin", f.reserve.Address)
	expectIn(t, "a revoked agent's consent", toolText(t, heir, "watch_address", watch), "needs_authorization")
	expectIn(t, "a revoked agent's tasks", postText(t, heir, "/a2a", "ListTasks", "{}"), `"tasks":[]`)
}

func (f firm) endsTokens(t *testing.T) {
	agent := f.AddAgent(t, "passing", wallet)
	open := f.ask(t, agent, gt.Tx{To: devnet.Faucet.Address, Value: ether(3)})
	var next *client.Conn
	f.expectCutOff(t, "passing", agent, open.ID, func() { next = f.RotateAgent(t, "passing") })
	f.expectCutOff(t, "passing", next, open.ID, func() { f.RevokeAgent(t, "passing") })
	f.expectCutOff(t, "agent", f.Client(t, home.Agent), open.ID, func() { f.RevokeAgent(t, "agent") })

	operator := f.Client(t, home.Operator)
	_, err := operator.Settle(t.Context(), open.ID, true)
	expectStatus(t, "the approval of a revoked agent's review", err, http.StatusConflict)
	_, err = operator.Settle(t.Context(), open.ID, false)
	gt.Must(t, err)
	expectIn(t, "another agent", natsText(t, f.connect(t, "trader", f.trader), payFriend(wallet, 10)), `"authorises":true`)
}

// expectCutOff opens all that an agent can hold open, and then has its token ended.
func (f firm) expectCutOff(t *testing.T, name string, agent *client.Conn, reviewID string, end func()) {
	t.Helper()
	waited := make(chan error, 1)
	go func() {
		_, err := agent.Get(t.Context(), "/v1/verdicts/"+reviewID, url.Values{"wait": {"50"}})
		waited <- err
	}()
	conn := f.connect(t, name, agent)
	stream, err := agent.Stream(t.Context(), "/sse", nil)
	gt.Must(t, err)
	defer stream.Close()
	streamEnded := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, stream)
		close(streamEnded)
	}()
	getText(t, agent, "/v1/status")

	end()
	_, err = agent.Check(t.Context(), gt.JSON(t, payFriend(wallet, 1)))
	expectStatus(t, "a request", err, http.StatusUnauthorized)
	if _, err := nats.Connect(f.NATSURL, nats.UserInfo(name, agent.Token)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a login to NATS gives %v", err)
	}
	hasStreamEnded := func() bool {
		select {
		case <-streamEnded:
			return true
		default:
			return false
		}
	}
	if !gt.Eventually(agentPatience, conn.IsClosed) || !gt.Eventually(agentPatience, hasStreamEnded) {
		t.Errorf("NATS is closed: %t; the stream has ended: %t", conn.IsClosed(), hasStreamEnded())
	}
	expectStatus(t, "a wait for the operator", <-waited, http.StatusUnauthorized)
}
