// Package reconcile matches what is sent, or proposed, to what was judged before.
//
// It runs in the transaction that stores a verdict, so that one verdict cannot cover two transactions,
// and one event cannot be stored twice. Matching only reads the store. What it changes in the
// ledger stays in the ledger's change set, and all else is written by [Case.Record].
package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Case is one job, set against the store.
type Case struct {
	rules.Match
	// StandingID is the id of the verdict that has said it all, if that is clear before any rule runs.
	StandingID string
	// NeedsNoVerdict is set for a job such as another's transaction that does nothing to the wallet.
	NeedsNoVerdict bool
	// IsBooked is set if the ledger has taken the job's transaction in already, at this stage of its life.
	IsBooked bool
	// Fills are what another's transaction takes under the wallet's orders.
	Fills []cost.Fill

	view     store.View
	book     *ledger.Ledger
	in       rules.Input
	activity Activity

	// name tells the subject apart from all else that its transaction carries.
	name string
	// sentAt is when the chain took the transaction, as near as is known.
	sentAt time.Time
	// seen is the record of this very item of this very transaction, if it has been seen before.
	seen *store.Sent
	// sameNonce has all that has been seen with the nonce of the job's transaction.
	sameNonce  []store.Sent
	candidates []candidate

	// used is the authorisation that the job uses, even if that does not cover it.
	used choice
	// isLate is set if that authorisation had expired.
	isLate bool
	// matches are all the verdicts with no nonce that the job may use.
	matches []ledger.Match

	// tradeLogs are the indexes of the logs that Fills rest on.
	tradeLogs []int

	// These are ids of verdicts.
	twins      []string // the others on the same request that are still usable
	hiddenUses []string // those that the job may carry out in a form that nothing reads
	drawn      []string // those whose claims the job settles
	carried    []string // of those, the ones on a signature that it carries out
}

// Open looks up the past of a job. Only one at the gate needs its wallet's activity.
func Open(view store.View, book *ledger.Ledger, in rules.Input, activity Activity) (*Case, error) {
	c := &Case{view: view, book: book, in: in, activity: activity, name: nameOf(in), sentAt: in.Now, used: choice{digest: in.Digest}}
	switch {
	case in.Source == verdict.FromSafe:
		c.candidates = []candidate{{digest: in.Digest, namesNonce: true}}
		return c, c.findEarlier()
	case in.Source == verdict.Recheck:
		return c, c.reopen()
	case in.Sent != nil:
		return c, c.matchSent()
	case in.Source == verdict.ByGate:
		return c, c.matchOperationAtGate()
	default:
		return c, nil
	}
}

func nameOf(in rules.Input) string {
	name := fmt.Sprint(in.Subject.Kind, " ", in.Wallet())
	// One transaction can carry several of these for one wallet.
	if in.Subject.Kind == verdict.UserOp || in.Subject.Kind == verdict.Delegation {
		name += " " + in.Digest.Hex()
	}
	return name
}

// reopen leaves alone a verdict that has been settled or used in the meantime.
func (c *Case) reopen() (err error) {
	id := c.in.Rechecks
	c.NeedsNoVerdict = c.view.Successor(id) != nil || c.view.WasSent(id)
	c.Previous, err = Decoded(c.view.Verdict(id))
	return err
}

func (c *Case) matchSent() error {
	if mined := c.in.Mined(); mined != nil && mined.Time().Before(c.in.Now) {
		c.sentAt = mined.Time()
	}
	if err := c.findSeen(); err != nil {
		return err
	}
	if c.isRepeat() {
		c.StandingID = c.seen.VerdictID
		c.used.digest = c.seen.Digest
		c.IsBooked = true
		return nil
	}
	// Such a transaction is refused on its own account, which says nothing against an earlier verdict.
	if c.isTooLateForGate() || c.in.Source == verdict.ByGate && len(c.in.Failures) > 0 {
		return nil
	}
	return c.matchVerdicts()
}

// matchVerdicts finds what was said of the subject before it was sent.
func (c *Case) matchVerdicts() error {
	c.candidates = candidatesOf(c.in)
	c.findDelegates()
	err := errors.Join(c.findCover(), c.findEarlier())
	if err != nil {
		return err
	}
	// A claim can explain an approval and drop it from the job, so these are noted first.
	approvals := c.raisedApprovals()
	if c.Cover == nil && c.in.Subject.Concerns != nil {
		c.explainByClaims()
	}
	c.hiddenUses = c.findHiddenUses(approvals)
	c.matches, err = findMatches(c.view, c.book, c.in.Job, c.digests())
	return err
}

func (c *Case) findSeen() (err error) {
	sent := c.in.Sent
	c.sameNonce, err = c.view.SentWith(c.in.Subject.ChainID, sent.From, sent.Nonce)
	isSame := func(record store.Sent) bool { return *record.TxHash == sent.Hash && record.Item == c.name }
	if i := slices.IndexFunc(c.sameNonce, isSame); i >= 0 {
		c.seen = &c.sameNonce[i]
	}
	return err
}

// isRepeat reports whether the job brings no news of a transaction that has been seen.
func (c *Case) isRepeat() bool {
	switch {
	case c.seen == nil:
		return false
	case c.in.Source == verdict.ByGate:
		// A client that lost the gate's answer sends the same bytes again.
		return c.isTooLateForGate()
	case c.in.Source == verdict.FromBlock:
		// After a reorganisation it may have another outcome.
		return c.seen.State == verdict.Mined
	default:
		return true
	}
}

func (c *Case) isTooLateForGate() bool {
	return c.in.Source == verdict.ByGate && c.in.Run().Nonce > c.in.Sent.Nonce
}

// Decoded reads a stored verdict, and gives nil for none.
func Decoded(sealed json.RawMessage) (v *verdict.Verdict, err error) {
	if sealed != nil {
		err = json.Unmarshal(sealed, &v)
	}
	return v, err
}
