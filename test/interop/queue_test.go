//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// safeQueue is the stand-in of the Safe service, and a daemon that watches the test's Safes there.
type safeQueue struct {
	*mainnet
	service *safeservice.Service
	url     string
	home    home.Home
}

func (m *mainnet) newSafeQueue() *safeQueue {
	service := safeservice.New(safeservice.Options{})
	server := httptest.NewServer(service)
	m.t.Cleanup(server.Close)
	return &safeQueue{m, service, server.URL + "/api", home.Home(m.t.TempDir())}
}

func (q *safeQueue) startDaemon() {
	for _, entry := range q.safes {
		entry["poll"] = "30ms"
		q.service.Index(entry["address"].(common.Address), safeservice.Info{Threshold: 2})
	}
	q.guard = gt.StartIn(q.t, q.home, gt.Config("chains: {ethereum: {rpc: [%q], max_head_age: \"off\", safe_api: %q, poll: 30ms}}\nsafes: %s\ntrusted: %s",
		shared.url, q.url, gt.JSON(q.t, q.safes), gt.JSON(q.t, q.trusted)))
}

func (s safe) listed(tx safeTx) *verdict.SafeTx {
	return &verdict.SafeTx{
		Safe: s.address, To: tx.To, Value: verdict.NewAmount(integer(tx.Value)), Data: tx.Data, Operation: uint8(tx.operation), Nonce: verdict.AmountOf(tx.nonce),
	}
}

// post queues a transaction with one owner's signature, under the hash that the contract gives.
func (q *safeQueue) post(s safe, tx safeTx) common.Hash {
	hash := s.hash(tx)
	q.service.Propose(s.listed(tx), hash, s.owners[0].Key)
	return hash
}

func storedAt[T any](q *safeQueue, path string, keep func(T) bool) []T {
	var page verdict.Page[T]
	gt.Must(q.t, json.Unmarshal(must(q.guard.Client(q.t, home.Operator).Get(q.t.Context(), path, url.Values{"limit": {"100"}})), &page))
	return slices.DeleteFunc(page.Items, func(item T) bool { return !keep(item) })
}

// verdicts returns the queue's verdicts on a hash, newest first.
func (q *safeQueue) verdicts(hash common.Hash) []*verdict.Verdict {
	return storedAt(q, "/v1/verdicts", func(v *verdict.Verdict) bool { return v.Digest == hash && v.Source == verdict.FromSafe })
}

func (q *safeQueue) alerts() []verdict.Alert {
	return storedAt(q, "/v1/alerts", func(verdict.Alert) bool { return true })
}

// await waits until the newest verdict on a hash has the decision, and the findings among others.
func (q *safeQueue) await(hash common.Hash, decision verdict.Decision, codes ...string) *verdict.Verdict {
	q.t.Helper()
	var newest verdict.Verdict
	lacks := func(code string) bool {
		return !slices.ContainsFunc(newest.Findings, func(f verdict.Finding) bool { return f.Code == code })
	}
	for start := time.Now(); newest.Decision != decision || slices.ContainsFunc(codes, lacks); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			q.t.Fatalf("%s: got %s %+v, want %s %v", newest.Summary, newest.Decision, newest.Findings, decision, codes)
		}
		if found := q.verdicts(hash); len(found) > 0 {
			newest = *found[0]
		}
	}
	return &newest
}

// settle mines a block, and lets enough polls pass for the queue to be judged again.
func (q *safeQueue) settle() {
	q.t.Helper()
	q.rpc(nil, "evm_mine")
	for start, used := time.Now(), q.service.Used(); q.service.Used() < used+12*len(q.safes); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			q.t.Fatal("the service is not polled")
		}
	}
}

func TestQueuedTakeoverIsAlertedOnce(t *testing.T) {
	for _, release := range safeReleases {
		onMainnet(t).run(release.version, func(m *mainnet) {
			s, q, usurper := m.newSafe(release), m.newSafeQueue(), m.newKey("usurper").Address
			m.construct(usurper, shared.ours["Usurper"])
			q.startDaemon()
			theft := s.next(transfer(usurper, stranger, common.Big0))
			theft.operation = delegatecall
			hash := q.post(s, theft)
			v := q.await(hash, verdict.Reject, "safe-singleton-change")

			q.service.Propose(s.listed(theft), hash, s.owners[1].Key)
			q.settle()
			gt.Must(m.t, q.guard.Stop())
			q.startDaemon()
			q.settle()
			if alerts := q.alerts(); len(alerts) != 1 || alerts[0].VerdictID != v.ID || alerts[0].Severity != verdict.Critical || len(q.verdicts(hash)) != 1 {
				m.t.Errorf("want one verdict and its alert; got %d and %+v", len(q.verdicts(hash)), alerts)
			}
		})
	}
}

