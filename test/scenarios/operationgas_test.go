package scenarios

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// executorCode takes any call for execute(address,uint256,bytes) with up to a word of data.
func executorCode() []byte {
	const toAt, valueAt, lengthAt, dataAt = 4, 36, 100, 132
	code := stopIfSo(program.New().Op(vm.CALLDATASIZE, vm.ISZERO))
	code.Push(dataAt).Op(vm.CALLDATALOAD).Push(0).Op(vm.MSTORE)
	code.Push(0).Push(0).Push(lengthAt).Op(vm.CALLDATALOAD).Push(0)
	code.Push(valueAt).Op(vm.CALLDATALOAD).Push(toAt).Op(vm.CALLDATALOAD, vm.GAS, vm.CALL)
	return failIfSo(code.Op(vm.ISZERO)).Bytes()
}

func TestACallGasLimitIsRunOnChainsWithTheirOwnGas(t *testing.T) {
	t.Parallel()
	account := common.Address{0xac, 0xc0}
	entryPoint := common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032")
	code := map[common.Address][]byte{
		account: executorCode(),
		// Every nonce and deposit is zero there.
		entryPoint: program.New().Return(0, 32).Bytes(),
		// It never reads its gas, and goes on if its call runs out.
		forwarder: thenForward(stopIfSo(program.New().StaticCall(nil, toiler, 0, 0, 0, 0).Op(vm.ISZERO))),
		toiler:    toilerCode,
	}
	payment := devnet.Calldata("execute(address,uint256,bytes)", forwarder, devnet.Units(1, 18), []byte(devnet.Calldata("forward()")))
	for name, chainID := range map[string]uint64{"ethereum": 1, "arbitrum": 42161, "monad": 143} {
		t.Run(name, func(t *testing.T) {
			node := gt.StartNode(t, devnet.Options{ChainID: chainID, Code: code})
			node.Mined(t, gt.Tx{To: account, Value: devnet.Units(50, 18)})
			const config = "chains: {%s: {rpc: [%q], poll: 24h, safe_api: \"off\"}}\nwallets: [{address: %s, limits: [%s]}]"
			guard := gt.Start(t, gt.Config(config, name, node.URL, account, ample("native")))
			for limit, isShort := range map[uint64]bool{1_000_000: true, 2_200_000: false} {
				operation := map[string]any{
					"sender": account, "nonce": 0, "callData": payment, "callGasLimit": limit,
					"verificationGasLimit": 100_000, "preVerificationGas": 50_000, "maxFeePerGas": 1, "maxPriorityFeePerGas": 1,
				}
				expectDivergence(t, guard.Check(t, map[string]any{"entryPoint": entryPoint, "userOperation": operation}), isShort)
			}
		})
	}
}
