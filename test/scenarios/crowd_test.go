package scenarios

import (
	"fmt"
	"math/big"
	"strings"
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
