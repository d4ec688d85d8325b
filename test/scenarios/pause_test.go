package scenarios

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func only(wallet any) string { return fmt.Sprintf(`{"wallet": "%v"}`, wallet) }

func (w *watched) expectPaused(want bool, account common.Address) {
	w.t.Helper()
	if pauses := read[api.Status](w, "/v1/status", nil).Paused; pauses.Covers(account) != want {
		w.t.Fatalf("the pauses are %+v, want %s paused = %t; the alerts are %+v", pauses, account, want, w.alerts())
	}
}

func (w *watched) expectStopped(request any) {
	w.t.Helper()
	v := w.guard.Check(w.t, request)
	if v.Decision != reject || v.Findings[0].Code != "paused" {
		w.t.Errorf("%s: got %s %+v, want paused", v.Summary, v.Decision, v.Findings)
	}
}

func TestAPauseEndsAuthorisationsAndFreesNothing(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	atGate := w.allowed(pay(10))
	sentAnyway := w.allowed(pay(20))
	afterResume := w.allowed(pay(30))
	w.operate(api.PausePath, only("agent"))
	for _, v := range []*verdict.Verdict{atGate, sentAnyway, afterResume} {
		if status := w.status(v); status.Authorises || status.Authorisation != "paused" {
			t.Errorf("%s is %+v", v.Summary, status)
		}
	}
	w.expectStopped(fromWallet(pay(1)))
	w.expectStopped(map[string]any{"from": wallet, "message": "hello"})
	if w.throughGate(w.withNonce(pay(10), 0)) {
		t.Error("the gate relays during a pause")
	}
	w.expectLeft(usdc, 40)

	// An agent that holds its key cannot know of the pause, so this is no theft. It is still seen, and booked once.
	w.node.Mined(t, pay(20))
	w.awaitState(sentAnyway, verdict.Mined)
	w.expectAlerts("wallet-paused")
	w.expectLeft(usdc, 40)

	w.operate(api.ResumePath, "")
	if w.status(afterResume).Authorises {
		t.Error("a resume brings an authorisation back")
	}
	if !w.throughGate(w.withNonce(pay(30), 0)) {
		t.Error("the gate does not relay after the pause")
	}
	w.expectAlerts("wallet-paused", "wallet-resumed")
	w.expectLeft(usdc, 40)

	// This time the agent has been told.
	w.node.Mined(t, pay(10))
	w.expectAlerts("wallet-paused", "wallet-resumed", "unchecked-transaction")
}

func TestAPauseStopsApprovals(t *testing.T) {
	t.Parallel()
	r := newRetrier(t)
	approval := r.decide(r.ask(payUSDC(friend, 150)), true)
	approved := r.withNonce(payUSDC(friend, 110), 0)
	settle(t, r.guard, r.guard.Check(t, approved), true)
	waiting := []*verdict.Verdict{r.ask(payUSDC(stranger, 120)), r.guard.Check(t, payUSDC(stranger, 130))}

	r.operate(api.PausePath, only(wallet))
	r.expectApprovalIs(approval, "paused")
	if retry := r.ask(payUSDC(friend, 150)); retry.Decision != reject || !retry.Has("paused") {
		t.Errorf("a retry gets %+v", retry.Findings)
	}
	for _, v := range waiting {
		_, err := r.guard.Client(t, home.Operator).Settle(t.Context(), v.ID, true)
		if err == nil || !strings.Contains(err.Error(), "resume it first") {
			t.Errorf("an approval during the pause gives %v", err)
		}
	}

	// What was approved before needs the operator again, and what waited still does.
	r.operate(api.ResumePath, only(wallet))
	gt.Expect(t, r.ask(payUSDC(friend, 150)), review, "spend-limit")
	if r.throughGate(approved) {
		t.Error("the gate relays on an approval from before the pause")
	}
	r.expectUsedBy(r.decide(waiting[0], true), r.ask(payUSDC(stranger, 120)))
	// That approval has used up the day, which the other review did not show.
	stopped := settle(t, r.guard, waiting[1], true)
	gt.Expect(t, stopped, review, "spend-limit", "verdict-stale")
	if !settle(t, r.guard, stopped, true).Authorises {
		t.Error("a review cannot be approved after the pause")
	}
}

func TestNoRequestInFlightSlipsPastAPause(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	var answered atomic.Int32
	var asking sync.WaitGroup
	answers := make([][]*verdict.Verdict, 8)
	for i := range answers {
		asking.Go(func() {
			for isStopped := false; !isStopped; {
				v := w.guard.Check(t, map[string]any{"message": "hello"})
				answers[i] = append(answers[i], v)
				answered.Add(1)
				isStopped = !v.Authorises
			}
		})
	}
	w.until("requests to flow", func() bool { return answered.Load() > 20 })
	w.operate(api.PausePath, "")
	last := read[api.Status](w, "/v1/status", nil).Verdicts
	asking.Wait()
	for _, v := range slices.Concat(answers...) {
		if w.status(v).Authorises || v.Seq > last && v.Authorises || !v.Authorises && !v.Has("paused") {
			t.Errorf("verdict %d, with the pause at %d at most, is %s and %+v", v.Seq, last, v.Decision, w.status(v))
		}
	}
}

