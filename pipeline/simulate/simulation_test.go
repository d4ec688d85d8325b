package simulate_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestFailuresAreExplained(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.node.Do(t, token, mint, wallet, 100)
	starved := gt.Call(gadget, "readSlots(uint256)", 1000)
	starved.Gas = 25_000
	for want, subject := range map[string]verdict.Subject{
		`it reverts with "closed"`:                           transaction(gt.Call(gadget, "fail(string)", "closed")),
		`it reverts with "arithmetic underflow or overflow"`: transaction(gt.Call(devnet.At("Wrapped"), "withdraw(uint256)", 1)),
		"it reverts with ERC721NonexistentToken(uint256)":    transaction(gt.Call(devnet.At("Collection"), approve, friend, 1)),
		"it reverts, and gives no reason":                    transaction(gt.Call(token, "missing()")),
		`it stops with "out of gas"`:                         transaction(starved),
		"nonce 0 is already used; the wallet's next is 1":    transaction(gt.Tx{To: friend, Nonce: new(uint64(0))}),
		`in call 2, it reverts with "balance too low"`: batch(
			gt.Call(token, transfer, friend, 60),
			gt.Call(token, transfer, friend, 60),
		),
	} {
		result := f.run(t, jobOf(subject))
		if result.Revert != want || result.Succeeded() {
			t.Errorf("the reason is %q, want %q", result.Revert, want)
		}
	}

	refusal := f.simulate(t, gt.Call(devnet.At("FalseToken"), transfer, friend, 1))
	if !strings.Contains(refusal.Failed, "returns false") {
		t.Errorf("a token that returns false gives %q", refusal.Failed)
	}
}

func TestTheFeeIsWhatTheNodeCharges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tx := gt.Call(token, mint, wallet, 100)
	tx.Gas = 100_000
	subject := transaction(tx)
	// These are the prices at which the devnet sends a transaction.
	subject.MaxPriorityFeePerGas = new(verdict.AmountOf(params.GWei))
	subject.MaxFeePerGas = new(verdict.AmountOf(10 * params.GWei))
	fee := f.run(t, jobOf(subject)).Fee
	receipt := f.node.Mined(t, tx)
	expectAmount(t, "the price", fee.GasPrice, receipt.EffectiveGasPrice)
	expectAmount(t, "the fee", fee.Total, new(big.Int).Mul(receipt.EffectiveGasPrice, new(big.Int).SetUint64(receipt.GasUsed)))
	expectAmount(t, "the most that is due", fee.Max, big.NewInt(100_000*10*params.GWei))
}

func TestTheWalletMustAffordTheValueAndTheFee(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	subject := transaction(gt.Tx{To: friend, Value: ether(100), Gas: 21_000})
	subject.GasPrice = new(verdict.AmountOf(10 * params.GWei))
	shortfall := f.run(t, jobOf(subject)).Shortfall
	if shortfall == nil {
		t.Fatal("the wallet can send all that it has")
	}
	expectAmount(t, "what the wallet has", shortfall.Has, ether(100))
	expectAmount(t, "what it needs", shortfall.Needs, new(big.Int).Add(ether(100), big.NewInt(21_000*10*params.GWei)))
}

func TestEarlierNoncesRunFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := gt.Call(token, mint, wallet, 100)
	first.Nonce = new(uint64(0))
	second := gt.Call(token, transfer, friend, 30)
	second.Nonce = new(uint64(1))

	if alone := f.simulate(t, second); alone.Revert == "" || !alone.Curable {
		t.Errorf("without the first, the second gives %+v", alone)
	}
	queued := jobOf(transaction(second))
	queued.Queue.Ahead = []verdict.Subject{transaction(first)}
	result := f.run(t, queued)
	expectChanges(t, result, change(token, -30))
	if result.Curable || result.Nonce != 1 {
		t.Errorf("curable is %t, and the next nonce %d", result.Curable, result.Nonce)
	}
}

