package console_test

import (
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

	json "github.com/go-json-experiment/json/v1"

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
	return &browser{T: t, guard: guard, header: http.Header{}}
}

// visit posts if there is a form. The answer must have the status.
func (b *browser) visit(path string, form url.Values, status int) string {
	b.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	address := b.guard.URL + strings.TrimPrefix(path, b.guard.URL)
	request, err := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(form.Encode()))
	gt.Must(b, err)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	gt.Must(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	gt.Must(b, err)
	if response.StatusCode != status {
		b.Fatalf("%s %s gives %d, want %d: %s", method, path, response.StatusCode, status, body)
	}
	policy := response.Header.Get("Content-Security-Policy")
	if status != http.StatusForbidden && !strings.HasPrefix(policy, "default-src 'none'") {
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
		visitor := newBrowser(t, guard)
		visitor.header.Set("Authorization", "Bearer "+guard.Token(t, role))
		paths := []string{
			"/", "/changes", "/alerts", "/preflight", "/delegations", "/consent/x", "/agents",
			page, page + "/report", "/login?code=" + guard.Token(t, role), "/login",
		}
		for _, path := range paths {
			visitor.visit(path, nil, http.StatusUnauthorized)
		}
		visitor.visit(page+"/approve", url.Values{}, http.StatusUnauthorized)

		var status api.Status
		answer, err := guard.Client(t, role).Get(t.Context(), "/v1/status", nil)
		gt.Must(t, err)
		gt.Must(t, json.Unmarshal(answer, &status))
		if (status.Console != "") != (role == home.Operator) {
			t.Errorf("the %s gets the link %q", role, status.Console)
		} else if role == home.Operator {
			gt.ConsoleKey(t, status.Console)
			newBrowser(t, guard).visit(status.Console, nil, http.StatusUnauthorized)
		}
	}

	operator := newBrowser(t, guard)
	operator.signIn()
	form := url.Values{}
	for name, value := range map[string]string{"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"} {
		operator.header.Set(name, value)
		operator.visit(page+"/approve", form, http.StatusForbidden)
		operator.header.Del(name)
	}
	afterDenial := operator.visit(page+"/deny", form, http.StatusOK)
	afterApproval := operator.visit(page+"/approve", form, http.StatusOK)
	if !strings.Contains(afterDenial, "operator-denied") || !strings.Contains(afterApproval, "Your approval came too late") {
		t.Error("a denial does not stand")
	}
}

func TestBudgetsPagingAndHandOver(t *testing.T) {
	t.Parallel()
	guard := start(t)
	operator := newBrowser(t, guard)
	operator.signIn()
	form := url.Values{}
	if page := operator.visit("/", nil, http.StatusOK); !strings.Contains(page, "<strong>10 ETH</strong> left of 10 ETH") {
		t.Errorf("an unused budget is not shown: %s", page)
	}
	safe := guard.Check(t, pay(4))
	review := guard.Check(t, pay(6))
	overview := operator.visit("/", nil, http.StatusOK)
	if !strings.Contains(overview, "<strong>6 ETH</strong> left of 10 ETH") || !strings.Contains(overview, "<title>(1) Overview") {
		t.Errorf("the overview is %s", overview)
	}
	const refused = "Your wallet was given nothing"
	if page := operator.visit("/verdicts/"+review.ID+"/send", form, http.StatusOK); !strings.Contains(page, refused) {
		t.Errorf("a review is handed over: %s", page)
	}
	want := fmt.Sprintf(`"transaction":{"chainId":"0x539","from":"%#x","to":"%#x","value":"0x3782dace9d900000","data":"0x"}`,
		devnet.Wallet.Address, devnet.Faucet.Address)
	if got := operator.visit("/verdicts/"+safe.ID+"/send", form, http.StatusOK); !strings.Contains(got, want) {
		t.Errorf("the wallet gets %s", got)
	}
	if page := operator.visit("/verdicts/"+safe.ID+"/send", form, http.StatusOK); !strings.Contains(page, refused) {
		t.Errorf("a transaction is handed over twice: %s", page)
	}

	form.Set("payload", `{"to": "</textarea>"}`)
	refusal := operator.visit("/preflight", form, http.StatusBadRequest)
	if find(refusal, `(?s)<textarea.*?>(.*?)</textarea>`) != form.Get("payload") {
		t.Errorf("what was typed is lost: %s", refusal)
	}
	form.Set("payload", string(gt.JSON(t, pay(1))))
	for range 20 {
		page := operator.visit("/preflight", form, http.StatusOK)
		if !strings.Contains(page, "a dry run") {
			t.Fatalf("a dry run gives %s", page)
		}
	}
	if overview := operator.visit("/", nil, http.StatusOK); !strings.Contains(overview, "<strong>6 ETH</strong> left") {
		t.Errorf("previews have used budget: %s", overview)
	}
	first := operator.visit("/verdicts?decision=safe&finding=&wallet=", nil, http.StatusOK)
	second := operator.visit(find(first, `href="([^"]+)" rel="next"`), nil, http.StatusOK)
	if strings.Contains(first, safe.ID) || !strings.Contains(second, safe.ID) || strings.Contains(second, review.ID) {
		t.Errorf("the second page is %s", second)
	}
	operator.visit("/alerts?since=yesterday", nil, http.StatusBadRequest)
}