func TestAPauseCoversEachWalletThatARequestSpendsFrom(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	node.Do(t, usdc, transfer, treasury.Address, dollars(500))
	_, err = treasury.Execute(t.Context(), treasury.Tx(0, usdc, nil, devnet.Calldata(approve, wallet, dollars(100))))
	gt.Must(t, err)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL)+cappedSafe(treasury.Address))}
	execution := func(tx *verdict.SafeTx) gt.Tx {
		data, err := treasury.Execution(t.Context(), tx)
		gt.Must(t, err)
		return gt.Tx{To: treasury.Address, Data: data}
	}
	spending := []any{
		execution(treasury.Tx(1, friend, ether(1), nil)),
		gt.Call(usdc, transferFrom, treasury.Address, wallet, dollars(5)),
		safePayment(treasury.Address, ether(1), 1),
	}
	var before []*verdict.Verdict
	for _, request := range spending {
		before = append(before, w.allowed(request))
	}
	own := w.allowed(pay(1))

	w.operate(api.PausePath, only(treasury.Address))
	for i, request := range spending {
		w.expectStopped(request)
		if w.status(before[i]).Authorises {
			t.Errorf("%s is still authorised", before[i].Summary)
		}
	}
	if !w.status(own).Authorises {
		t.Error("another wallet's authorisation has ended")
	}
	w.allowed(gt.Call(usdc, transfer, treasury.Address, dollars(1)))
	// This Safe is no official one, so its execution could do more than it says.
	w.expectStopped(execution(treasury.Tx(1, usdc, nil, devnet.Calldata(approve, wallet, 0))))

	// Wallets can come back one by one.
	w.operate(api.PausePath, "")
	w.operate(api.ResumePath, only(wallet))
	w.allowed(pay(2))
	w.expectStopped(spending[0])
	w.operate(api.PausePath, "")
	w.expectStopped(pay(3))
}

func TestOnlyLoweringAnAllowancePassesAPause(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.node.Do(t, usdc, approve, router, dollars(100))
	w.node.Do(t, usdc, approve, gadget, abi.MaxUint256)
	w.node.Do(t, art, approve, gadget, 7)
	w.node.Do(t, art, "setApprovalForAll(address,bool)", gadget, true)
	operator := &watched{t, w.node, w.guard}
	operator.operate(api.PausePath, "")
	allow := func(spender common.Address, amount int64) gt.Tx {
		return gt.Call(usdc, approve, spender, dollars(amount))
	}
	batch := func(calls ...gt.Tx) any { return map[string]any{"calls": calls} }
	for name, tc := range map[string]struct {
		request any
		passes  bool
	}{
		"revoking":                           {allow(gadget, 0), true},
		"lowering for a trusted spender":     {allow(router, 50), true},
		"revoking an operator":               {gt.Call(art, "setApprovalForAll(address,bool)", gadget, false), true},
		"revoking the right to one item":     {gt.Call(art, approve, common.Address{}, 7), true},
		"revoking two":                       {batch(allow(gadget, 0), allow(router, 0)), true},
		"lowering for an untrusted spender":  {allow(gadget, 50), false},
		"raising":                            {allow(router, 101), false},
		"changing nothing":                   {allow(stranger, 0), false},
		"moving an item's right":             {gt.Call(art, approve, router, 7), false},
		"raising first, in a batch":          {batch(allow(router, 500), allow(router, 0)), false},
		"revoking and paying":                {batch(allow(gadget, 0), pay(1)), false},
		"revoking and paying the coin":       {batch(allow(gadget, 0), gt.Tx{To: friend, Value: common.Big1}), false},
		"revoking, and a call with no trace": {batch(allow(gadget, 0), gt.Call(router, "attempt(address,bytes)", friend, []byte{})), false},
		"using an allowance up":              {gt.Call(usdc, transferFrom, wallet, friend, dollars(1)), false},
	} {
		v := w.guard.Check(t, tc.request)
		if v.Authorises != tc.passes || v.Has("paused") == tc.passes || operator.status(v).Authorises != tc.passes {
			t.Errorf("%s: got %s %+v", name, v.Decision, v.Findings)
		}
	}
}

