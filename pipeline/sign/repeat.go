package sign

import (
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

var errUseUnknown = errors.New("the chain could not be asked whether the first verdict on this request has been used")

// judgeRepeat answers a request that comes again under its idempotency key. It gets its first verdict, unless that says
// that it authorises and no longer does. A new check could then have it paid twice, so it gets a refusal that names the first.
func (s *Signer) judgeRepeat(j *judgement, e *entry, sealed json.RawMessage) error {
	first, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	a := j.book.Authorisation(first.ID)
	isUsable := a.Usable(j.facts.Now)
	if isUsable && !e.refreshed && j.facts.Block != nil {
		e.isRepeat = true
		return errLedgerBehind
	}
	if isUsable && a.FirstNonce != nil {
		if j.facts.Simulation == nil {
			return errUseUnknown
		}
		isUsable = !reconcile.MayBeUsed(j.view, a, max(j.facts.Simulation.Nonce, e.nextPendingNonce))
	}
	if isUsable || !first.Authorises {
		j.standing = sealed
		return nil
	}
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("clearwatch:repeat:"+first.ID)).String()
	if j.standing = j.view.Verdict(id); j.standing != nil {
		return nil
	}
	refusal := *first
	refusal.ID, refusal.Supersedes, refusal.Proof = id, "", nil
	refusal.CreatedAt, refusal.ExpiresAt = j.facts.Now, j.facts.Now.Add(verdict.Lifetime)
	refusal.Decision, refusal.Authorises = verdict.Reject, false
	refusal.Findings = rules.Repeated(first.ID, whyUnusable(a, j.facts.Now.Before(first.ExpiresAt)))
	j.verdict = &refusal
	return nil
}

func whyUnusable(a *ledger.Authorisation, isLive bool) string {
	switch {
	case a == nil || a.State == ledger.Lapsed || a.State == ledger.Authorised && !isLive:
		return "has expired"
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
