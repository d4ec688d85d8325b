package scenarios

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests are about requests that look like a retry, and are not.

// expectStillOpen wants nothing to have taken a review's place.
func (w *watched) expectStillOpen(stopped *verdict.Verdict) {
	w.t.Helper()
	outcome := read[verdict.Verdict](w, "/v1/verdicts/"+stopped.ID, url.Values{"wait": {"0"}})
	if outcome.ID != stopped.ID {
		w.t.Errorf("the review has been replaced by a %s verdict: %s", outcome.Decision, outcome.Summary)
	}
}

func (w *watched) expectAnswerIs(want, got *verdict.Verdict) {
	w.t.Helper()
	if got.ID != want.ID {
		w.t.Errorf("got %s for %q, want the earlier %s for %q", got.Decision, got.Summary, want.Decision, want.Summary)
	}
}

func TestASmallerPaymentHasItsOwnReview(t *testing.T) {
	t.Parallel()
	r := newRetrier(t)
	large := payUSDC(friend, 300)
	small := payUSDC(friend, 150)
	largeReview := r.ask(large)
	smallReview := r.ask(small)
	if smallReview.ID == largeReview.ID {
		t.Fatal("the smaller payment got the review of the larger one, so the operator never sees it")
	}

	// Whatever the operator says of the smaller one, it leaves the approval of the larger one alone.
	largeApproval := r.decide(largeReview, true)
	r.expectAnswerIs(smallReview, r.ask(small))
	denial := r.decide(smallReview, false)
	r.expectAnswerIs(denial, r.ask(small))
	r.expectUsedBy(largeApproval, r.ask(large))
}

func TestEachPaymentUsesItsOwnApproval(t *testing.T) {
	t.Parallel()
	r := newRetrier(t)
	smallReview := r.ask(payUSDC(friend, 150))
	largeApproval := r.decide(r.ask(payUSDC(friend, 300)), true)
	r.pass(time.Second)
	smallApproval := r.decide(smallReview, true)
	r.expectUsedBy(smallApproval, r.ask(payUSDC(friend, 150)))
	r.expectUsedBy(largeApproval, r.ask(payUSDC(friend, 300)))
}

func TestAFeeBumpIsNoRetryOfASecondPayment(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	w := capped(t, node, usdc, "")
	// Its nonce is ahead of its turn, so it stays pending.
	first := w.withNonce(payUSDC(friend, 60), 1)
	if !w.throughGate(first) {
		t.Fatal("the first payment was stopped")
	}
	second := w.withNonce(payUSDC(friend, 60), 2)
	stopped := w.ask(second)
	gt.Expect(t, w.ask(first), safe)
	w.expectStillOpen(stopped)

	approval := w.decide(w.ask(second), true)
	gt.Expect(t, w.ask(first), safe)
	w.expectApprovalIs(approval, "approved")
	gt.Must(t, w.revoke(approval))

	w.decide(w.ask(second), false)
	gt.Expect(t, w.ask(first), safe)
}

func TestAnotherPurchaseAtTheSamePriceIsNoRetry(t *testing.T) {
	t.Parallel()
	node := fundedForPayments(t)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL, ample(paymentToken)))}
	nonce := 0
	buy := func(url, id string) *verdict.Verdict {
		nonce++
		return w.ask(w.quoted(order{url: url, id: id, payTo: friend, price: 1, nonce: nonce}))
	}
	const report, weather = "https://a.example/report", "https://a.example/weather"
	gt.Expect(t, buy(report, "a"), safe)
	gt.Expect(t, buy(report, "b"), safe)
	secondA := buy(report, "a")
	gt.Expect(t, secondA, review, "payment-duplicate")
	w.expectAnswerIs(secondA, buy(report+"?attempt=2", "a"))
	secondB := buy(report, "b")
	if secondB.ID == secondA.ID {
		t.Error("one purchase got the review of another, so the operator never sees it")
	}
	gt.Expect(t, buy(report, "c"), safe)
	w.expectStillOpen(secondA)

	approval := w.decide(buy(report, "a"), true)
	gt.Expect(t, buy(report, "b"), review, "payment-duplicate")
	w.expectUsedBy(approval, buy(report, "a"))

	// To deny a second payment for one purchase is not to stop all trade with its seller.
	w.decide(buy(report, "b"), false)
	gt.Expect(t, buy(report, "d"), safe)
	gt.Expect(t, buy(weather, ""), safe)
}

func TestTheGateForgetsARevokedDenial(t *testing.T) {
	t.Parallel()
	r := newRetrier(t)
	payment := r.withNonce(payUSDC(friend, 150), 0)
	r.throughGate(payment)
	first := r.newestReview()
	gt.Must(t, r.revoke(r.decide(first, false)))
	r.throughGate(payment)
	second := r.newestReview()
	if second.ID == first.ID {
		t.Fatal("the operator was not asked again")
	}
	r.decide(second, true)
	if !r.throughGate(payment) {
		t.Error("the approved payment was stopped")
	}
}

// A collector learns whom to pay from a deposit's nonce, which is the hash of the terms.
func TestADepositWithAnotherNonceIsNoRetry(t *testing.T) {
	t.Parallel()
	code := devnet.Code("Gadget")
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		chain.Permit2: code, depositCollector: code, permit2Collector: code,
	}})
	fund(t, node, paymentToken, "USDC", 6)
	guard := gt.Start(t, gt.LocalConfig(node.URL, ample(paymentToken)))
	received := func(collector common.Address, nonce int) string {
		payment := (&watched{t, node, guard}).purchase(collector, 5, nonce)
		return strings.ReplaceAll(payment, "TransferWith", "ReceiveWith")
	}
	permitted := witnessed(paymentToken, permit2Collector)
	for name, tc := range map[string]struct{ first, other string }{
		"by EIP-3009":             {received(depositCollector, 1), received(depositCollector, 2)},
		"by Permit2":              {permitted, strings.Replace(permitted, `"nonce": 1`, `"nonce": 2`, 1)},
		"at an unknown collector": {received(gadget, 3), received(gadget, 4)},
	} {
		t.Run(name, func(t *testing.T) {
			w := &watched{t, node, guard}
			approval := w.decide(w.ask(tc.first, "note", suspectNote), true)
			if other := w.ask(tc.other, "note", suspectNote); other.Decision != review {
				t.Fatalf("a deposit for another payee is %s: %+v", other.Decision, other.Findings)
			}
			w.expectUsedBy(approval, w.ask(tc.first, "note", suspectNote))
		})
	}
}
