package scenarios

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// An execution that has only approvals names no nonce of the Safe's. The other owner can approve it for any nonce later.
func TestAnExecutionWithOnlyApprovalsHasNoRival(t *testing.T) {
	t.Parallel()
	node := funded(t)
	coOwner := devnet.NewAccount("owner")
	for name := "owner"; coOwner.Address.Cmp(wallet) > 0; name += "'" {
		coOwner = devnet.NewAccount(name)
	}
	_, err := node.Send(t.Context(), devnet.Faucet, coOwner.Address, ether(1), nil)
	gt.Must(t, err)
	treasury, err := node.NewSafe(t.Context(), coOwner, devnet.Wallet)
	gt.Must(t, err)
	w := watch(t, node, "", cappedSafe(treasury.Address))
	approveFor := func(nonce uint64) {
		hash, err := treasury.Hash(t.Context(), treasury.Tx(nonce, friend, ether(9), nil))
		gt.Must(t, err)
		_, err = node.Send(t.Context(), coOwner, treasury.Address, nil, devnet.Calldata("approveHash(bytes32)", hash))
		gt.Must(t, err)
	}
	approvalOf := func(owner common.Address) []byte {
		return slices.Concat(common.LeftPadBytes(owner[:], 32), make([]byte, 32), []byte{1})
	}
	execution := gt.Call(treasury.Address, "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
		friend, ether(9), []byte{}, uint8(0), 0, 0, 0, common.Address{}, common.Address{},
		slices.Concat(approvalOf(coOwner.Address), approvalOf(wallet)))

	approveFor(0)
	allowed := uint64(0)
	for later := range uint64(5) {
		if w.guard.Check(t, fromWallet(w.withNonce(execution, later))).Authorises {
			allowed++
		}
	}
	for nonce := range allowed {
		approveFor(nonce)
		node.Mined(t, execution)
	}
	left, err := node.BalanceAt(t.Context(), treasury.Address, nil)
	gt.Must(t, err)
	if lost := new(big.Int).Sub(ether(100), left); lost.Cmp(ether(9)) != 0 {
		t.Errorf("%d wei left under a budget of 10 ETH", lost)
	}
}
