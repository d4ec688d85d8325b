package daemon_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "hosts: [guard.example]")
	const auth = "Authorization"
	basic, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	basic.SetBasicAuth("anyone", guard.Token(t, home.Subscriber))
	subscriber := basic.Header.Get(auth)
	operator := "bearer " + guard.Token(t, home.Operator)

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
		{"GET /v1/status", []string{"Origin", guard.URL}, 200},
		{"GET /v1/status", []string{"Host", "localhost:7730"}, 200},
		{"GET /v1/status", []string{"Host", "guard.example", "Origin", "https://guard.example"}, 200},
		{"POST /v1/check", []string{"Origin", "https://evil.example"}, 403},
		{"POST /mcp", []string{"Origin", "http://127.0.0.1:1"}, 403},
		{"POST /mcp", []string{"Origin", "null"}, 403},
		{"POST /mcp", []string{"Host", "evil.example", "Origin", "http://evil.example"}, 403},
		{"GET /healthz", []string{"Host", "localhost.evil.example"}, 403},
	} {
		if status, body := send(t, guard, tc.route, "", tc.headers...); status != tc.want {
			t.Errorf("%s with %q: %d %s, want %d", tc.route, tc.headers, status, body, tc.want)
		}
	}
}

func TestBadInputStoresNothing(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	for body, want := range map[string]string{
		`{"to": "0x12"}`:                     `400 {"error":"to: `,
		`{"chainId": 1, ` + payment[1:]:      `400 {"error":"chainId: unknown chain 1`,
		payment + strings.Repeat(" ", 1<<20): `413 {"error":"the request is larger than the limit of 1 MiB`,
	} {
		status, answer := send(t, guard, "POST /v1/check", body)
		if !strings.HasPrefix(fmt.Sprint(status, " ", answer), want) {
			t.Errorf("got %d %s, want %s", status, answer, want)
		}
	}
	badQueries := []string{"outcome=safe", "decision=fine", "limit=0", "since=yesterday", "wallet=0x1", "limit=1&limit=2", "cursor=x"}
	for _, query := range badQueries {
		if status, answer := send(t, guard, "GET /v1/verdicts?"+query, ""); status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", query, status, answer)
		}
	}
	verdicts := list[verdict.Verdict](t, guard, "/v1/verdicts").Items
	alerts := list[verdict.Alert](t, guard, "/v1/alerts").Items
	if len(verdicts) > 0 || len(alerts) > 0 {
		t.Errorf("%d verdicts and %d alerts were stored", len(verdicts), len(alerts))
	}
}

func TestLargestRequestGetsAVerdict(t *testing.T) {
	t.Parallel()
	v := startGuard(t, "").Check(t, gt.Tx{To: friend, Data: make([]byte, 1<<19-100)})
	gt.Expect(t, v, verdict.Review, "metadata-untrusted")
}

func TestLogAndAlerts(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	first := guard.Check(t, payment)
	burnt := guard.Check(t, paymentToZero)
	dry := guard.Check(t, `{"dryRun": true, `+paymentToZero[1:])
	if first.Seq != 1 || first.Prev != "" || burnt.Prev != first.Proof.Meta.ResponseHash || dry.Prev != burnt.Proof.Meta.ResponseHash {
		t.Error("the verdicts are not chained")
	}
	if !first.Authorises || guard.Check(t, `{"dryRun": true, `+payment[1:]).Authorises {
		t.Error("a safe verdict must authorise, unless it is a dry run")
	}
	alerts := list[verdict.Alert](t, guard, "/v1/alerts").Items
	if len(alerts) != 1 || alerts[0].VerdictID != burnt.ID || alerts[0].Code != "send-to-zero" || alerts[0].Severity != verdict.Critical {
		t.Errorf("alerts = %+v, want one for %s", alerts, burnt.ID)
	}

	query := "/v1/verdicts?chain=Local&decision=reject&finding=send-to-zero&since=1h&limit=1&wallet=" + devnet.Wallet.Address.Hex()
	page := list[verdict.Verdict](t, guard, query)
	last := list[verdict.Verdict](t, guard, query+"&cursor="+page.Next)
	if len(page.Items) != 1 || page.Items[0].ID != dry.ID || len(last.Items) != 1 || last.Items[0].ID != burnt.ID || last.Next != "" {
		t.Errorf("pages = %+v and %+v", page, last)
	}
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	_, first := send(t, guard, "POST /v1/check", payment, "Idempotency-Key", "k")
	_, again := send(t, guard, "POST /v1/check", payment, "Idempotency-Key", "k")
	_, other := send(t, guard, "POST /v1/check", paymentToZero, "Idempotency-Key", "k")
	stored := list[verdict.Verdict](t, guard, "/v1/verdicts").Items
	if first != again || !strings.Contains(other, `"decision":"reject"`) || len(stored) != 2 {
		t.Errorf("got\n%s\n%s\n%s", first, again, other)
	}
}

func TestRateLimitIsPerToken(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "rate_limit: 0.01")
	guard.Check(t, payment)
	status, answer := send(t, guard, "POST /v1/check", payment)
	if status != http.StatusTooManyRequests || !strings.Contains(answer, "0.01 requests a second") {
		t.Errorf("got %d %s", status, answer)
	}
	if answer := askOverNATS(t, connect(t, guard, home.Agent), payment); !strings.Contains(answer, "rate limit") {
		t.Errorf("NATS is a way around the limit: %s", answer)
	}
	_, err := guard.Client(t, home.Operator).Check(t.Context(), []byte(payment))
	gt.Must(t, err)
}
