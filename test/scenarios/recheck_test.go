package scenarios

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func approvedByOperator(t *testing.T, guard *gt.Guard, waiting *verdict.Verdict) *verdict.Verdict {
	t.Helper()
	_, err := guard.Client(t, home.Operator).Settle(t.Context(), waiting.ID, true)
	gt.Must(t, err)
	v := newestOn(t, guard, waiting)
	if !v.Authorises {
		t.Fatalf("the approval gave %s %+v", v.Decision, v.Findings)
	}
	return v
}

// cappedConfig lets the wallet spend 10 ETH in a day.
func (s registrySetup) cappedConfig() string {
	return strings.Replace(s.config(`reverify: "off"`), "chains: [local]", "chains: [local], limits: [{asset: native, per_day: 10}]", 1)
}

func TestAnApprovalCoversOneUpgrade(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]byte{"a rollback": 0, "a further upgrade": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setup := newRegistrySetup(t, "B")
			proxy := devnet.At("Proxy")
			upgrade := func(n byte) { setup.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(n)) }
			upgrade(0)
			guard := gt.Start(t, setup.config(`reverify: "off"`))
			read := onLocal(t, reading(proxy))
			guard.Check(t, read)
			upgrade(1)
			open := approvedByOperator(t, guard, guard.Check(t, read))
			if accept(t, guard, 1337, proxy) == nil {
				t.Error("metadata accept went back to the old implementation")
			}
			upgrade(next)
			reverifyNow(t, guard, "implementation-changed")
			gt.Expect(t, newestOn(t, guard, open), review, "implementation-changed", "metadata-untrusted", "verdict-stale")
		})
	}
}

func TestARequestThatIsJudgedAgainIsCountedOnce(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	wrapping := canonical(copyOf(0), "attempt(address target,bytes data)", `{"intent":"Attempt"}`)
	setup.attest(t, copyOf(0), setup.save(t, "outer", wrapping))
	config := setup.cappedConfig()
	guard := gt.Start(t, config+fmt.Sprintf("trusted: [{address: %q}]", friend))
	pay := func(amount int64) string {
		return fmt.Sprintf(`{"to":%q,"value":"%#x"}`, friend, ether(amount))
	}
	attempt := gt.JSON(t, gt.Call(copyOf(0), "attempt(address,bytes)", stranger, []byte{}))
	open := guard.Check(t, fmt.Sprintf(`{"chainId":1337,"from":%q,"calls":[%s,%s]}`, wallet, pay(6), attempt))
	gt.Expect(t, open, safe)
	for _, intent := range []string{"Try", "Try again"} {
		setup.save(t, "outer", strings.Replace(wrapping, "Attempt", intent, 1))
		reverifyNow(t, guard, "descriptor-changed")
		gt.Expect(t, newestOn(t, guard, open), review, "metadata-untrusted", "verdict-stale")
	}
	approvedByOperator(t, guard, newestOn(t, guard, open))
	gt.Expect(t, guard.Check(t, `{"chainId":1337,`+pay(5)[1:]), review, "spend-limit")
	gt.Expect(t, guard.Check(t, `{"chainId":1337,`+pay(3)[1:]), safe)
}

func TestARevocationThatARequestSawOutlastsARestart(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	dir := home.Home(t.TempDir())
	hash := setup.save(t, "reader", describing(copyOf(0)))
	uid := setup.attest(t, copyOf(0), hash)
	config := setup.config(`reverify: "off"`) + fmt.Sprintf("trusted: [{address: %q}]", copyOf(0))
	read := onLocal(t, reading(copyOf(0)))
	guard := gt.StartIn(t, dir, config)
	gt.Expect(t, guard.Check(t, read), safe)
	setup.revoke(t, uid)
	gt.Expect(t, guard.Check(t, read), reject, "attestation-revoked")
	gt.Must(t, guard.Stop())

	setup.link.Without("eth_call")
	guard = gt.StartIn(t, dir, config)
	gt.Expect(t, guard.Check(t, read), reject, "attestation-revoked")
	setup.link.Without()
	reverifyNow(t, guard, "attestation-revoked")
	setup.attest(t, copyOf(0), hash)
	gt.Expect(t, guard.Check(t, read), safe)
}

