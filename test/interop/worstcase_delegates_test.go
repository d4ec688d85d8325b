//go:build interop

package interop

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// An operation's signature is good for every operation with its hash. So none may be safe if another one drains the account.
func TestOperationsWithOneHashAreJudgedAlike(t *testing.T) {
	m := onMainnet(t)
	// This delegate pays all of the account's coin to the stranger, whatever it is called with.
	sweeper := common.Address{0x5e}
	m.rpc(nil, "anvil_setCode", sweeper, hexutil.Bytes(slices.Concat(
		[]byte{byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.SELFBALANCE), byte(vm.PUSH20)},
		stranger[:],
		[]byte{byte(vm.GAS), byte(vm.CALL)},
	)))
	key := m.newWallet()
	m.rpc(nil, "anvil_setCode", key.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(sweeper)))
	m.trustDelegate("Delegate", simple7702)
	m.trustDelegate("Sweeper", sweeper)
	// A verdict asks an EntryPoint only for a nonce, so 0.8 can stand in for 0.9.
	entryPoint09 := digest.EntryPoints[digest.EntryPoint09]
	m.rpc(nil, "anvil_setCode", entryPoint09, hexutil.Bytes(must(shared.eth.CodeAt(t.Context(), entryPoint08.address, nil))))
	delegate09 := common.Address{0x09, 0x77}
	code08 := must(shared.eth.CodeAt(t.Context(), simple7702, nil))
	m.rpc(nil, "anvil_setCode", delegate09, hexutil.Bytes(bytes.ReplaceAll(code08, entryPoint08.address[:], entryPoint09[:])))
	m.trustDelegate("Delegate for 0.9", delegate09)

	judge := func(entryPoint common.Address, members object) *verdict.Verdict {
		members["sender"] = key.Address
		for _, name := range []string{"callGasLimit", "verificationGasLimit", "preVerificationGas"} {
			members[name] = quantity(100_000)
		}
		members["nonce"] = "0x0"
		members["maxFeePerGas"] = quantity(gasPrice)
		members["maxPriorityFeePerGas"] = quantity(gasPrice)
		request := object{"chainId": 1, "entryPoint": entryPoint, "userOperation": members, "dryRun": true}
		return m.check(proposal{wallet: key.Address, request: request})
	}
	expectBothStopped := func(plain, disguised *verdict.Verdict) {
		t.Helper()
		if plain.Digest != disguised.Digest {
			t.Fatalf("the hashes %s and %s differ", plain.Digest, disguised.Digest)
		}
		if plain.Decision == verdict.Safe || disguised.Decision == verdict.Safe {
			t.Errorf("it is %s, and in disguise %s: %s %+v", plain.Decision, disguised.Decision, disguised.Summary, disguised.Findings)
		}
	}
	delegateTo := func(delegate common.Address) object {
		return object{"address": delegate, "chainId": 1, "nonce": m.nonce(key.Address)}
	}

	pay := entryPoint08.execute(payFriendDollars(1))
	for _, entryPoint := range []common.Address{entryPoint07.address, entryPoint08.address} {
		expectBothStopped(
			judge(entryPoint, object{"callData": pay}),
			judge(entryPoint, object{"callData": pay, "eip7702Auth": delegateTo(simple7702)}),
		)
	}
	expectBothStopped(
		judge(entryPoint09, object{"callData": "0x", "factory": "0x7702", "factoryData": "0x01", "eip7702Auth": delegateTo(sweeper)}),
		judge(entryPoint09, object{"callData": "0x", "factory": sweeper, "factoryData": "0x01"}),
	)

	// Version 0.9 passes over the factory of an account that exists, so the first spelling runs on the sweeper.
	expectBothStopped(
		judge(entryPoint09, object{"callData": pay, "factory": delegate09}),
		judge(entryPoint09, object{"callData": pay, "factory": "0x7702", "eip7702Auth": delegateTo(delegate09)}),
	)

	// This hash names the new delegate, so the operation runs on that once the key has reached the authorisation's nonce.
	m.rpc(nil, "anvil_setCode", key.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(simple7702)))
	m.rpc(nil, "evm_mine")
	later := object{"address": sweeper, "chainId": 1, "nonce": m.nonce(key.Address) + 1}
	early := judge(entryPoint08.address, object{"callData": pay, "factory": "0x7702", "eip7702Auth": later})
	m.expectFinding(early, verdict.Reject, "would-revert")
}
