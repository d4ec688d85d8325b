package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	transferFrom    = "transferFrom(address,address,uint256)"
	execTransaction = "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)"
)

func fromWallet(tx gt.Tx) gt.Tx {
	tx.From = wallet
	return tx
}

func TestWhatWasAuthorisedIsQuiet(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", "")

	v := w.allowed(pay(10))
	w.awaitState(v, verdict.Unseen)
	first := w.post(pay(10), 1)
	if progress := w.awaitState(v, verdict.Pending); *progress.TxHash != first {
		t.Errorf("progress = %+v", progress)
	}
	bumped := w.post(pay(10), 2)
	w.node.Mine()
	if progress := w.awaitState(v, verdict.Mined); *progress.TxHash != bumped || progress.Block == nil {
		t.Errorf("progress = %+v", progress)
	}

	cancelled := w.allowed(pay(11))
	cancel := gt.Tx{To: wallet}
	w.post(pay(11), 1)
	w.awaitState(cancelled, verdict.Pending)
	w.allowed(cancel)
	replacement := w.post(cancel, 2)
	w.node.Mine()
	if progress := w.awaitState(cancelled, verdict.Replaced); *progress.ReplacedBy != replacement {
		t.Errorf("progress = %+v", progress)
	}

	calls := []gt.Tx{gt.Call(weth, "deposit()").Paying(ether(2)), gt.Call(weth, "withdraw(uint256)", ether(1)), pay(1), pay(1)}
	w.allowed(map[string]any{"from": wallet, "calls": calls})
	for _, tx := range calls {
		w.node.Mined(t, tx)
	}
	unwrap := gt.Call(weth, "withdraw(uint256)", ether(1))
	w.allowed(unwrap)
	w.node.Mined(t, unwrap)
	w.expectAlerts()
}

func TestAKeyUsedPastTheGuard(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", "")
	theft := gt.Call(usdc, approve, stranger, abi.MaxUint256)
	w.post(theft, 1)
	w.until("an alert before it is mined", func() bool { return len(w.alerts()) > 0 })
	hash := w.post(theft, 2)
	alert := w.expectAlerts("unchecked-transaction")
	w.expectSaid(alert, "could take all the wallet's USDC")
	if alert.Severity != verdict.Critical || *alert.Wallet != wallet {
		t.Errorf("alert = %+v", alert)
	}
	mined := w.verdictsOn(hash, verdict.FromBlock)
	if len(mined) != 1 || mined[0].Supersedes != alert.VerdictID || mined[0].Evidence.Engine != "receipt" {
		t.Errorf("the mined transaction has the verdicts %+v", mined)
	}

	node := funded(t)
	w = watch(t, node, "", "")
	w.allowed(pay(100))
	node.Mined(t, pay(100))
	node.Mined(t, pay(100))
	w.expectSaid(w.expectAlerts("unchecked-transaction"), "a second time")
	// Both have left, and each is counted once.
	w.allowed(pay(50))
	gt.Expect(t, w.guard.Check(t, fromWallet(pay(1))), review, "spend-limit")
	node.Mined(t, pay(1))
	w.expectAlerts("unchecked-transaction", "spend-limit", "rejected-transaction-sent")
}

func TestAWalletThatNeedNotAsk(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "require_check: false", "")
	// The second would fail but for the first.
	wrap := gt.Call(weth, "deposit()").Paying(ether(1))
	unwrap := gt.Call(weth, "withdraw(uint256)", ether(1))
	unwrap.Nonce = new(uint64(3))
	for _, tx := range []gt.Tx{wrap, unwrap} {
		hash := w.post(tx, 1)
		w.until("a verdict", func() bool { return len(w.verdictsOn(hash, verdict.FromMempool)) > 0 })
		if v := w.verdictsOn(hash, verdict.FromMempool)[0]; v.Decision != safe || v.Authorises || len(v.Effects.Assets) != 2 {
			t.Errorf("got %+v", v)
		}
	}
	w.node.Mine()
	w.node.Mined(t, pay(5))
	w.expectAlerts()

	// What is pending is in the budget already.
	hash := w.post(pay(200), 1)
	w.until("a verdict", func() bool { return len(w.verdictsOn(hash, verdict.FromMempool)) > 0 })
	dry := fromWallet(pay(46))
	dry.DryRun = true
	gt.Expect(t, w.guard.Check(t, dry), review, "spend-limit")
	w.expectAlerts()
	w.allowed(pay(45))

	twin := friend
	twin[10]++
	w.node.Mined(t, gt.Call(usdc, transfer, twin, 1))
	w.expectAlerts("address-poisoning")
}

