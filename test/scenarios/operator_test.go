package scenarios

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func opened(t *testing.T, guard *gt.Guard, sealed json.RawMessage, err error) *verdict.Verdict {
	t.Helper()
	gt.Must(t, err)
	doc, err := proof.Open(sealed, proof.Expect{DID: guard.DID})
	gt.Must(t, err)
	return doc.Verdict
}

func settle(t *testing.T, guard *gt.Guard, v *verdict.Verdict, approve bool) *verdict.Verdict {
	t.Helper()
	sealed, err := guard.Client(t, home.Operator).Settle(t.Context(), v.ID, approve)
	next := opened(t, guard, sealed, err)
	if next.Supersedes != v.ID || next.Digest != v.Digest || next.Authorises != (next.Decision == safe) {
		t.Errorf("%+v does not settle %s", next, v.ID)
	}
	return next
}

func TestApproveAndDeny(t *testing.T) {
	t.Parallel()
	guard := gt.Start(t, gt.LocalConfig(funded(t).URL, limitOn(usdc, "per_day: 100, hard_cap: 500")))
	first := guard.Check(t, pay(300))
	second := guard.Check(t, pay(290))
	third := guard.Check(t, pay(150))
	dry := pay(300)
	dry.DryRun = true
	dryRun := guard.Check(t, dry)

	if _, err := guard.Client(t, home.Agent).Settle(t.Context(), first.ID, true); err == nil {
		t.Error("the agent approved its own request")
	}
	approved := settle(t, guard, first, true)
	gt.Expect(t, approved, safe, "operator-approved", "spend-limit")
	// The first approval has taken its part of the budget.
	overCap := settle(t, guard, second, true)
	gt.Expect(t, overCap, reject, "verdict-stale", "spend-limit")
	denied := settle(t, guard, third, false)
	gt.Expect(t, denied, reject, "operator-denied", "spend-limit")

	for name, id := range map[string]string{
		"approved twice": first.ID, "approved after a denial": third.ID, "safe": approved.ID, "a reject": overCap.ID, "a denial": denied.ID,
		"a dry run": dryRun.ID, "unknown": "none",
	} {
		if sealed, err := guard.Client(t, home.Operator).Settle(t.Context(), id, true); err == nil {
			t.Errorf("%s: got %s", name, sealed)
		}
	}
}

func TestApprovalChecksAgain(t *testing.T) {
	t.Parallel()
	node := funded(t)
	drainer := devnet.At("Drainer")
	node.Do(t, drainer, "aim(address)", usdc)
	node.Do(t, usdc, approve, drainer, abi.MaxUint256)
	guard := gt.Start(t, gt.LocalConfig(node.URL, ample(usdc))+strictPolicy)

	takesAll := guard.Check(t, gt.Call(drainer, "claimAirdrop()"))
	node.Do(t, usdc, mint, wallet, dollars(500))
	takesMore := settle(t, guard, takesAll, true)
	gt.Expect(t, takesMore, review, "verdict-stale", "spend-limit", "metadata-untrusted")
	if !strings.Contains(takesMore.Findings[0].Message, "-1500 USDC, not -1000 USDC") {
		t.Errorf("findings = %+v", takesMore.Findings)
	}
	node.Mine()
	gt.Expect(t, settle(t, guard, takesMore, true), safe, "operator-approved", "spend-limit", "metadata-untrusted")

	open := guard.Check(t, gt.Call(drainer, "claimAirdrop()"))
	node.Do(t, usdc, approve, drainer, 0)
	gt.Expect(t, settle(t, guard, open, true), reject, "verdict-stale", "would-revert", "metadata-untrusted")
}

func TestApprovalNeedsTheChain(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, funded(t).URL)
	node.Without("eth_getBlockByNumber")
	guard := gt.Start(t, gt.LocalConfig(node.URL, limitOn("native", "hard_cap: 2")))
	unknown := gt.Call(gadget, "mystery()")
	gt.Expect(t, guard.Check(t, unknown.Paying(ether(3))), reject, "simulation-failed", "spend-limit")
	gt.Expect(t, settle(t, guard, guard.Check(t, unknown.Paying(ether(1))), true), review, "verdict-stale", "simulation-failed")
}

func TestWaitingForTheOutcome(t *testing.T) {
	t.Parallel()
	guard := gt.Start(t, gt.LocalConfig(funded(t).URL))
	open := guard.Check(t, pay(300))
	await := func(seconds string) *verdict.Verdict {
		sealed, err := guard.Client(t, home.Agent).Get(t.Context(), "/v1/verdicts/"+open.ID, url.Values{"wait": {seconds}})
		return opened(t, guard, sealed, err)
	}
	began := time.Now()
	if v := await("1"); v.ID != open.ID || time.Since(began) < time.Second {
		t.Errorf("after %s with no word from the operator, got %+v", time.Since(began), v)
	}

	approved := make(chan *verdict.Verdict, 1)
	time.AfterFunc(200*time.Millisecond, func() {
		defer close(approved)
		approved <- settle(t, guard, open, true)
	})
	got := await("30")
	want := <-approved
	if want == nil || got.ID != want.ID {
		t.Errorf("got %+v, want the approval", got)
	}
}

