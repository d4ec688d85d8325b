package simulate

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestPrices(t *testing.T) {
	base := verdict.AmountOf(100)
	usualTip := verdict.AmountOf(2)
	price := func(n uint64) *verdict.Amount { return new(verdict.AmountOf(n)) }
	transaction := func(tx verdict.Tx) verdict.Subject { return verdict.Subject{Kind: verdict.Transaction, Tx: &tx} }
	operation := &verdict.UserOperation{MaxPriorityFeePerGas: *price(7), MaxFeePerGas: *price(300)}
	refunding := &verdict.SafeTx{GasPrice: *price(900)}

	for name, tc := range map[string]struct {
		subject                      verdict.Subject
		tip, expected, feeCap, shown int64
	}{
		"all left open":        {transaction(verdict.Tx{}), 2, 102, 102, 102},
		"only a tip":           {transaction(verdict.Tx{MaxPriorityFeePerGas: price(5)}), 5, 105, 105, 105},
		"only a cap":           {transaction(verdict.Tx{MaxFeePerGas: price(300)}), 2, 102, 300, 102},
		"a cap that cuts in":   {transaction(verdict.Tx{MaxPriorityFeePerGas: price(50), MaxFeePerGas: price(110)}), 10, 110, 110, 110},
		"a cap below the base": {transaction(verdict.Tx{MaxFeePerGas: price(40)}), 0, 100, 100, 100},
		"a legacy price":       {transaction(verdict.Tx{GasPrice: price(130)}), 30, 130, 130, 130},
		"a batch":              {verdict.Subject{Kind: verdict.Batch}, 2, 102, 102, 102},
		"a user operation":     {verdict.Subject{Kind: verdict.UserOp, UserOperation: operation}, 7, 107, 300, 107},
		"a Safe's refund":      {verdict.Subject{Kind: verdict.SafeExecution, SafeTx: refunding}, 2, 102, 102, 900},
	} {
		p, err := pricesOf(tc.subject, base, usualTip)
		got := fmt.Sprint(p.base, p.market, p.tip, p.expected, p.feeCap, p.shown)
		want := fmt.Sprint(100, 102, tc.tip, tc.expected, tc.feeCap, tc.shown)
		if got != want || err != nil {
			t.Errorf("%s: got %s and the error %v, want %s", name, got, err, want)
		}
	}

	huge := verdict.NewAmount(new(big.Int).Lsh(common.Big1, 200))
	if _, err := pricesOf(transaction(verdict.Tx{GasPrice: &huge}), base, usualTip); err == nil {
		t.Error("a price of 201 bits is taken")
	}
}