func TestAnOutcomeWorseThanItsVerdict(t *testing.T) {
	t.Parallel()
	node := funded(t)
	drainer := devnet.At("Drainer")
	node.Do(t, drainer, "aim(address)", devnet.At("BareToken"))
	node.Do(t, usdc, approve, drainer, abi.MaxUint256)
	w := watch(t, node, "", fmt.Sprintf("trusted: [{address: %s}]", drainer))

	claim := gt.Call(drainer, "claimAirdrop()")
	v := w.allowed(claim)
	w.post(claim, 1)
	w.awaitState(v, verdict.Pending)
	// The contract changes in the very block, just ahead of it.
	w.postAs(devnet.Faucet, gt.Call(drainer, "aim(address)", usdc), 5)
	w.expectSaid(w.expectAlerts("outcome-mismatch"), "changes by -1000 USDC, not 0 USDC")
}

func TestAVerdictGoesStale(t *testing.T) {
	t.Parallel()
	node := funded(t)
	proxy := devnet.At("Proxy")
	node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, gadget)
	w := watch(t, node, "", fmt.Sprintf("trusted: [{address: %s}]", proxy))

	call := gt.Call(proxy, "readSlots(uint256)", 1)
	w.allowed(call)
	w.byOther(gt.Call(proxy, "point(bytes32,address)", chain.ImplementationSlot, devnet.At("Proxy")))
	w.post(call, 1)
	w.expectSaid(w.expectAlerts("verdict-stale"), "the code of")
}

func TestAReorganisation(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", "")
	sent := w.allowed(pay(1))
	receipt := w.node.Mined(t, pay(1))
	w.node.Mined(t, pay(2))
	unsent := w.allowed(pay(3))
	w.expectAlerts("unchecked-transaction")

	gt.Must(t, w.node.Rewind(receipt.BlockNumber.Uint64()-1))
	for range 6 {
		w.byOther(gt.Tx{To: stranger})
	}
	w.awaitState(sent, verdict.Reorged)
	w.node.Mined(t, pay(1))
	w.node.Mined(t, pay(2))
	w.awaitState(sent, verdict.Mined)
	if alert := w.expectAlerts("unchecked-transaction", "verdict-stale"); alert.VerdictID != unsent.ID {
		t.Errorf("alert = %+v", alert)
	}
}

func TestWhatOthersTake(t *testing.T) {
	t.Parallel()
	node := funded(t)
	// The faucet settles payments as an x402 facilitator would.
	node.Do(t, usdc, approve, devnet.Faucet.Address, abi.MaxUint256)
	w := watch(t, node, "", "")
	pull := func(to common.Address, n int64) { w.byOther(gt.Call(usdc, transferFrom, wallet, to, dollars(n))) }

	var last *verdict.Verdict
	for i := range 5 {
		last = w.allowed(strings.Replace(payment(friend, dollars(2), i), "{", fmt.Sprintf(`{"from": %q,`, wallet), 1))
		pull(friend, 2)
	}
	w.byOther(gt.Call(usdc, mint, wallet, 1))
	w.byOther(gt.Call(devnet.At("LiarToken"), "forge(address,address)", wallet, stranger))
	w.awaitState(last, verdict.Mined)
	w.expectAlerts()

	pull(friend, 2)
	w.expectSaid(w.expectAlerts("unexpected-outflow"), "2 USDC left agent")
}

