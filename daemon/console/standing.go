package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// tone is the CSS class of a badge. Each has a sign of its own, so that colour is never the only one.
type tone string

const (
	toneNeutral tone = ""
	toneGood    tone = "good"
	toneWarn    tone = "warn"
	toneBad     tone = "bad"
)

// badge is a word in a colour. The zero value is not shown.
type badge struct {
	Word string
	Tone tone
}

// badgeOf takes a decision, a severity, a level of trust, or the state of a chain or a watcher.
func badgeOf(state any) badge {
	word := fmt.Sprint(state)
	switch strings.ToLower(word) {
	case "safe", "ok", "watching", "attested", "builtin":
		return badge{Word: word, Tone: toneGood}
	case "review", "warning", "failing", "registry", "local", "unchecked":
		return badge{Word: word, Tone: toneWarn}
	case "reject", "critical", "blind", "none", "revoked":
		return badge{Word: word, Tone: toneBad}
	default:
		return badge{Word: word}
	}
}

// standing is how a verdict is marked wherever it is shown: by what it said, and by what has become of it since.
type standing struct {
	Decision badge
	State    badge
	// Later is set if a verdict that is not safe has taken the place of one that said otherwise.
	Later badge
}

// Tone is that of the heading.
func (s standing) Tone() tone {
	if s.Later.Word != "" {
		return s.Later.Tone
	}
	return s.Decision.Tone
}

// standingOf keeps green for a request that can go ahead or has gone through, and amber for one that still needs a look.
func standingOf(v *verdict.Verdict, status verdict.Status, now time.Time) standing {
	s := standing{Decision: badgeOf(v.Decision)}
	later := status.Successor
	if later != nil && !later.ByOperator && later.Decision != verdict.Safe && later.Decision != v.Decision {
		s.Later = badge{Word: "now " + string(later.Decision), Tone: badgeOf(later.Decision).Tone}
	}
	s.State = stateBadge(status, v.Decision == verdict.Safe && s.Later.Word == "")
	isOldPreview := v.DryRun && !now.Before(v.ExpiresAt)
	isOver := isOldPreview || s.Later.Word != "" || !isOngoing(status.Present)
	if isOver && v.Decision != verdict.Reject {
		s.Decision = badge{Word: "was " + string(v.Decision)}
	}
	return s
}

func isOngoing(state verdict.PresentState) bool {
	switch state {
	case verdict.IsWaiting, verdict.IsAuthorised, verdict.IsPending, verdict.IsMined, verdict.IsUnseen:
		return true
	default:
		return false
	}
}

var stateBadges = map[verdict.PresentState]badge{
	verdict.IsWaiting:    {Word: "waiting for you", Tone: toneWarn},
	verdict.IsAuthorised: {Word: "not sent yet"},
	verdict.IsExpired:    {Word: "expired"},
	verdict.IsLapsed:     {Word: "lapsed"},
	verdict.IsPending:    {Word: "pending"},
	verdict.IsMined:      {Word: "mined"},
	verdict.IsReverted:   {Word: "not made: reverted", Tone: toneWarn},
	verdict.IsReplaced:   {Word: "not made: replaced", Tone: toneWarn},
	verdict.IsReorged:    {Word: "out of its block again", Tone: toneWarn},
	verdict.IsUsed:       {Word: "used by a retry"},
	verdict.IsConsumed:   {Word: "may have been used", Tone: toneWarn},
	verdict.IsSuperseded: {Word: "superseded"},
	verdict.IsRevoked:    {Word: "revoked"},
}

// outcomeWords says what the operator's word on a review has led to.
var outcomeWords = map[verdict.Decision]string{verdict.Safe: "approved", verdict.Review: "approval stopped", verdict.Reject: "refused"}

// stateBadge is green only for a safe transaction that was mined, and red for any other that is out.
func stateBadge(status verdict.Status, isMeant bool) badge {
	switch {
	case status.Present == verdict.IsDecided:
		return badge{Word: outcomeWords[status.Successor.Decision]}
	case status.Present == verdict.IsMined && isMeant:
		return badge{Word: "mined", Tone: toneGood}
	case !isMeant && (status.Present == verdict.IsMined || status.Present == verdict.IsPending):
		return badge{Word: "already " + string(status.Present), Tone: toneBad}
	case status.HandedOver && status.State == verdict.Unseen:
		return badge{Word: "may have been sent", Tone: toneWarn}
	default:
		return stateBadges[status.Present]
	}
}
