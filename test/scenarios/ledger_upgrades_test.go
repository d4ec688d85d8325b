package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// signDelegation asks about an EIP-7702 authorisation, and signs it.
func (w *watched) signDelegation(to common.Address, later uint64) types.SetCodeAuthorization {
	w.t.Helper()
	nonce := *w.withNonce(gt.Tx{}, later).Nonce
	w.allowed(map[string]any{"from": wallet, "authorization": map[string]any{"address": to, "chainId": w.node.ChainID, "nonce": nonce}})
	unsigned := types.SetCodeAuthorization{ChainID: *uint256.NewInt(w.node.ChainID), Address: to, Nonce: nonce}
	authorisation, err := types.SignSetCode(devnet.Wallet.Key, unsigned)
	gt.Must(w.t, err)
	return authorisation
}

// sponsor has someone who is not watched put an authorisation on the chain.
func (w *watched) sponsor(authorisation types.SetCodeAuthorization) {
	w.t.Helper()
	chainID := uint256.NewInt(w.node.ChainID)
	tx := types.MustSignNewTx(devnet.Faucet.Key, types.LatestSignerForChainID(chainID.ToBig()), &types.SetCodeTx{
		ChainID: chainID, Nonce: w.faucetsNonce(), To: alarm, Gas: 100_000, AuthList: []types.SetCodeAuthorization{authorisation},
		GasTipCap: uint256.NewInt(params.GWei), GasFeeCap: uint256.NewInt(10 * params.GWei),
	})
	gt.Must(w.t, w.node.SendTransaction(w.t.Context(), tx))
	w.node.Mine()
}

// The wallet is a plain key when its batch is judged, and upgrades itself to send that. No receipt shows the 8 ETH that the batch costs.
func TestAKeyThatIsUpgradedAfterItsVerdictStillPaysForIt(t *testing.T) {
	t.Parallel()
	// This pot pays all its coin to the friend when it is called with any data.
	pot := common.Address{0x53}
	potCode := common.FromHex("0x3660055700" + "5b6000600060006000" + "4773" + friend.Hex()[2:] + "5af100")
	payout := gt.Tx{To: pot, Value: common.Big0, Data: gt.Call(pot, "sweep(address)", friend).Data}
	payment := gt.Tx{To: friend, Value: ether(8)}
	for name, tc := range map[string]struct {
		call           gt.Tx
		isClearedAgain bool
	}{
		"a payout":                       {payout, false},
		"a payout, and then no code":     {payout, true},
		"its own coin":                   {payment, false},
		"its own coin, and then no code": {payment, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// This delegate stands for one that makes the wallet's signed calls when a sponsor submits them.
			account := common.Address{0x54}
			accountCode := program.New().Mstore(tc.call.Data, 0).Call(nil, tc.call.To, tc.call.Value, 0, len(tc.call.Data), 0, 0).Bytes()
			// The relay brings as much coin as the call sends, so the wallet's balance shows nothing.
			relay := common.Address{0x55}
			relayCode := program.New().Call(nil, wallet, tc.call.Value, 0, 0, 0, 0).Bytes()
			node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{pot: potCode, account: accountCode, relay: relayCode}})
			trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}, {address: %s, delegate: true}]", pot, friend, account)
			limits := "limits: [{asset: native, per_day: 10}]"
			w := watch(t, node, limits, trusted)
			before := w.coinOfFriend()

			w.byOther(gt.Tx{To: pot, Value: ether(8)})
			w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{tc.call}})
			upgrade := w.signDelegation(account, 0)
			clearing := w.signDelegation(common.Address{}, 1)
			// The guard is stopped meanwhile, so that its watcher reads all of this in one step.
			gt.Must(t, w.guard.Stop())
			w.sponsor(upgrade)
			w.byOther(gt.Tx{To: relay, Value: tc.call.Value})
			if tc.isClearedAgain {
				w.sponsor(clearing)
			}
			w.guard = gt.StartAt(t, w.guard.Home, w.guard.Clock, watchingConfig(node, limits, trusted))
			w.catchUp()
			w.pass(expired)
			w.catchUp()
			w.catchUp()
			w.payCoinIfSafe(9)
			w.expectFriendGained(before, 8)
		})
	}
}
