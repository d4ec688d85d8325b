package scenarios

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// An agent that does what a stop says must get through, and no sooner or with more than it says.
func TestWhatAStopSaysOfTheBudgetIsSo(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		limits    string
		isWatched bool
	}{
		"a daily limit":               {limitOn(usdc, "per_day: 250"), true},
		"the default quarter of 1000": {"", true},
		"spending that nobody saw":    {limitOn(usdc, "per_day: 250"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			config := gt.LocalConfig(node.URL, tc.limits)
			if tc.isWatched {
				config = watchingConfig(node, "limits: ["+tc.limits+"]", "")
			}
			guard := gt.Start(t, config)
			spend := func(n int64) {
				payment := pay(n)
				payment.From = wallet
				v := guard.Check(t, payment)
				gt.Expect(t, v, safe)
				_, err := node.Send(t.Context(), devnet.Wallet, payment.To, nil, payment.Data)
				gt.Must(t, err)
				if tc.isWatched {
					w := &watched{t, node, guard}
					w.until("the payment to be booked", func() bool {
						return read[verdict.Status](w, "/v1/verdicts/"+v.ID, url.Values{"state": {"true"}}).State == verdict.Mined
					})
				}
			}
			look := func(tx gt.Tx) *verdict.Verdict {
				tx.From = wallet
				tx.DryRun = true
				return guard.Check(t, tx)
			}
			spend(120)
			pass(t, node, guard, time.Hour)
			spend(100)
			pass(t, node, guard, time.Hour)

			stop := look(pay(60))
			gt.Expect(t, stop, review, "spend-limit")
			if len(stop.Exceeded) != 1 || stop.Exceeded[0].FitsAt.IsZero() || !strings.Contains(stop.NextStep, "30 USDC is left") {
				t.Fatalf("the stop says %q, with %+v", stop.NextStep, stop.Exceeded)
			}
			left := stop.Exceeded[0].Left
			gt.Expect(t, look(gt.Call(usdc, transfer, friend, left.Big())), safe)
			gt.Expect(t, look(gt.Call(usdc, transfer, friend, left.Plus(verdict.AmountOf(1)).Big())), review, "spend-limit")

			const margin = 10 * time.Minute
			pass(t, node, guard, stop.Exceeded[0].FitsAt.Sub(guard.Clock.Now())-margin)
			gt.Expect(t, look(pay(60)), review, "spend-limit")
			pass(t, node, guard, margin)
			gt.Expect(t, look(pay(60)), safe)
		})
	}
}