func TestQueuedTransactionsRunInOrder(t *testing.T) {
	m := onMainnet(t)
	s, q := m.newSafe(safe141), m.newSafeQueue()
	first := s.next(approve(usdc, vault, dollars(100)))
	second := safeTx{Tx: call(vault, "deposit(uint256,address)", dollars(100), s.address), nonce: 1}
	hashes := []common.Hash{q.post(s, first), q.post(s, second)}
	q.startDaemon()
	q.await(hashes[0], verdict.Safe)
	if changes := gt.Changes(q.await(hashes[1], verdict.Safe)); !slices.Contains(changes, "-100 USDC") {
		t.Errorf("the deposit changes %v", changes)
	}
	for _, tx := range []safeTx{first, second} {
		m.relayed(s.exec(tx))
		q.settle()
	}
	if alerts := q.alerts(); len(alerts) > 0 {
		t.Errorf("ordinary use raised %+v", alerts)
	}
}

func TestQueuedRivals(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s, q := m.newSafe(safe130), m.newSafeQueue()
	payment, cancellation := q.post(s, s.next(transfer(usdc, friend, dollars(100)))), q.post(s, s.next(gt.Tx{To: s.address}))
	q.startDaemon()
	q.await(payment, verdict.Safe)
	q.await(cancellation, verdict.Safe)

	rival := q.post(s, s.next(transfer(usdc, friend, dollars(200))))
	q.await(rival, verdict.Review, "safe-nonce-conflict")
	q.await(payment, verdict.Review, "safe-nonce-conflict")
	q.settle()
	q.await(cancellation, verdict.Safe)
}

func TestQueuedHashThatIsFalse(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s, q := m.newSafe(safe111), m.newSafeQueue()
	shown, signed := s.next(transfer(usdc, friend, dollars(1))), s.next(transfer(usdc, stranger, dollars(1e6)))
	q.service.Propose(s.listed(shown), s.hash(signed), s.owners[0].Key)
	q.startDaemon()
	q.await(s.hash(shown), verdict.Reject, "safe-hash-mismatch")
}

func TestQueuedApprovalIsFollowed(t *testing.T) {
	for _, watched := range []bool{true, false} {
		onMainnet(t).run(fmt.Sprint("watched ", watched), func(m *mainnet) {
			m.trust("friend", friend)
			parent, child, q := m.newSafe(safe141), m.newSafe(safe150), m.newSafeQueue()
			m.relayed(child.exec(child.next(call(child.address, "addOwnerWithThreshold(address,uint256)", parent.address, 2))))
			if !watched {
				m.safes = m.safes[:1]
			}
			approval := func(hash common.Hash) gt.Tx { return call(child.address, "approveHash(bytes32)", hash) }
			payment := q.post(child, child.next(transfer(usdc, friend, dollars(100))))
			harm := q.post(child, safeTx{Tx: call(child.address, "enableModule(address)", stranger), nonce: 2})
			good := q.post(parent, parent.next(approval(payment), transfer(usdc, friend, dollars(1))))
			bad := q.post(parent, safeTx{Tx: approval(harm), nonce: 1})
			unknown := q.post(parent, safeTx{Tx: approval(common.Hash{1}), nonce: 2})
			q.startDaemon()

			q.await(payment, verdict.Safe)
			q.await(good, verdict.Safe)
			q.await(harm, verdict.Reject, "safe-module-change")
			q.await(unknown, verdict.Review, "safe-opaque-approval")
			q.settle()
			if found := q.verdicts(bad); len(found) != 1 || found[0].Decision != verdict.Reject || len(q.verdicts(good)) != 1 {
				m.t.Errorf("want one verdict on each approval, and the harmful one rejected; got %+v", found)
			}
		})
	}
}

