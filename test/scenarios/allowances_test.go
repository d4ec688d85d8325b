package scenarios

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// expectAllowances wants exactly these, each with what it puts at risk.
func (w *watched) expectAllowances(want ...string) verdict.Allowances {
	w.t.Helper()
	list := read[verdict.Allowances](w, "/v1/allowances", url.Values{"wallet": {"agent"}})
	var got []string
	for _, item := range list.Items {
		words, _, _ := strings.Cut(item.Words(), " (unknown")
		got = append(got, fmt.Sprintf("%s %s: %s", item.Kind, words, item.Risk()))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %q, want %q; the search is %+v", got, want, list.Searches)
	}
	return list
}

func TestAllowancesFromBeforeTheGuardAreListedAndRevoked(t *testing.T) {
	t.Parallel()
	node := funded(t)
	const setOperator = "setApprovalForAll(address,bool)"
	node.Do(t, usdc, approve, gadget, abi.MaxUint256)
	node.Do(t, usdc, approve, friend, dollars(30))
	node.Do(t, usdc, approve, stranger, dollars(5))
	node.Do(t, usdc, approve, stranger, 0)
	for _, id := range []int{7, 8} {
		node.Do(t, art, mint, wallet, id)
		node.Do(t, art, approve, friend, id)
	}
	node.Do(t, art, transferFrom, wallet, stranger, 8)
	node.Do(t, art, setOperator, gadget, true)
	node.Do(t, editions, setOperator, gadget, true)
	w := cappedUnwatched(t, node, usdc)

	list := w.expectAllowances("allowance all USDC: 1000", "allowance 30 USDC: 30", "nft ART #7: 1",
		"operator all ART: 1", "operator all token "+editions.Hex()+": not known")
	if search := list.Searches[0]; !search.Complete || search.FromBlock != 0 {
		t.Errorf("the search is %+v", search)
	}
	for _, item := range list.Items {
		if item.UnknownToken != (item.Asset.Address() != usdc) {
			t.Errorf("the config names only USDC, but got %+v", item)
		}
		w.allowed(item.Revoke)
		node.Mined(t, gt.Tx{To: item.Revoke.To, Data: item.Revoke.Data})
	}
	w.expectAllowances()
}

func TestTheSearchForAllowancesKeepsToTheNodesLimits(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, gadget, dollars(1))
	for range 20 {
		node.Mine()
	}
	kept := node.Do(t, usdc, approve, friend, dollars(2)).BlockNumber.Uint64()
	for range 20 {
		node.Mine()
	}
	var pruned atomic.Uint64
	pruned.Store(kept - 10)
	link := relay.Start(t, node.URL)
	link.OnCall(func(call *relay.Call) string {
		var query struct{ FromBlock *hexutil.Uint64 }
		isOfRange := call.Span() > 0 && json.Unmarshal(call.Params[0], &query) == nil && query.FromBlock != nil
		switch {
		case call.Span() > 5:
			return relay.Error(-32614, "eth_getLogs is limited to a 5 range")
		case isOfRange && uint64(*query.FromBlock) < pruned.Load():
			return relay.Error(4444, "pruned history unavailable")
		default:
			return ""
		}
	})
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(link.URL, ample(usdc)))}

	search := w.expectAllowances("allowance 2 USDC: 2").Searches[0]
	isNearTheLimit := search.FromBlock >= pruned.Load() && search.FromBlock < pruned.Load()+5
	if search.Complete || !isNearTheLimit || search.Since.IsZero() || !strings.Contains(search.Problem, "pruned history") {
		t.Errorf("the search is %+v", search)
	}
	pruned.Store(0)
	node.Do(t, usdc, approve, stranger, dollars(3))
	search = w.expectAllowances("allowance 1 USDC: 1", "allowance 2 USDC: 2", "allowance 3 USDC: 3").Searches[0]
	if !search.Complete {
		t.Errorf("the search is %+v", search)
	}

	link.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_call" {
			return relay.Error(-32601, "the method does not exist")
		}
		return ""
	})
	node.Mine()
	if search := w.expectAllowances().Searches[0]; search.Complete || !strings.Contains(search.Problem, "nothing is listed") {
		t.Errorf("a list that could not be read passes for an empty one: %+v", search)
	}
}

func TestAnOldSpenderIsVerifiedAgainAndAnImpostorsIsNot(t *testing.T) {
	t.Parallel()
	proxy := devnet.At("Proxy")
	for name, isGenuine := range map[string]bool{"the wallet's own": true, "an impostor's": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			upgrade := func(to common.Address) { node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, to) }
			upgrade(gadget)
			if isGenuine {
				node.Do(t, usdc, approve, proxy, 1)
			} else {
				forging := []byte(devnet.Calldata("approveFor(address)", wallet))
				forged := devnet.Calldata("attempt(address,bytes)", devnet.At("SpamToken"), forging)
				_, err := node.Send(t.Context(), devnet.Faucet, proxy, nil, forged)
				gt.Must(t, err)
			}
			w := cappedUnwatched(t, node, usdc)
			if list := read[verdict.Allowances](w, "/v1/allowances", nil); len(list.Items) != 1 || list.Items[0].UnknownToken == isGenuine {
				t.Fatalf("the list is %+v", list)
			}
			reverifyNow(t, w.guard)
			upgrade(devnet.At("Batcher"))
			if isGenuine {
				reverifyNow(t, w.guard, "implementation-changed")
			} else {
				reverifyNow(t, w.guard)
			}
		})
	}
}

func TestAnAgentGetsAnswersOnlyOnItsOwnWallets(t *testing.T) {
	t.Parallel()
	f := startFirm(t)
	f.ask(t, f.treasurer, gt.Tx{From: f.reserve.Address, To: friend, Value: ether(60)})
	theirs := strings.ToLower(f.reserve.Address.Hex()[2:])
	for _, path := range []string{"/v1/allowances", "/v1/budgets", "/v1/spending", "/v1/reviews", "/metrics"} {
		expectIn(t, path, strings.ToLower(getText(t, f.treasurer, path)), theirs)
		if answer := getText(t, f.trader, path); strings.Contains(strings.ToLower(answer), theirs) {
			t.Errorf("%s shows the trader another's wallet: %s", path, answer)
		}
		if path != "/metrics" {
			_, err := f.trader.Get(t.Context(), path, url.Values{"wallet": {f.reserve.Address.Hex()}})
			expectStatus(t, path, err, http.StatusForbidden)
		}
	}
}
