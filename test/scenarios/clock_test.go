package scenarios

import (
	"net/http/httptest"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	"github.com/clearwatch/clearwatch/store/ledger"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestAWithdrawnProposalsReviewLapsesByTheGuardsClock(t *testing.T) {
	t.Parallel()
	for name, isStopped := range map[string]bool{"while the guard runs": false, "while it is stopped": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			service := safeservice.New(safeservice.Options{})
			server := httptest.NewServer(service)
			t.Cleanup(server.Close)
			treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
			gt.Must(t, err)
			node.Mined(t, gt.Tx{To: treasury.Address, Value: ether(1)})
			proposal := treasury.Tx(0, friend, ether(1), nil)
			hash, err := treasury.Hash(t.Context(), proposal)
			gt.Must(t, err)
			service.Index(treasury.Address, safeservice.Info{})
			service.Propose(proposal, hash, devnet.Wallet.Key)

			// By the machine's clock, a review that is made now has lapsed already.
			behind := new(clock.Clock)
			behind.Advance(-2 * ledger.ReviewLifetime)
			const template = "chains: {local: {id: 1337, rpc: %q, poll: 50ms, safe_api: %q}}\nsafes: [{address: %s, poll: 50ms}]"
			config := gt.Config(template, node.URL, server.URL+"/api", treasury.Address)
			w := &watched{t, node, gt.StartAt(t, home.Home(t.TempDir()), behind, config)}
			queue := func() []verdict.Verdict { return read[verdictList](w, "/v1/reviews", nil).Items }
			w.until("the proposal's review", func() bool { return len(queue()) == 1 })

			if isStopped {
				gt.Must(t, w.guard.Stop())
			}
			service.Delete(hash)
			if isStopped {
				w.guard = gt.StartAt(t, w.guard.Home, behind, config)
			}
			w.until("the review to lapse", func() bool { return len(queue()) == 0 })
		})
	}
}

func TestARelianceEndsByTheGuardsClock(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	guard := gt.Start(t, setup.config(`reverify: "off"`))
	guard.Check(t, onLocal(t, reading(copyOf(0))))
	before := reverifyNow(t, guard)

	guard.Clock.Advance(8 * ledger.Day)
	// A run still looks at the contracts that it then drops.
	reverifyNow(t, guard)
	if after := reverifyNow(t, guard); after.Contracts != before.Contracts-1 {
		t.Errorf("%d contracts were checked, and %d after more than a week", before.Contracts, after.Contracts)
	}
}