func TestABreachPausesAndNoStrangerCan(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, devnet.Faucet.Address, abi.MaxUint256)
	node.Do(t, spam, mint, wallet, 1000)
	treasury, err := node.NewSafe(t.Context(), devnet.NewAccount("owner"))
	gt.Must(t, err)
	keys := fmt.Sprintf("pause_on: breach, limits: [%s]", limitOn(usdc, "per_day: 100"))
	w := watch(t, node, keys, fmt.Sprintf("safes: [{address: %s, pause_on: breach}]", treasury.Address))

	// The agent asks for a drain, a token that the wallet has dealt with fakes a theft, and a stranger forges an execution.
	w.guard.Check(t, fromWallet(gt.Call(usdc, approve, stranger, abi.MaxUint256)))
	w.byOther(gt.Call(spam, "take(address)", wallet))
	none := common.Address{}
	forged := gt.Call(treasury.Address, execTransaction, stranger, ether(9), []byte{}, uint8(1), 0, 0, 0, none, none, make([]byte, 65))
	w.postAs(devnet.Faucet, forged, 1)
	if faked := w.expectAlerts("approval-to-eoa", "unexpected-outflow"); faked.Severity != verdict.Critical {
		t.Errorf("got %+v", faked)
	}
	w.expectPaused(false, wallet)
	w.expectPaused(false, treasury.Address)

	w.byOther(gt.Call(usdc, transferFrom, wallet, stranger, dollars(60)))
	w.catchUp()
	w.expectPaused(true, wallet)
	w.expectPaused(false, treasury.Address)
	w.operate(api.ResumePath, "")

	// A stolen key pauses before its transaction is mined, and the same transaction does not pause again.
	w.post(pay(1), 1)
	w.until("the pause", func() bool { return len(read[api.Status](w, "/v1/status", nil).Paused) > 0 })
	w.operate(api.ResumePath, "")
	w.catchUp()
	w.expectPaused(false, wallet)

	_, err = treasury.Execute(t.Context(), treasury.Takeover(0, gadget))
	gt.Must(t, err)
	w.catchUp()
	w.expectPaused(true, treasury.Address)
}

func TestALossThatOnlyABalanceShowsPauses(t *testing.T) {
	t.Parallel()
	node, endpoint := behindRelay(t, funded(t))
	endpoint.Without("debug_traceBlockByNumber")
	delegate(t, node, gadget)
	w := watch(t, node, "pause_on: breach", "")
	w.byOther(gt.Call(wallet, "sweep(address,uint256)", stranger, ether(7)))
	w.expectSaid(w.expectAlerts("unexpected-outflow", "wallet-paused"), "7 ETH left agent")
	w.expectPaused(true, wallet)
}

func TestOnlyAHarmfulRejectIsCriticalAndPauses(t *testing.T) {
	t.Parallel()
	node := funded(t)
	w := &watched{t, node, gt.Start(t, strings.Replace(gt.LocalConfig(node.URL), "limits: []", "pause_on: reject", 1))}
	drain := gt.Call(usdc, approve, stranger, abi.MaxUint256)
	dryRun := drain
	dryRun.DryRun = true
	for _, request := range []gt.Tx{pay(5000), {To: friend, Value: ether(1_000_000)}, dryRun} {
		if v := w.guard.Check(t, request); v.Decision != reject {
			t.Fatalf("%s: %+v", v.Summary, v.Findings)
		}
	}
	w.expectPaused(false, wallet)
	// It would fail too, for want of gas, but that is not what is wrong with it.
	drain.Gas = 22_000
	w.guard.Check(t, drain)
	w.expectStopped(pay(1))

	var got []string
	for _, alert := range w.alerts() {
		got = append(got, fmt.Sprint(alert.Severity, " ", alert.Code))
	}
	want := []string{"warning insufficient-funds", "warning insufficient-funds", "critical approval-to-eoa", "critical wallet-paused"}
	if !slices.Equal(got, want) {
		t.Errorf("the alerts are %v, want %v", got, want)
	}
	w.operate(api.ResumePath, "")
	open := read[verdict.Page[verdict.Alert]](w, "/v1/alerts", url.Values{"open": {"true"}, "code": {"wallet-paused"}})
	if len(open.Items) > 0 {
		t.Errorf("a pause that has ended is still open: %+v", open.Items)
	}
}

func TestAnAgentSeesThePausesOfItsOwnWallets(t *testing.T) {
	t.Parallel()
	f := startFirm(t)
	operator := &watched{t, f.node, f.Guard}
	expectPaused := func(want int) {
		t.Helper()
		text := getText(t, f.trader, "/v1/status")
		var status api.Status
		gt.Must(t, json.Unmarshal([]byte(text), &status))
		if status.Paused.Covers(wallet) != (want == 1) || strings.Contains(strings.ToLower(text), fmt.Sprintf("%x", f.reserve.Address)) {
			t.Errorf("the trader is shown %+v", status.Paused)
		}
		expectIn(t, "the metrics", getText(t, f.trader, "/metrics"), fmt.Sprintf(`clearwatch_paused{wallet="%s"} %d`, wallet, want))
	}
	operator.operate(api.PausePath, only("treasury"))
	expectPaused(0)
	operator.operate(api.PausePath, "")
	operator.operate(api.ResumePath, only("treasury"))
	expectPaused(1)
	operator.operate(api.ResumePath, only("hot"))
	expectPaused(0)
	operator.operate(api.PausePath, only("hot"))
	expectPaused(1)
}
