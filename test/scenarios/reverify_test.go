package scenarios

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/test/auditortest"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// reverifyNow runs a re-verification, which must raise exactly these alerts.
func reverifyNow(t *testing.T, guard *gt.Guard, codes ...string) (report reverify.Report) {
	t.Helper()
	answer, err := guard.Client(t, home.Operator).Post(t.Context(), "/v1/metadata/reverify", nil)
	gt.Must(t, err)
	gt.Must(t, json.Unmarshal(answer, &report))
	var raised []string
	for _, alert := range report.Alerts {
		raised = append(raised, string(alert.Code))
	}
	if fmt.Sprint(raised) != fmt.Sprint(codes) {
		t.Fatalf("got %+v, want the alerts %v", report, codes)
	}
	return report
}

func accept(t *testing.T, guard *gt.Guard, chainID int, contract common.Address) error {
	t.Helper()
	body := fmt.Appendf(nil, `{"chainId":%d,"address":%q}`, chainID, contract)
	_, err := guard.Client(t, home.Operator).Post(t.Context(), "/v1/metadata/accept", body)
	return err
}

func newestOn(t *testing.T, guard *gt.Guard, old *verdict.Verdict) (v *verdict.Verdict) {
	t.Helper()
	answer, err := guard.Client(t, home.Agent).Get(t.Context(), "/v1/verdicts/"+old.ID, url.Values{"wait": {"0"}})
	gt.Must(t, err)
	gt.Must(t, json.Unmarshal(answer, &v))
	return v
}

func TestARevocationReachesASubscriber(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "C")
	uid := setup.attest(t, copyOf(0), setup.save(t, "reader", describing(copyOf(0))))
	guard := gt.Start(t, setup.config(`reverify: "@every 2s"`))
	conn, err := nats.Connect(guard.NATSURL, nats.UserInfo("subscriber", guard.Token(t, home.Subscriber)))
	gt.Must(t, err)
	defer conn.Close()
	alerts, alertsErr := conn.SubscribeSync("clearwatch.alert.>")
	rejects, rejectsErr := conn.SubscribeSync("clearwatch.verdict.1337.reject.*")
	gt.Must(t, cmp.Or(alertsErr, rejectsErr, conn.Flush()))
	open := guard.Check(t, onLocal(t, reading(copyOf(0))))

	setup.revoke(t, uid)
	revokedAt := time.Now()
	message, err := alerts.NextMsg(20 * time.Second)
	gt.Must(t, err)
	t.Logf("the alert came %s after the revocation, with a period of 2s", time.Since(revokedAt))
	var alert verdict.Alert
	gt.Must(t, json.Unmarshal(message.Data, &alert))
	namesWallet := strings.Contains(alert.Message, "agent ("+wallet.Hex()) && *alert.Wallet == wallet
	if alert.Code != "attestation-revoked" || alert.Severity != verdict.Critical || !namesWallet {
		t.Errorf("the alert is %+v", alert)
	}
	message, err = rejects.NextMsg(20 * time.Second)
	gt.Must(t, err)
	fresh := newestOn(t, guard, open)
	if fresh.Supersedes != open.ID || fresh.Source != verdict.Recheck || !strings.Contains(string(message.Data), fresh.ID) {
		t.Errorf("the open verdict became %+v", fresh)
	}
	reverifyNow(t, guard)
	if message, err := alerts.NextMsg(100 * time.Millisecond); err == nil {
		t.Errorf("a second alert: %s", message.Data)
	}
}

