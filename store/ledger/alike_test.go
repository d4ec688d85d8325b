package ledger

import (
	"errors"
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// TestLikeVerdicts has a wallet use verdicts that name no nonce, on a few requests that share their calls. The model knows
// which verdict each transaction uses. The ledger is told only its digests, and any verdict that could cover it.
//
// What has left, what waits and what the live verdicts still allow must always be counted. If the receipts show all
// that leaves and the watcher reads every block, then exactly what has left must be counted in the end.
func TestLikeVerdicts(t *testing.T) {
	// The runs are short, because in a long one what is counted twice hides what is missed.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20000"), flag.Set("rapid.steps", "8")); err != nil {
		t.Fatal(err)
	}
	empty := openEmpty(t)
	rapid.Check(t, func(t *rapid.T) {
		m := &likeModel{
			book:         &Ledger{bucket: empty.bucket, now: empty.now, changes: map[Key][]byte{}},
			requests:     rapid.SliceOfN(rapid.SampledFrom(likeRequests), 1, 2).Draw(t, "requests"),
			block:        1,
			watchedSince: 1,
			hasPayouts:   rapid.Bool().Draw(t, "has payouts"),
			hasGaps:      rapid.Bool().Draw(t, "has gaps"),
		}
		m.ask(t)
		t.Repeat(map[string]func(*rapid.T){
			"ask": m.ask, "wait and ask": m.waitAndAsk, "send": m.send, "send and mine": m.sendAndMine,
			"show": m.show, "mine": m.mine, "wait": m.wait, "revoke": m.revoke, "": m.check,
		})
		m.checkSettled(t)
	})
}

// One of three payments is made, and it may be the second. Then the first verdict's reservation is all that counts the third.
func TestEndingAVerdictLeavesWhatItStandsInFor(t *testing.T) {
	t.Run("revoked", func(t *testing.T) { expectStandInToStay(t, (*Ledger).Revoke) })
	t.Run("superseded", func(t *testing.T) {
		expectStandInToStay(t, func(book *Ledger, verdictID string) error {
			book.Supersede(verdictID)
			book.FreeSuperseded(verdictID)
			return book.Err()
		})
	})
}

func expectStandInToStay(t *testing.T, end func(book *Ledger, verdictID string) error) {
	t.Helper()
	m := &likeModel{book: openEmpty(t), block: 1, watchedSince: 1}
	payment := []cost{{logged: statedCost}}
	var verdicts []*likeVerdict
	for range 3 {
		m.book.now = m.book.now.Add(likeStep)
		verdicts = append(verdicts, m.authorise("a", payment))
	}
	sending := m.matched(likeTx{nonce: chain.NonceOfKey(likeBudget.Account, 0), request: "a"}, payment[0].holds())
	sending.VerdictID = verdicts[2].id
	m.book.Send(sending)
	if err := end(m.book, verdicts[0].id); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []uint64{2 * statedCost, statedCost} {
		m.pass(2 * likeStep)
		m.lookBehindWatcher()
		if counted := m.book.Usage(likeBudget).Counted(); counted.Cmp(verdict.AmountOf(expected)) != 0 {
			t.Errorf("%s is counted, and not %d", counted, expected)
		}
	}
}
