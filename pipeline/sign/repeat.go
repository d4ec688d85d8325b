package sign

import (
	"errors"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

var errUseUnknown = errors.New("the chain could not be asked whether the first verdict on this request has been used")

// answerRepeat answers a request that comes again under its idempotency key. It gets its first verdict, unless that says
// that it authorises and no longer does. A new check could then have it paid twice, so it gets a refusal that names the first.
func (j *judgement) answerRepeat(e *entry, sealed json.RawMessage) error {
	first, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	authorisation := j.book.Authorisation(first.ID)
	isUsable := j.book.IsLive(authorisation)
	if isUsable && !e.refreshed && j.in.Block != nil {
		e.isRepeat = true
		return errLedgerBehind
	}
	if isUsable {
		mayBeUsed, err := j.mayBeUsed(authorisation, e.activity)
		if err != nil {
			return err
		}
		isUsable = !mayBeUsed
	}
	if isUsable || !first.Authorises {
		j.stored = sealed
		return nil
	}

	// Every further repeat gets the same refusal.
	refusalID := uuid.NewSHA1(uuid.NameSpaceURL, []byte("clearwatch:repeat:"+first.ID)).String()
	j.stored = j.view.Verdict(refusalID)
	if j.stored == nil {
		why := j.whyUnusable(authorisation, j.in.Now.Before(first.ExpiresAt))
		j.verdict = refusalOf(*first, refusalID, j.in.Now, rules.Repeated(first.ID, why))
		j.verdict.Findings = append(rules.Paused(j.in), j.verdict.Findings...)
	}
	return nil
}

// mayBeUsed reports whether a live verdict may have been used unseen.
// If nobody can tell yet, that is an error, since a refusal is for good.
func (j *judgement) mayBeUsed(a *ledger.Authorisation, activity reconcile.Activity) (bool, error) {
	mayBeUsed, err := activity.MayHaveUsed(j.view, a, nil)
	if err != nil || mayBeUsed {
		return mayBeUsed, err
	}
	if activity.IsUnknown || j.in.Block == nil && a.MustBeSentByExpiry {
		return false, errUseUnknown
	}
	return false, nil
}

// refusalOf makes a copy of a verdict that rejects its request.
func refusalOf(v verdict.Verdict, id string, now time.Time, why verdict.Finding) *verdict.Verdict {
	v.Findings = []verdict.Finding{why}
	v.Exceeded = nil
	v.BudgetsAfter = nil
	v.ID = id
	v.CreatedAt = now
	v.ExpiresAt = now.Add(verdict.Lifetime)
	v.Supersedes = ""
	v.Decision = verdict.Reject
	v.Authorises = false
	v.Proof = nil
	return &v
}

func (j *judgement) whyUnusable(a *ledger.Authorisation, isLive bool) string {
	switch {
	case a == nil || a.State == ledger.Lapsed || a.State == ledger.Authorised && !isLive:
		return "has expired"
	case a.Usable(j.in.Now) && !j.book.IsLive(a):
		return "rests on a verdict that has ended"
	case a.EndedByPause:
		return "has been ended by a pause"
	case a.State == ledger.Superseded || a.State == ledger.Revoked:
		return "has been " + string(a.State)
	case a.State == ledger.Replaced:
		return "names a nonce that something else has used"
	case a.State == ledger.Authorised || a.State == ledger.Consumed:
		return "may have been used"
	default:
		return "has been used"
	}
}
