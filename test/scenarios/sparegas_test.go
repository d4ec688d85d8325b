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

// These contracts have a wallet sign for far more gas than a run of them uses.

// ifSo adds code that runs only if the top of the stack is not zero. That code must not jump.
func ifSo(code, then *program.Program) *program.Program {
	const jumpSize = 5
	end := code.Size() + jumpSize + then.Size()
	code.Op(vm.ISZERO, vm.PUSH2).Append([]byte{byte(end >> 8), byte(end)}).Op(vm.JUMPI)
	return code.Append(then.Bytes()).Op(vm.JUMPDEST)
}

func stopIfSo(code *program.Program) *program.Program { return ifSo(code, program.New().Op(vm.STOP)) }

func failIfSo(code *program.Program) *program.Program {
	return ifSo(code, program.New().Op(vm.INVALID))
}

// burnAll calls a precompile that refuses an empty input, and keeps the gas.
func burnAll() *program.Program {
	const blake2F = 9
	return program.New().StaticCall(nil, blake2F, 0, 0, 0, 0).Op(vm.STOP)
}

// thenGreedy ends a contract with what gluttonCode does.
func thenGreedy(code *program.Program) []byte {
	stopIfSo(code.Push(14_000_000).Op(vm.GAS, vm.GT))
	failIfSo(code.Push(10_000_000).Op(vm.GAS, vm.LT))
	return code.Append(burnAll().Bytes()).Bytes()
}

// burnsOncePaid starts a contract that burns all its gas from the time that anyone has paid it.
func burnsOncePaid() *program.Program {
	code := stopIfSo(program.New().Op(vm.CALLVALUE))
	return ifSo(code.Op(vm.SELFBALANCE), burnAll())
}

// deepCode never reads its gas. It calls itself 350 deep, and each call holds back a 64th.
func deepCode() []byte {
	code := burnsOncePaid()
	ifSo(code.Push(350).Op(vm.CALLDATASIZE, vm.GT), program.New().Push(90_000).Op(vm.MLOAD, vm.STOP))
	code.Push(0).Push(0).Push(1).Op(vm.CALLDATASIZE, vm.ADD).Push(0).Op(vm.ADDRESS, vm.GAS, vm.STATICCALL)
	return failIfSo(code.Op(vm.ISZERO)).Bytes()
}

// expectFeesWithinBudget has the wallet sign each allowed request at the node's estimate.
// A stranger then pays the glutton, and they are mined.
func expectFeesWithinBudget(t *testing.T, node gt.Node, poke gt.Tx) {
	t.Helper()
	guard := guardOn(t, "ethereum", node.URL, usdc)
	poke.GasPrice = 3 * params.GWei
	price := new(big.Int).SetUint64(poke.GasPrice)
	gas, err := node.EstimateGas(t.Context(), ethereum.CallMsg{From: wallet, To: &poke.To, Data: poke.Data})
	gt.Must(t, err)
	allowed := 0
	for range 8 {
		if guard.Check(t, poke).Authorises {
			allowed++
		}
	}
	node.Mined(t, gt.Tx{To: glutton, Value: common.Big1})

	paid := new(big.Int)
	for range allowed {
		nonce, err := node.NonceAt(t.Context(), wallet, nil)
		gt.Must(t, err)
		tx := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(common.Big1),
			&types.LegacyTx{Nonce: nonce, To: &poke.To, Data: poke.Data, Gas: gas, GasPrice: price})
		gt.Must(t, node.SendTransaction(t.Context(), tx))
		node.Mine()
		receipt, err := node.TransactionReceipt(t.Context(), tx.Hash())
		gt.Must(t, err)
		paid.Add(paid, new(big.Int).Mul(price, new(big.Int).SetUint64(receipt.GasUsed)))
	}
	if allowed == 0 || paid.Cmp(devnet.Units(1, 17)) > 0 {
		t.Errorf("%d transactions were allowed, and have cost %s wei of a budget of 0.1 ETH", allowed, paid)
	}
}

