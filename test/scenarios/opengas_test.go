package scenarios

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// These requests leave a gas limit to the wallet, which asks its node.

var glutton = common.Address{0x91, 0x07}

// gluttonCode does nothing if it has over 14 million gas, as in a simulation. It fails with under 10 million, so that a wallet's
// estimate lies between the two, and there it burns all the gas. If it has to be woken, its first call does only that.
func gluttonCode(mustBeWoken bool) []byte {
	const (
		stop    = 4
		wake    = 6
		fail    = 13
		start   = 15
		blake2F = 9
	)
	code := program.New().Jump(start).Op(vm.STOP)
	code.Op(vm.JUMPDEST, vm.STOP)
	code.Op(vm.JUMPDEST).Sstore(0, 1).Op(vm.STOP)
	code.Op(vm.JUMPDEST, vm.INVALID)
	code.Op(vm.JUMPDEST)
	if mustBeWoken {
		code.Push(0).Op(vm.SLOAD, vm.ISZERO).Push(wake).Op(vm.JUMPI)
	}
	code.Push(14_000_000).Op(vm.GAS, vm.GT).Push(stop).Op(vm.JUMPI)
	code.Push(10_000_000).Op(vm.GAS, vm.LT).Push(fail).Op(vm.JUMPI)
	// This precompile refuses an empty input, and keeps the gas.
	return code.StaticCall(nil, blake2F, 0, 0, 0, 0).Bytes()
}

func batchOf(calls ...gt.Tx) map[string]any { return map[string]any{"from": wallet, "calls": calls} }

// sendAsEstimated mines the calls one by one, and returns the sum of the node's estimates.
func sendAsEstimated(t *testing.T, node gt.Node, calls ...gt.Tx) (gas uint64) {
	t.Helper()
	for _, call := range calls {
		estimate, err := node.EstimateGas(t.Context(), ethereum.CallMsg{From: wallet, To: &call.To, Data: call.Data})
		gt.Must(t, err)
		gas += estimate
		node.Mined(t, call)
	}
	return gas
}

func expectGasReserved(t *testing.T, v *verdict.Verdict, gas uint64) {
	t.Helper()
	fee := v.Effects.Fee
	if fee == nil {
		t.Fatalf("%s has no fee: %+v", v.Decision, v.Findings)
	}
	// Two estimates of one call may differ by the tolerance of the node's search.
	reserved := new(big.Int).Div(fee.Max.Big(), fee.GasPrice.Big()).Uint64()
	if reserved < gas-gas/50 || reserved > gas+gas/50 {
		t.Errorf("%s reserves %d gas, and the wallet signs for %d", v.Decision, reserved, gas)
	}
}

func TestAnOpenGasLimitCountsAsTheWalletsEstimate(t *testing.T) {
	t.Parallel()
	poke := gt.Call(glutton, "poke()")
	for name, calls := range map[string][]gt.Tx{"transaction": {poke}, "batch": {poke, poke, poke}} {
		t.Run(name, func(t *testing.T) {
			isBatch := len(calls) > 1
			node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{glutton: gluttonCode(isBatch)}})
			var request any = poke
			if isBatch {
				request = batchOf(calls...)
			}
			v := guardOn(t, "ethereum", node.URL, usdc).Check(t, request)
			gt.Expect(t, v, safe, "call-undescribed")
			expectGasReserved(t, v, sendAsEstimated(t, node, calls...))
		})
	}
}

func TestAnOpenGasLimitCannotPassTheFeeBudget(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{glutton: gluttonCode(false)}})
	guard := guardOn(t, "ethereum", node.URL, usdc)
	poke := gt.Call(glutton, "poke()")
	poke.MaxFeePerGas = 10 * params.GWei
	poke.MaxPriorityFeePerGas = params.GWei
	before, err := node.BalanceAt(t.Context(), wallet, nil)
	gt.Must(t, err)

	allowed := 0
	for range 12 {
		if guard.Check(t, poke).Authorises {
			allowed++
		}
	}
	for range allowed {
		node.Mined(t, poke)
	}
	after, err := node.BalanceAt(t.Context(), wallet, nil)
	gt.Must(t, err)
	if paid := before.Sub(before, after); paid.Cmp(devnet.Units(1, 17)) > 0 {
		t.Errorf("%d transactions were allowed, and have cost %s wei of a budget of 0.1 ETH", allowed, paid)
	}
}

