//go:build interop

package interop

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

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
	return &safeQueue{mainnet: m, service: service, url: server.URL + "/api", home: home.Home(m.t.TempDir())}
}

func (q *safeQueue) startDaemon() {
	for _, entry := range q.safes {
		entry["poll"] = "30ms"
		q.service.Index(entry["address"].(common.Address), safeservice.Info{Threshold: 2})
	}
	const config = "chains: {ethereum: {rpc: [%q], max_head_age: \"off\", safe_api: %q, poll: 30ms}}\nsafes: %s\ntrusted: %s"
	q.guard = gt.StartIn(q.t, q.home, gt.Config(config, shared.url, q.url, gt.JSON(q.t, q.safes), gt.JSON(q.t, q.trusted)))
}

func (s safe) listed(tx safeTx) *verdict.SafeTx {
	return &verdict.SafeTx{
		Safe:      s.address,
		To:        tx.To,
		Value:     verdict.NewAmount(integer(tx.Value)),
		Data:      tx.Data,
		Operation: uint8(tx.operation),
		Nonce:     verdict.AmountOf(tx.nonce),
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
	isAsWanted := gt.Eventually(20*time.Second, func() bool {
		if found := q.verdicts(hash); len(found) > 0 {
			newest = *found[0]
		}
		return newest.Decision == decision && !slices.ContainsFunc(codes, lacks)
	})
	if !isAsWanted {
		q.t.Fatalf("%s: got %s %+v, want %s %v", newest.Summary, newest.Decision, newest.Findings, decision, codes)
	}
	return &newest
}

// settle mines a block, and lets enough polls pass for the queue to be judged again.
func (q *safeQueue) settle() {
	q.t.Helper()
	q.rpc(nil, "evm_mine")
	enough := q.service.Used() + 12*len(q.safes)
	if !gt.Eventually(20*time.Second, func() bool { return q.service.Used() >= enough }) {
		q.t.Fatal("the service is not polled")
	}
}

func TestQueuedTakeoverIsAlertedOnce(t *testing.T) {
	for _, release := range safeReleases {
		onMainnet(t).run(release.version, func(m *mainnet) {
			treasury := m.newSafe(release)
			queue := m.newSafeQueue()
			usurper := m.newKey("usurper").Address
			m.construct(usurper, shared.ours["Usurper"])
			queue.startDaemon()
			theft := treasury.next(transfer(usurper, stranger, common.Big0))
			theft.operation = delegatecall
			hash := queue.post(treasury, theft)
			v := queue.await(hash, verdict.Reject, "safe-singleton-change")

			queue.service.Propose(treasury.listed(theft), hash, treasury.owners[1].Key)
			queue.settle()
			gt.Must(m.t, queue.guard.Stop())
			queue.startDaemon()
			queue.settle()
			alerts := queue.alerts()
			if len(alerts) != 1 || alerts[0].VerdictID != v.ID || alerts[0].Severity != verdict.Critical || len(queue.verdicts(hash)) != 1 {
				m.t.Errorf("want one verdict and its alert; got %d and %+v", len(queue.verdicts(hash)), alerts)
			}
		})
	}
}

func TestQueuedTransactionsRunInOrder(t *testing.T) {
	m := onMainnet(t)
	treasury := m.newSafe(safe141)
	queue := m.newSafeQueue()
	first := treasury.next(approve(usdc, vault, dollars(100)))
	second := safeTx{Tx: call(vault, "deposit(uint256,address)", dollars(100), treasury.address), nonce: 1}
	hashes := []common.Hash{queue.post(treasury, first), queue.post(treasury, second)}
	queue.startDaemon()
	queue.await(hashes[0], verdict.Safe)
	if changes := gt.Changes(queue.await(hashes[1], verdict.Safe)); !slices.Contains(changes, "-100 USDC") {
		t.Errorf("the deposit changes %v", changes)
	}
	for _, tx := range []safeTx{first, second} {
		m.relayed(treasury.exec(tx))
		queue.settle()
	}
	if alerts := queue.alerts(); len(alerts) > 0 {
		t.Errorf("ordinary use raised %+v", alerts)
	}
}

func TestQueuedRivals(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s := m.newSafe(safe130)
	queue := m.newSafeQueue()
	payment := queue.post(s, s.next(transfer(usdc, friend, dollars(100))))
	cancellation := queue.post(s, s.next(gt.Tx{To: s.address}))
	queue.startDaemon()
	queue.await(payment, verdict.Safe)
	queue.await(cancellation, verdict.Safe)

	rival := queue.post(s, s.next(transfer(usdc, friend, dollars(200))))
	queue.await(rival, verdict.Review, "safe-nonce-conflict")
	queue.await(payment, verdict.Review, "safe-nonce-conflict")
	queue.settle()
	queue.await(cancellation, verdict.Safe)
}

func TestQueuedHashThatIsFalse(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s := m.newSafe(safe111)
	q := m.newSafeQueue()
	shown := s.next(transfer(usdc, friend, dollars(1)))
	signed := s.next(transfer(usdc, stranger, dollars(1e6)))
	q.service.Propose(s.listed(shown), s.hash(signed), s.owners[0].Key)
	q.startDaemon()
	q.await(s.hash(shown), verdict.Reject, "safe-hash-mismatch")
}

func TestQueuedApprovalIsFollowed(t *testing.T) {
	for _, watched := range []bool{true, false} {
		onMainnet(t).run(fmt.Sprint("watched ", watched), func(m *mainnet) {
			m.trust("friend", friend)
			parent := m.newSafe(safe141)
			child := m.newSafe(safe150)
			queue := m.newSafeQueue()
			m.relayed(child.exec(child.next(call(child.address, "addOwnerWithThreshold(address,uint256)", parent.address, 2))))
			if !watched {
				m.safes = m.safes[:1]
			}
			approval := func(hash common.Hash) gt.Tx { return call(child.address, "approveHash(bytes32)", hash) }
			payment := queue.post(child, child.next(transfer(usdc, friend, dollars(100))))
			harm := queue.post(child, safeTx{Tx: call(child.address, "enableModule(address)", stranger), nonce: 2})
			good := queue.post(parent, parent.next(approval(payment), transfer(usdc, friend, dollars(1))))
			bad := queue.post(parent, safeTx{Tx: approval(harm), nonce: 1})
			unknown := queue.post(parent, safeTx{Tx: approval(common.Hash{1}), nonce: 2})
			queue.startDaemon()

			queue.await(payment, verdict.Safe)
			queue.await(good, verdict.Safe)
			queue.await(harm, verdict.Reject, "safe-module-change")
			queue.await(unknown, verdict.Review, "safe-opaque-approval")
			queue.settle()
			if found := queue.verdicts(bad); len(found) != 1 || found[0].Decision != verdict.Reject || len(queue.verdicts(good)) != 1 {
				m.t.Errorf("want one verdict on each approval, and the harmful one rejected; got %+v", found)
			}
		})
	}
}

func TestQueuedProposalFollowsTheChain(t *testing.T) {
	m := onMainnet(t)
	m.trust("friend", friend)
	s := m.newSafe(safe150)
	q := m.newSafeQueue()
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
	treasury := m.newSafe(safe141)
	queue := m.newSafeQueue()
	permit := typedData(object{"name": "USD Coin", "version": "2", "chainId": 1, "verifyingContract": usdc},
		object{"owner": treasury.address, "spender": stranger, "value": dollars(1e6).String(), "nonce": 0, "deadline": m.after(time.Hour)},
		permitStruct)
	digest := viem[common.Hash](m, "hashTypedData", permit)
	domain := object{"chainId": 1, "verifyingContract": treasury.address}
	safeMessage := typedData(domain, object{"message": digest}, "SafeMessage(bytes message)")
	hash := viem[common.Hash](m, "hashTypedData", safeMessage)
	queue.service.ProposeMessage(treasury.address, gt.JSON(t, permit), hash, time.Now(), treasury.owners[0].Key)
	queue.startDaemon()
	v := queue.await(digest, verdict.Reject)
	queue.settle()
	if alerts := queue.alerts(); *v.Wallet != treasury.address || len(alerts) != 1 || alerts[0].VerdictID != v.ID {
		t.Errorf("the verdict is for %s, and the alerts are %+v", v.Wallet, alerts)
	}
}

func TestAPIKitReadsTheStandIn(t *testing.T) {
	service := safeservice.New(safeservice.Options{Key: "key", Quota: 100})
	server := httptest.NewServer(service)
	defer server.Close()
	owner := devnet.NewAccount("owner")
	address := devnet.NewAccount("safe").Address
	messageHash := common.Hash{9}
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

	cmd := exec.CommandContext(t.Context(), "node", "api-kit.mjs",
		server.URL+"/api", "key", address.Hex(), common.Hash{1}.Hex(), messageHash.Hex())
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
		"refusals": {
			strings.Join(got.Refusals, "|"),
			"Not found.|Checksum address validation failed|The API key is missing or not valid.",
		},
	} {
		if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
			t.Errorf("%s = %+v, want %+v", name, pair[0], pair[1])
		}
	}
}
