package chain_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/test/relay"
)

func clientOf(urls ...string) *chain.Client {
	network := &chain.Network{Name: "local", ID: 1337, Stack: chain.Ethereum}
	for i, url := range urls {
		network.Endpoints = append(network.Endpoints, chain.Endpoint{Label: fmt.Sprint("node ", i), URL: url})
	}
	return chain.NewClient(network)
}

func newest(t *testing.T, client *chain.Client) *chain.State {
	t.Helper()
	head, err := client.Head(t.Context())
	gt.Must(t, err)
	return client.At(head)
}

// readMany needs over 90 calls, even in bulk, and checks one of the answers.
func readMany(t *testing.T, client *chain.Client) {
	t.Helper()
	reads := chain.Reads{Accounts: []common.Address{devnet.Wallet.Address}}
	for i := range 30 {
		reads.Accounts = append(reads.Accounts, common.Address{byte(i + 1)})
	}
	for i := range 92 {
		reads.Nonces = append(reads.Nonces, common.Address{1, byte(i + 1)})
	}
	values, err := newest(t, client).Read(t.Context(), reads)
	gt.Must(t, err)
	if got := values.Accounts[devnet.Wallet.Address].Balance; got.Cmp(devnet.Units(100, 18)) != 0 || len(values.Accounts) != 31 {
		t.Errorf("balance = %s among %d accounts", got, len(values.Accounts))
	}
}

