package scenarios

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// unwatched trusts a contract and has no wallet, so that no watcher adds its own requests.
func unwatched(t *testing.T, url string, trusted common.Address) *gt.Guard {
	return gt.Start(t, gt.Config("chains: {local: {id: 1337, rpc: %q, safe_api: off}}\ntrusted: [{address: %s}]", url, trusted))
}

// A contract that is named in the calldata and reads its storage is asked for a balance, whatever its code.
func TestNoInstructionCrashesAQuery(t *testing.T) {
	t.Parallel()
	contracts := map[common.Address][]byte{}
	for op := range 256 {
		code := program.New().Push(0).Op(vm.SLOAD)
		// No instruction takes more operands than this.
		for range 17 {
			code.Push(0)
		}
		contracts[common.Address{0xc0, 0xff, 0xee, 19: byte(op)}] = code.Op(vm.OpCode(op)).Bytes()
	}
	guard := unwatched(t, gt.StartNode(t, devnet.Options{Code: contracts}).URL, gadget)
	for contract := range contracts {
		for _, found := range guard.Check(t, fromWallet(gt.Call(contract, "poke(address)", contract))).Findings {
			if strings.Contains(found.Message, "internal error") {
				t.Errorf("%s: %s", vm.OpCode(contract[19]), found.Message)
			}
		}
	}
}

func TestOnePrefetchThatFallsShortIsNotTheLast(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	// These are more slots than the guard would read one at a time.
	many := fromWallet(gt.Call(gadget, "readSlots(uint256)", 450))
	t.Run("the node refused it", func(t *testing.T) {
		endpoint := relay.Start(t, node.URL).WithoutOverrides()
		guard := unwatched(t, endpoint.URL, gadget)
		endpoint.OnCall(func(call *relay.Call) string {
			if slices.Contains([]string{"debug_traceCall", "eth_createAccessList"}, call.Method) {
				return relay.Drop
			}
			return ""
		})
		gt.Expect(t, guard.Check(t, fromWallet(gt.Call(gadget, "readSlots(uint256)", 900))), review, "simulation-failed")
		endpoint.OnCall(nil)
		gt.Expect(t, guard.Check(t, fromWallet(gt.Call(gadget, "readSlots(uint256)", 900))), safe)
	})
	t.Run("it ran out of gas", func(t *testing.T) {
		guard := unwatched(t, node.URL, gadget)
		starved := many
		gt.Expect(t, guard.Check(t, fromWallet(gt.Call(gadget, "readSlots(uint256)", 1))), safe)
		starved.Gas = 40_000
		if guard.Check(t, starved).Decision == safe {
			t.Error("it cannot read so much with so little gas")
		}
		gt.Expect(t, guard.Check(t, many), safe)
	})
}

// The call reads one slot. Asked for a balance, which this verdict never needs, the contract reads hundreds.
func TestGuessingAheadCostsLittleTime(t *testing.T) {
	t.Parallel()
	slow := common.HexToAddress("0xc0ffee00000000000000000000000000000000c2")
	code := program.New()
	code.Push(0).Op(vm.SLOAD, vm.POP)
	for slot := range 300 {
		// When the wallet calls, each of these reads is of slot 0.
		code.Push(slot).Op(vm.CALLER).Push(wallet).Op(vm.XOR, vm.MUL, vm.SLOAD, vm.POP)
	}
	code.Push(0).Push(0).Op(vm.REVERT)
	endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{slow: code.Bytes()}}).URL)
	var trips atomic.Int32
	endpoint.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		trips.Add(1)
		// The delay stands for a distant node, on which each guess costs time.
		time.Sleep(60 * time.Millisecond)
		return false
	})
	v := unwatched(t, endpoint.URL, slow).Check(t, fromWallet(gt.Call(slow, "poke(address)", slow)))
	gt.Expect(t, v, reject, "would-revert")
	if trips.Load() > 30 {
		t.Errorf("it took %d requests", trips.Load())
	}
}