func TestQueuedProposalFollowsTheChain(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s, q := m.newSafe(safe150), m.newSafeQueue()
	hash := q.post(s, s.next(transfer(usdc, friend, dollars(1_100_000))))
	q.startDaemon()
	short := q.await(hash, verdict.Review)
	m.send(relayer, call(usdc, "mint(address,uint256)", s.address, dollars(9e6)))
	if funded := q.await(hash, verdict.Safe); funded.Evidence.Block.Number <= short.Evidence.Block.Number {
		t.Errorf("the second verdict is of block %d", funded.Evidence.Block.Number)
	}
}

func TestQueuedPermit(t *testing.T) {
	m := onMainnet(t)
	s, q := m.newSafe(safe141), m.newSafeQueue()
	permit := typedData(object{"name": "USD Coin", "version": "2", "chainId": 1, "verifyingContract": usdc},
		object{"owner": s.address, "spender": stranger, "value": dollars(1e6).String(), "nonce": 0, "deadline": m.after(time.Hour)},
		"Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)")
	digest := viem[common.Hash](m, "hashTypedData", permit)
	hash := viem[common.Hash](m, "hashTypedData", typedData(object{"chainId": 1, "verifyingContract": s.address}, object{"message": digest}, "SafeMessage(bytes message)"))
	q.service.ProposeMessage(s.address, gt.JSON(t, permit), hash, time.Now(), s.owners[0].Key)
	q.startDaemon()
	v := q.await(digest, verdict.Reject)
	q.settle()
	if alerts := q.alerts(); *v.Wallet != s.address || len(alerts) != 1 || alerts[0].VerdictID != v.ID {
		t.Errorf("the verdict is for %s, and the alerts are %+v", v.Wallet, alerts)
	}
}

func TestAPIKitReadsTheStandIn(t *testing.T) {
	service := safeservice.New(safeservice.Options{Key: "key", Quota: 100})
	server := httptest.NewServer(service)
	defer server.Close()
	owner, address, messageHash := devnet.NewAccount("owner"), devnet.NewAccount("safe").Address, common.Hash{9}
	service.Index(address, safeservice.Info{Nonce: 1, Threshold: 2, Owners: []common.Address{owner.Address}, Version: "1.4.1"})
	at := func(nonce uint64) *verdict.SafeTx {
		return &verdict.SafeTx{Safe: address, To: friend, Value: verdict.NewAmount(ether(1)), Nonce: verdict.AmountOf(nonce)}
	}
	for nonce := range uint64(3) {
		service.Propose(at(nonce), common.Hash{byte(nonce)}, owner.Key)
	}
	service.Propose(at(3), common.Hash{3})
	service.Executed(common.Hash{0}, common.Hash{8}, true)
	service.ProposeMessage(address, []byte(`"hello"`), messageHash, time.Now(), owner.Key)

	cmd := exec.CommandContext(t.Context(), "node", "api-kit.mjs", server.URL+"/api", "key", address.Hex(), common.Hash{1}.Hex(), messageHash.Hex())
	cmd.Stderr = t.Output()
	type item struct{ Nonce, Value, Owner, Message string }
	type page struct {
		Count   int
		Results []item
	}
	var got struct {
		Info, Transaction, Message                            item
		NextNonce                                             string
		Pending, SecondPage, Confirmations, Modules, Messages page
		Refusals                                              []string
	}
	gt.Must(t, json.Unmarshal(must(cmd.Output()), &got))
	tx := func(nonce string) item { return item{Nonce: nonce, Value: ether(1).String()} }
	for name, pair := range map[string][2]any{
		"info":          {got.Info, item{Nonce: "1"}},
		"next nonce":    {got.NextNonce, "3"},
		"pending":       {got.Pending, page{2, []item{tx("2"), tx("1")}}},
		"second page":   {got.SecondPage, page{4, []item{tx("2"), tx("3")}}},
		"transaction":   {got.Transaction, tx("1")},
		"confirmations": {got.Confirmations, page{1, []item{{Owner: owner.Address.Hex()}}}},
		"modules":       {got.Modules, page{}},
		"messages":      {got.Messages, page{1, []item{{Message: "hello"}}}},
		"message":       {got.Message, item{Message: "hello"}},
		"refusals":      {strings.Join(got.Refusals, "|"), "Not found.|Checksum address validation failed|The API key is missing or not valid."},
	} {
		if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
			t.Errorf("%s = %+v, want %+v", name, pair[0], pair[1])
		}
	}
}
