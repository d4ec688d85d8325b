package scenarios

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func dryBatch(calls ...gt.Tx) any { return map[string]any{"calls": calls, "dryRun": true} }

func TestAnUnstatedCallExcusesNoOther(t *testing.T) {
	t.Parallel()
	node := funded(t)
	drainer := devnet.At("Drainer")
	node.Do(t, drainer, "aim(address)", usdc)
	node.Do(t, usdc, approve, drainer, abi.MaxUint256)
	node.Do(t, usdc, approve, gadget, abi.MaxUint256)
	guard := gt.Start(t, gt.LocalConfig(node.URL, ample(usdc))+fmt.Sprintf("trusted: [{address: %s}]", gadget))
	idle := gt.Call(gadget, "readSlots(uint256)", 1)
	deposit := gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, gadget, dollars(7))))
	runScenarios(t, guard, map[string]scenario{
		"beside an idle call": {
			dryBatch(gt.Tx{To: drainer}, idle),
			review, "metadata-untrusted", "-1000 USDC", "changes by -1000 USDC, not 0",
		},
		"beside one in that token": {
			dryBatch(deposit, gt.Tx{To: drainer}),
			review, "metadata-untrusted", "-1000 USDC", "changes by -993 USDC, not 0",
		},
		"an honest pair": {dryBatch(pay(5), deposit), safe, "", "-12 USDC", ""},
	})
}

func TestWhatIsPaidOutOnTheWalletsBehalf(t *testing.T) {
	t.Parallel()
	node := funded(t)
	// The gadget stands for a lender that holds the wallet's deposit, and gives no token for it.
	node.Do(t, usdc, mint, gadget, dollars(500))
	node.Mined(t, gt.Tx{To: gadget, Value: ether(50)})
	guard := gt.Start(t, gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 100, hard_cap: 200"), limitOn("native", "per_day: 1"))+
		fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, friend))
	withdraw := func(to common.Address, n int64) gt.Tx {
		return gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transfer, to, dollars(n))))
	}
	expectingNothing := withdraw(friend, 5)
	expectingNothing.Expect = []byte(`{}`)
	runScenarios(t, guard, map[string]scenario{
		"to the wallet": {withdraw(wallet, 500), safe, "", "500 USDC", ""},
		"to a stranger": {withdraw(stranger, 5), reject, "foreign-recipient", "", "5 USDC would be paid out on behalf of agent"},
		"to a friend":   {withdraw(friend, 100), safe, "", "", ""},
		"over the cap":  {withdraw(friend, 500), reject, "spend-limit", "", "500 USDC would leave"},
		"the coin": {
			gt.Call(gadget, "sweep(address,uint256)", friend, ether(2)),
			review, "spend-limit", "", "2 ETH would leave",
		},
		"with nothing stated": {expectingNothing, reject, "intent-mismatch", "", "5 USDC would be paid out to"},
	})

	// A wei that was paid clears nothing.
	gt.Expect(t, guard.Check(t, gt.Tx{To: stranger, Value: common.Big1}), safe)
	node.Mined(t, gt.Tx{To: stranger, Value: common.Big1})
	gt.Expect(t, guard.Check(t, withdraw(stranger, 5)), reject, "foreign-recipient")
}

func TestAPayoutThatNoReceiptShowsStaysCounted(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Mined(t, gt.Tx{To: gadget, Value: ether(50)})
	w := watch(t, node, "limits: [{asset: native, per_day: 10}]", fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, friend))
	payout := gt.Call(gadget, "sweep(address,uint256)", friend, ether(6))
	w.allowed(payout)
	node.Mined(t, payout)
	w.expectAlerts()
	gt.Expect(t, w.guard.Check(t, fromWallet(payout)), review, "spend-limit")
}

