package rules

import (
	"fmt"
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// The payment is of 25 USDC, from a balance of 999,000. The costly one can pay 0.15 ETH in fees.
func TestExceeded(t *testing.T) {
	limits := func(perRequest, perDay, hardCap verdict.DecimalAmount) change {
		return limit(policy.Limit{Asset: usdc, PerRequest: perRequest, PerDay: perDay, HardCap: hardCap})
	}
	onlyNote := func(in *Input) {
		in.Policy.Severity = map[string]verdict.Severity{verdict.SpendLimit: verdict.SeverityNote}
	}
	for name, tc := range map[string]struct {
		job    string
		change change
		want   []string
	}{
		"within all limits": {"pay-friend", inTurn(limits("25", "100", "200"), book(usage{left: "75"})), nil},
		"over the day's": {
			"pay-friend", inTurn(limits("25", "100", "200"), book(usage{left: "50", reserved: "30"})),
			[]string{"asset day: 20 of 100 left"},
		},
		"over all three, though the finding names one": {
			"pay-friend", inTurn(limits("20", "100", "200"), book(usage{left: "190"})),
			[]string{"asset day: 10 of 200 left, hard", "asset request: 20 of 20 left", "asset day: 0 of 100 left"},
		},
		"a limit that the policy only notes": {
			"pay-friend", inTurn(limits("", "100", "200"), onlyNote, book(usage{left: "190"})),
			[]string{"asset day: 10 of 200 left, hard"},
		},
		"over the default quarter, behind a limit on one request": {
			"pay-friend", inTurn(limits("20", "", ""), book(usage{reserved: "249740"})),
			[]string{"asset request: 20 of 20 left", "default day: 10 of 249750 left"},
		},
		"over two in dollars": {
			"pay-friend",
			inTurn(priceAt(usdc, "1"), limitDollars(policy.DollarLimit{PerDay: "100", PerWeek: "300"}), bookDollars("80", "295")),
			[]string{"usd day: 20 of 100 left", "usd week: 5 of 300 left"},
		},
		"over the cap on a fee": {
			"pay-fee-0.15-eth", capFees(policy.FeeCap{Max: "0.1", PerDay: "1"}), []string{"fees request: 0.1 of 0.1 left"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputFor(t, tc.job, tc.change)
			var got []string
			for _, exceeded := range Exceeded(in, Apply(in)) {
				got = append(got, describeExceeded(exceeded))
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBudgetsAfter(t *testing.T) {
	in := inputFor(t, "pay-friend", inTurn(
		limit(policy.Limit{Asset: usdc, PerRequest: "20", PerDay: "100", HardCap: "200"}), book(usage{left: "50", reserved: "30"}),
	))
	var got []string
	for _, budget := range BudgetsAfter(in, verdict.Review) {
		if budget.Kind != verdict.FeeLimit {
			got = append(got, budget.Token.Quantity(budget.Left)+" of "+budget.Token.Quantity(budget.Limit))
		}
	}
	if want := []string{"95 USDC of 200 USDC", "-5 USDC of 100 USDC"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := BudgetsAfter(in, verdict.Reject); got != nil {
		t.Errorf("a reject, which nobody can approve, has %+v", got)
	}
}

func describeExceeded(l verdict.ExceededLimit) string {
	decimals := *verdict.Dollar.Decimals
	if l.Token != nil {
		decimals = *l.Token.Decimals
	}
	text := fmt.Sprintf("%s %s: %s of %s left", l.Kind, l.Period, l.Left.Scaled(decimals), l.Limit.Scaled(decimals))
	if l.Hard {
		text += ", hard"
	}
	return text
}
