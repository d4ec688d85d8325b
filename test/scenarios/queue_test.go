package scenarios

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

type verdictList = verdict.List[verdict.Verdict]

// expectListed wants a list to have exactly these verdicts, newest first.
func (w *watched) expectListed(path, query string, want ...*verdict.Verdict) verdictList {
	w.t.Helper()
	values, err := url.ParseQuery(query)
	gt.Must(w.t, err)
	list := read[verdictList](w, path, values)
	isSame := func(got verdict.Verdict, want *verdict.Verdict) bool { return got.ID == want.ID }
	if !slices.EqualFunc(list.Items, want, isSame) {
		w.t.Fatalf("%s?%s has %d verdicts, and not the %d that are wanted: %+v", path, query, len(list.Items), len(want), list.States)
	}
	return list
}

func (w *watched) expectQueue(want ...*verdict.Verdict) verdictList {
	w.t.Helper()
	return w.expectListed("/v1/reviews", "", want...)
}

func (w *watched) expectPresent(v *verdict.Verdict, want verdict.PresentState) {
	w.t.Helper()
	if status := w.status(v); status.Present != want {
		w.t.Errorf("%s is %+v, want %s", v.Summary, status, want)
	}
	listed := read[verdictList](w, "/v1/verdicts", url.Values{"state": {string(want)}}).Items
	if !slices.ContainsFunc(listed, func(other verdict.Verdict) bool { return other.ID == v.ID }) {
		w.t.Errorf("%s is not listed as %s", v.Summary, want)
	}
}

func TestRepeatsOfAReviewAreOneEntryWithOneApproval(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	other := w.guard.Check(t, fromWallet(pay(200)))
	first := w.guard.Check(t, fromWallet(pay(150)))
	second := w.guard.Check(t, fromWallet(pay(150)))
	dry := fromWallet(pay(300))
	dry.DryRun = true
	w.guard.Check(t, dry)
	if entry := w.expectQueue(second, other).States[0].Queue; entry.Asked != 2 {
		t.Errorf("the entry is %+v", entry)
	}

	if approval := settle(t, w.guard, second, true); !approval.Authorises {
		t.Fatalf("the approval has %+v", approval.Findings)
	}
	w.expectQueue(other)
	w.expectPresent(second, verdict.IsDecided)
	// Whoever waits for the other asking must not sign too.
	if outcome := read[verdict.Verdict](w, "/v1/verdicts/"+first.ID, url.Values{"wait": {"0"}}); outcome.Decision != reject {
		t.Errorf("the repeat ends as %s %+v", outcome.Decision, outcome.Findings)
	}
	_, err := w.guard.Client(t, home.Operator).Settle(t.Context(), first.ID, true)
	expectStatus(t, "approving the repeat", err, http.StatusConflict)
}

func TestAReviewLapsesOnceNobodyWaits(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	abandoned := w.guard.Check(t, fromWallet(pay(150)))
	awaited := w.guard.Check(t, fromWallet(pay(200)))
	w.pass(20 * time.Hour)
	read[verdict.Verdict](w, "/v1/verdicts/"+awaited.ID, url.Values{"wait": {"1"}})
	w.pass(5 * time.Hour)

	w.expectQueue(awaited)
	w.expectPresent(awaited, verdict.IsWaiting)
	w.expectPresent(abandoned, verdict.IsLapsed)
	w.expectListed("/v1/verdicts", "state=lapsed", abandoned)
	_, err := w.guard.Client(t, home.Operator).Settle(t.Context(), abandoned.ID, true)
	expectStatus(t, "approving what has lapsed", err, http.StatusConflict)
	w.expectQueue(w.guard.Check(t, fromWallet(pay(150))), awaited)
}

func TestAReviewLeavesTheQueueOnceItCannotBeSigned(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	overtaken := w.guard.Check(t, fromWallet(w.withNonce(pay(150), 0)))
	sentAnyway := w.guard.Check(t, fromWallet(pay(200)))
	w.expectQueue(sentAnyway, overtaken)
	w.node.Mined(t, pay(200))
	w.catchUp()
	w.expectQueue()
	w.expectPresent(sentAnyway, verdict.IsMined)
}