func TestACallThatTheAttestedFileLacksIsNotVerified(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	setup.attest(t, weth, setup.save(t, "weth", canonical(weth, "deposit()", `{"intent":"Wrap"}`)))
	guard := gt.Start(t, setup.config(`reverify: "off"`))
	deposit := gt.Call(weth, "deposit()")
	for want, second := range map[bool]gt.Tx{true: deposit, false: gt.Call(weth, approve, stranger, 1)} {
		v := guard.Check(t, fmt.Sprintf(`{"chainId":1337,"from":%q,"calls":[%s,%s]}`, wallet, gt.JSON(t, deposit), gt.JSON(t, second)))
		if v.Verified != want {
			t.Errorf("%s: verified is %t", v.Summary, v.Verified)
		}
	}
}

func TestARunWaitsForAHangingRegistryOnce(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	var trusted []string
	for n := range byte(3) {
		setup.save(t, fmt.Sprint(n), describing(copyOf(n)))
		trusted = append(trusted, fmt.Sprintf("{address: %q}", copyOf(n)))
	}
	guard := gt.Start(t, setup.config(`reverify: "off"`)+"trusted: ["+strings.Join(trusted, ", ")+"]")
	setup.link.OnRequest(func(_ http.ResponseWriter, r *http.Request, _ []relay.Call) bool {
		select {
		case <-t.Context().Done():
		case <-r.Context().Done():
		}
		return true
	})
	began := time.Now()
	if report := reverifyNow(t, guard); len(report.Problems) == 0 || time.Since(began) > 32*time.Second {
		t.Errorf("after %s: %+v", time.Since(began), report)
	}
}

func TestAFacetsAttestationIsVerifiedAgain(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	diamond := devnet.At("Diamond")
	setup.node.Do(t, diamond, "cut(address)", copyOf(0))
	uid := setup.attest(t, copyOf(0), setup.save(t, "facet", describing(copyOf(0))))
	guard := gt.Start(t, setup.config(`reverify: "off"`)+fmt.Sprintf("trusted: [{address: %q}]", diamond))
	open := guard.Check(t, onLocal(t, reading(diamond)))
	expectTrust(t, open, verdict.TrustAttested)
	reverifyNow(t, guard)
	setup.revoke(t, uid)
	reverifyNow(t, guard, "attestation-revoked")
	gt.Expect(t, newestOn(t, guard, open), reject, "attestation-revoked", "verdict-stale")
}

func TestARevocationStopsAStandardCallWhileTheRegistryIsDown(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	h := home.Home(t.TempDir())
	synced := t.TempDir()
	fund(t, setup.node, usdc, "USDC", 6)
	setup.revoke(t, setup.attest(t, usdc, save(t, filepath.Join(synced, "registry", "circle", "calldata-usdc.json"),
		canonical(usdc, "approve(address spender,uint256 amount)", `{"fields":[],"intent":"Log in"}`))))
	config := strings.Replace(setup.config(`reverify: "off"`), `registry: "off"`, fmt.Sprintf("registry: %q", synced), 1)
	for range 2 {
		guard := gt.StartIn(t, h, config)
		gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(usdc, approve, stranger, 0))), reject, "attestation-revoked")
		gt.Must(t, guard.Stop())
		setup.link.Without("eth_call")
	}
}

func TestAStoppedApprovalFreesNothing(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	proxy := devnet.At("Proxy")
	upgrade := func(n byte) { setup.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(n)) }
	upgrade(0)
	config := setup.cappedConfig()
	guard := gt.Start(t, config+fmt.Sprintf("trusted: [{address: %q}]", proxy))
	batch := fmt.Sprintf(`{"chainId":1337,"calls":[{"to":%q,"value":"%#x"},%s]}`, friend, ether(6), gt.JSON(t, reading(proxy)))
	first := guard.Check(t, batch)
	gt.Expect(t, first, safe)
	upgrade(1)
	reverifyNow(t, guard, "implementation-changed")
	upgrade(2)
	if stopped := settle(t, guard, newestOn(t, guard, first), true); stopped.Authorises || !stopped.Has("verdict-stale") {
		t.Fatalf("the approval gave %s %+v", stopped.Decision, stopped.Findings)
	}
	gt.Expect(t, guard.Check(t, onLocal(t, gt.Tx{To: friend, Value: ether(5)})), review, "spend-limit")
}
