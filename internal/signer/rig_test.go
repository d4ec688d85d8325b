package signer_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/signer"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	patience   = time.Minute
	maxWallets = 50
)

var (
	friend   = devnet.NewAccount("friend").Address
	stranger = devnet.NewAccount("stranger").Address
	wrapped  = devnet.At("Wrapped")

	// These two own the world's Safe. The config lists only the first.
	proposer = devnet.NewAccount("proposer")
	cosigner = devnet.NewAccount("cosigner")

	accessList = types.AccessList{{Address: wrapped, StorageKeys: []common.Hash{}}}
)

type object = map[string]any

// world is a real node and a real daemon, which the cases share one after another. Each takes a wallet of its own.
type world struct {
	*gt.Guard
	node    gt.Node
	toNode  *relay.Relay
	token   string
	wallets []devnet.Account
	safe    common.Address
}

// startWorld starts a world whose watchers look only once.
func startWorld(t testing.TB) *world {
	t.Helper()
	return startWatchedWorld(t, 24*time.Hour)
}

func startWatchedWorld(t testing.TB, poll time.Duration) *world {
	t.Helper()
	w := &world{node: gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{sweeper: sweeperCode}})}
	w.toNode = relay.Start(t, w.node.URL)
	safe, err := w.node.NewSafe(t.Context(), proposer, cosigner)
	gt.Must(t, err)
	w.safe = safe.Address
	entries := []string{fmt.Sprintf("{name: proposer, address: %q}", proposer.Address)}
	for i := range maxWallets {
		account := devnet.NewAccount(fmt.Sprint("agent ", i))
		w.wallets = append(w.wallets, account)
		entries = append(entries, fmt.Sprintf(`{name: agent%d, address: %q, limits: [{asset: native, per_day: "10"}]}`, i, account.Address))
	}
	const config = `chains: {local: {id: 1337, rpc: [%q], wrapped: %q, poll: %s, safe_api: "off"}}
wallets: [%s]
safes: [{name: vault, address: %q, limits: [{asset: native, per_day: "10"}]}]
trusted: [{address: %[5]q}]
trusted_messages: [{domain: ballot, type: Vote}, {domain: ballot, type: Vote, chain_id: 42161}]
rate_limit: 100000
gate: {enabled: true, hold: 10m}`
	w.Guard = gt.Start(t, gt.Config(config, w.toNode.URL, wrapped, poll, strings.Join(entries, ", "), w.safe))
	w.token = w.Token(t, home.Agent)
	return w
}

// tampering stands in for the daemon in one exchange. It gets the request's body, and may pass the request on to the daemon.
type tampering func(w http.ResponseWriter, r *http.Request, body string, daemon http.Handler)

// agent has a funded wallet, and a signer for it whose way to the daemon can be tampered with.
type agent struct {
	*world
	devnet.Account
	t       testing.TB
	options signer.Options
	url     string
	tamper  atomic.Pointer[tampering]
	// serving counts the requests that the signer has not finished, and hungUp those whose caller has gone.
	serving, hungUp atomic.Int64
}

func (w *world) newAgent(t testing.TB) *agent {
	t.Helper()
	a := &agent{world: w, Account: w.wallets[0], t: t}
	w.wallets = w.wallets[1:]
	_, err := w.node.Send(t.Context(), devnet.Faucet, a.Address, ether(100), nil)
	gt.Must(t, err)
	t.Cleanup(func() { w.toNode.OnCall(nil) })

	target, err := url.Parse(w.URL)
	gt.Must(t, err)
	daemon := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if tamper := a.tamper.Load(); tamper != nil {
			(*tamper)(w, r, string(body), daemon)
		} else {
			daemon.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(between.Close)
	a.options = signer.Options{URL: between.URL, DID: w.DID, Key: signer.LocalKey(a.Key), Log: gt.Logger(t)}
	a.restart()
	return a
}

// restart starts a new signer with the agent's options.
func (a *agent) restart() {
	a.t.Helper()
	wallet, err := signer.New(a.options)
	gt.Must(a.t, err)
	handler := wallet.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.serving.Add(1)
		defer a.serving.Add(-1)
		defer context.AfterFunc(r.Context(), func() { a.hungUp.Add(1) })()
		handler.ServeHTTP(w, r)
	}))
	a.t.Cleanup(server.Close)
	a.url = server.URL
}

// useKey starts a new signer with another key.
func (a *agent) useKey(account devnet.Account) {
	a.t.Helper()
	a.Account = account
	a.options.Key = signer.LocalKey(account.Key)
	a.restart()
}

// on tampers with the requests whose URL or body holds a text, and passes on the rest.
func (a *agent) on(text string, tamper tampering) {
	a.tamper.Store(new(tampering(func(w http.ResponseWriter, r *http.Request, body string, daemon http.Handler) {
		if strings.Contains(r.URL.String()+body, text) {
			tamper(w, r, body, daemon)
		} else {
			daemon.ServeHTTP(w, r)
		}
	})))
}

