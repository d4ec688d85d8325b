package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/internal/config"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestTheOFACListIsInForceWithoutARestart(t *testing.T) {
	t.Parallel()
	var listed atomic.Pointer[common.Address]
	listed.Store(&outlaw)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, listed.Load().Hex())
	}))
	defer server.Close()
	text := strings.Replace(gt.LocalConfig(funded(t).URL), "metadata: {", fmt.Sprintf("metadata: {ofac: %q, ", server.URL), 1)
	guard := gt.Start(t, text)
	payTo := func(payee common.Address) *verdict.Verdict {
		return guard.Check(t, gt.Call(usdc, transfer, payee, dollars(1)))
	}

	// The daemon makes the first copy itself.
	if !gt.Eventually(10*time.Second, func() bool { return !payTo(outlaw).Has("blocklist-missing") }) {
		t.Fatal("the daemon did not sync the list")
	}
	before := payTo(outlaw)
	gt.Expect(t, before, reject, "address-blocked")
	if message := before.Findings[0].Message; !strings.Contains(message, "OFAC") {
		t.Errorf("the finding says %q", message)
	}
	gt.Expect(t, payTo(stranger), safe)

	// This is what metadata sync does, from another process.
	listed.Store(&stranger)
	cfg, err := config.Parse([]byte(text))
	gt.Must(t, err)
	gt.Must(t, daemon.OFACList(guard.Home, cfg, gt.Logger(t)).Sync(t.Context()))
	after := payTo(stranger)
	gt.Expect(t, after, reject, "address-blocked")
	gt.Expect(t, payTo(outlaw), safe)
	if before.Evidence.PolicyHash == after.Evidence.PolicyHash {
		t.Error("the policy's hash does not cover the list")
	}

	gt.Must(t, guard.Reload(text))
	gt.Expect(t, payTo(stranger), reject, "address-blocked")
	gt.Expect(t, guard.Check(t, payment(stranger, dollars(1), 1)), reject, "address-blocked")
}