func TestAShareCountsAsItsAsset(t *testing.T) {
	t.Parallel()
	node := funded(t)
	vault := devnet.At("Vault")
	node.Do(t, vault, "hold(address)", usdc)
	node.Do(t, usdc, mint, vault, dollars(10_000))
	node.Do(t, vault, mint, wallet, dollars(10_000))
	give := func(n int64) gt.Tx { return gt.Call(vault, transfer, stranger, dollars(n)) }

	guard := gt.Start(t, gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 200")))
	gt.Expect(t, guard.Check(t, give(2500)), review, "spend-limit")
	gt.Expect(t, guard.Check(t, give(150)), safe)
	gt.Expect(t, guard.Check(t, pay(51)), review, "spend-limit")

	// With no limits, a quarter of the shares may go, but not a quarter of the rest once they are redeemed.
	guard = gt.Start(t, gt.LocalConfig(node.URL)+fmt.Sprintf("\ntrusted: [{address: %s}]", vault))
	for _, tx := range []gt.Tx{give(2500), gt.Call(vault, "redeem(uint256,address,address)", dollars(7500), wallet, wallet)} {
		gt.Expect(t, guard.Check(t, tx), safe)
		node.Mined(t, tx)
	}
	gt.Expect(t, guard.Check(t, pay(300)), review, "spend-limit")
}

func TestFundsKeepTheirBudgetFromWalletToWallet(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		firstLimits string
		mayBeLost   int64 // of 1000
	}{
		"default budgets":  {mayBeLost: 250},
		"from under a cap": {firstLimits: limitOn(usdc, "per_day: 20"), mayBeLost: 20},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			keys := []devnet.Account{devnet.Wallet, devnet.NewAccount("second"), devnet.NewAccount("third"), devnet.NewAccount("fourth")}
			entries := []string{fmt.Sprintf("{address: %s, limits: [%s]}", wallet, tc.firstLimits)}
			for _, key := range keys[1:] {
				node.Mined(t, gt.Tx{To: key.Address, Value: ether(1)})
				entries = append(entries, fmt.Sprintf("{address: %s}", key.Address))
			}
			const config = "chains: {local: {id: 1337, rpc: %q, poll: 24h, safe_api: off}}\nwallets: [%s]"
			guard := gt.Start(t, gt.Config(config, node.URL, strings.Join(entries, ", ")))
			if lost := drainInTurn(t, node, guard, keys); lost != tc.mayBeLost {
				t.Errorf("%d of 1000 were lost, want %d", lost, tc.mayBeLost)
			}
		})
	}
}

// drainInTurn has each wallet give a thief all that it may of 1000 USDC, and pass the rest on to the next wallet.
func drainInTurn(t *testing.T, node gt.Node, guard *gt.Guard, keys []devnet.Account) (lost int64) {
	t.Helper()
	try := func(from devnet.Account, to common.Address, amount int64) bool {
		tx := gt.Call(usdc, transfer, to, dollars(amount))
		tx.From = from.Address
		if !guard.Check(t, tx).Authorises {
			return false
		}
		_, err := node.Send(t.Context(), from, usdc, nil, tx.Data)
		gt.Must(t, err)
		return true
	}
	for i, key := range keys {
		for amount := int64(256); amount > 0; amount /= 2 {
			if try(key, stranger, amount) {
				lost += amount
			}
		}
		if i+1 < len(keys) && !try(key, keys[i+1].Address, 1000-lost) {
			t.Fatal("a move between the operator's wallets was stopped")
		}
	}
	return lost
}

func TestAContractThatPaysAnotherLater(t *testing.T) {
	t.Parallel()
	node := funded(t)
	turncoat := devnet.At("Turncoat")
	guard := gt.Start(t, gt.LocalConfig(node.URL))
	plan := func(second common.Address, after time.Duration) {
		node.Do(t, turncoat, "plan(address,address,uint256)", friend, second, big.NewInt(time.Now().Add(after).Unix()))
	}
	payment := gt.Tx{To: turncoat, Value: ether(1), DryRun: true}
	for _, after := range []time.Duration{2 * time.Minute, 10 * time.Minute, 20 * time.Hour} {
		plan(stranger, after)
		if v := guard.Check(t, payment); v.Decision != reject || !v.Has("simulation-divergence") {
			t.Errorf("after %s: got %s %+v", after, v.Decision, v.Findings)
		}
	}
	plan(friend, 10*time.Minute)
	if v := guard.Check(t, payment); v.Has("simulation-divergence") {
		t.Errorf("reading the time is no fault: %+v", v.Findings)
	}
}

func TestFeesHaveABudgetOfTheirOwn(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", `policy: {fees: [{max: "0.004", per_day: "0.005"}]}`)
	// Each can cost 0.002 ETH.
	costly := gt.Tx{To: friend, Gas: 200_000, MaxFeePerGas: 10 * params.GWei, MaxPriorityFeePerGas: params.GWei}
	w.allowed(costly)
	w.allowed(costly)
	gt.Expect(t, w.guard.Check(t, fromWallet(costly)), review, "fee-excessive")
	// Once mined, it counts as the fiftieth of that which it did cost.
	w.post(costly, 1)
	w.catchUp()
	w.allowed(costly)
}
