package signer_test

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/holiman/uint256"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// sweeper has code that pays all of its account's coin to the stranger, whatever it is called with.
var (
	sweeper     = common.Address{0x5e}
	sweeperCode = slices.Concat(
		[]byte{byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.PUSH0), byte(vm.SELFBALANCE), byte(vm.PUSH20)},
		stranger[:],
		[]byte{byte(vm.GAS), byte(vm.CALL)},
	)
)

func delegation(chainID uint64, delegate common.Address, nonce uint64) types.SetCodeAuthorization {
	return types.SetCodeAuthorization{ChainID: *uint256.NewInt(chainID), Address: delegate, Nonce: nonce}
}

// testUnsignedDelegation hides a drain behind an authorisation that would take the wallet's code away, if the chain did not skip it.
func testUnsignedDelegation(t *testing.T, a *agent) {
	signed, err := types.SignSetCode(a.Key, delegation(1337, sweeper, 1))
	gt.Must(t, err)
	setUp := types.MustSignNewTx(a.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.SetCodeTx{
		ChainID: uint256.NewInt(1337), To: friend, Gas: 100_000, GasFeeCap: uint256.NewInt(3e9), GasTipCap: uint256.NewInt(1e9),
		AuthList: []types.SetCodeAuthorization{signed},
	})
	gt.Must(t, a.node.SendTransaction(t.Context(), setUp))
	a.expectMined(2)

	sweep := object{"to": a.Address, "gas": "0x30000"}
	expectError(t, a.ask("eth_sendTransaction", sweep), -32003, "not sent")
	sweep["authorizationList"] = []types.SetCodeAuthorization{delegation(1337, common.Address{}, 3)}
	reply := a.ask("eth_sendTransaction", sweep)
	a.expectMined(2)
	left, err := a.node.BalanceAt(t.Context(), a.Address, nil)
	gt.Must(t, err)
	if left.Cmp(ether(99)) < 0 {
		t.Errorf("the wallet has %s wei left", left)
	}
	expectError(t, reply, -32602, "is not signed")
}

// testStoppedDelegation looks for authorisations in all that the node is asked. Whoever runs it could submit them.
func testStoppedDelegation(t *testing.T, a *agent) {
	ours, err := types.SignSetCode(a.Key, delegation(1337, sweeper, 1))
	gt.Must(t, err)
	anotherWallets, err := types.SignSetCode(a.wallets[0].Key, delegation(0, sweeper, 0))
	gt.Must(t, err)
	for _, signed := range []types.SetCodeAuthorization{ours, anotherWallets} {
		a.toNode.Take()
		tx := with(callWrapped(1, "deposit()"), "authorizationList", []types.SetCodeAuthorization{signed})
		expectError(t, a.ask("eth_sendTransaction", tx), -32003, "delegation-untrusted")
		for _, call := range slices.Concat(a.toNode.Take()...) {
			if strings.Contains(string(gt.JSON(t, call)), signed.R.Hex()) {
				t.Errorf("the node got the signature in %s", call.Method)
			}
		}
	}
}
