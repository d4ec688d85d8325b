package scenarios

import (
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The verdict's block has the wallet's last transaction, and is lost with it. The payment then takes that one's nonce, unseen.
func TestAVerdictFromAnOrphanIsNotHonouredAgain(t *testing.T) {
	t.Parallel()
	for _, again := range []string{"at the gate", "under its key"} {
		t.Run(again, func(t *testing.T) {
			t.Parallel()
			w, _ := gateBehindRelay(t)
			w.catchUp()
			fork, err := w.node.BlockNumber(t.Context())
			gt.Must(t, err)
			w.node.Mined(t, gt.Tx{To: wallet})
			first, err := w.askUnderKey(pay(90))
			gt.Must(t, err)
			gt.Expect(t, first, safe)
			gt.Must(t, w.node.Rewind(fork))
			w.byOther(gt.Tx{To: stranger})
			w.catchUp()
			w.postAndAwait(w.withNonce(pay(90), 0))

			if again == "at the gate" {
				if w.throughGate(w.withNonce(pay(90), 1)) {
					t.Error("180 USDC wait to leave under a budget of 100")
				}
				return
			}
			repeat, err := w.askUnderKey(pay(90))
			gt.Must(t, err)
			if repeat.Authorises {
				t.Error("the repeat authorises a payment that waits already")
			}
		})
	}
}