func TestADelegateTakesTheCoin(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, gadget)
	w := watch(t, node, "", "")
	w.byOther(gt.Tx{To: wallet, Value: ether(1)})
	w.expectAlerts()
	w.byOther(gt.Call(wallet, "sweep(address,uint256)", stranger, ether(7)))
	w.expectSaid(w.expectAlerts("unexpected-outflow"), "7 ETH left agent")

	// It hides in the block of a payment that was asked about.
	w.allowed(gt.Tx{To: friend, Value: ether(1)})
	w.post(gt.Tx{To: friend, Value: ether(1)}, 1)
	w.postAs(devnet.Faucet, gt.Call(wallet, "sweep(address,uint256)", stranger, ether(40)), 1)
	w.expectSaid(w.expectAlerts("unexpected-outflow", "unexpected-outflow"), "40 ETH left agent")
	gt.Expect(t, w.guard.Check(t, gt.Tx{From: wallet, To: friend, Value: ether(1)}), review, "spend-limit")
}

func TestASafeWithNoService(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.NewAccount("owner"))
	gt.Must(t, err)
	w := watch(t, node, "", fmt.Sprintf("safes: [{name: treasury, address: %s}]\ntrusted: [{address: %[1]s}]", treasury.Address))
	execute := func(tx *verdict.SafeTx) common.Hash {
		receipt, err := treasury.Execute(t.Context(), tx)
		gt.Must(t, err)
		return receipt.TxHash
	}
	for nonce := range uint64(2) {
		tx := treasury.Tx(nonce, friend, ether(10), nil)
		want, err := treasury.Hash(t.Context(), tx)
		gt.Must(t, err)
		hash := execute(tx)
		w.expectAlerts()
		if v := w.verdictsOn(hash, verdict.FromBlock); len(v) != 1 || *v[0].SafeTxHash != want || gt.Changes(&v[0])[0] != "-10 ETH" {
			t.Errorf("got %+v", v)
		}
	}
	execute(treasury.Tx(2, friend, ether(10), nil))
	w.expectAlerts("spend-limit")
	hash := execute(treasury.Takeover(3, gadget))
	w.expectAlerts("spend-limit", "safe-delegatecall")
	if !w.verdictsOn(hash, verdict.FromBlock)[0].Has("safe-singleton-change") {
		t.Errorf("got %+v", w.verdictsOn(hash, verdict.FromBlock))
	}
}

func TestAFloodOfLogsStopsNothing(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", "")
	w.byOther(gt.Call(devnet.At("LiarToken"), "flood(address)", wallet))
	w.expectAlerts()
}

// A batch may be sent call by call, so the call that takes the loan back need never be sent.
func TestARefundThatNothingEnforcesFreesNoBudget(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", "")
	w.byOther(gt.Call(usdc, approve, wallet, abi.MaxUint256))
	lend := gt.Call(usdc, transfer, devnet.Faucet.Address, dollars(900))
	takeBack := gt.Call(usdc, transferFrom, devnet.Faucet.Address, wallet, dollars(900))
	gt.Expect(t, w.guard.Check(t, map[string]any{"from": wallet, "calls": []gt.Tx{lend, takeBack}}), review, "spend-limit")
}

func TestAStrangerCannotSpeakForAWatchedAddress(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.NewAccount("owner"))
	gt.Must(t, err)
	w := watch(t, node, "", fmt.Sprintf("safes: [{address: %s}]", treasury.Address))
	none := common.Address{}
	for _, target := range []common.Address{wallet, treasury.Address} {
		execution := gt.Call(target, execTransaction, stranger, ether(99), []byte{}, uint8(1), 0, 0, 0, none, none, make([]byte, 65))
		w.postAs(devnet.Faucet, execution, 1)
		w.expectAlerts()
	}
}

func TestAnOwnerExecutesWhatWasAskedAbout(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	w := watch(t, node, "", cappedSafe(treasury.Address))
	w.allowed(safePayment(treasury.Address, ether(6), 0))
	data, err := treasury.Execution(t.Context(), treasury.Tx(0, friend, ether(6), nil))
	gt.Must(t, err)
	execution := gt.Tx{To: treasury.Address, Data: data}
	w.allowed(execution)
	node.Mined(t, execution)
	w.expectAlerts()

	// With the sender's own approval the same calldata works at any nonce, whatever follows it.
	signatures := slices.Concat(common.BytesToHash(wallet[:]).Bytes(), make([]byte, 32), []byte{1}, make([]byte, 64), []byte{27})
	none := common.Address{}
	repeatable := gt.Call(treasury.Address, execTransaction, friend, ether(3), []byte{}, uint8(0), 0, 0, 0, none, none, signatures)
	w.allowed(repeatable)
	gt.Expect(t, w.guard.Check(t, fromWallet(repeatable)), review, "spend-limit")
}

