package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// These addresses are from the package @x402/evm.
var (
	exactProxy       = common.HexToAddress("0x402085c248EeA27D92E8b30b2C58ed07f9E20001")
	uptoProxy        = common.HexToAddress("0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002")
	depositCollector = common.HexToAddress("0x4020806089470a89826cB9fB1f4059150b550004")
	permit2Collector = common.HexToAddress("0x4020425FAf3B746C082C2f942b4E5159887B0005")
)

// order is an x402 payment in whole dollars, with the quote that it answers.
type order struct {
	url, id string
	payTo   common.Address
	price   int64
	nonce   int
}

func (w *watched) quoted(o order) string {
	const member = `{"x402": {"url": %q, "purchase": %q, "quote": {"x402Version": 2, "accepts": [{"scheme": "exact", ` +
		`"network": "eip155:1337", "asset": %q, "amount": "%s", "payTo": %q, "maxTimeoutSeconds": 60}]}}, `
	return fmt.Sprintf(member, o.url, o.id, paymentToken, dollars(o.price), o.payTo) + w.purchase(o.payTo, o.price, o.nonce)[1:]
}

func (w *watched) buy(o order) *verdict.Verdict {
	w.t.Helper()
	return w.guard.Check(w.t, w.quoted(o))
}

func TestOnePurchaseIsPaidOnce(t *testing.T) {
	t.Parallel()
	node := fundedForPayments(t)
	config := gt.LocalConfig(node.URL, ample(paymentToken))
	// No watcher runs, so all that is known of a settlement comes from asking the chain.
	w := &watched{t, node, gt.Start(t, config)}
	weather := func(nonce int) order {
		return order{url: "https://a.example/weather", payTo: friend, price: 1, nonce: nonce}
	}
	report := func(id string, nonce int) order {
		return order{url: "https://a.example/report", id: id, payTo: friend, price: 2, nonce: nonce}
	}

	var (
		authorised atomic.Int32
		winner     atomic.Int64
		callers    sync.WaitGroup
	)
	for nonce := range 12 {
		callers.Go(func() {
			v := w.buy(report("a", nonce))
			if v.Authorises {
				authorised.Add(1)
				winner.Store(int64(nonce))
			} else {
				gt.Expect(t, v, review, "payment-duplicate")
			}
		})
	}
	callers.Wait()
	if authorised.Load() != 1 {
		t.Fatalf("%d payments for one purchase were authorised at once", authorised.Load())
	}
	// The same nonce can be settled only once, and another id is another purchase.
	gt.Expect(t, w.buy(report("a", int(winner.Load()))), safe)
	gt.Expect(t, w.buy(report("b", 20)), safe)
	revoked := w.buy(report("c", 21))
	gt.Expect(t, w.buy(weather(30)), safe)

	gt.Must(t, w.guard.Stop())
	w.guard = gt.StartAt(t, w.guard.Home, w.guard.Clock, config)
	gt.Expect(t, w.buy(report("a", 22)), review, "payment-duplicate")
	gt.Expect(t, w.buy(weather(31)), review, "payment-duplicate")
	otherCity := weather(32)
	otherCity.url += "?city=rome"
	gt.Expect(t, w.buy(otherCity), safe)

	// A URL can be bought again once it is paid for. A purchase cannot, unless the operator says so.
	w.settlePayment(friend, 1, 30)
	w.settlePayment(friend, 2, int(winner.Load()))
	gt.Expect(t, w.buy(weather(33)), safe)
	again := w.buy(report("a", 23))
	gt.Expect(t, again, review, "payment-duplicate")
	gt.Expect(t, settle(t, w.guard, again, true), safe, "operator-approved", "payment-duplicate")

	// A payment that can never be settled has paid for nothing.
	w.operate("/v1/verdicts/"+revoked.ID+"/revoke?unsigned=true", "")
	gt.Expect(t, w.buy(report("c", 24)), safe)
	w.pass(2 * time.Minute)
	gt.Expect(t, w.buy(report("b", 25)), safe)
	gt.Expect(t, w.buy(report("a", 26)), review, "payment-duplicate")

	// With no quote, nothing says that two like payments are for one thing.
	gt.Expect(t, w.guard.Check(t, w.purchase(friend, 5, 40)), safe)
	gt.Expect(t, w.guard.Check(t, w.purchase(friend, 5, 41)), safe, "payment-duplicate")
}

