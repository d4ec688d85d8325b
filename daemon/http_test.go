package daemon_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	friend  = devnet.NewAccount("friend").Address
	payment = fmt.Sprintf(`{"to": %q, "value": "1"}`, friend)
	burning = `{"to": "0x0000000000000000000000000000000000000000", "value": "1"}`
)

func startGuard(t *testing.T, moreConfig string) *gt.Guard {
	t.Helper()
	return gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)+moreConfig)
}

// send makes a request with the agent's token. Headers come as name and value, in turn.
func send(t *testing.T, g *gt.Guard, route, body string, headers ...string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, g.URL+path, strings.NewReader(body))
	gt.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+g.Token(t, home.Agent))
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	gt.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gt.Must(t, err)
	return response.StatusCode, string(answer)
}

func list[T any](t *testing.T, g *gt.Guard, path string) (page verdict.Page[T]) {
	t.Helper()
	status, body := send(t, g, "GET "+path, "")
	if status != http.StatusOK {
		t.Fatalf("%s: %d %s", path, status, body)
	}
	gt.Must(t, json.Unmarshal([]byte(body), &page))
	return page
}

func TestAccess(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "hosts: [guard.example]")
	const auth = "Authorization"
	basic, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	basic.SetBasicAuth("anyone", g.Token(t, home.Subscriber))
	subscriber, operator := basic.Header.Get(auth), "bearer "+g.Token(t, home.Operator)

	for _, tc := range []struct {
		route   string
		headers []string
		want    int
	}{
		{"GET /healthz", []string{auth, ""}, 200},
		{"GET /readyz", []string{auth, ""}, 200},
		{"GET /v1/verdicts", []string{auth, ""}, 401},
		{"GET /v1/status", []string{auth, "Bearer "}, 401},
		{"POST /v1/check", []string{auth, "Bearer wrong"}, 401},
		{"POST /mcp", []string{auth, ""}, 401},
		{"GET /v1/alerts", []string{auth, subscriber}, 200},
		{"POST /v1/check", []string{auth, subscriber}, 403},
		{"POST /mcp", []string{auth, subscriber}, 403},
		{"GET /v1/audit", nil, 403},
		{"GET /v1/audit", []string{auth, operator}, 200},
		{"POST /v1/handover", []string{auth, operator}, 404},
		{"GET /v1/verdicts/none", nil, 404},
		{"GET /v1/status", []string{"Origin", g.URL}, 200},
		{"GET /v1/status", []string{"Host", "localhost:7730"}, 200},
		{"GET /v1/status", []string{"Host", "guard.example", "Origin", "https://guard.example"}, 200},
		{"POST /v1/check", []string{"Origin", "https://evil.example"}, 403},
		{"POST /mcp", []string{"Origin", "http://127.0.0.1:1"}, 403},
		{"POST /mcp", []string{"Origin", "null"}, 403},
		{"POST /mcp", []string{"Host", "evil.example", "Origin", "http://evil.example"}, 403},
		{"GET /healthz", []string{"Host", "localhost.evil.example"}, 403},
	} {
		if status, body := send(t, g, tc.route, "", tc.headers...); status != tc.want {
			t.Errorf("%s with %q: %d %s, want %d", tc.route, tc.headers, status, body, tc.want)
		}
	}
}

func TestBadInputStoresNothing(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	for body, want := range map[string]string{
		`{"to": "0x12"}`:                     `400 {"error":"to: `,
		`{"chainId": 1, ` + payment[1:]:      `400 {"error":"chainId: unknown chain 1`,
		payment + strings.Repeat(" ", 1<<20): `413 {"error":"the request is larger than the limit of 1 MiB`,
	} {
		if status, answer := send(t, g, "POST /v1/check", body); !strings.HasPrefix(fmt.Sprint(status, " ", answer), want) {
			t.Errorf("got %d %s, want %s", status, answer, want)
		}
	}
	for _, query := range []string{"outcome=safe", "decision=fine", "limit=0", "since=yesterday", "wallet=0x1", "limit=1&limit=2", "cursor=x"} {
		if status, answer := send(t, g, "GET /v1/verdicts?"+query, ""); status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", query, status, answer)
		}
	}
	if n := len(list[verdict.Verdict](t, g, "/v1/verdicts").Items) + len(list[verdict.Alert](t, g, "/v1/alerts").Items); n > 0 {
		t.Errorf("%d records were stored", n)
	}
}

func TestLargestRequestGetsAVerdict(t *testing.T) {
	t.Parallel()
	v := startGuard(t, "").Check(t, gt.Tx{To: friend, Data: make([]byte, 1<<19-100)})
	gt.Expect(t, v, verdict.Review, "metadata-untrusted")
}

func TestLogAndAlerts(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	first, burnt, dry := g.Check(t, payment), g.Check(t, burning), g.Check(t, `{"dryRun": true, `+burning[1:])
	if first.Seq != 1 || first.Prev != "" || burnt.Prev != first.Proof.Meta.ResponseHash || dry.Prev != burnt.Proof.Meta.ResponseHash {
		t.Error("the verdicts are not chained")
	}
	if !first.Authorises || g.Check(t, `{"dryRun": true, `+payment[1:]).Authorises {
		t.Error("a safe verdict must authorise, unless it is a dry run")
	}
	alerts := list[verdict.Alert](t, g, "/v1/alerts").Items
	if len(alerts) != 1 || alerts[0].VerdictID != burnt.ID || alerts[0].Code != "send-to-zero" || alerts[0].Severity != verdict.Critical {
		t.Errorf("alerts = %+v, want one for %s", alerts, burnt.ID)
	}

	query := "/v1/verdicts?chain=Local&decision=reject&finding=send-to-zero&since=1h&limit=1&wallet=" + devnet.Wallet.Address.Hex()
	page := list[verdict.Verdict](t, g, query)
	last := list[verdict.Verdict](t, g, query+"&cursor="+page.Next)
	if len(page.Items) != 1 || page.Items[0].ID != dry.ID || len(last.Items) != 1 || last.Items[0].ID != burnt.ID || last.Next != "" {
		t.Errorf("pages = %+v and %+v", page, last)
	}
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	_, first := send(t, g, "POST /v1/check", payment, "Idempotency-Key", "k")
	_, again := send(t, g, "POST /v1/check", payment, "Idempotency-Key", "k")
	_, other := send(t, g, "POST /v1/check", burning, "Idempotency-Key", "k")
	if first != again || !strings.Contains(other, `"decision":"reject"`) || len(list[verdict.Verdict](t, g, "/v1/verdicts").Items) != 2 {
		t.Errorf("got\n%s\n%s\n%s", first, again, other)
	}
}

func TestRateLimitIsPerToken(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "rate_limit: 0.01")
	g.Check(t, payment)
	if status, answer := send(t, g, "POST /v1/check", payment); status != http.StatusTooManyRequests || !strings.Contains(answer, "0.01 requests a second") {
		t.Errorf("got %d %s", status, answer)
	}
	if answer := askOverNATS(t, connect(t, g, home.Agent), payment); !strings.Contains(answer, "rate limit") {
		t.Errorf("NATS is a way around the limit: %s", answer)
	}
	_, err := g.Client(t, home.Operator).Check(t.Context(), []byte(payment))
	gt.Must(t, err)
}