// The four requests are the head with the hint beside it, and then the tip with the state beside it.
func TestAKindOfCallMadeBeforeTakesTwoRoundTrips(t *testing.T) {
	t.Parallel()
	for name, lacks := range map[string][]string{"prestateTracer": nil, "access list": {"debug_traceCall"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			endpoint := relay.Start(t, node.URL)
			endpoint.Without(lacks...)
			guard := unwatched(t, endpoint.URL, gadget)
			for i := range 4 {
				node.Mine()
				endpoint.Take()
				payee := common.BytesToAddress(crypto.Keccak256([]byte{byte(i)}))
				gt.Expect(t, guard.Check(t, fromWallet(gt.Call(usdc, transfer, payee, i+1))), safe)
				if requests := endpoint.Take(); i > 0 && len(requests) != 4 {
					t.Errorf("payment %d took %d requests: %s", i, len(requests), gt.JSON(t, requests[len(requests)-1]))
				}
			}
		})
	}
}

// The bulk reader cannot tell a nonce, on which the address of a new contract depends.
func TestACreationGetsTheAddressThatItWouldOnTheChain(t *testing.T) {
	t.Parallel()
	factory := common.HexToAddress("0xc0ffee00000000000000000000000000000000c3")
	// It hands what it is paid to a new, empty contract.
	code := program.New().Push(0).Push(0).Op(vm.CALLVALUE, vm.CREATE)
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{factory: code.Bytes()}})
	for range 3 {
		node.Do(t, factory, "create()")
	}
	nonce, err := node.NonceAt(t.Context(), factory, nil)
	gt.Must(t, err)
	next := crypto.CreateAddress(factory, nonce)
	const config = "chains: {local: {id: 1337, rpc: %q, safe_api: off}}\ntrusted: [{address: %s}]\nblocked: [%s]"
	paid := fromWallet(gt.Call(factory, "create()"))
	paid.Value = ether(1)
	if v := gt.Start(t, gt.Config(config, node.URL, factory, next)).Check(t, paid); v.Decision != reject {
		t.Errorf("paying the blocked %s is %s: %+v", next, v.Decision, v.Findings)
	}
}

// The four requests are the same as on a chain with no such fee.
func TestARollupsFeeTakesNoRoundTrip(t *testing.T) {
	t.Parallel()
	oracle := common.HexToAddress("0x420000000000000000000000000000000000000F")
	node := gt.StartNode(t, devnet.Options{ChainID: 10, Code: map[common.Address][]byte{oracle: devnet.Code("FeeOracle")}})
	endpoint := relay.Start(t, node.URL)
	guard := gt.Start(t, gt.Config("chains: {optimism: {rpc: %q, safe_api: off}}\ntrusted: [{address: %s}]", endpoint.URL, gadget))
	for i := range 4 {
		node.Mine()
		endpoint.Take()
		v := guard.Check(t, fromWallet(gt.Call(gadget, "readSlots(uint256)", i+1)))
		if v.Effects.Fee.L1.IsZero() {
			t.Fatalf("call %d has no L1 fee", i)
		}
		if requests := endpoint.Take(); i > 0 && len(requests) != 4 {
			t.Errorf("call %d took %d requests: %s", i, len(requests), gt.JSON(t, requests[len(requests)-1]))
		}
	}
}

// The node holds back the state until it is asked for the estimate, which it never is if that waits for the state.
func TestTheNodesCountOfGasTakesNoRoundTrip(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]uint64{"arbitrum": 42161, "monad": 143} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: id}).URL)
			guard := gt.Start(t, gt.Config("chains: {%s: {rpc: %q, safe_api: off}}", name, endpoint.URL))
			estimates := holdStateUntilEstimate(endpoint)
			gt.Expect(t, guard.Check(t, fromWallet(gt.Tx{To: friend, Value: ether(1)})), safe)
			if estimates.Load() != 1 {
				t.Errorf("the node was asked for %d estimates", estimates.Load())
			}
		})
	}
}

// holdStateUntilEstimate returns the count of the estimates that the node is asked for.
func holdStateUntilEstimate(endpoint *relay.Relay) *atomic.Int32 {
	estimates := new(atomic.Int32)
	isEstimating := make(chan struct{})
	endpoint.OnRequest(func(_ http.ResponseWriter, r *http.Request, calls []relay.Call) bool {
		for _, call := range calls {
			if call.Method == "eth_estimateGas" && estimates.Add(1) == 1 {
				close(isEstimating)
			}
			if call.Method == "eth_getTransactionCount" {
				select {
				case <-isEstimating:
				case <-r.Context().Done():
				}
			}
		}
		return false
	})
	return estimates
}
