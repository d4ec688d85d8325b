package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// browser sends the session's key as the console's script does.
type browser struct {
	*testing.T
	guard  *gt.Guard
	header http.Header
}

func newBrowser(t *testing.T, guard *gt.Guard) *browser {
	t.Helper()
	return &browser{t, guard, http.Header{}}
}

// visit posts if there is a form. The answer must have the status.
func (b *browser) visit(path string, form url.Values, status int) string {
	b.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(b.Context(), method, b.guard.URL+strings.TrimPrefix(path, b.guard.URL), strings.NewReader(form.Encode()))
	gt.Must(b, err)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	gt.Must(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if gt.Must(b, err); response.StatusCode != status {
		b.Fatalf("%s %s gives %d, want %d: %s", method, path, response.StatusCode, status, body)
	}
	if policy := response.Header.Get("Content-Security-Policy"); status != http.StatusForbidden && !strings.HasPrefix(policy, "default-src 'none'") {
		b.Errorf("%s has the policy %q", path, policy)
	}
	return string(body)
}

func find(page, pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(page); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func (b *browser) signIn() {
	b.Helper()
	b.header.Set(console.SessionHeader, gt.ConsoleKey(b, b.guard.SignIn()))
}

func start(t *testing.T) *gt.Guard {
	t.Helper()
	return gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_request: 5, per_day: 10}"))
}

func pay(ether int64) gt.Tx { return gt.Tx{To: devnet.Faucet.Address, Value: devnet.Units(ether, 18)} }

func TestOnlyTheOperatorGetsIn(t *testing.T) {
	t.Parallel()
	guard := start(t)
	page := "/verdicts/" + guard.Check(t, pay(6)).ID
	for _, role := range []home.Role{home.Agent, home.Subscriber, home.Operator} {
		b := newBrowser(t, guard)
		b.header.Set("Authorization", "Bearer "+guard.Token(t, role))
		for _, path := range []string{"/", "/changes", "/alerts", "/preflight", "/delegations", "/consent/x", page, page + "/report", "/login?code=" + guard.Token(t, role), "/login"} {
			b.visit(path, nil, http.StatusUnauthorized)
		}
		b.visit(page+"/approve", url.Values{}, http.StatusUnauthorized)

		var status api.Status
		answer, err := guard.Client(t, role).Get(t.Context(), "/v1/status", nil)
		gt.Must(t, err)
		if gt.Must(t, json.Unmarshal(answer, &status)); (status.Console != "") != (role == home.Operator) {
			t.Errorf("the %s gets the link %q", role, status.Console)
		} else if role == home.Operator {
			gt.ConsoleKey(t, status.Console)
			newBrowser(t, guard).visit(status.Console, nil, http.StatusUnauthorized)
		}
	}

	b := newBrowser(t, guard)
	b.signIn()
	form := url.Values{}
	for name, value := range map[string]string{"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"} {
		b.header.Set(name, value)
		b.visit(page+"/approve", form, http.StatusForbidden)
		b.header.Del(name)
	}
	if !strings.Contains(b.visit(page+"/deny", form, http.StatusOK), "operator-denied") || !strings.Contains(b.visit(page+"/approve", form, http.StatusOK), "has taken its place") {
		t.Error("a denial does not stand")
	}
}

func TestBudgetsPagingAndHandOver(t *testing.T) {
	t.Parallel()
	guard := start(t)
	b := newBrowser(t, guard)
	b.signIn()
	form := url.Values{}
	if page := b.visit("/", nil, http.StatusOK); !strings.Contains(page, "<strong>0 ETH</strong> of 10 ETH") {
		t.Errorf("an unused budget is not shown: %s", page)
	}
	safe, review := guard.Check(t, pay(4)), guard.Check(t, pay(6))
	if page := b.visit("/", nil, http.StatusOK); !strings.Contains(page, "<strong>4 ETH</strong> of 10 ETH") || !strings.Contains(page, "<title>(1) Overview") {
		t.Errorf("the overview is %s", page)
	}
	b.visit("/verdicts/"+review.ID+"/transaction", nil, http.StatusConflict)
	want := fmt.Sprintf(`{"chainId":"0x539","from":"%#x","to":"%#x","value":"0x3782dace9d900000","data":"0x"}`, devnet.Wallet.Address, devnet.Faucet.Address)
	if got := b.visit("/verdicts/"+safe.ID+"/transaction", nil, http.StatusOK); strings.TrimSpace(got) != want {
		t.Errorf("the wallet gets %s", got)
	}

	form.Set("dryRun", "on")
	form.Set("payload", `{"to": "</textarea>"}`)
	if page := b.visit("/preflight", form, http.StatusBadRequest); find(page, `(?s)<textarea.*?>(.*?)</textarea>`) != form.Get("payload") {
		t.Errorf("what was typed is lost: %s", page)
	}
	form.Set("payload", string(gt.JSON(t, pay(1))))
	for range 20 {
		if page := b.visit("/preflight", form, http.StatusOK); !strings.Contains(page, "a dry run") || strings.Contains(page, "hand-over") {
			t.Fatalf("a dry run gives %s", page)
		}
	}
	first := b.visit("/verdicts?decision=safe&finding=&wallet=", nil, http.StatusOK)
	second := b.visit(find(first, `href="([^"]+)" rel="next"`), nil, http.StatusOK)
	if strings.Contains(first, safe.ID) || !strings.Contains(second, safe.ID) || strings.Contains(second, review.ID) {
		t.Errorf("the second page is %s", second)
	}
	b.visit("/alerts?since=yesterday", nil, http.StatusBadRequest)
}

func TestUnknownEffectsAreNotShownAsNone(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	guard := gt.Start(t, gt.LocalConfig(node.URL))
	b := newBrowser(t, guard)
	b.signIn()
	for name, request := range map[string]any{
		"an order that nothing describes": fmt.Sprintf(`{"typedData": {"primaryType": "Sell", "domain": {"chainId": 1337}, "message": {"to": %q},
			"types": {"EIP712Domain": [{"name": "chainId", "type": "uint256"}], "Sell": [{"name": "to", "type": "address"}]}}}`, devnet.Faucet.Address),
		"a payment that a top-up would cure": gt.Call(devnet.At("Token"), "transfer(address,uint256)", devnet.Faucet.Address, 1),
	} {
		effects := find(b.visit("/verdicts/"+guard.Check(t, request).ID, nil, http.StatusOK), `(?s)<h2>Effects(.*?)</section>`)
		if strings.Contains(effects, ">Nothing<") || strings.Contains(effects, "no effects") || !strings.Contains(effects, "not known") {
			t.Errorf("%s shows %s", name, effects)
		}
	}
}

func TestTroubleComesFirst(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	guard := gt.Start(t, gt.Config(`chains:
  a: {id: 7, rpc: [%[1]q]}
  b: {id: 8, rpc: [%[1]q], poll: 10ms, blind_after: 10ms}
wallets: [{address: %[2]q, chains: [b]}]
notify: [{kind: slack, url: %[1]q}]`, down.URL, devnet.Wallet.Address))
	b := newBrowser(t, guard)
	b.signIn()
	if chosen := find(b.visit("/preflight", nil, http.StatusOK), `value="(\w+)" selected`); chosen != "b" {
		t.Errorf("the transfer form starts on %q, and not on the wallet's chain", chosen)
	}
	for giveUp := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		top, rest, _ := strings.Cut(b.visit("/", nil, http.StatusOK), "Waiting for you")
		if strings.Contains(top, "blocks on b is blind") && strings.Contains(top, "not reaching slack") {
			if strings.Contains(rest, "0 blocks behind") {
				t.Error("a watcher that cannot see the head is said to be at it")
			}
			break
		}
		if time.Now().After(giveUp) {
			t.Fatalf("the overview starts with %s", top)
		}
	}
}