func TestFurtherRunsFindCodeThatTellsBlocksApart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	head, err := f.node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	turncoat := devnet.At("Turncoat")
	const halfAnHour = 1800
	f.node.Do(t, turncoat, "plan(address,address,uint256)", wallet, friend, int(head.Time)+halfAnHour)
	for want, tx := range map[string]gt.Tx{
		"": {To: gadget},
		fmt.Sprintf("with other values the balance of %s changes by 0 ETH, not -1 ETH", wallet): gt.Call(gadget, "refundIfFree()"),
		fmt.Sprintf("an hour later the balance of %s changes by -1 ETH, not 0 ETH", wallet):     {To: turncoat},
	} {
		if got := f.simulate(t, tx.Paying(ether(1))).Divergence; got != want {
			t.Errorf("the divergence is %q, want %q", got, want)
		}
	}
}

func TestTheNodeRunsWhatTheLocalEngineCannot(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	node.Do(t, token, mint, wallet, 100)
	node.Do(t, token, approve, handover, 100)
	node.Do(t, handover, "setOwner(address)", wallet)
	pull := devnet.Calldata("transferFrom(address,address,uint256)", wallet, friend, 30)
	lacking := func(t *testing.T, methods ...string) fixture {
		endpoint := relay.Start(t, node.URL)
		endpoint.Without(methods...)
		return connect(t, node, endpoint.URL, chain.Ethereum)
	}

	for engine, other := range map[verdict.Engine]string{
		verdict.SimulateV1Engine: "debug_traceCall",
		verdict.TraceCallEngine:  "eth_simulateV1",
	} {
		t.Run(string(engine), func(t *testing.T) {
			f := lacking(t, other)
			result := f.run(t, jobOf(batch(
				gt.Call(handover, "refundInVain()").Paying(big.NewInt(5)),
				gt.Call(handover, "relay(address,bytes)", token, []byte(pull)),
				gt.Call(handover, "setOwner(address)", friend),
			)))
			expectChanges(t, result, change(coin, -5), change(token, -30))
			newOwner := verdict.Control{Account: handover, Kind: verdict.Owner, Party: friend}
			if result.Engine != engine || result.Divergence != "" || len(result.Control) != 1 || result.Control[0] != newOwner {
				t.Errorf("%s finds the divergence %q, and the changes of control %+v", result.Engine, result.Divergence, result.Control)
			}
			if f.simulate(t, gt.Call(handover, "refundIfNotRandom()").Paying(ether(1))).Divergence == "" {
				t.Error("a refund that depends on the block is no divergence")
			}
		})
	}

	err := lacking(t, "debug_traceCall", "eth_simulateV1").try(t, jobOf(transaction(gt.Call(handover, "pay(address)", friend))))
	if !strings.Contains(fmt.Sprint(err), "no endpoint offers eth_simulateV1 or debug_traceCall") {
		t.Errorf("with neither method, the error is %v", err)
	}
}

func TestAStackWithAReserve(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	f := connect(t, node, node.URL, chain.Monad)
	node.Do(t, token, mint, wallet, 1)
	// The wallet has a little under 100, and the reserve is 10.
	expectChanges(t, f.simulate(t, gt.Tx{To: friend, Value: ether(89), Gas: 21_000}), change(coin, ether(-89)))
	tooMuch := gt.Tx{To: friend, Value: ether(91), Gas: 30_000}
	if got := f.simulate(t, tooMuch).Revert; !strings.Contains(got, "below Monad's reserve of 10") {
		t.Errorf("just after a transaction, the reason is %q", got)
	}

	node.Mine()
	node.Mine()
	result := f.simulate(t, tooMuch)
	expectChanges(t, result, change(coin, ether(-91)))
	if result.Fee.Gas != tooMuch.Gas {
		t.Errorf("%d gas is billed, want the limit", result.Fee.Gas)
	}
}

func TestTooManyTransfersAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	err := f.try(t, jobOf(transaction(gt.Call(devnet.At("SpamToken"), "shout(address,uint256,uint256)", wallet, 5001, 1))))
	if !strings.Contains(fmt.Sprint(err), "more than the limit of 5000 transfers") {
		t.Errorf("the error is %v", err)
	}
}