func TestFindsTheBatchLimit(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for name, refusal := range map[string]struct {
		limit, status int
		body          string
	}{
		"one error, not an array": {
			limit:  10,
			status: http.StatusOK,
			body:   `{"jsonrpc":"2.0","id":null,"error":{"code":-32014,"message":"maximum 10 calls in 1 request"}}`,
		},
		"HTTP 413": {
			limit:  10,
			status: http.StatusRequestEntityTooLarge,
			body:   `too large`,
		},
		"an error in an array": {
			limit:  3,
			status: http.StatusInternalServerError,
			body:   `[{"jsonrpc":"2.0","id":1,"error":{"code":31,"message":"Batch of more than 3 requests"}}]`,
		},
		"no batches at all": {
			limit:  1,
			status: http.StatusOK,
			body:   `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"invalid request"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := relay.Start(t, node.URL)
			var refused atomic.Int32
			endpoint.OnRequest(func(w http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
				if len(calls) <= refusal.limit {
					return false
				}
				refused.Add(1)
				w.WriteHeader(refusal.status)
				fmt.Fprint(w, refusal.body)
				return true
			})
			client := clientOf(endpoint.URL)
			readMany(t, client)
			node.Mine()
			refused.Store(0)
			readMany(t, client)
			if refused.Load() > 0 {
				t.Error("the limit was not remembered")
			}
		})
	}
}

func TestKeepsToAKnownBatchLimit(t *testing.T) {
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 8453}).URL)
	base := chain.Known().Find("base")
	base.Endpoints = []chain.Endpoint{{URL: endpoint.URL, Batch: base.Endpoints[0].Batch}}
	readMany(t, chain.NewClient(base))
	for _, request := range endpoint.Take() {
		if len(request) > 10 {
			t.Errorf("a batch of %d", len(request))
		}
	}
}

func TestRetries(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	t.Run("half a batch dropped", func(t *testing.T) {
		endpoint := relay.Start(t, node.URL)
		var calls atomic.Int32
		endpoint.OnCall(func(*relay.Call) string {
			count := calls.Add(1)
			if count > 2 && count < 90 && count%2 == 0 {
				return relay.Drop
			}
			return ""
		})
		readMany(t, clientOf(endpoint.URL))
	})
	t.Run("Retry-After", func(t *testing.T) {
		endpoint := relay.Start(t, node.URL)
		open := time.Now().Add(time.Second)
		var refused atomic.Int32
		endpoint.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
			if time.Now().After(open) {
				return false
			}
			refused.Add(1)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		readMany(t, clientOf(endpoint.URL))
		if refused.Load() > 1 {
			t.Errorf("asked %d times while told to wait", refused.Load())
		}
	})
}

func TestFailsOver(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	otherChain := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 5}).URL)
	stateless := relay.Start(t, node.URL)
	stateless.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_call" {
			return relay.Error(-32602, "Block requested not found")
		}
		return ""
	})
	client := clientOf(otherChain.URL, stateless.URL, node.URL)
	readMany(t, client)
	otherChain.Take()
	stateless.Take()
	node.Mine()
	readMany(t, client)
	for _, request := range append(otherChain.Take(), stateless.Take()...) {
		if !request[len(request)-1].IsForHead() {
			t.Errorf("an endpoint that had just failed was asked for more than its head: %s", request[0].Method)
		}
	}
}

func TestAnchoredCallsAreCounted(t *testing.T) {
	client := clientOf(gt.StartNode(t, devnet.Options{}).URL)
	anchor := newest(t, client).Head
	before := client.Usage()[0]
	if err := client.BatchAnchored(t.Context(), anchor, chain.HeaderCall(0, new(chain.Header))); err != nil {
		t.Fatal(err)
	}
	want := chain.Usage{Calls: before.Calls + 2, Errors: before.Errors}
	if got := client.Usage()[0]; got != want {
		t.Errorf("got %+v, want %+v for the call and its anchor", got, want)
	}
}

// A watcher asks for fewer blocks after a refusal. After any other error it would ask the same for ever.
func TestOversizedReplyIsARefusal(t *testing.T) {
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	client := clientOf(endpoint.URL)
	anchor := newest(t, client).Head
	endpoint.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
		_, _ = fmt.Fprintf(w, `[{"jsonrpc":"2.0","id":1,"result":"%s"}]`, strings.Repeat("0", 33<<20))
		return true
	})
	err := client.BatchAnchored(t.Context(), anchor, chain.HeaderCall(0, new(chain.Header)))
	if !chain.IsRefusal(err) || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("got %v", err)
	}
}

// waitingContext reports when a caller first waits on it. Head does so only once it has joined a fetch.
type waitingContext struct {
	context.Context
	onWait func()
}

func (c waitingContext) Done() <-chan struct{} {
	c.onWait()
	return c.Context.Done()
}

func TestRequestsShareAFreshHead(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	endpoint := relay.Start(t, node.URL)
	client := clientOf(endpoint.URL)
	old, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)

	// The first fetch is held, with the old block as its answer.
	held := make(chan struct{})
	release := make(chan struct{})
	var first sync.Once
	endpoint.OnCall(func(call *relay.Call) (reply string) {
		if call.Method == "eth_getBlockByNumber" {
			first.Do(func() {
				close(held)
				<-release
				reply = relay.Result(string(gt.JSON(t, old)))
			})
		}
		return reply
	})
	var callers sync.WaitGroup
	callers.Go(func() { newest(t, client) })
	<-held
	node.Mine()
	var joined sync.WaitGroup
	for range 50 {
		joined.Add(1)
		ctx := waitingContext{Context: t.Context(), onWait: sync.OnceFunc(joined.Done)}
		callers.Go(func() {
			head, err := client.Head(ctx)
			if err != nil {
				t.Error(err)
			} else if uint64(head.Number) != old.Number.Uint64()+1 {
				t.Errorf("a later caller got block %d", head.Number)
			}
		})
	}
	joined.Wait()
	close(release)
	callers.Wait()
	if n := len(endpoint.Take()); n > 10 {
		t.Errorf("51 callers made %d requests", n)
	}
}

func TestRecordedRollupBlocks(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for file, want := range map[string]struct {
		number    uint64
		count     int
		firstType uint64
	}{
		"base-sepolia-block-42348318.json": {42348318, 14, 0x7e},
		"optimism-block-154497277.json":    {154497277, 42, 0x7e},
		"arbitrum-block-150000000.json":    {150000000, 5, 0x6a},
	} {
		recorded := reference.Read(t, "chains/"+file)
		endpoint := relay.Start(t, node.URL)
		endpoint.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getBlockByNumber" {
				return relay.Result(string(recorded))
			}
			return ""
		})
		block, err := clientOf(endpoint.URL).BlockByNumber(t.Context(), want.number)
		gt.Must(t, err)
		isWholeBlock := uint64(block.Number) == want.number && len(block.Transactions) == want.count
		if !isWholeBlock || uint64(block.Transactions[0].Type) != want.firstType {
			t.Errorf("%s: block %d with %d transactions", file, block.Number, len(block.Transactions))
		}
		if last := block.Transactions[want.count-1]; last.From == (common.Address{}) || last.Nonce == nil {
			t.Errorf("%s: last transaction = %+v", file, last)
		}
		if isArbitrum := strings.HasPrefix(file, "arbitrum"); isArbitrum != (block.L1BlockNumber != nil) {
			t.Errorf("%s: l1BlockNumber = %v", file, block.L1BlockNumber)
		}
	}
}

func TestTransactionOfAnUnknownShape(t *testing.T) {
	var tx chain.Transaction
	hash := common.Hash{1}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"type":"0x7d","hash":%q,"to":[],"nonce":{}}`, hash), &tx); err != nil || tx.Hash != hash {
		t.Errorf("an unknown type: %+v, %v", tx, err)
	}
	if json.Unmarshal(fmt.Appendf(nil, `{"type":"0x2","hash":%q,"to":[]}`, hash), &tx) == nil {
		t.Error("a broken transaction of a known type was accepted")
	}
}