func TestEachChangeIsOneAlert(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	hash := setup.save(t, "reader", describing(copyOf(0)))
	guard := gt.Start(t, setup.config(`reverify: "off"`))
	read := onLocal(t, reading(copyOf(0)))
	waiting := guard.Check(t, read)
	reverifyNow(t, guard)

	setup.attest(t, copyOf(0), hash)
	reverifyNow(t, guard, "attestation-added")
	if fresh := newestOn(t, guard, waiting); fresh.Decision != safe || fresh.Authorises {
		t.Errorf("the review became %s, and authorises: %t", fresh.Decision, fresh.Authorises)
	}

	live := guard.Check(t, read)
	setup.link.Without("eth_call")
	setup.sepolia.Mine()
	if report := reverifyNow(t, guard); len(report.Problems) == 0 || report.Superseded > 0 {
		t.Errorf("with the registry down: %+v", report)
	}
	setup.link.Without()
	reverifyNow(t, guard)

	setup.save(t, "reader", strings.Replace(describing(copyOf(0)), "Read slots", "Do nothing", 1))
	reverifyNow(t, guard, "descriptor-changed")
	gt.Expect(t, newestOn(t, guard, live), review, "metadata-untrusted", "verdict-stale")
	reverifyNow(t, guard)

	gt.Must(t, os.Remove(filepath.Join(setup.dir, "reader.json")))
	reverifyNow(t, guard, "descriptor-changed")
}

func TestARunThatCannotReadTheChainIsNotWatching(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"eth_getBlockByNumber", "eth_call"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			node := gt.StartNode(t, devnet.Options{})
			link := relay.Start(t, node.URL)
			guard := unwatched(t, link.URL, gadget)
			expect := func(want watchers.State) {
				t.Helper()
				reverifyNow(t, guard)
				isAsWanted := func(s watchers.Status) bool { return s.Name == "attestations" && s.State == want }
				if !slices.ContainsFunc(guard.Watchers(), isAsWanted) {
					t.Errorf("it is not %s: %+v", want, guard.Watchers())
				}
			}
			expect(watchers.Watching)
			node.Mine()
			link.Without(method)
			expect(watchers.Failing)
		})
	}
}

func TestAnUpgradeOfWhatIsReliedOn(t *testing.T) {
	t.Parallel()
	proxy := devnet.At("Proxy")
	for name, test := range map[string]struct {
		trusted string
		request gt.Tx
	}{
		"in the config": {trusted: fmt.Sprintf("trusted: [{address: %q}]", proxy), request: gt.Call(weth, "deposit()")},
		"a spender":     {request: gt.Call(weth, approve, proxy, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setup := newRegistrySetup(t, "B")
			upgrade := func(n byte) { setup.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(n)) }
			upgrade(0)
			guard := gt.Start(t, setup.config(`reverify: "off"`)+test.trusted)
			guard.Check(t, onLocal(t, test.request))
			reverifyNow(t, guard)
			if accept(t, guard, 1337, proxy) == nil {
				t.Error("no change was accepted")
			}
			upgrade(1)
			alert := reverifyNow(t, guard, "implementation-changed").Alerts[0]
			if !strings.Contains(alert.Message, copyOf(1).Hex()) || *alert.Wallet != wallet {
				t.Errorf("the alert is %+v", alert)
			}
			reverifyNow(t, guard)
			changed := func() bool { return guard.Check(t, onLocal(t, reading(proxy))).Has("implementation-changed") }
			// The operator has not been told of this upgrade.
			upgrade(2)
			gt.Must(t, accept(t, guard, 1337, proxy))
			if !changed() {
				t.Error("accepting one upgrade let the next through")
			}
			reverifyNow(t, guard, "implementation-changed")
			gt.Must(t, accept(t, guard, 1337, proxy))
			if changed() {
				t.Error("the accepted upgrade is still a finding")
			}
		})
	}
}

func TestALiveAllowanceKeepsItsSpenderOnTheList(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	dir := home.Home(t.TempDir())
	guard := gt.StartIn(t, dir, setup.config(`reverify: "off"`))
	for _, spender := range []common.Address{copyOf(0), copyOf(1)} {
		guard.Check(t, onLocal(t, gt.Call(weth, approve, spender, 1)))
	}
	setup.node.Do(t, weth, approve, copyOf(0), 1)
	gt.Must(t, guard.Stop())

	records, err := store.Open(dir.StorePath(), guard.DID)
	gt.Must(t, err)
	list, err := records.Reliances(1337)
	gt.Must(t, err)
	for _, r := range list {
		r.Users[0].At = time.Now().AddDate(0, -1, 0)
		gt.Must(t, records.Update(func(tx store.Tx) error { return tx.PutReliance(r) }))
	}
	gt.Must(t, records.Close())

	// The wallet moves to another chain, so that the block with its approval is not seen.
	guard = gt.StartIn(t, dir, strings.Replace(setup.config(`reverify: "off"`), "chains: [local]", "chains: [attestations]", 1))
	first := reverifyNow(t, guard)
	second := reverifyNow(t, guard)
	if first.Contracts != 3 || second.Contracts != 1 {
		t.Errorf("%d contracts were checked, and then %d", first.Contracts, second.Contracts)
	}
}