func TestPolicy(t *testing.T) {
	t.Parallel()
	node := funded(t)
	taxed := devnet.At("TaxToken")
	fund(t, node, taxed, "TAX", 18)
	costly := gt.Tx{To: friend, Gas: 1_000_000, GasPrice: 2e9}
	for policy, s := range map[string]scenario{
		"min_trust: builtin":                                     {pay(1), review, "metadata-untrusted", "-1 USDC", "min_trust"},
		"severity: {spend-limit: reject}":                        {pay(251), reject, "spend-limit", "-251 USDC", ""},
		"severity: {spend-limit: note}":                          {pay(251), safe, "spend-limit", "-251 USDC", ""},
		"severity: {fee-excessive: note}, fees: [{max: 0.0001}]": {costly, reject, "fee-excessive", "", ""},
		"fees: [{max: 0.002}]":                                   {costly, safe, "", "", ""},
		"fees: [{max: 0.0019}]":                                  {costly, review, "fee-excessive", "", "0.002 ETH"},
		"fees: [{max: 0.001, hard_cap: 0.0019}]":                 {costly, reject, "fee-excessive", "", ""},
		fmt.Sprintf(tokenFee, taxed, "10"):                       {gt.Call(taxed, transfer, friend, ether(10)), safe, "", "-10 TAX", ""},
		fmt.Sprintf(tokenFee, taxed, "9.99%"): {
			gt.Call(taxed, transfer, friend, ether(10)),
			review, "token-amount-mismatch metadata-untrusted", "-10 TAX", "",
		},
	} {
		runScenarios(t, gt.Start(t, gt.LocalConfig(node.URL)+"policy: {"+policy+"}"), map[string]scenario{policy: s})
	}
}

const tokenFee = "token_fees: [{token: %s, percent: %s}]"

func TestExpect(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	addresses := strings.NewReplacer("USDC", `"`+usdc.Hex()+`"`, "FRIEND", `"`+friend.Hex()+`"`, "ROUTER", `"`+router.Hex()+`"`)
	expecting := func(tx gt.Tx, expect string) gt.Tx {
		tx.Expect = []byte(addresses.Replace(expect))
		return tx
	}
	const five = `{"out": [{"asset": USDC, "max": "5", "to": FRIEND}]}`
	wrap := gt.Call(weth, "deposit()").Paying(ether(1))
	runScenarios(t, w.guard, map[string]scenario{
		"as stated": {expecting(pay(5), five), safe, "", "-5 USDC", ""},
		"less":      {expecting(pay(4), five), safe, "", "-4 USDC", ""},
		"more":      {expecting(pay(6), five), reject, "intent-mismatch", "-6 USDC", "more than was expected"},
		"another payee": {
			expecting(gt.Call(usdc, transfer, stranger, dollars(5)), five),
			reject, "intent-mismatch", "-5 USDC", stranger.Hex(),
		},
		"another asset":  {expecting(gt.Tx{To: friend, Value: ether(1)}, five), reject, "intent-mismatch", "-1 ETH", ""},
		"nothing stated": {expecting(pay(1), `{}`), reject, "intent-mismatch", "-1 USDC", ""},
		"18 decimals": {
			expecting(gt.Call(usdc, transfer, friend, ether(5)), five),
			reject, "amount-scale insufficient-funds would-revert", "", "10^12 times the 5",
		},
		"no decimals": {
			expecting(gt.Call(usdc, transfer, friend, 5), five),
			reject, "amount-scale", "-0.000005 USDC", "10^6 times less",
		},
		"it comes back": {
			expecting(wrap, `{"out": [{"asset": "ETH", "max": 1}], "in": [{"asset": "WETH", "min": 1}]}`),
			safe, "", "-1 ETH, 1 WETH", "",
		},
		"less comes back": {
			expecting(wrap, `{"out": [{"asset": "ETH", "max": 1}], "in": [{"asset": "WETH", "min": 1.1}]}`),
			reject, "intent-mismatch", "-1 ETH, 1 WETH", "only 1 WETH",
		},
		"an allowance": {
			expecting(gt.Call(usdc, approve, router, dollars(5)), `{"approvals": [{"asset": USDC, "spender": ROUTER, "max": 5}]}`),
			safe, "", "", "",
		},
		"an unstated one":  {expecting(gt.Call(usdc, approve, router, dollars(5)), five), reject, "intent-mismatch", "", "not expected"},
		"no word, and all": {pay(1000), review, "amount-scale spend-limit", "-1000 USDC", "state it in expect"},
		"all, as stated":   {expecting(pay(1000), `{"out": [{"asset": USDC, "max": 1000}]}`), review, "spend-limit", "-1000 USDC", ""},
	})
}
