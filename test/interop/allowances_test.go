//go:build interop

package interop

import (
	"fmt"
	"slices"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestGrantsAtPermit2AreListedAndRevoked(t *testing.T) {
	const grant = "approve(address,address,uint160,uint48)"
	m := onMainnet(t)
	m.deployFeeds()
	w := m.newWallet()
	m.send(w.Account, approve(usdc, permit2, dollars(300)),
		call(permit2, grant, usdc, stranger, dollars(500), m.after(time.Hour)),
		call(permit2, grant, usdc, friend, dollars(20), m.after(time.Hour)),
		call(permit2, grant, usdc, relayer.Address, dollars(20), m.after(-time.Hour)))
	m.startGuard(shared.url, neverPolls)
	expect := func(want ...string) []verdict.LiveAllowance {
		t.Helper()
		var list verdict.Allowances
		gt.Must(t, json.Unmarshal(must(m.guard.Client(t, home.Operator).Get(t.Context(), "/v1/allowances", nil)), &list))
		var got []string
		for _, item := range list.Items {
			got = append(got, fmt.Sprintf("%s of %s: %s, which expires: %t", item.Kind, item.Amount, item.Risk(), !item.ExpiresAt.IsZero()))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		return list.Items
	}
	const ofPermit2 = "allowance of 300: 300 ($300.00), which expires: false"
	// Permit2 can pass on no more than it may take itself.
	live := expect(ofPermit2, "permit2 of 20: 20 ($20.00), which expires: true", "permit2 of 500: 300 ($300.00), which expires: true")
	for _, item := range live {
		if item.Kind == verdict.Permit2Allowance {
			revocation := w.propose(gt.Tx{To: item.Revoke.To, Data: item.Revoke.Data})
			m.allowed(revocation)
			revocation.execute()
		}
	}
	expect(ofPermit2)
}

func TestAPausedSafeCanStillRevoke(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	s.propose(approve(usdc, stranger, dollars(5)), approve(dai, stranger, ether(5))).execute()
	m.startGuard(shared.url, neverPolls)
	must(m.guard.Client(t, home.Operator).Post(t.Context(), "/v1/pause", nil))
	revoking := approve(usdc, stranger, dollars(0))
	m.allowed(s.propose(revoking))
	m.allowed(s.propose(revoking, approve(dai, stranger, ether(0))))
	m.expectFinding(m.check(s.propose(revoking, transfer(usdc, friend, dollars(1)))), verdict.Reject, "paused")
}
