package safe_test

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/safe"
)

var (
	owner  = devnet.NewAccount("owner")
	friend = devnet.NewAccount("friend").Address
)

// world is a node with a Safe, the service, and a watcher whose proposals are recorded.
type world struct {
	t       *testing.T
	node    gt.Node
	safe    *devnet.Safe
	service *safeservice.Service
	url     string // the service's URL
	key     string
	policy  policy.Current
	health  *watchers.Health

	mu        sync.Mutex
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
	requests  []*http.Request
	proposed  []proposed
	refuse    func(verdict.Request) error
}

type proposed struct {
	verdict.Subject
	job.Queue
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T, options safeservice.Options) *world {
	t.Parallel()
	w := &world{t: t, node: gt.StartNode(t, devnet.Options{}), service: safeservice.New(options), key: options.Key}
	w.safe = w.newSafe()
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.requests = append(w.requests, r.Clone(t.Context()))
		intercept := w.intercept
		w.mu.Unlock()
		if intercept == nil || !intercept(out, r) {
			w.service.ServeHTTP(out, r)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL + "/api"
	db := must(store.Open(filepath.Join(t.TempDir(), "db"), "did:key:test"))
	t.Cleanup(func() { gt.Must(t, db.Close()) })
	w.health = &watchers.Health{Store: db, Log: gt.Logger(t)}
	return w
}

func (w *world) newSafe() *devnet.Safe {
	s := must(w.node.NewSafe(w.t.Context(), owner))
	w.service.Index(s.Address, safeservice.Info{})
	return s
}

func (w *world) chain(name string, node gt.Node, api string) string {
	return fmt.Sprintf("%s: {id: %d, rpc: [%q], safe_api: %q, poll: 10ms, blind_after: 1h}", name, node.ChainID, node.URL, api)
}

func listing(name string, address common.Address, more ...string) string {
	return fmt.Sprintf("{name: %s, address: %q, poll: 20ms, %s}", name, address, strings.Join(more, ", "))
}

func (w *world) configure(chains string, safes ...string) *config.Config {
	cfg := must(config.Parse([]byte(gt.Config("chains: {%s}\nsafes: [%s]", chains, strings.Join(safes, ", ")))))
	w.policy.Store(cfg.Policy)
	return cfg
}

// watch runs the watcher on the world's Safe, and on more entries.
func (w *world) watch(more ...string) (stop func()) {
	return w.run(w.configure(w.chain("local", w.node, w.url), append(more, listing("treasury", w.safe.Address))...))
}

func (w *world) run(cfg *config.Config) (stop func()) {
	options := safe.Options{APIKey: w.key, Propose: func(_ context.Context, r verdict.Request, q job.Queue) (json.RawMessage, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.refuse != nil && w.refuse(r) != nil {
			return nil, w.refuse(r)
		}
		w.proposed = append(w.proposed, proposed{r.Subject, q})
		return nil, nil
	}}
	for _, network := range cfg.Chains {
		options.Chains = append(options.Chains, watchers.Chain{
			Client: chain.NewClient(network),
			Policy: &w.policy,
			Store:  w.health.Store,
			Health: w.health,
			Log:    w.health.Log,
		})
	}
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { safe.Run(ctx, options) })
	stop = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(stop)
	return stop
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// pay is a transaction that the tests tell by its value.
func (w *world) pay(nonce uint64, value int64) *verdict.SafeTx {
	return w.safe.Tx(nonce, friend, big.NewInt(value), nil)
}

func (w *world) queue(s *devnet.Safe, tx *verdict.SafeTx, signers ...*ecdsa.PrivateKey) common.Hash {
	hash := must(s.Hash(w.t.Context(), tx))
	w.service.Propose(tx, hash, signers...)
	return hash
}

func (w *world) sign(txs ...*verdict.SafeTx) {
	for _, tx := range txs {
		w.queue(w.safe, tx, owner.Key)
	}
}

// told lists the proposals so far, each transaction as its value, those ahead, and its rivals.
func (w *world) told() (list []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.proposed {
		switch p.Kind {
		case verdict.SafeExecution:
			var ahead, rivals []verdict.Amount
			for _, subject := range p.Ahead {
				ahead = append(ahead, subject.SafeTx.Value)
			}
			for _, tx := range p.Rivals {
				rivals = append(rivals, tx.Value)
			}
			list = append(list, fmt.Sprint(p.SafeTx.Value, " ", ahead, rivals))
		case verdict.Message:
			list = append(list, fmt.Sprintf("%q", []byte(*p.Message)))
		default:
			list = append(list, string(p.Kind))
		}
	}
	return list
}

func (w *world) await(done func() (bool, any)) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if ok, got := done(); ok {
			return
		} else if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting, with %v; the watchers say %+v", got, w.health.Statuses())
		}
	}
}

// expect waits for exactly these proposals, and forgets them.
func (w *world) expect(want ...string) {
	w.t.Helper()
	w.await(func() (bool, any) { return slices.Equal(w.told(), want), w.told() })
	w.locked(func() { w.proposed = nil })
}

func (w *world) asked() (requests []*http.Request) {
	w.locked(func() { requests = slices.Clone(w.requests) })
	return requests
}

// idle lets a few polls pass, and wants no proposal from them.
func (w *world) idle() {
	w.t.Helper()
	before := len(w.asked())
	w.await(func() (bool, any) { return len(w.asked()) >= before+12, "no polls" })
	if told := w.told(); len(told) > 0 {
		w.t.Errorf("nothing changed, yet it proposed %v", told)
	}
}

func (w *world) expectHealth(chainID uint64, name string, state watchers.State, detail string) {
	w.t.Helper()
	w.await(func() (bool, any) {
		return slices.ContainsFunc(w.health.Statuses(), func(s watchers.Status) bool {
			return s.ChainID == chainID && s.Name == name && s.State == state && strings.Contains(s.Detail, detail)
		}), fmt.Sprint("no ", name, " that is ", state, ": ", detail)
	})
}

// alerts returns the codes of the stored alerts, sorted.
func (w *world) alerts() (codes []string) {
	for _, item := range must(w.health.Store.Alerts(verdict.AlertFilter{Paging: verdict.Paging{Limit: 100}})).Items {
		var alert verdict.Alert
		gt.Must(w.t, json.Unmarshal(item, &alert))
		codes = append(codes, string(alert.Code))
	}
	return slices.Sorted(slices.Values(codes))
}

func (w *world) expectAlerts(want ...string) {
	w.t.Helper()
	if got := w.alerts(); !slices.Equal(got, want) {
		w.t.Errorf("alerts = %v, want %v", got, want)
	}
}