func TestARetryUnderAnApprovalIsNoDuplicate(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, fundedForPayments(t), paymentToken)
	attempt := func(id string, nonce int) *verdict.Verdict {
		return w.ask(w.quoted(order{url: "https://a.example/report", id: id, payTo: friend, price: 150, nonce: nonce}))
	}
	stopped := attempt("a", 1)
	gt.Expect(t, stopped, review, "spend-limit")
	if waiting := attempt("a", 2); waiting.ID != stopped.ID {
		t.Errorf("a retry during the review gets another verdict: %+v", waiting.Findings)
	}
	approval := w.decide(stopped, true)
	// The approval is for one purchase, although another signs the same terms.
	gt.Expect(t, attempt("b", 3), review, "spend-limit")
	retry := attempt("a", 4)
	gt.Expect(t, retry, safe, "operator-approved", "spend-limit")
	w.expectUsedBy(approval, retry)
	gt.Expect(t, attempt("a", 5), review, "payment-duplicate", "spend-limit")
}

func TestASellerMayBeABlockAhead(t *testing.T) {
	t.Parallel()
	node := fundedForPayments(t)
	link := relay.Start(t, node.URL)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(link.URL, ample(paymentToken)))}
	weather := order{url: "https://a.example/weather", payTo: friend, price: 1, nonce: 1}
	gt.Expect(t, w.buy(weather), safe)

	// The first payment is mined only once the second has got its block.
	var heads atomic.Int32
	link.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getBlockByNumber" && heads.Add(1) == 2 {
			w.settlePayment(friend, 1, 1)
		}
		return ""
	})
	weather.nonce++
	gt.Expect(t, w.buy(weather), safe)
}

func TestAServerIsHeldToItsEarlierTerms(t *testing.T) {
	t.Parallel()
	node := fundedForPayments(t)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL, ample(paymentToken)))}
	nonce := 0
	buy := func(url string, payTo common.Address, price int64) *verdict.Verdict {
		nonce++
		return w.buy(order{url: url, id: fmt.Sprint(nonce), payTo: payTo, price: price, nonce: nonce})
	}
	gt.Expect(t, buy("https://a.example/weather", friend, 1), safe)
	gt.Expect(t, buy("https://a.example/report", friend, 50), safe)
	gt.Expect(t, buy("https://a.example/weather?days=7", friend, 11), review, "quote-changed")
	gt.Expect(t, buy("https://b.example/weather", stranger, 1), safe)

	// To have asked for a new payee is not to have been paid there.
	gt.Expect(t, buy("https://a.example/weather", stranger, 1), review, "quote-changed")
	moved := buy("https://a.example/maps", stranger, 1)
	gt.Expect(t, moved, review, "quote-changed")
	settle(t, w.guard, moved, true)
	gt.Expect(t, buy("https://a.example/weather", stranger, 1), safe)
	gt.Expect(t, buy("https://a.example/weather", friend, 1), safe)
}

// witnessed is a Permit2 transfer of 5 tokens whose witness names the friend, as x402's scheme exact has it.
func witnessed(token, spender common.Address) string {
	return fmt.Sprintf(`{"dryRun": true, "typedData": {
		"domain": {"name": "Permit2", "chainId": 1337, "verifyingContract": %q}, "primaryType": "PermitWitnessTransferFrom",
		"types": {
			"PermitWitnessTransferFrom": [{"name": "permitted", "type": "TokenPermissions"}, {"name": "spender", "type": "address"},
				{"name": "nonce", "type": "uint256"}, {"name": "deadline", "type": "uint256"}, {"name": "witness", "type": "Witness"}],
			"TokenPermissions": [{"name": "token", "type": "address"}, {"name": "amount", "type": "uint256"}],
			"Witness": [{"name": "to", "type": "address"}, {"name": "validAfter", "type": "uint256"}]},
		"message": {"permitted": {"token": %q, "amount": "5000000"}, "spender": %q, "nonce": 1, "deadline": %d,
			"witness": {"to": %q, "validAfter": 0}}}}`, chain.Permit2, token, spender, time.Now().Add(time.Minute).Unix(), friend)
}

