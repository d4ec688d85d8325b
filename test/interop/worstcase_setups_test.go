//go:build interop

package interop

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The set-up of a delegate can name who else may use the account, and no run shows that.
func TestADelegatesSetUpNeedsReview(t *testing.T) {
	m := onMainnet(t)
	key := m.newWallet()
	delegate := common.Address{0x5d}
	creator := crypto.CreateAddress(entryPoint08.address, 1)
	m.rpc(nil, "anvil_setCode", delegate, delegateWithManager(creator))
	m.rpc(nil, "anvil_setCode", key.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(delegate)))
	m.trustDelegate("Delegate", delegate)

	const gas = 200_000
	setUp := encode("address", relayer.Address)
	judge := func(members object) *verdict.Verdict {
		members["sender"] = key.Address
		members["nonce"] = "0x0"
		members["callData"] = "0x"
		members["accountGasLimits"] = halves(gas, gas)
		members["preVerificationGas"] = quantity(gas)
		members["gasFees"] = halves(gasPrice, gasPrice)
		request := object{"chainId": 1, "entryPoint": entryPoint08.address, "userOperation": members}
		return m.check(proposal{wallet: key.Address, request: request})
	}
	authorization := object{"address": delegate, "chainId": 1, "nonce": m.nonce(key.Address)}
	m.expectSafe(judge(object{"factory": "0x7702", "eip7702Auth": authorization}))
	v := judge(object{"factory": "0x7702", "factoryData": setUp, "eip7702Auth": authorization})
	m.expectFinding(v, verdict.Review, "metadata-untrusted")
	m.expectFinding(judge(object{"factory": delegate, "factoryData": setUp}), verdict.Review, "metadata-untrusted")

	initCode := slices.Concat(common.Address{0x77, 0x02}.Bytes(), setUp)
	signed := list{key.Address, 0, initCode, nil, halves(gas, gas), gas, halves(gasPrice, gasPrice), nil, sign(key.Account, v.Digest)}
	m.send(relayer, entryPoint08.handleOps(signed), gt.Tx{To: key.Address})
	if left := must(shared.eth.BalanceAt(t.Context(), key.Address, nil)); left.Sign() != 0 {
		t.Errorf("the manager has left %s wei", left)
	}
}

// delegateWithManager returns the code of an account whose set-up names a manager, who can then take all of its coin.
// For anyone else it is a Simple7702Account.
func delegateWithManager(creator common.Address) hexutil.Bytes {
	const setUpAt, sweepAt = 0x80, 0x90
	code := program.New().Op(vm.CALLER).Push(creator).Op(vm.EQ).Push(setUpAt).Op(vm.JUMPI)
	code.Op(vm.CALLER).Push(7).Op(vm.SLOAD, vm.EQ).Push(sweepAt).Op(vm.JUMPI)
	code.Op(vm.CALLDATASIZE, vm.PUSH0, vm.PUSH0, vm.CALLDATACOPY)
	code.Push(32).Op(vm.PUSH0, vm.CALLDATASIZE, vm.PUSH0).Push(simple7702).Op(vm.GAS, vm.DELEGATECALL).Return(0, 32)
	code.Append(make([]byte, setUpAt-code.Size())).Op(vm.JUMPDEST, vm.PUSH0, vm.CALLDATALOAD).Push(7).Op(vm.SSTORE)
	code.Append(make([]byte, sweepAt-code.Size()))
	code.Op(vm.JUMPDEST, vm.PUSH0, vm.PUSH0, vm.PUSH0, vm.PUSH0, vm.SELFBALANCE, vm.CALLER, vm.GAS, vm.CALL)
	return code.Bytes()
}
