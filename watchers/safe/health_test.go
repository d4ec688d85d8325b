package safe_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/watchers"
)

func TestAddressThatIsNoSafe(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	far := gt.StartNode(t, devnet.Options{ChainID: 1338})
	misplaced := w.newSafe().Address
	lost := devnet.NewAccount("lost").Address
	w.run(w.configure(w.chain("far", far, "off")+", "+w.chain("local", w.node, "off"),
		listing("treasury", w.safe.Address), listing("misplaced", misplaced, "chains: [far]"),
		listing("token", devnet.At("Token"), "chains: [local]"), listing("lost", lost)))

	w.expectHealth(1337, "Safe treasury", watchers.Off, "what it executes is still judged")
	w.expectHealth(1338, "Safe treasury", watchers.Off, "not deployed on this chain")
	w.expectHealth(1338, "Safe misplaced", watchers.Blind, "it has no code")
	w.expectHealth(1337, "Safe token", watchers.Blind, "it is not a Safe")
	w.await(func() (bool, any) { return len(w.health.Statuses()) == 6, "too few" })
	if !slices.ContainsFunc(w.health.Statuses(), func(s watchers.Status) bool {
		return s.Name == "Safe lost" && s.State == watchers.Blind && strings.Contains(s.Detail, "any configured chain")
	}) {
		t.Errorf("an address with no code anywhere is no error: %+v", w.health.Statuses())
	}
	w.expectAlerts("watcher-blind", "watcher-blind", "watcher-blind")
}

func TestReplacedSingletonIsBlindness(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	w.watch()
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "")
	must(w.safe.Execute(t.Context(), w.safe.Takeover(0, devnet.At("Gadget"))))
	w.expectHealth(1337, "Safe treasury", watchers.Blind, "it is not a Safe")
}

func TestReload(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	second := w.newSafe()
	third := w.newSafe()
	w.watch()
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "")
	w.configure(w.chain("local", w.node, w.url), listing("payroll", second.Address), listing("payroll", third.Address))
	w.expectHealth(1337, "Safe treasury", watchers.Off, "no longer in the config")
	w.expectHealth(1337, "Safe payroll", watchers.Watching, "")
	w.expectHealth(1337, "Safe "+third.Address.Hex(), watchers.Watching, "")
	w.sign(w.pay(0, 10))
	w.idle()
}

func TestRefusalsHaveCauses(t *testing.T) {
	const key = "sk-secret-key"
	w := newWorld(t, safeservice.Options{Key: key})
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	defer elsewhere.Close()
	answer := func(status int, body string) func() {
		return func() {
			w.intercept = func(out http.ResponseWriter, _ *http.Request) bool {
				out.Header().Set("Location", elsewhere.URL)
				out.WriteHeader(status)
				fmt.Fprint(out, body)
				return true
			}
		}
	}
	hangUp := func() {
		w.url += "/" + key
		w.intercept = func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
	}
	for _, tc := range []struct {
		arrange func()
		state   watchers.State
		cause   string
	}{
		{func() { w.key = "" }, watchers.Blind, "(401), and SAFE_API_KEY is not set"},
		{func() { w.key = "wrong" }, watchers.Blind, "the API key in SAFE_API_KEY (401)"},
		{func() { w.url += "/v1" }, watchers.Blind, "(404); safe_api must be"},
		{hangUp, watchers.Failing, "cannot be reached"},
		{answer(307, ""), watchers.Blind, "redirects (307)"},
		{answer(422, `{"code":1}`), watchers.Blind, "address (422)"},
		{answer(422, `{"code":50}`), watchers.Failing, "its own node (422)"},
		{answer(429, `{"detail":"Monthly quota exceeded."}`), watchers.Blind, "monthly quota is spent"},
		{answer(502, key), watchers.Failing, "status 502"},
		{answer(200, "<html>"), watchers.Failing, "not the JSON"},
		{answer(200, "{}"), watchers.Failing, "not a list"},
		{answer(200, strings.Repeat(" ", 17<<20)), watchers.Failing, "larger than the limit"},
		{answer(200, fmt.Sprintf(`{"next":%q,"results":[]}`, elsewhere.URL)), watchers.Failing, "the rest are not judged"},
		{func() { w.safe = must(w.node.NewSafe(t.Context(), owner)) }, watchers.Failing, "does not know this Safe (404)"},
		{func() { w.service.Ban(w.safe.Address) }, watchers.Blind, "banned this Safe (451)"},
	} {
		w.key = key
		url := w.url
		w.health = &watchers.Health{Store: w.health.Store, Log: w.health.Log}
		w.locked(func() { w.intercept = nil; tc.arrange() })
		stop := w.watch()
		w.expectHealth(1337, "Safe treasury", tc.state, tc.cause)
		stop()
		if detail := w.health.Statuses()[0].Detail; strings.Contains(detail, key) || strings.Contains(detail, "127.0.0.1") {
			t.Errorf("the status gives away a secret: %s", detail)
		}
		w.url = url
	}
}

func TestUnchangedListsAreNotSentAgain(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	w.sign(w.pay(0, 10))
	w.watch()
	w.expect("10 [] []")
	w.idle()
	for _, r := range w.asked()[2:] {
		replay := httptest.NewRecorder()
		w.service.ServeHTTP(replay, r)
		if replay.Code != http.StatusNotModified {
			t.Errorf("%s gave %d", r.URL, replay.Code)
		}
	}
	w.node.Mine()
	w.expect("10 [] []")
}

func TestQuotaIsSharedAndMadeToLast(t *testing.T) {
	w := newWorld(t, safeservice.Options{Quota: 5000})
	w.watch(listing("second", w.newSafe().Address))
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "as the Safe service's quota allows")
	w.expectHealth(1337, "Safe second", watchers.Watching, "as the Safe service's quota allows")
	// The test is that no request is made for a time, here ten times their poll.
	time.Sleep(200 * time.Millisecond)
	if used := w.service.Used(); used != 6 {
		t.Errorf("%d requests were made, want three for each Safe", used)
	}
}

func TestQuotaTooSmallIsBlindness(t *testing.T) {
	w := newWorld(t, safeservice.Options{Quota: 100})
	w.sign(w.pay(0, 10))
	w.watch()
	w.expect("10 [] []")
	w.expectHealth(1337, "Safe treasury", watchers.Blind, "allows one poll in 14h")
}

func TestRateLimitSlowsItDown(t *testing.T) {
	w := newWorld(t, safeservice.Options{Rate: 2})
	w.watch()
	w.expectHealth(1337, "Safe treasury", watchers.Failing, "(429)")
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "")
	if used := w.service.Used(); used > 10 {
		t.Errorf("%d requests were made", used)
	}
}