func TestRevokingFreesABudgetOnlyIfNothingCanBeSent(t *testing.T) {
	t.Parallel()
	for boundBy, left := range map[string]int64{"": 10, "bound_by: gate": 100, "bound_by: signer": 100} {
		t.Run(boundBy, func(t *testing.T) {
			t.Parallel()
			w := watch(t, funded(t), fmt.Sprintf("limits: [%s], %s", limitOn(usdc, "per_day: 100"), boundBy), "gate: {enabled: true}")
			v := w.allowed(w.withNonce(pay(90), 0))
			w.expectPresent(v, verdict.IsAuthorised)
			w.operate("/v1/verdicts/"+verdict.ShortID(v.ID)+"/revoke", "")
			w.expectPresent(v, verdict.IsRevoked)
			if status := w.status(v); status.Authorises || status.Reserved != (left < 100) {
				t.Errorf("it is %+v", status)
			}
			w.expectLeft(usdc, left)
			w.operate("/v1/verdicts/"+v.ID+"/revoke?unsigned=true", "")
			w.expectLeft(usdc, 100)

			// Nobody can vouch for a transaction that was signed before it was asked about.
			signed := w.allowed(map[string]string{"rawTx": rawOf(t, w.withNonce(pay(80), 0))})
			w.operate("/v1/verdicts/"+signed.ID+"/revoke", "")
			w.expectLeft(usdc, 20)
		})
	}
}

func TestAPaymentIsFound(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, fmt.Sprintf("trusted: [{name: supplier, address: %s}]", friend))
	paid := w.allowed(payUSDC(friend, 10))
	hash := w.node.Mined(t, payUSDC(friend, 10)).TxHash
	w.catchUp()
	unsent := w.allowed(payUSDC(stranger, 10))

	w.expectListed("/v1/verdicts", "source=intent&txHash="+hash.Hex(), paid)
	w.expectListed("/v1/verdicts", "source=intent&counterparty=Supplier", paid)
	w.expectListed("/v1/verdicts", "counterparty="+stranger.Hex(), unsent)
	w.expectListed("/v1/verdicts", "counterparty="+usdc.Hex())
	list := w.expectListed("/v1/verdicts", "wallet=agent&agent=agent&source=intent&since=7d", unsent, paid)
	if states := list.States; states[0].Present != verdict.IsAuthorised || states[1].WalletName != "agent" {
		t.Errorf("the states are %+v", states)
	}
	w.expectPresent(paid, verdict.IsMined)
	for _, short := range []string{verdict.ShortID(paid.ID), strings.ToUpper(paid.ID[:20])} {
		if found := read[verdict.Verdict](w, "/v1/verdicts/"+short, nil); found.ID != paid.ID {
			t.Errorf("%s finds %s", short, found.ID)
		}
	}
	w.guard.Clock.Advance(expired)
	w.expectListed("/v1/verdicts", "state=authorised")
}

// expectAlertsOn wants so many alerts to name a review that waits.
func (w *watched) expectAlertsOn(waiting *verdict.Verdict, want int) {
	w.t.Helper()
	w.expectPresent(waiting, verdict.IsWaiting)
	got := 0
	for _, alert := range w.alerts() {
		if alert.VerdictID == waiting.ID {
			got++
		}
	}
	if got != want {
		w.t.Errorf("%d alerts name the review, want %d: %+v", got, want, w.alerts())
	}
}

func TestTheOperatorIsToldWheneverARequestStartsToWait(t *testing.T) {
	t.Parallel()
	r := newRetrier(t)
	overLimit := r.withNonce(payUSDC(friend, 150), 0)
	r.operate(api.PausePath, "")
	r.throughGate(overLimit)
	r.operate(api.ResumePath, "")
	r.throughGate(overLimit)
	r.throughGate(overLimit)
	r.expectAlertsOn(r.newestReview(), 1)

	keyed := r.guard.Client(t, home.Agent)
	keyed.Header = http.Header{guard.KeyHeader: {"once"}}
	askKeyed := func() *verdict.Verdict {
		sealed, err := keyed.Check(t.Context(), gt.JSON(t, fromWallet(payUSDC(friend, 200))))
		return opened(t, r.guard, sealed, err)
	}
	askKeyed()
	r.expectAlertsOn(askKeyed(), 1)

	// Both reviews lapse, and a chat takes the buttons from their messages.
	r.pass(25 * time.Hour)
	r.throughGate(overLimit)
	r.expectAlertsOn(r.newestReview(), 1)
	askKeyed()
	r.expectAlertsOn(askKeyed(), 2)
}

func TestNobodyVouchesForWhatMayHaveBeenSentAfterABackup(t *testing.T) {
	t.Parallel()
	node := funded(t)
	keys := fmt.Sprintf("limits: [%s], bound_by: gate", limitOn(usdc, "per_day: 100"))
	b := books{config: watchingConfig(node, keys, "gate: {enabled: true}")}
	b.watched = watchWith(t, node, b.config)
	v := b.allowed(b.withNonce(pay(90), 0))
	b.whileStopped(b.config, func(db *store.Store) {
		gt.Must(t, db.UpdateLedger(time.Now(), func(book *ledger.Ledger) error {
			book.MakeAllUnusable()
			return nil
		}))
	})
	gt.Must(t, b.revoke(v))
	b.expectLeft(usdc, 10)
}
