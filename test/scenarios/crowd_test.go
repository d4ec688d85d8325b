package scenarios

import (
	"bytes"
	"fmt"
	"math/big"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// withIdleWallets puts more wallets at the front of a config's list.
func withIdleWallets(config string, count int) string {
	var list strings.Builder
	list.WriteString("wallets: [")
	for i := range int64(count) {
		fmt.Fprintf(&list, "{address: %q}, ", common.BytesToAddress(crypto.Keccak256(big.NewInt(i).Bytes())))
	}
	return strings.Replace(config, "wallets: [", list.String(), 1)
}

func TestALossThatOnlyABalanceShowsIsFoundInACrowd(t *testing.T) {
	t.Parallel()
	for name, takesOverrides := range map[string]bool{"in bulk": true, "singly": false} {
		t.Run(name, func(t *testing.T) {
			node := funded(t)
			delegate(t, node, gadget)
			front := relay.Start(t, node.URL)
			front.OnCall(func(call *relay.Call) string {
				hasOverrides := call.Method == "eth_call" && len(call.Params) > 2
				if strings.HasPrefix(call.Method, "debug_") || hasOverrides && !takesOverrides {
					return relay.Error(-32601, "the method does not exist/is not available")
				}
				return ""
			})
			config := strings.Replace(watchingConfig(node, "", ""), node.URL, front.URL, 1)
			w := watchWith(t, node, withIdleWallets(config, 2*chain.MinCensus))
			w.byOther(gt.Call(wallet, "sweep(address,uint256)", stranger, ether(7)))
			w.expectSaid(w.expectAlerts("unexpected-outflow"), "7 ETH left agent")
		})
	}
}

// If a node clears an account's nonce when its code is overridden, the balance is the only sign of a payment.
func TestATopUpFreesNoBudgetInACrowd(t *testing.T) {
	t.Parallel()
	node := funded(t)
	front := relay.Start(t, node.URL)
	var isDown atomic.Bool
	front.OnCall(func(call *relay.Call) string {
		if isDown.Load() {
			return relay.Error(-32000, "it is down")
		}
		if call.Method == "eth_call" && len(call.Params) > 2 {
			call.Params[2] = bytes.ReplaceAll(call.Params[2], []byte(`{"code"`), []byte(`{"nonce":"0x0","code"`))
		}
		return ""
	})
	config := strings.Replace(watchingConfig(node, "limits: [{asset: native, hard_cap: 1}]", ""), node.URL, front.URL, 1)
	w := watchWith(t, node, withIdleWallets(config, 2*chain.MinCensus))
	payment := gt.Tx{To: friend, Value: devnet.Units(9, 17)}
	w.allowed(w.withNonce(payment, 0))

	// The watcher comes back to more blocks than it would read one by one.
	isDown.Store(true)
	node.Mined(t, payment)
	w.byOther(gt.Tx{To: wallet, Value: ether(2)})
	for range 100 {
		node.Mine()
	}
	isDown.Store(false)
	w.catchUp()
	w.pass(expired)
	w.catchUp()

	again := w.guard.Check(t, fromWallet(payment))
	if again.Decision != reject || !again.Has("spend-limit") {
		t.Errorf("a second payment is %s: %+v", again.Decision, again.Findings)
	}
}

func TestACrowdSharesItsSearchForAllowances(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, friend, dollars(30))
	_, err := node.Send(t.Context(), devnet.Faucet, usdc, nil, devnet.Calldata(approve, stranger, dollars(5)))
	gt.Must(t, err)
	front := relay.Start(t, node.URL)
	const idle = chain.MaxFilterAddresses + 100
	config := strings.Replace(gt.LocalConfig(front.URL), "wallets: [", fmt.Sprintf("wallets: [{address: %q}, ", devnet.Faucet.Address), 1)
	w := &watched{t, node, gt.Start(t, withIdleWallets(config, idle))}

	list := read[verdict.Allowances](w, "/v1/allowances", nil)
	spenders := map[common.Address]common.Address{}
	for _, item := range list.Items {
		spenders[item.Wallet] = item.Spender
	}
	if len(list.Items) != 2 || spenders[wallet] != friend || spenders[devnet.Faucet.Address] != stranger {
		t.Errorf("the allowances are %+v", list.Items)
	}
	for _, search := range list.Searches {
		if !search.Complete {
			t.Fatalf("a search is %+v", search)
		}
	}
	if requests := len(front.Take()); len(list.Searches) != idle+2 || requests > 100 {
		t.Errorf("%d searches took %d requests", len(list.Searches), requests)
	}
}