// answerOf returns what the daemon answers, without passing it on.
func answerOf(r *http.Request, daemon http.Handler) string {
	recorder := httptest.NewRecorder()
	daemon.ServeHTTP(recorder, r)
	return recorder.Body.String()
}

// post may be called from any goroutine. It returns status 0 if ctx has ended.
func (a *agent) post(ctx context.Context, path string, body []byte, change func(*http.Request)) (status int, answer []byte) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, a.url+path, bytes.NewReader(body))
	request.SetBasicAuth("agent", a.token)
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		if ctx.Err() == nil {
			a.t.Error(err)
		}
		return 0, nil
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

func callOf(method string, params ...any) object {
	return object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
}

func (a *agent) askUntil(ctx context.Context, method string, params ...any) (reply jsonrpc.Reply) {
	body, _ := json.Marshal(callOf(method, params...))
	if status, answer := a.post(ctx, "/local", body, nil); status != 0 && json.Unmarshal(answer, &reply) != nil {
		a.t.Errorf("%s: HTTP %d: %s", method, status, answer)
	}
	return reply
}

func (a *agent) ask(method string, params ...any) jsonrpc.Reply {
	return a.askUntil(a.t.Context(), method, params...)
}

func (a *agent) askLater(ctx context.Context, method string, params ...any) <-chan jsonrpc.Reply {
	reply := make(chan jsonrpc.Reply, 1)
	go func() { reply <- a.askUntil(ctx, method, params...) }()
	return reply
}

func resultOf[T any](t testing.TB, reply jsonrpc.Reply) (result T) {
	t.Helper()
	if reply.Error != nil {
		t.Fatalf("error %d: %s", reply.Error.Code, reply.Error.Message)
	}
	gt.Must(t, json.Unmarshal(reply.Result, &result))
	return result
}

func expectError(t testing.TB, reply jsonrpc.Reply, code int, words string) {
	t.Helper()
	if reply.Result != nil || reply.Error == nil {
		t.Fatalf("got %s, want error %d with %q", reply.Result, code, words)
	}
	if reply.Error.Code != code || !strings.Contains(reply.Error.Message, words) {
		t.Errorf("got error %d, %s; want %d with %q", reply.Error.Code, reply.Error.Message, code, words)
	}
}

func (a *agent) send(tx object) *types.Transaction {
	a.t.Helper()
	return a.atNode(resultOf[common.Hash](a.t, a.ask("eth_sendTransaction", tx)))
}

func (a *agent) atNode(hash common.Hash) *types.Transaction {
	a.t.Helper()
	tx, _, err := a.node.TransactionByHash(a.t.Context(), hash)
	gt.Must(a.t, err)
	return tx
}

// expectMined mines a block, and asks the node how many transactions the wallet has made in all.
func (a *agent) expectMined(want uint64) {
	a.t.Helper()
	// The first block may be built before the pool has taken in the last transaction.
	a.node.Mine()
	a.node.Mine()
	count, err := a.node.NonceAt(a.t.Context(), a.Address, nil)
	gt.Must(a.t, err)
	if count != want {
		a.t.Errorf("the wallet has made %d transactions, want %d", count, want)
	}
}

func (a *agent) verdicts(decision verdict.Decision) []verdict.Verdict {
	a.t.Helper()
	query := url.Values{"wallet": {a.Address.Hex()}, "decision": {string(decision)}}
	answer, err := a.Client(a.t, home.Operator).Get(a.t.Context(), "/v1/verdicts", query)
	gt.Must(a.t, err)
	var page struct{ Items []verdict.Verdict }
	gt.Must(a.t, json.Unmarshal(answer, &page))
	return page.Items
}

func (a *agent) settle(id string, approve bool) json.RawMessage {
	a.t.Helper()
	outcome, err := a.Client(a.t, home.Operator).Settle(a.t.Context(), id, approve)
	gt.Must(a.t, err)
	return outcome
}

func (a *agent) await(what string, holds func() bool) {
	a.t.Helper()
	if !gt.Eventually(patience, holds) {
		a.t.Fatalf("gave up waiting until %s", what)
	}
}

func ether(n int64) *big.Int { return devnet.Units(n, 18) }

func pay(value *big.Int) object { return object{"to": friend, "value": (*hexutil.Big)(value)} }

func callWrapped(value int64, signature string, arguments ...any) object {
	return object{"to": wrapped, "value": (*hexutil.Big)(big.NewInt(value)), "data": devnet.Calldata(signature, arguments...)}
}

func drain() object { return callWrapped(0, "approve(address,uint256)", stranger, ether(1000)) }

func with(tx object, name string, value any) object {
	tx[name] = value
	return tx
}

func vote(chainID int) object {
	return object{
		"domain":      object{"name": "ballot", "chainId": chainID},
		"types":       object{"Vote": []object{{"name": "choice", "type": "uint8"}}},
		"primaryType": "Vote",
		"message":     object{"choice": 2},
	}
}
