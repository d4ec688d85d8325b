package scenarios

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These contracts pay a friend the coin that they are sent, unless they are short of gas.

var (
	forwarder = common.Address{0xf0, 0x4d}
	toiler    = common.Address{0x70, 0x11}
	// toilerCode uses about two million gas.
	toilerCode = program.New().Push(1_000_000).Op(vm.MLOAD).Bytes()
)

const forwarded = params.Ether

func thenForward(code *program.Program) []byte {
	return code.Call(nil, friend, uint64(forwarded), 0, 0, 0, 0).Bytes()
}

func expectDivergence(t *testing.T, v *verdict.Verdict, isWanted bool) {
	t.Helper()
	diverges := slices.ContainsFunc(v.Findings, func(finding verdict.Finding) bool { return finding.Code == "simulation-divergence" })
	if diverges != isWanted || v.Authorises == isWanted {
		t.Errorf("%s, with the changes %v and the findings %+v", v.Decision, gt.Changes(v), v.Findings)
	}
}

func TestEachCallOfABatchRunsWithLittleGas(t *testing.T) {
	t.Parallel()
	code := thenForward(stopIfSo(program.New().Push(1_000_000).Op(vm.GAS, vm.LT)))
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{forwarder: code, toiler: toilerCode}})
	guard := guardOn(t, "ethereum", node.URL, usdc)
	payment := gt.Call(forwarder, "forward()").Paying(devnet.Units(1, 18))
	expectDivergence(t, guard.Check(t, payment), true)
	expectDivergence(t, guard.Check(t, batchOf(gt.Call(toiler, "toil()"), payment)), true)
}

func TestANamedLimitIsRunOnChainsWithTheirOwnGas(t *testing.T) {
	t.Parallel()
	// It never reads its gas, and goes on if its call runs out.
	code := thenForward(stopIfSo(program.New().StaticCall(nil, toiler, 0, 0, 0, 0).Op(vm.ISZERO)))
	for name, chainID := range map[string]uint64{"ethereum": 1, "arbitrum": 42161, "monad": 143} {
		t.Run(name, func(t *testing.T) {
			node := gt.StartNode(t, devnet.Options{ChainID: chainID, Code: map[common.Address][]byte{forwarder: code, toiler: toilerCode}})
			guard := guardOn(t, name, node.URL, usdc)
			payment := gt.Call(forwarder, "forward()").Paying(devnet.Units(1, 18))
			for limit, isShort := range map[uint64]bool{1_000_000: true, 2_200_000: false} {
				batch := batchOf(payment)
				batch["capabilities"] = map[string]any{"gasLimitOverride": map[string]any{"value": limit}}
				expectDivergence(t, guard.Check(t, batch), isShort)
				alone := payment
				alone.Gas = limit
				expectDivergence(t, guard.Check(t, alone), isShort)
			}
		})
	}
}