// dearerNode stands for Monad, whose state costs more gas. It asks three times as much as go-ethereum.
func dearerNode(t *testing.T, node gt.Node) *relay.Relay {
	t.Helper()
	dearer := relay.Start(t, node.URL)
	dearer.OnCall(func(call *relay.Call) string {
		if call.Method != "eth_estimateGas" {
			return ""
		}
		var arguments []any
		for _, param := range call.Params {
			arguments = append(arguments, param)
		}
		var gas hexutil.Uint64
		if node.Client.Client().CallContext(t.Context(), &gas, call.Method, arguments...) != nil {
			return ""
		}
		return relay.Result(fmt.Sprintf("%q", 3*gas))
	})
	return dearer
}

func TestMonadBillsEachCallOfABatchAtItsOwnPrices(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 143})
	fund(t, node, usdc, "TEST", 6)
	guard := guardOn(t, "monad", dearerNode(t, node).URL, usdc)
	// The second call works only after the first.
	calls := []gt.Tx{
		gt.Call(usdc, approve, wallet, dollars(5)),
		gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, friend, dollars(5)),
	}
	v := guard.Check(t, batchOf(calls...))
	expectGasReserved(t, v, 3*sendAsEstimated(t, node, calls...))
	if fee := v.Effects.Fee; fee.Total.Cmp(fee.Max) != 0 {
		t.Errorf("fee = %+v, want the whole limits to be charged", fee)
	}
}

// The state that native code leaves is not known here, so the node cannot be asked about the call after it.
func TestACallThatCannotBeEstimatedCountsAsTheGasCap(t *testing.T) {
	t.Parallel()
	const monadsCap = 30_000_000
	native := common.HexToAddress("0x1000")
	node := gt.StartNode(t, devnet.Options{ChainID: 143, Code: map[common.Address][]byte{native: devnet.Code("Token")}})
	fund(t, node, native, "NAT", 6)
	payment := gt.Call(native, transfer, friend, 1)
	v := guardOn(t, "monad", node.URL, native).Check(t, batchOf(payment, payment))
	gt.Expect(t, v, safe)
	expectGasReserved(t, v, sendAsEstimated(t, node, payment)+monadsCap)
}

func TestALongBatchOfPaymentsNeedsNoEstimate(t *testing.T) {
	t.Parallel()
	const count = 500
	node := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 143}).URL)
	node.Without("eth_estimateGas")
	v := guardOn(t, "monad", node.URL, usdc).Check(t, batchOf(slices.Repeat([]gt.Tx{{To: friend, Value: common.Big1}}, count)...))
	expectGasReserved(t, v, count*params.TxGas)
}

func TestEstimatesCarryBoundedState(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 143})
	fund(t, node, usdc, "TEST", 6)
	guard := guardOn(t, "monad", node.URL, usdc)
	var payouts []gt.Tx
	for i := range 300 {
		payee := common.BytesToAddress(crypto.Keccak256(fmt.Append(nil, "payee ", i)))
		payouts = append(payouts, gt.Call(usdc, transfer, payee, 1))
	}
	if v := guard.Check(t, batchOf(payouts[:200]...)); v.Effects.Fee == nil {
		t.Errorf("200 payouts have no fee: %+v", v.Findings)
	}
	v := guard.Check(t, batchOf(payouts...))
	asksForLimits := func(finding verdict.Finding) bool {
		return strings.Contains(finding.Message, "name the calls' gas limits")
	}
	if v.Authorises || !slices.ContainsFunc(v.Findings, asksForLimits) {
		t.Errorf("300 payouts are %s: %+v", v.Decision, v.Findings)
	}
}