func TestTheCoinCannotLeaveBehindTwoExecutions(t *testing.T) {
	t.Parallel()
	t.Run("with traces", func(t *testing.T) { relayTwoExecutions(t, funded(t), "spend-limit", "40 ETH leaves") })
	t.Run("without", func(t *testing.T) {
		node, endpoint := behindRelay(t, funded(t))
		endpoint.Without("debug_traceBlockByNumber")
		relayTwoExecutions(t, node, "unexpected-outflow", "40 ETH left")
	})
}

func relayTwoExecutions(t *testing.T, node gt.Node, code, words string) {
	treasury, err := node.NewSafe(t.Context(), devnet.NewAccount("owner"))
	gt.Must(t, err)
	w := watch(t, node, "", fmt.Sprintf("safes: [{address: %s}]\ntrusted: [{address: %[1]s}]", treasury.Address))
	next, err := node.NonceAt(t.Context(), devnet.Faucet.Address, nil)
	gt.Must(t, err)
	// Relayed through another contract, they show no value. Only a trace or the balance does.
	for nonce := range uint64(2) {
		data, err := treasury.Execution(t.Context(), treasury.Tx(nonce, stranger, ether(20), nil))
		gt.Must(t, err)
		relayed := gt.Call(gadget, "attempt(address,bytes)", treasury.Address, data)
		relayed.Nonce = new(next + nonce)
		w.postAs(devnet.Faucet, relayed, 1)
	}
	w.until("both to be ready for one block", func() bool {
		pending, _ := node.PendingNonceAt(t.Context(), devnet.Faucet.Address)
		return pending == next+2
	})
	w.expectSaid(w.expectAlerts(code), words)
}

func TestAnAuthorisationInAnothersTransaction(t *testing.T) {
	t.Parallel()
	node := funded(t)
	w := watch(t, node, "", "")
	submit := func(nonce uint64) {
		chainID := uint256.NewInt(node.ChainID)
		signed, err := types.SignSetCode(devnet.Wallet.Key, types.SetCodeAuthorization{ChainID: *chainID, Address: gadget, Nonce: nonce})
		gt.Must(t, err)
		next, err := node.NonceAt(t.Context(), devnet.Faucet.Address, nil)
		gt.Must(t, err)
		tx := types.MustSignNewTx(devnet.Faucet.Key, types.LatestSignerForChainID(chainID.ToBig()), &types.SetCodeTx{
			ChainID: chainID, Nonce: next, To: friend, Gas: 100_000, AuthList: []types.SetCodeAuthorization{signed},
			GasTipCap: uint256.NewInt(params.GWei), GasFeeCap: uint256.NewInt(10 * params.GWei),
		})
		gt.Must(t, node.SendTransaction(t.Context(), tx))
	}
	// The wallet used this nonce long ago.
	submit(0)
	w.expectAlerts()
	submit(2)
	w.expectSaid(w.expectAlerts("unchecked-transaction"), "full control of the wallet")
}

func TestAnOutcomeThatCannotBeReadIsNotQuiet(t *testing.T) {
	t.Parallel()
	node, endpoint := behindRelay(t, funded(t))
	w := watch(t, node, "", "")
	v := w.allowed(pay(250))
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_call" && !strings.Contains(string(call.Params[1]), v.Evidence.Block.Hash.Hex()) {
			return relay.Error(-32000, "upstream is busy")
		}
		return ""
	})
	node.Mined(t, pay(250))
	w.expectSaid(w.expectAlerts("simulation-failed"), "upstream is busy")

	endpoint.OnCall(nil)
	gt.Expect(t, w.guard.Check(t, fromWallet(pay(1))), review, "spend-limit")
}
