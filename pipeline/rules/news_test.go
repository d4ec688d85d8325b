package rules

import (
	"slices"
	"testing"
)

func TestRepeats(t *testing.T) {
	overBudget := review(spendLimit)
	wasSafe := previously("pay-friend", nil)
	wasOverBudget := previously("pay-friend", overBudget)
	proposalWasSafe := previously("safe-payment", nil)
	recheck := inTurn(judgedAgain, wasSafe)
	for _, tc := range []struct {
		name, job string
		change    change
		found     grades
		want      bool
	}{
		{name: "nothing was said before", job: "pay-friend", change: seenPending, found: overBudget},
		{name: "the same finding", job: "pay-friend", change: inTurn(seenPending, wasOverBudget), found: overBudget, want: true},
		{
			name: "the same finding, and a new note", job: "pay-friend", change: inTurn(seenPending, wasOverBudget),
			found: overBudget.and(note(approvalUnlimited)), want: true,
		},
		{name: "a graver finding", job: "pay-friend", change: inTurn(seenPending, wasOverBudget), found: reject(spendLimit)},
		{name: "the finding has gone", job: "pay-friend", change: inTurn(seenPending, wasOverBudget)},
		{name: "the same, but more leaves", job: "pay-friend-27-usdc", change: inTurn(seenPending, wasOverBudget), found: overBudget},
		{name: "the same finding, once it is mined", job: "mined-payment", change: wasOverBudget, found: overBudget},
		{name: "stopped at the gate again", job: "pay-friend", change: inTurn(atTheGate, wasOverBudget), found: overBudget, want: true},
		{name: "a safe verdict does not open the gate twice", job: "pay-friend", change: inTurn(atTheGate, wasSafe)},
		{name: "a proposal that is still safe", job: "safe-payment", change: inTurn(inSafeQueue, proposalWasSafe), want: true},
		{name: "a proposal with a new finding", job: "safe-payment", change: inTurn(inSafeQueue, proposalWasSafe), found: overBudget},
		{
			name: "a proposal that the operator denied", job: "safe-payment",
			change: inTurn(inSafeQueue, previously("safe-payment", reject(operatorDenied))), found: overBudget, want: true,
		},
		{name: "judged again, with the same result", job: "pay-friend", change: recheck, found: note(verdictStale), want: true},
		{name: "judged again, after an upgrade", job: "pay-friend", change: recheck, found: review(implementationChanged)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := Repeats(inputFor(t, tc.job, tc.change), tc.found.findings()); got != tc.want {
				t.Errorf("Repeats = %t, want %t", got, tc.want)
			}
		})
	}
}

func TestNews(t *testing.T) {
	overBudget := review(spendLimit)
	blocked := reject(addressBlocked)
	unchecked := reject(uncheckedTransaction)
	wasOverBudget := previously("pay-friend", overBudget)
	for _, tc := range []struct {
		name, job string
		change    change
		found     grades
		want      grades
	}{
		{name: "no finding", job: "pay-friend"},
		{name: "only a note", job: "pay-friend", found: note(approvalUnlimited)},
		{name: "the worst finding", job: "pay-friend", found: blocked.and(overBudget), want: blocked},
		{name: "harm comes before failing", job: "pay-friend", found: reject(wouldRevert).and(blocked), want: blocked},
		{name: "paused", job: "pay-friend", found: reject(paused).and(overBudget)},
		{name: "paused, and harmful", job: "pay-friend", found: reject(paused).and(blocked), want: blocked},
		{
			name: "mined and harmful, where it only seemed to fail", job: "mined-payment",
			change: previously("pay-friend", reject(wouldRevert)), found: blocked, want: blocked,
		},
		{name: "going round the guard comes first", job: "mined-payment", found: blocked.and(unchecked), want: unchecked},
		{name: "mined with what was reported", job: "mined-payment", change: wasOverBudget, found: overBudget},
		{name: "mined, and no graver than was reported", job: "mined-payment", change: wasOverBudget, found: review(feeExcessive)},
		{name: "mined, and graver", job: "mined-payment", change: wasOverBudget, found: blocked.and(overBudget), want: blocked},
		{name: "unchecked, as was reported", job: "mined-payment", change: previously("pay-friend", unchecked), found: unchecked},
		{
			name: "sent in spite of a reject", job: "mined-payment", change: previously("pay-friend", blocked),
			found: reject(rejectedSent).and(blocked), want: reject(rejectedSent),
		},
		{
			name: "a proposal gets a further finding", job: "safe-payment",
			change: inTurn(inSafeQueue, previously("safe-payment", overBudget)),
			found:  overBudget.and(review(safeNonceConflict)), want: review(safeNonceConflict),
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got grades
			if finding, isNews := News(inputFor(t, tc.job, tc.change), tc.found.findings()); isNews {
				got = gradesOf(findings{finding})
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("News = %v, want %v", got, tc.want)
			}
		})
	}
}