func TestGasThatDeepCallsHoldBackCounts(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{glutton: deepCode()}})
	expectFeesWithinBudget(t, node, gt.Call(glutton, "poke()"))
}

// The trusted contract demands gas for its call, as a Safe does for safeTxGas.
func TestGasThatTrustedCodeDemandsCounts(t *testing.T) {
	t.Parallel()
	demanding := failIfSo(program.New().Push(10_000_000).Op(vm.GAS, vm.LT)).Call(nil, glutton, 0, 0, 0, 0, 0)
	code := map[common.Address][]byte{gadget: demanding.Bytes(), glutton: burnsOncePaid().Bytes()}
	expectFeesWithinBudget(t, gt.StartNode(t, devnet.Options{ChainID: 1, Code: code}), gt.Call(gadget, "poke()"))
}

// A wallet has the node estimate a transaction with the prices that it names.
func TestAnEstimateHasTheRequestsPrices(t *testing.T) {
	t.Parallel()
	code := map[common.Address][]byte{glutton: thenGreedy(stopIfSo(program.New().Op(vm.GASPRICE, vm.ISZERO)))}
	for name, chainID := range map[string]uint64{"ethereum": 1, "arbitrum": 42161} {
		t.Run(name, func(t *testing.T) {
			node := gt.StartNode(t, devnet.Options{ChainID: chainID, Code: code})
			poke := gt.Call(glutton, "poke()")
			poke.GasPrice = 2 * params.GWei
			priced := ethereum.CallMsg{From: wallet, To: &glutton, Data: poke.Data, GasPrice: big.NewInt(2 * params.GWei)}
			gas, err := node.EstimateGas(t.Context(), priced)
			gt.Must(t, err)
			expectGasReserved(t, guardOn(t, name, node.URL, usdc).Check(t, poke), gas)
		})
	}
}

// From Amsterdam on, a call with no value starts at 15,000 gas, so its code can bring it to what a payment costs.
func TestNoContractPassesForAPlainPayment(t *testing.T) {
	t.Parallel()
	const callGas, gasOfCheck = 15_000, 24
	padding := program.New()
	for range params.TxGas - callGas - gasOfCheck {
		padding.Op(vm.JUMPDEST)
	}
	code := map[common.Address][]byte{glutton: thenGreedy(padding)}
	node := gt.StartNode(t, devnet.Options{ChainID: 11155111, Amsterdam: true, Code: code})
	v := guardOn(t, "sepolia", node.URL, usdc).Check(t, gt.Tx{To: glutton})
	if v.Effects.Fee.Gas != params.TxGas {
		t.Fatalf("the run has used %d gas", v.Effects.Fee.Gas)
	}
	expectGasReserved(t, v, sendAsEstimated(t, node, gt.Tx{To: glutton}))
}

// A wallet may pass over an optional capability, as viem does when it sends the calls one by one.
func TestAnOptionalGasLimitIsStillOpen(t *testing.T) {
	t.Parallel()
	const limit = 70_000
	isAtLimit := program.New().Op(vm.GAS).Push(10).Op(vm.SHR).Push((limit - params.TxGas) >> 10).Op(vm.EQ)
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{glutton: thenGreedy(stopIfSo(isAtLimit))}})
	guard := guardOn(t, "ethereum", node.URL, usdc)
	poke := gt.Call(glutton, "poke()")
	withLimit := func(isOptional bool) map[string]any {
		batch := batchOf(poke)
		batch["capabilities"] = map[string]any{"gasLimitOverride": map[string]any{"value": limit, "optional": isOptional}}
		return batch
	}
	expectGasReserved(t, guard.Check(t, withLimit(false)), limit)
	v := guard.Check(t, withLimit(true))
	expectGasReserved(t, v, sendAsEstimated(t, node, poke))
}
