package rules

import (
	"testing"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(heldAfterRestore, []row{
		{name: "asked after a restore", job: "pay-friend", change: restored, want: review(storeRestored)},
		{name: "asked with no restore", job: "pay-friend"},
		{name: "mined after a restore", job: "mined-payment", change: restored},
		{
			name: "at the gate, under the backup's last verdict", job: "pay-friend",
			change: inTurn(restored, atTheGate, coveredBySeq(backupEnd)), want: review(storeRestored),
		},
		{
			name: "at the gate, under a verdict since the restore", job: "pay-friend",
			change: inTurn(restored, atTheGate, coveredBySeq(backupEnd+1)),
		},
	})
}

// TestSettle goes through Apply, because the operator's word applies to what all the rules find.
func TestSettle(t *testing.T) {
	unknownSpender := review(approvalUnknownSpender)
	approvedAllowance := approved("approve-stranger", unknownSpender)
	approvedPayment := approved("pay-friend", review(spendLimit))
	runRows(t, Apply, []row{
		{name: "not yet settled", job: "approve-stranger", want: review(approvalUnknownSpender)},
		{
			name: "approved", job: "approve-stranger",
			change: approvedAllowance, want: note(operatorApproved).and(note(approvalUnknownSpender)),
		},
		{
			name: "a finding that the operator was not shown", job: "approve-stranger",
			change: approved("approve-stranger", review(feeExcessive)), want: review(verdictStale).and(review(approvalUnknownSpender)),
		},
		{
			name: "a finding that is now a reject", job: "approve-stranger",
			change: inTurn(approvedAllowance, setSeverity(approvalUnknownSpender, verdict.SeverityReject)),
			want:   review(verdictStale).and(reject(approvalUnknownSpender)),
		},
		{
			name: "the spender's code has changed", job: "approve-stranger",
			change: inTurn(approvedAllowance, replaceCodeOf(theSpender)), want: review(verdictStale).and(review(approvalUnknownSpender)),
		},
		{
			name: "the chain cannot be read", job: "pay-friend",
			change: inTurn(approvedPayment, func(in *Input) { in.Block = nil }), want: review(verdictStale),
		},
		{name: "the finding has gone", job: "pay-friend", change: approvedPayment, want: note(operatorApproved)},
		{name: "4% more leaves", job: "pay-friend-26-usdc", change: approvedPayment, want: note(operatorApproved)},
		{name: "8% more leaves", job: "pay-friend-27-usdc", change: approvedPayment, want: review(verdictStale)},
		{name: "a new recipient", job: "pay-stranger", change: approvedPayment, want: review(verdictStale)},
		{name: "a new approval", job: "approve-router", change: approvedPayment, want: review(verdictStale)},
		{
			name: "a new change of control", job: "safe-threshold-3",
			change: approved("safe-add-owner", review(safeOwnerChange)), want: review(verdictStale).and(review(safeOwnerChange)),
		},
	})
}

// backupEnd is the seq of the last verdict in the backup.
const backupEnd = 7

func restored(in *Input) { in.BackupEnd = new(uint64(backupEnd)) }

func coveredBySeq(seq uint64) change {
	return func(in *Input) {
		in.Cover = verdictOn("pay-friend", nil)
		in.Cover.Seq = seq
	}
}

// approved makes the job the operator's approval of a verdict, which was on a recorded job and had the given findings.
func approved(jobName string, shown grades) change {
	return func(in *Input) {
		in.Source = verdict.ByOperator
		in.Earlier = verdictOn(jobName, shown)
		in.Settles = &job.Settlement{VerdictID: in.Earlier.ID, Approve: true}
	}
}
