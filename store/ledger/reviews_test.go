package ledger

import (
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/internal/outline"
)

func TestARestoreEndsTheApprovalOfARetry(t *testing.T) {
	book := openEmpty(t)
	var terms outline.Terms
	book.OpenReview("first", terms)
	book.OpenReview("second", terms)
	book.DecideReview("first", "approval", true)
	book.MakeAllUnusable()
	live := slices.Collect(book.ReviewsOf(terms.Shape))
	if len(live) != 1 || live[0].ID != "second" || book.Review("approval").State != ReviewConsumed {
		t.Errorf("the approval is %+v, and retries are answered by %d reviews", book.Review("approval"), len(live))
	}
}
