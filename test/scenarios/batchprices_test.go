package scenarios

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestOneCallsFeeCapDoesNotBoundAnothers(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 1})
	entry := func(tx gt.Tx) map[string]any { return map[string]any{"transactionType": "CALL", "transaction": tx} }
	const tip = 100_000 * params.GWei
	v := guardOn(t, "ethereum", node.URL, usdc).Check(t, map[string]any{"transactions": []any{
		entry(gt.Tx{To: friend, Value: common.Big1, Gas: params.TxGas, MaxPriorityFeePerGas: tip}),
		entry(gt.Tx{To: friend, Value: common.Big1, Gas: params.TxGas, MaxFeePerGas: params.GWei}),
	}})
	if fee := v.Effects.Fee; v.Authorises || fee.Max.Cmp(verdict.AmountOf(params.TxGas*tip)) < 0 {
		t.Errorf("a tip of 2.1 ETH is %s, with a fee of at most %s", v.Decision, fee.Quantity(fee.Max))
	}
}