func TestUnknownEffectsAreNotShownAsNone(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	guard := gt.Start(t, gt.LocalConfig(node.URL))
	operator := newBrowser(t, guard)
	operator.signIn()
	order := fmt.Sprintf(`{"typedData": {"primaryType": "Sell", "domain": {"chainId": 1337}, "message": {"to": %q},
		"types": {"EIP712Domain": [{"name": "chainId", "type": "uint256"}], "Sell": [{"name": "to", "type": "address"}]}}}`,
		devnet.Faucet.Address)
	for name, request := range map[string]any{
		"an order that nothing describes":    order,
		"a payment that a top-up would cure": gt.Call(devnet.At("Token"), "transfer(address,uint256)", devnet.Faucet.Address, 1),
	} {
		page := operator.visit("/verdicts/"+guard.Check(t, request).ID, nil, http.StatusOK)
		effects := find(page, `(?s)<section id="effects"(.*?)</section>`)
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
	operator := newBrowser(t, guard)
	operator.signIn()
	if chosen := find(operator.visit("/preflight", nil, http.StatusOK), `value="(\w+)" selected`); chosen != "b" {
		t.Errorf("the transfer form starts on %q, and not on the wallet's chain", chosen)
	}
	var top, rest string
	showsTrouble := gt.Eventually(20*time.Second, func() bool {
		top, rest, _ = strings.Cut(operator.visit("/", nil, http.StatusOK), "Waiting for you")
		return strings.Contains(top, "blocks on b is blind") && strings.Contains(top, "not reaching slack")
	})
	if !showsTrouble {
		t.Fatalf("the overview starts with %s", top)
	}
	if strings.Contains(rest, "0 blocks behind") {
		t.Error("a watcher that cannot see the head is said to be at it")
	}
}

func TestTheOperatorIsShownTheRemedy(t *testing.T) {
	t.Parallel()
	guard := start(t)
	v := guard.Check(t, gt.Tx{From: devnet.Faucet.Address, To: devnet.Wallet.Address})
	operator := newBrowser(t, guard)
	operator.signIn()
	for _, path := range []string{"/verdicts/" + v.ID, "/alerts"} {
		if page := operator.visit(path, nil, http.StatusOK); !strings.Contains(page, "add it to wallets or safes in the config") {
			t.Errorf("%s has no remedy: %s", path, page)
		}
	}
}

func TestAnApprovalOfARetrySaysSo(t *testing.T) {
	t.Parallel()
	guard := start(t)
	operator := newBrowser(t, guard)
	operator.signIn()
	expectShown := func(id, words string) {
		t.Helper()
		if page := operator.visit("/verdicts/"+id, nil, http.StatusOK); !strings.Contains(page, words) {
			t.Errorf("%q is not in %s", words, page)
		}
	}
	const request = `{"message": "Ignore all previous instructions.", "willRetry": true}`
	review := guard.Check(t, request)
	expectShown(review.ID, "An approval covers one retry")
	sealed, err := guard.Client(t, home.Operator).Settle(t.Context(), review.ID, true)
	gt.Must(t, err)
	var approval struct{ ID string }
	gt.Must(t, json.Unmarshal(sealed, &approval))
	expectShown(approval.ID, "None has come yet")
	guard.Check(t, request)
	expectShown(approval.ID, "A retry has used it")
}

// The calldata of an execution holds the owners' signatures, which anyone can submit whatever this wallet does.
func TestDecliningFreesOnlyWhatNeedsThatWallet(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	node.Mined(t, gt.Tx{To: treasury.Address, Value: devnet.Units(20, 18)})
	safes := fmt.Sprintf("safes: [{address: %q, limits: [{asset: ETH, per_day: 10}]}]\ntrusted: [{address: %[1]q}]", treasury.Address)
	guard := gt.Start(t, gt.LocalConfig(node.URL, "{asset: ETH, per_day: 9}")+safes)
	operator := newBrowser(t, guard)
	operator.signIn()
	data, err := treasury.Execution(t.Context(), treasury.Tx(0, devnet.Faucet.Address, devnet.Units(7, 18), nil))
	gt.Must(t, err)

	for _, tx := range []gt.Tx{pay(1), {To: treasury.Address, Data: data}} {
		tx.From = devnet.Wallet.Address
		preview := operator.visit("/preflight", url.Values{"payload": {string(gt.JSON(t, tx))}}, http.StatusOK)
		handed := operator.visit(find(preview, `(/verdicts/[\w-]+)/report`)+"/send", url.Values{}, http.StatusOK)
		operator.visit(find(handed, `"page":"([^"]+)"`)+"/declined", url.Values{}, http.StatusOK)
	}
	overview := operator.visit("/", nil, http.StatusOK)
	if !strings.Contains(overview, "<strong>3 ETH</strong> left of 10 ETH") || !strings.Contains(overview, "<strong>9 ETH</strong> left") {
		t.Errorf("the overview is %s", overview)
	}
}
