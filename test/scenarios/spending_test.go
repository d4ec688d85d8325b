package scenarios

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

var taxed = devnet.At("TaxToken")

// books is a watched wallet, and what it held when the guard started.
type books struct {
	*watched
	config string
	before gt.Balances
}

func startBooks(t *testing.T, options devnet.Options) books {
	t.Helper()
	node := gt.StartNode(t, options)
	fund(t, node, usdc, "USDC", 6)
	fund(t, node, taxed, "TAX", 18)
	b := books{config: watchingConfig(node, fmt.Sprintf("limits: [%s, %s]", ample(usdc), ample(taxed)), "")}
	b.watched = watchWith(t, node, b.config)
	b.before = b.balances()
	return b
}

func (b books) balances() gt.Balances {
	return gt.ReadBalances(b.t, b.node.Client, []common.Address{wallet}, usdc, taxed, weth)
}

// expectRows wants spending to equal the balances, and to have exactly these rows beside the fees.
func (b books) expectRows(want ...string) {
	b.t.Helper()
	b.catchUp()
	query := url.Values{"wallet": {wallet.Hex()}, "by": {"wallet,counterparty"}}
	names := map[common.Address]string{friend: "friend", devnet.Faucet.Address: "faucet", gadget: "gadget", weth: "WETH"}
	var spending verdict.Spending
	var got []string
	slices.Sort(want)
	// What only the balances show is booked just after the block.
	gt.Eventually(5*time.Second, func() bool {
		spending = read[verdict.Spending](b.watched, "/v1/spending", query)
		got = nil
		for _, row := range spending.Items {
			name := "nobody"
			if row.Counterparty != nil {
				name = names[*row.Counterparty]
			}
			if row.Out != "0" || row.In != "0" {
				got = append(got, fmt.Sprintf("%s -%s +%s %s", name, row.Out, row.In, row.Unit))
			}
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
	if !slices.Equal(got, want) {
		b.t.Errorf("got the rows %q, want %q", got, want)
	}
	gt.ExpectSpendingToEqual(b.t, spending, b.before, b.balances())
}

func TestSpendingGoesByBalances(t *testing.T) {
	t.Parallel()
	for fork, fromInsideACall := range map[string]string{"Osaka": "nobody", "Amsterdam": "gadget"} {
		t.Run(fork, func(t *testing.T) {
			t.Parallel()
			b := startBooks(t, devnet.Options{Amsterdam: fork == "Amsterdam"})
			b.node.Mined(t, gt.Tx{To: friend, Value: ether(2)})
			b.node.Mined(t, gt.Call(weth, "deposit()").Paying(ether(3)))
			b.node.Do(t, weth, "withdraw(uint256)", ether(1))
			b.catchUp()
			b.byOther(gt.Call(gadget, "attempt(address,bytes)", wallet, []byte{}).Paying(ether(4)))
			b.byOther(gt.Tx{To: wallet, Value: ether(5)})
			// The token keeps a tenth, and does not log that.
			b.byOther(gt.Call(taxed, mint, devnet.Faucet.Address, ether(100)))
			b.byOther(gt.Call(taxed, transfer, wallet, ether(100)))

			// One impostor only logs, also in the wallet's own transaction. The other's balances agree with its logs.
			liar := devnet.At("LiarToken")
			b.byOther(gt.Call(liar, "forge(address,address)", wallet, friend))
			b.byOther(gt.Call(liar, "forge(address,address)", friend, wallet))
			b.node.Do(t, liar, "claim()")
			b.byOther(gt.Call(liar, "forge(address,address)", friend, wallet))
			b.byOther(gt.Call(devnet.At("SpamToken"), mint, wallet, ether(1000)))
			b.byOther(gt.Call(devnet.At("SpamToken"), "take(address)", wallet))
			b.byOther(gt.Call(usdc, transfer, wallet, 0))

			b.expectRows("friend -2 +0 ETH", "WETH -3 +1 ETH", "WETH -1 +3 WETH", fromInsideACall+" -0 +4 ETH", "faucet -0 +5 ETH",
				"faucet -0 +100 TAX", "nobody -10 +0 TAX")
		})
	}
}

func TestSpendingSurvivesAReorganisationAndACrash(t *testing.T) {
	t.Parallel()
	b := startBooks(t, devnet.Options{})
	b.node.Do(t, usdc, transfer, friend, dollars(1))
	b.catchUp()
	fork, err := b.node.BlockNumber(t.Context())
	gt.Must(t, err)
	work := func(amount int64) {
		b.node.Do(t, usdc, transfer, friend, dollars(amount))
		b.byOther(gt.Call(usdc, mint, wallet, dollars(amount)))
		b.catchUp()
		b.byOther(gt.Call(gadget, "attempt(address,bytes)", wallet, []byte{}).Paying(ether(amount)))
	}
	work(10)
	b.expectRows("friend -11 +0 USDC", "nobody -0 +10 USDC", "nobody -0 +10 ETH")

	gt.Must(t, b.node.Rewind(fork))
	for range 10 {
		b.byOther(gt.Tx{To: stranger})
	}
	b.expectRows("friend -1 +0 USDC")

	// A crash can lose the cursor's last moves, and keep all that was booked.
	var early json.RawMessage
	b.whileStopped(b.config, func(db *store.Store) { gt.Must(t, db.Cursor("blocks 1337", &early)) })
	work(20)
	rows := []string{"friend -21 +0 USDC", "nobody -0 +20 USDC", "nobody -0 +20 ETH"}
	b.expectRows(rows...)
	b.whileStopped(b.config, func(db *store.Store) { gt.Must(t, db.SetCursor("blocks 1337", early)) })
	b.expectRows(rows...)

	// What happens while the daemon is down is read afterwards.
	b.whileStopped(b.config, func(*store.Store) {
		b.node.Do(t, usdc, transfer, friend, dollars(5))
		b.byOther(gt.Call(usdc, mint, wallet, dollars(6)))
	})
	b.expectRows("friend -26 +0 USDC", "nobody -0 +26 USDC", "nobody -0 +20 ETH")
	if periods := read[verdict.Spending](b.watched, "/v1/spending", url.Values{"wallet": {wallet.Hex()}}).Unwatched; len(periods) != 1 {
		t.Errorf("only the time before the first start was not watched, but got %+v", periods)
	}
}

// whileStopped stops the guard, and then starts it with a config.
func (b books) whileStopped(config string, meanwhile func(*store.Store)) {
	b.t.Helper()
	gt.Must(b.t, b.guard.Stop())
	db, err := store.Open(b.guard.Home.StorePath(), b.guard.DID)
	gt.Must(b.t, err)
	meanwhile(db)
	gt.Must(b.t, db.Close())
	b.guard = gt.StartIn(b.t, b.guard.Home, config)
}

// catchUpCursor waits until the cursor has passed the blocks so far, so that a restart does not read them again.
// A block's verdicts come before the cursor moves, and so it takes the verdict on a later block to be sure.
func (b books) catchUpCursor() {
	b.t.Helper()
	b.catchUp()
	b.catchUp()
}

func TestSpendingNamesWhatWasNotWatched(t *testing.T) {
	t.Parallel()
	b := startBooks(t, devnet.Options{})
	b.node.Do(t, usdc, transfer, friend, dollars(1))
	gt.Must(t, b.node.MineAfter(time.Hour))
	b.catchUpCursor()
	b.whileStopped(strings.Replace(b.config, wallet.Hex(), stranger.Hex(), 1), func(*store.Store) {})
	b.catchUp()
	b.node.Mined(t, gt.Tx{To: friend, Value: ether(2)})
	gt.Must(t, b.node.MineAfter(time.Hour))
	b.catchUpCursor()
	b.whileStopped(b.config, func(*store.Store) {})
	b.catchUpCursor()

	// The chain is two hours ahead, so the guard's clock has to be too.
	b.guard.Clock.Advance(3 * time.Hour)
	spending := read[verdict.Spending](b.watched, "/v1/spending", url.Values{"wallet": {wallet.Hex()}, "since": {"24h"}})
	var lengths []time.Duration
	for _, period := range spending.Unwatched {
		lengths = append(lengths, period.To.Sub(period.From).Round(time.Hour))
	}
	if want := []time.Duration{24 * time.Hour, time.Hour, time.Hour}; !slices.Equal(lengths, want) {
		t.Errorf("the periods are %+v, want the lengths %v", spending.Unwatched, want)
	}
	if slices.ContainsFunc(spending.Items, func(row verdict.SpendingRow) bool { return row.Unit == "ETH" && row.Out != "0" }) {
		t.Errorf("what left in the gap was booked after it: %+v", spending.Items)
	}
}

func TestTheBooksDoNotWaitForStateThatIsPruned(t *testing.T) {
	t.Parallel()
	direct := funded(t)
	direct.Do(t, usdc, mint, devnet.Faucet.Address, dollars(100))
	node, endpoint := behindRelay(t, direct)
	b := books{config: watchingConfig(node, fmt.Sprintf("limits: [%s]", ample(usdc)), "")}
	b.watched = watchWith(t, node, b.config)
	b.node = direct
	b.catchUpCursor()
	var refused atomic.Int32
	b.whileStopped(b.config, func(*store.Store) {
		arrival := b.byOther(gt.Call(usdc, transfer, wallet, dollars(7)))
		for range 40 {
			b.node.Mine()
		}
		endpoint.OnRequest(func(_ http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
			if readsStateOf(calls[0], arrival.BlockHash.Hex()) {
				refused.Add(1)
			}
			return false
		})
		endpoint.OnCall(func(call *relay.Call) string {
			if readsStateOf(*call, arrival.BlockHash.Hex()) {
				return relay.Error(-32000, "missing trie node")
			}
			return ""
		})
	})
	b.catchUp()

	// One read is for the wallet's balance of the token, and one is for its price.
	if got := refused.Load(); got == 0 || got > 2 {
		t.Errorf("the pruned state was asked for %d times", got)
	}
	rows := read[verdict.Spending](b.watched, "/v1/spending", url.Values{"wallet": {wallet.Hex()}}).Items
	if len(rows) != 1 || rows[0].In != "7" {
		t.Errorf("the rows are %+v", rows)
	}
}

func readsStateOf(call relay.Call, blockHash string) bool {
	return call.Method == "eth_call" && strings.Contains(string(call.Params[1]), blockHash)
}