func TestWhoIsPaidThroughX402sContracts(t *testing.T) {
	t.Parallel()
	// Only their addresses matter here, and that they have code. The proxy of the scheme upto is not deployed.
	code := devnet.Code("Gadget")
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		chain.Permit2: code, exactProxy: code, depositCollector: code, permit2Collector: code,
	}})
	fund(t, node, paymentToken, "USDC", 6)
	lists := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]\nblocked: [%s]", depositCollector, permit2Collector, outlaw)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL, ample(paymentToken))+lists)}
	exact := witnessed(paymentToken, exactProxy)
	asUpto := strings.NewReplacer(
		`{"name": "validAfter"`, `{"name": "facilitator", "type": "address"}, {"name": "validAfter"`,
		`"validAfter": 0`, fmt.Sprintf(`"facilitator": %q, "validAfter": 0`, stranger),
	).Replace
	const toAnyone = "to any address"
	runScenarios(t, w.guard, map[string]scenario{
		"the proxy pays the witness": {exact, safe, "", "-5 USDC", "Pay 5 USDC to " + friend.Hex()},
		"a blocked witness":          {strings.Replace(exact, friend.Hex(), outlaw.Hex(), 1), reject, "address-blocked", "-5 USDC", ""},
		"another spender":            {witnessed(paymentToken, gadget), review, "permit2-untrusted", "", toAnyone},
		"another witness's type":     {asUpto(exact), review, "permit2-untrusted", "", toAnyone},
		"a proxy with no code":       {asUpto(witnessed(paymentToken, uptoProxy)), reject, "permit2-untrusted", "", toAnyone},
		"an item of a collection":    {witnessed(art, exactProxy), review, "permit2-untrusted spend-limit", "", toAnyone},
		"a trusted collector":        {witnessed(paymentToken, permit2Collector), review, "payee-hidden", "", "any seller"},
	})

	// A payment that the operator has allowed, and that is settled, clears no later one.
	deposit := func(to common.Address, nonce int) *verdict.Verdict {
		return w.guard.Check(t, strings.ReplaceAll(w.purchase(to, 5, nonce), "TransferWith", "ReceiveWith"))
	}
	first := deposit(depositCollector, 1)
	gt.Expect(t, first, review, "payee-hidden")
	gt.Expect(t, settle(t, w.guard, first, true), safe, "operator-approved", "payee-hidden")
	w.settlePayment(depositCollector, 5, 1)
	if second := deposit(depositCollector, 2); second.Decision != review || !second.Has("payee-hidden") {
		t.Errorf("the second deposit is %s: %+v", second.Decision, second.Findings)
	}
}

func TestTheLastOfManyPaymentsAsksNoMoreOfTheNode(t *testing.T) {
	t.Parallel()
	node := fundedForPayments(t)
	link := relay.Start(t, node.URL)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(link.URL, ample(paymentToken)))}
	// asked counts the questions about nonces, which are what could grow with the payments that are not booked.
	asked := func(nonce int) int {
		link.Take()
		gt.Expect(t, w.buy(order{url: "https://a.example/weather", payTo: friend, price: 1, nonce: nonce}), safe)
		calls := slices.Concat(link.Take()...)
		w.settlePayment(friend, 1, nonce)
		return strings.Count(string(gt.JSON(t, calls)), fmt.Sprintf("%x", chain.Selector("authorizationState(address,bytes32)")))
	}
	var counts []int
	for nonce := range 20 {
		counts = append(counts, asked(nonce))
	}
	// The ledger's own looks can add to any one count, so the least of several is taken.
	early := slices.Min(counts[5:10])
	late := slices.Min(counts[15:])
	if early == 0 || late > early {
		t.Errorf("the payments asked %v questions", counts)
	}
}