func TestARevocationSupersedesASafesProposal(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	service := safeservice.New(safeservice.Options{})
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	treasury, err := setup.node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	proposal := treasury.Tx(0, copyOf(0), nil, reading(copyOf(0)).Data)
	hash, err := treasury.Hash(t.Context(), proposal)
	gt.Must(t, err)
	service.Index(treasury.Address, safeservice.Info{})
	service.Propose(proposal, hash, devnet.Wallet.Key)
	uid := setup.attest(t, copyOf(0), setup.save(t, "reader", describing(copyOf(0))))
	withService := fmt.Sprintf(`poll: 50ms, safe_api: "%s/api"`, server.URL)
	config := strings.Replace(setup.config(`reverify: "off"`), `poll: 24h, safe_api: "off"`, withService, 1)
	guard := gt.Start(t, config+fmt.Sprintf("safes: [{name: treasury, address: %q, chains: [local]}]", treasury.Address))

	newest := func(seq uint64) *verdict.Verdict {
		var page verdict.Page[*verdict.Verdict]
		isStored := gt.Eventually(20*time.Second, func() bool {
			answer, err := guard.Client(t, home.Agent).Get(t.Context(), "/v1/verdicts", nil)
			gt.Must(t, cmp.Or(err, json.Unmarshal(answer, &page)))
			return len(page.Items) > 0 && page.Items[0].Seq == seq
		})
		if !isStored {
			t.Fatalf("there is no verdict %d", seq)
		}
		return page.Items[0]
	}
	open := newest(1)
	setup.revoke(t, uid)
	if alert := reverifyNow(t, guard, "attestation-revoked").Alerts[0]; !strings.Contains(alert.Message, "treasury") {
		t.Errorf("the alert is %+v", alert)
	}
	if fresh := newest(2); fresh.Supersedes != open.ID || fresh.Decision != reject || open.Decision == reject {
		t.Errorf("%s became %s %+v", open.Decision, fresh.Decision, fresh.Findings)
	}
}

func TestAMissedRunIsMadeUpAtStart(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "A")
	dir := home.Home(t.TempDir())
	uid := setup.attest(t, copyOf(0), setup.save(t, "reader", describing(copyOf(0))))
	guard := gt.StartIn(t, dir, setup.config(`reverify: "off"`))
	guard.Check(t, onLocal(t, reading(copyOf(0))))
	gt.Must(t, guard.Stop())
	setup.revoke(t, uid)

	statusOf := func(guard *gt.Guard) (status api.Status) {
		answer, err := guard.Client(t, home.Agent).Get(t.Context(), "/v1/status", nil)
		gt.Must(t, cmp.Or(err, json.Unmarshal(answer, &status)))
		return status
	}
	guard = gt.StartIn(t, dir, setup.config(`reverify: "@yearly"`))
	if !gt.Eventually(20*time.Second, func() bool { return !statusOf(guard).Reverify.Last.IsZero() }) {
		t.Fatal("the missed run was not made up")
	}
	if status := statusOf(guard); status.Alerts != 1 || !status.Reverify.Next.After(status.Reverify.Last) {
		t.Errorf("%d alerts, and %+v", status.Alerts, status.Reverify)
	}
	gt.Must(t, guard.Stop())

	setup.link.Without("eth_call")
	guard = gt.StartIn(t, dir, setup.config(`reverify: "off"`))
	gt.Expect(t, guard.Check(t, onLocal(t, reading(copyOf(0)))), reject, "attestation-revoked", "metadata-untrusted")
}

