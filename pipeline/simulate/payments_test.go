package simulate

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func amountsOf(numbers map[common.Address]int64) map[common.Address]verdict.Amount {
	amounts := map[common.Address]verdict.Amount{}
	for holder, number := range numbers {
		amounts[holder] = verdict.NewAmount(big.NewInt(number))
	}
	return amounts
}

func payment(from, to common.Address, amount uint64) []verdict.Transfer {
	return []verdict.Transfer{{From: from, To: to, Amount: verdict.AmountOf(amount)}}
}

func TestPaymentsFromBalanceChanges(t *testing.T) {
	type changes = map[common.Address]int64
	for name, tc := range map[string]struct {
		changes changes
		hints   []verdict.Transfer
		want    string
	}{
		"no change":                {changes{alice: 0}, nil, ""},
		"one payment":              {changes{alice: -5, bob: 5}, nil, "alice>bob 5"},
		"two recipients":           {changes{alice: -5, bob: 2, carol: 3}, nil, "alice>bob 2, alice>carol 3"},
		"a hint goes first":        {changes{alice: -5, bob: 2, carol: 3}, payment(alice, carol, 3), "alice>carol 3, alice>bob 2"},
		"a hint that says more":    {changes{alice: -5, bob: 5}, payment(alice, bob, 9), "alice>bob 5"},
		"a refund that was undone": {changes{alice: -5, bob: 5}, payment(bob, alice, 5), "alice>bob 5"},
		"an unknown recipient":     {changes{alice: -5, bob: 2}, nil, "alice>bob 2, alice>nobody 3"},
		"an unknown payer":         {changes{alice: 4}, nil, "nobody>alice 4"},
	} {
		if got := inWords(paymentsFor(amountsOf(tc.changes), tc.hints)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOnlyThePayerOfGasHasAMargin(t *testing.T) {
	margins := amountsOf(map[common.Address]int64{alice: 2})
	for _, tc := range []struct {
		alice, bob int64
		want       bool
	}{
		{alice: -5, bob: 5, want: true},
		{alice: -7, bob: 5, want: true},
		{alice: -8, bob: 5, want: false},
		{alice: -5, bob: 4, want: false},
	} {
		changes := amountsOf(map[common.Address]int64{alice: tc.alice, bob: tc.bob})
		if got := paymentsExplain(payment(alice, bob, 5), changes, margins); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

func TestAPaymentThatIsLoggedBothWaysCountsOnce(t *testing.T) {
	log := logOf(transferEvent, words(5), wordOf(alice), wordOf(bob))
	simulated := log.by(common.HexToAddress("0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee"))
	for _, logs := range [][]eventLog{{simulated, log}, {simulated, log.by(chain.CoinLogger)}} {
		if got := inWords(loggedPayments(logs)); got != "alice>bob 5" {
			t.Errorf("got %q", got)
		}
	}
}
