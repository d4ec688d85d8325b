package simulate_test

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// geth turns a precompile off if a simulation overrides its account, even if only the balance.
func TestAPaymentToAPrecompileDoesNotTurnItOff(t *testing.T) {
	t.Parallel()
	const identity = 4
	native := common.Address{0x57}
	tipper := common.Address{0x71}
	probe := common.Address{0x72}
	// The probe reaches native code, and then returns the coin that it is sent only if the precompile gives no output.
	probeCode := program.New().Push(0).Op(vm.DUP1, vm.DUP1, vm.DUP1).Push(native).Push(0).Op(vm.STATICCALL)
	probeCode.Push(0).Op(vm.DUP1).Push(1).Push(0).Push(identity).Op(vm.GAS, vm.STATICCALL, vm.RETURNDATASIZE)
	probeCode.Push(probeCode.Size()+5).Op(vm.JUMPI, vm.CALLER, vm.SELFDESTRUCT, vm.JUMPDEST)
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		native: common.FromHex("0xeff00000"),
		tipper: program.New().Call(nil, identity, 1, 0, 0, 0, 0).Bytes(),
		probe:  probeCode.Bytes(),
	}})
	tip := gt.Tx{To: tipper, Value: common.Big1, Nonce: new(uint64(0))}
	payment := gt.Tx{To: probe, Value: common.Big2, Nonce: new(uint64(1))}

	t.Run("pending", func(t *testing.T) {
		queued := jobOf(transaction(payment))
		queued.Queue.Ahead = []verdict.Subject{transaction(tip)}
		expectChanges(t, connect(t, node, node.URL, chain.Ethereum).run(t, queued), change(coin, -2))
	})
	t.Run("in a traced batch", func(t *testing.T) {
		tracing := relay.Start(t, node.URL)
		tracing.Without("eth_simulateV1")
		f := connect(t, node, tracing.URL, chain.Ethereum)
		expectChanges(t, f.run(t, jobOf(batch(tip, payment))), change(coin, -3))
	})
}