func TestAuditorsSignatures(t *testing.T) {
	t.Parallel()
	code := map[common.Address][]byte{auditor.EAS: devnet.Code("EAS")}
	for n := range byte(5) {
		code[copyOf(n)] = devnet.Code("Gadget")
	}
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: code})
	dir := t.TempDir()
	sign := func(n byte, signer devnet.Account, text string, expires time.Time) common.Hash {
		file, uid := auditortest.Sign(t, signer.Key, save(t, filepath.Join(dir, fmt.Sprint(n, ".json")), text), expires)
		save(t, filepath.Join(dir, "sigs", fmt.Sprint(n, ".json")), string(file))
		return uid
	}
	onMainnet := func(n byte) string { return strings.Replace(describing(copyOf(n)), "1337", "1", 1) }
	including := func(n byte) string {
		return fmt.Sprintf(`{"context":{"contract":{"deployments":[{"address":%q,"chainId":1}]}},"includes":"common.json"}`, copyOf(n))
	}
	const shared = `{"display":{"formats":{"readSlots(uint256 count)":{"intent":"Read slots"}}}}`
	save(t, filepath.Join(dir, "common.json"), shared)
	uid := sign(0, devnet.Faucet, onMainnet(0), time.Now().Add(time.Hour))
	sign(1, devnet.Faucet, onMainnet(1), time.Now().Add(-time.Hour))
	sign(2, devnet.Wallet, onMainnet(2), time.Time{})
	sign(3, devnet.Faucet, including(3), time.Time{})
	save(t, filepath.Join(dir, "4.json"), including(4))
	mergedText := strings.Replace(including(4), `"includes":"common.json"}`, shared[1:], 1)
	merged, _ := auditortest.Sign(t, devnet.Faucet.Key, crypto.Keccak256Hash([]byte(mergedText)), time.Time{})
	save(t, filepath.Join(dir, "sigs", "4.json"), string(merged))

	config := gt.Config(`chains: {ethereum: {rpc: [%q], max_head_age: "off", poll: 24h, safe_api: "off"}}`, node.URL)
	metadata := fmt.Sprintf(`registry: "off", dirs: [%q], auditors: [%q]`, dir, devnet.Faucet.Address)
	guard := gt.Start(t, strings.Replace(config, `registry: "off"`, metadata, 1)+strictPolicy)
	check := func(n byte, trust verdict.Trust) *verdict.Verdict {
		t.Helper()
		request := reading(copyOf(n))
		request.From = wallet
		v := guard.Check(t, request)
		expectTrust(t, v, trust)
		return v
	}
	gt.Expect(t, check(0, verdict.TrustAttested), safe)
	check(1, verdict.TrustLocal)
	check(2, verdict.TrustLocal)
	attestation := check(3, verdict.TrustAttested).Evidence.Descriptors[0].Attestation
	if len(attestation.Unsigned) != 1 || !strings.HasSuffix(attestation.Unsigned[0], "common.json") {
		t.Errorf("the evidence is %+v", attestation)
	}
	attestation = check(4, verdict.TrustAttested).Evidence.Descriptors[0].Attestation
	if attestation.Recipe != verdict.MergedJSON || attestation.Unsigned != nil {
		t.Errorf("the evidence is %+v", attestation)
	}

	save(t, filepath.Join(dir, "common.json"), strings.Replace(shared, "Read slots", "Do nothing", 1))
	reverifyNow(t, guard, "descriptor-changed", "descriptor-changed")
	gt.Expect(t, check(3, verdict.TrustLocal), review, "metadata-untrusted")
	check(4, verdict.TrustLocal)
	gt.Must(t, accept(t, guard, 1, copyOf(3)))
	check(3, verdict.TrustAttested)

	// A revocation by anyone but the auditor means nothing.
	node.Do(t, auditor.EAS, "revokeOffchain(bytes32)", uid)
	check(0, verdict.TrustAttested)
	_, err := node.Send(t.Context(), devnet.Faucet, auditor.EAS, nil, devnet.Calldata("revokeOffchain(bytes32)", uid))
	gt.Must(t, err)
	gt.Expect(t, check(0, verdict.TrustLocal), reject, "attestation-revoked", "metadata-untrusted")
	reverifyNow(t, guard, "attestation-revoked")
	gt.Must(t, os.Remove(filepath.Join(dir, "sigs", "0.json")))
	reverifyNow(t, guard)
	gt.Expect(t, check(0, verdict.TrustLocal), reject, "attestation-revoked", "metadata-untrusted")
}
