package scenarios

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// These contracts tell a simulation from the node's estimate, or from the chain, without reading their block or their gas outright.

var multicall3 = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")

// getter returns what an instruction reads, as Multicall3's getBlockNumber and its like do.
func getter(read vm.OpCode) []byte {
	return program.New().Op(read).Push(0).Op(vm.MSTORE).Return(0, 32).Bytes()
}

// askMulticall leaves the getter's answer on the stack.
func askMulticall() *program.Program {
	return program.New().StaticCall(nil, multicall3, 0, 0, 0, 32).Op(vm.POP).Push(0).Op(vm.MLOAD)
}

// isPastArgument replaces the top of the stack with whether that is above the call's argument.
func isPastArgument(code *program.Program) *program.Program {
	return code.Push(4).Op(vm.CALLDATALOAD, vm.LT)
}

// ticker is a way to read something that rises from block to block.
type ticker struct {
	read *program.Program
	// lent is the instruction that Multicall3 runs for it.
	lent        vm.OpCode
	isAmsterdam bool
	atHead      func(*types.Header) uint64
	// soon is how far it rises while a transaction may wait.
	soon uint64
}

func tickers() map[string]ticker {
	number := func(head *types.Header) uint64 { return head.Number.Uint64() }
	slot := func(head *types.Header) uint64 { return *head.SlotNumber }
	seconds := func(head *types.Header) uint64 { return head.Time }
	return map[string]ticker{
		"the time":                 {read: program.New().Op(vm.TIMESTAMP), atHead: seconds, soon: 1800},
		"the slot":                 {read: program.New().Op(vm.SLOTNUM), isAmsterdam: true, atHead: slot, soon: 10},
		"the number of Multicall3": {read: askMulticall(), lent: vm.NUMBER, atHead: number, soon: 10},
		"the time of Multicall3":   {read: askMulticall(), lent: vm.TIMESTAMP, atHead: seconds, soon: 1800},
	}
}

// start runs a node with one contract, and returns what the ticker shows in its head.
func (c ticker) start(t *testing.T, contract common.Address, code []byte) (gt.Node, uint64) {
	t.Helper()
	deployed := map[common.Address][]byte{contract: code, multicall3: getter(c.lent)}
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Amsterdam: c.isAmsterdam, Code: deployed})
	head, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	return node, c.atHead(head)
}

// A node estimates in the head's block, and a run is in the next.
func TestAContractThatIsCheapOnlyAfterTheHeadIsEstimated(t *testing.T) {
	t.Parallel()
	for name, c := range tickers() {
		t.Run(name, func(t *testing.T) {
			node, now := c.start(t, glutton, thenGreedy(stopIfSo(isPastArgument(c.read))))
			poke := gt.Call(glutton, "poke(uint256)", int(now))
			poke.GasPrice = 2 * params.GWei
			expectGasReserved(t, guardOn(t, "ethereum", node.URL, usdc).Check(t, poke), estimateAtPrice(t, node, poke))
		})
	}
}

func TestAPaymentThatDependsOnAnyClockDiverges(t *testing.T) {
	t.Parallel()
	for name, c := range tickers() {
		t.Run(name, func(t *testing.T) {
			node, now := c.start(t, forwarder, thenForward(stopIfSo(isPastArgument(c.read))))
			payment := gt.Call(forwarder, "forward(uint256)", int(now+c.soon)).Paying(devnet.Units(1, 18))
			expectDivergence(t, guardOn(t, "ethereum", node.URL, usdc).Check(t, payment), true)
		})
	}
}

// A run is free, and an estimate at a price first takes the fee from the wallet, which starts with whole coins.
func TestAContractThatReadsItsSendersBalanceIsEstimated(t *testing.T) {
	t.Parallel()
	isUncharged := program.New().Push(uint64(params.Ether)).Op(vm.ORIGIN, vm.BALANCE, vm.MOD, vm.ISZERO)
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{glutton: thenGreedy(stopIfSo(isUncharged))}})
	poke := gt.Call(glutton, "poke()")
	poke.GasPrice = 2 * params.GWei
	expectGasReserved(t, guardOn(t, "ethereum", node.URL, usdc).Check(t, poke), estimateAtPrice(t, node, poke))
}

// estimateAtPrice returns what a wallet signs for a glutton's call, if it has filled in its price first.
func estimateAtPrice(t *testing.T, node gt.Node, poke gt.Tx) uint64 {
	t.Helper()
	priced := ethereum.CallMsg{From: wallet, To: &poke.To, Data: poke.Data, GasPrice: big.NewInt(2 * params.GWei)}
	gas, err := node.EstimateGas(t.Context(), priced)
	gt.Must(t, err)
	if gas < 10_000_000 {
		t.Fatalf("the node estimates only %d gas", gas)
	}
	return gas
}

// viem fills in the prices that a request leaves open before it has the gas estimated.
func TestAnEstimateHasThePricesThatAWalletFillsIn(t *testing.T) {
	t.Parallel()
	code := map[common.Address][]byte{glutton: thenGreedy(stopIfSo(program.New().Op(vm.GASPRICE, vm.ISZERO)))}
	for name, chainID := range map[string]uint64{"ethereum": 1, "arbitrum": 42161} {
		t.Run(name, func(t *testing.T) {
			node := gt.StartNode(t, devnet.Options{ChainID: chainID, Code: code})
			poke := gt.Call(glutton, "poke()")
			expectGasReserved(t, guardOn(t, name, node.URL, usdc).Check(t, poke), estimateAtPrice(t, node, poke))
		})
	}
}
