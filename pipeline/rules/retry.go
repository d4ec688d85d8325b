package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

// RetryShape returns a request's outline. One that has none can only be retried under the same digest.
func RetryShape(in Input) outline.Outline {
	if in.Outline != nil {
		return *in.Outline
	}
	return outline.Outline{Shape: crypto.Keccak256Hash(fmt.Append(nil, in.Subject.ChainID, in.Wallet(), in.Digest))}
}

// RetryTerms returns what a retry of a request is held to, beside that request's verdict.
func RetryTerms(in Input) outline.Terms {
	terms := outline.Terms{Outline: RetryShape(in), AskedAt: in.Now, Tip: in.Run().Tip}
	if in.Block != nil && int64(in.Block.Time) > in.Now.Unix() {
		terms.AskedAt = time.Unix(int64(in.Block.Time), 0).UTC()
	}
	if in.Wallet() == nil {
		return terms
	}
	for _, spend := range cost.Spending(in.Facts) {
		reserved := outline.Spend{Account: spend.Account, Token: spend.Token, Amount: spend.Amount, Loss: spend.Loss()}
		terms.Spends = append(terms.Spends, reserved)
	}
	for _, loan := range in.Run().Loans {
		if loan.After != nil && (terms.Health == nil || loan.After.Cmp(*terms.Health) < 0) {
			terms.Health = loan.After
		}
	}
	return terms
}

// Attempt is one asking of a request that is retried.
type Attempt struct {
	Terms    outline.Terms
	Findings []verdict.Finding
}

// WorseRetry says how a retry is worse than the review that the operator is shown, and gives "" if it is not.
func WorseRetry(in Input, retry Attempt, shown *verdict.Verdict, shownTerms outline.Terms) string {
	worse := cmp.Or(retry.Terms.WorseThan(shownTerms), changeSince(in, shown, retry.Findings))
	// A fee or a loan that no rule objects to needs no approval. One that a rule objects to is approved only as it was shown.
	if slices.ContainsFunc(retry.Findings, feeExcessive.isOf) {
		worse = cmp.Or(worse, higherFee(in, shown, shownTerms))
	}
	if slices.ContainsFunc(retry.Findings, loanRisky.isOf) && isWeakerLoan(retry.Terms.Health, shownTerms.Health) {
		worse = cmp.Or(worse, "it leaves a loan closer to liquidation")
	}
	return worse
}

// higherFee allows a quarter more, since clients raise a fee by an eighth at a time.
func higherFee(in Input, shown *verdict.Verdict, shownTerms outline.Terms) string {
	is := in.Run().Fee
	was := cmp.Or(shown.Effects.Fee, new(verdict.Fee))
	switch {
	case is == nil:
		return ""
	case is.Max.Cmp(was.Max.Share(5, 4)) > 0:
		return fmt.Sprintf("the fee can come to %s, not %s", is.Quantity(is.Max), is.Quantity(was.Max))
	case in.Run().Tip.Cmp(shownTerms.Tip.Share(5, 4)) > 0:
		return "its tip is higher"
	default:
		return ""
	}
}

// isWeakerLoan allows a hundredth for prices and interest.
func isWeakerLoan(is, was *verdict.Amount) bool {
	if is == nil || was == nil {
		return is != was
	}
	return is.Cmp(was.Share(99, 100)) < 0
}

// ApprovalOfRetry returns the findings of the operator's approval of a request that will be retried, given those of its review.
func ApprovalOfRetry(shown []verdict.Finding) []verdict.Finding {
	return asNotes(shown, operatorApproved.note("The operator has approved one retry of this request, with the findings below."))
}

// ApprovedRetry returns the findings of the retry that uses such an approval.
func ApprovedRetry(found []verdict.Finding, approvalID string) []verdict.Finding {
	return asNotes(found, operatorApproved.note(
		"The operator has approved this request in the verdict %s, with the findings below.", approvalID))
}

// UncoveredRetry says why the operator is asked again in spite of an approval.
func UncoveredRetry(approvalID, why string) verdict.Finding {
	return verdictStale.note("The approval %s does not cover this request, because %s.", approvalID, why)
}
