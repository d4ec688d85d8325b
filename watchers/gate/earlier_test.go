package gate_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestWhatWasAskedAboutIsCountedOnce(t *testing.T) {
	r := start(t)
	gt.Expect(t, r.Check(t, pay(20)), verdict.Safe)
	first, hash := r.signed(0, pay(20))
	r.expectResult(r.ask(call(sendRaw, first))[0], hash)
	second, _ := r.signed(1, pay(20))
	r.expectStopped(r.ask(call(sendRaw, second))[0], verdict.Review, "spend-limit")
}

func TestSentAgainOnceItIsMined(t *testing.T) {
	r := start(t)
	raw, hash := r.signed(0, pay(1))
	r.expectResult(r.ask(call(sendRaw, raw))[0], hash)
	r.node.Mine()
	// Told that it was stopped, a client would pay a second time.
	if again := r.ask(call(sendRaw, raw))[0]; again.Error.Code == -32003 {
		t.Errorf("got %s", again.Error.Message)
	}
	alerts, err := r.Client(t, home.Agent).Get(t.Context(), "/v1/alerts", nil)
	if err != nil || !strings.Contains(string(alerts), `"items":[]`) {
		t.Errorf("got %s, %v", alerts, err)
	}
}

func TestARefusalIsRemembered(t *testing.T) {
	r := start(t)
	mismatched := pay(10)
	mismatched.Expect = []byte(`{"out": [{"asset": "native", "max": "4"}]}`)
	gt.Expect(t, r.Check(t, mismatched), verdict.Reject, "intent-mismatch")
	raw, hash := r.signed(0, pay(10))
	r.expectStopped(r.ask(call(sendRaw, raw))[0], verdict.Reject, "intent-mismatch")
	r.expectRelayed()

	gt.Expect(t, r.Check(t, pay(10)), verdict.Safe)
	r.expectResult(r.ask(call(sendRaw, raw))[0], hash)
}

func TestABumpThatIsStoppedLeavesTheFirstCovered(t *testing.T) {
	r := start(t)
	first, hash := r.signed(0, pay(1))
	r.expectResult(r.ask(call(sendRaw, first))[0], hash)
	const price = 600 * params.GWei
	costly := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		To: &friend, Value: pay(1).Value, Gas: 200_000, GasTipCap: big.NewInt(2 * params.GWei), GasFeeCap: big.NewInt(price),
	})
	encoded, err := costly.MarshalBinary()
	gt.Must(t, err)
	bump := call(sendRaw, fmt.Sprintf(`"%#x"`, encoded))
	id := r.expectStopped(r.ask(bump)[0], verdict.Review, "fee-excessive")

	operator := r.Client(t, home.Operator)
	if stopped, err := operator.Get(t.Context(), "/v1/verdicts/"+id, nil); err != nil || strings.Contains(string(stopped), `"supersedes"`) {
		t.Errorf("got %s, %v", stopped, err)
	}
	_, err = operator.Settle(t.Context(), id, true)
	gt.Must(t, err)
	// The approval is for a replacement, and not for a second payment at that fee.
	second := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		Nonce: 1, To: &friend, Value: pay(1).Value, Gas: 200_000, GasTipCap: costly.GasTipCap(), GasFeeCap: costly.GasFeeCap(),
	})
	encoded, err = second.MarshalBinary()
	gt.Must(t, err)
	r.expectStopped(r.ask(call(sendRaw, fmt.Sprintf(`"%#x"`, encoded)))[0], verdict.Review, "fee-excessive")
	r.expectResult(r.ask(bump)[0], fmt.Sprintf("%q", costly.Hash()))
}
