package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestTheDaemonAppliesRetention(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	node := funded(t)
	w := watch(t, node, "limits: [{asset: "+usdc.Hex()+", per_day: 100}]", "retention: {verdicts: 30d}")
	agent := w.guard.Client(t, home.Agent)
	agent.Header = http.Header{"Idempotency-Key": {"one"}}
	request := gt.JSON(t, fromWallet(pay(1)))
	sealed, err := agent.Check(t.Context(), request)
	paid := opened(t, w.guard, sealed, err)
	node.Mined(t, pay(1))
	w.catchUp()
	preview := w.guard.Check(t, dryRun(fromWallet(pay(2))))

	awaitDropped := func(id string) {
		w.until("the verdict to be dropped", func() bool {
			_, err = w.guard.Client(t, home.Operator).Get(t.Context(), "/v1/verdicts/"+id, nil)
			return err != nil
		})
		expectStatus(t, "asking for it", err, http.StatusNotFound)
		if !strings.Contains(err.Error(), "dropped") {
			t.Error(err)
		}
	}
	w.guard.Clock.Advance(8 * day)
	awaitDropped(preview.ID)
	if audit := read[store.Audit](w, "/v1/audit", nil); !audit.Valid || audit.Dropped.DryRuns != 1 || audit.Dropped.Others != 0 {
		t.Errorf("after a week, the audit is %+v", audit)
	}

	w.guard.Clock.Advance(23 * day)
	awaitDropped(paid.ID)
	if audit := read[store.Audit](w, "/v1/audit", nil); !audit.Valid || audit.Dropped.Others == 0 {
		t.Errorf("after a month, the audit is %+v", audit)
	}
	if again, err := agent.Check(t.Context(), request); err == nil || !strings.Contains(err.Error(), "retention has dropped") {
		t.Errorf("a repeat of the payment gets %.200s, %v", again, err)
	}
}
