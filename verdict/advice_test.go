package verdict

import (
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/test/wording"
)

func TestNextStep(t *testing.T) {
	usdc := &Token{Asset: Asset{1}, Symbol: "USDC", Decimals: new(uint8(6))}
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	daily := ExceededLimit{
		Kind: AssetLimit, Token: usdc, Period: PerDay, Limit: AmountOf(100e6), Needed: AmountOf(60e6), Left: AmountOf(40e6), FitsAt: noon,
	}
	weekly := ExceededLimit{
		Kind: DollarLimit, Period: PerWeek, Limit: AmountOf(500e6), Needed: AmountOf(60e6), Left: AmountOf(9_999_999),
		FitsAt: noon.Add(48 * time.Hour),
	}
	single := ExceededLimit{
		Kind: AssetLimit, Token: usdc, Period: PerRequest, Limit: AmountOf(50e6), Needed: AmountOf(60e6), Left: AmountOf(50e6),
	}
	usedUp := daily
	usedUp.Left = Amount{}
	undated := daily
	undated.FitsAt = time.Time{}
	tooLarge := undated
	tooLarge.Needed = AmountOf(101e6)

	over := func(limits ...ExceededLimit) func(*Verdict) { return func(v *Verdict) { v.Exceeded = limits } }
	const wait = "Do not sign yet. Wait for the operator to decide verdict 7."
	const orCorrect = " If a finding says how to correct the request, you can do that instead."
	const less = wait + " If less will do, ask for that instead: 40 USDC is left to spend in 24 hours."
	for name, tc := range map[string]struct {
		change func(*Verdict)
		want   string
	}{
		"a review":              {over(), wait + orCorrect},
		"over the day's limit":  {over(daily), less + " All of it fits if you ask again after 2027-01-02T12:00:00Z."},
		"with no time known":    {over(undated), less + " It is not known yet when more will be free."},
		"over the whole limit":  {over(tooLarge), less + " This request is over the whole limit, so it will not fit later."},
		"over two on one asset": {over(single, daily), less + " Do not split the request to get under the limit."},
		"with nothing left": {
			over(usedUp),
			wait + " A smaller request would be stopped too: 0 USDC is left to spend in 24 hours. " +
				"All of it fits if you ask again after 2027-01-02T12:00:00Z.",
		},
		"dollars are rounded down, and the later time counts": {
			over(daily, weekly),
			wait + " If less will do, ask for that instead: 40 USDC is left to spend in 24 hours, and $9.99 is left to spend in 7 days. " +
				"All of it fits if you ask again after 2027-01-04T12:00:00Z.",
		},
		"less would not cure another finding": {
			func(v *Verdict) {
				v.Exceeded = []ExceededLimit{daily}
				v.Findings = append(v.Findings, Finding{Code: "address-poisoning", Severity: SeverityReview})
			},
			wait + orCorrect,
		},
		"at the gate": {
			func(v *Verdict) { v.Source = ByGate },
			"Wait for the operator to decide verdict 7, and then send the same transaction again." + orCorrect,
		},
		"with willRetry": {
			func(v *Verdict) { v.WillRetry = true },
			"Wait for the operator to decide verdict 7, and then make the same request again." + orCorrect,
		},
		"a dry run, which nobody can decide": {
			func(v *Verdict) { v.DryRun = true },
			"Do not sign. To have the operator decide, ask for a verdict that is no dry run." + orCorrect,
		},
		"no sender": {func(v *Verdict) { v.Wallet = nil }, "Do not sign. Ask again, and name the wallet in from."},
		"over a hard cap": {
			func(v *Verdict) {
				v.Decision = Reject
				v.Exceeded = []ExceededLimit{daily}
			},
			"Do not sign: no approval can change a reject. If less will do, ask for that instead: " +
				"40 USDC is left to spend in 24 hours. All of it fits if you ask again after 2027-01-02T12:00:00Z.",
		},
		"denied, though less would fit": {
			func(v *Verdict) {
				v.Decision = Reject
				v.Exceeded = []ExceededLimit{daily}
				v.Findings = append(v.Findings, Finding{Code: OperatorDenied, Severity: SeverityReject})
			},
			"Do not sign, and do not ask for the same in another way. Tell your user.",
		},
		"not what was expected": {
			func(v *Verdict) {
				v.Decision = Reject
				v.Expect = &Expect{}
				v.Findings = []Finding{{Code: IntentMismatch, Severity: SeverityReject}}
			},
			"Do not sign: no approval can change a reject. Build the request again so that it does what you meant. " +
				"Do not loosen expect to make it pass.",
		},
		"authorised": {func(v *Verdict) { v.Authorises = true }, ""},
	} {
		v := &Verdict{
			ID: "7", Source: Intent, Wallet: &common.Address{2}, Decision: Review,
			Findings: []Finding{{Code: SpendLimit, Severity: SeverityReview}},
		}
		tc.change(v)
		if got := NextStep(v); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
		wording.ExpectFitForAgents(t, Advice(v))
	}
}

func TestAdviceGivesTheReasonsAndNoRemedy(t *testing.T) {
	v := &Verdict{ID: "7", Source: Intent, Wallet: &common.Address{2}, Decision: Review}
	for code := range strings.FieldsSeq("a b c d e") {
		v.Findings = append(v.Findings, Finding{Code: code, Severity: SeverityReview, Message: "It is odd."}.WithRemedy(TrustParty))
	}
	v.Findings[4].Severity = SeverityNote
	const want = "verdict 7 is review (a: It is odd; b: It is odd; c: It is odd; and 1 more). " +
		"Do not sign yet. Wait for the operator to decide verdict 7. If a finding says how to correct the request, you can do that instead."
	if got := Advice(v); got != want {
		t.Errorf("got %s", got)
	}
}
