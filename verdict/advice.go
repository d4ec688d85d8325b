package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The codes of the findings that call for advice of their own.
const (
	IntentMismatch = "intent-mismatch"
	OperatorDenied = "operator-denied"
)

// Advice tells an agent why a verdict stopped it, and what it can do next. It is empty for a verdict that authorises.
// It holds all that matters in one text, because many clients show nothing of an error but its message.
// It never has a [Remedy], which is for the operator.
func Advice(v *Verdict) string {
	const maxReasons = 3
	if v.Authorises {
		return ""
	}
	var reasons []string
	for _, finding := range v.Objections() {
		reasons = append(reasons, finding.Code+": "+strings.TrimSuffix(finding.Message, "."))
	}
	if more := len(reasons) - maxReasons; more > 0 {
		reasons = append(reasons[:maxReasons], fmt.Sprintf("and %d more", more))
	}
	why := ""
	if len(reasons) > 0 {
		why = " (" + strings.Join(reasons, "; ") + ")"
	}
	return fmt.Sprintf("verdict %s is %s%s. %s", v.ID, v.Decision, why, NextStep(v))
}

// NextStep is the end of [Advice], for an answer that shows the findings beside it. A verdict has it as a signed member.
func NextStep(v *Verdict) string {
	switch {
	case v.Authorises:
		return ""
	case v.Source.IsWatcher():
		return "This verdict is about something that a watcher saw, so it authorises nothing."
	case v.Decision == Safe && v.DryRun:
		return "A dry run authorises nothing. Before you sign, ask for a verdict that is no dry run."
	case v.Decision == Safe:
		return "Do not sign on this verdict. Ask again now, and sign only if that answer authorises."
	case v.Decision == Review:
		return afterReview(v)
	default:
		return afterReject(v)
	}
}

func afterReview(v *Verdict) string {
	var step string
	switch {
	case v.Wallet == nil:
		return "Do not sign. Ask again, and name the wallet in from."
	case v.DryRun:
		step = "Do not sign. To have the operator decide, ask for a verdict that is no dry run."
	case v.Source == ByGate:
		step = fmt.Sprintf("Wait for the operator to decide verdict %s, and then send the same transaction again.", v.ID)
	case v.WillRetry:
		step = fmt.Sprintf("Wait for the operator to decide verdict %s, and then make the same request again.", v.ID)
	default:
		step = fmt.Sprintf("Do not sign yet. Wait for the operator to decide verdict %s.", v.ID)
	}
	if isOnlyOverLimits(v) {
		return step + " " + waysWithinLimits(v.Exceeded)
	}
	return step + " If a finding says how to correct the request, you can do that instead."
}

func afterReject(v *Verdict) string {
	const final = "Do not sign: no approval can change a reject. "
	switch {
	case v.Has(OperatorDenied):
		return "Do not sign, and do not ask for the same in another way. Tell your user."
	case v.Has(Paused):
		return "Do not sign, and do not look for a way around it. Tell your user, and ask again once the operator has resumed the wallet."
	case isOnlyOverLimits(v):
		return final + waysWithinLimits(v.Exceeded)
	case v.Has(IntentMismatch) && v.Expect != nil:
		return final + "Build the request again so that it does what you meant. Do not loosen expect to make it pass."
	default:
		return final + "If the findings show a mistake of yours, correct it and ask again. " +
			"Otherwise tell your user, and do not look for a way around it."
	}
}

// isOnlyOverLimits reports whether a smaller or a later request would pass. With any other objection, it would be stopped as well.
func isOnlyOverLimits(v *Verdict) bool {
	isOther := func(finding Finding) bool { return finding.Code != SpendLimit && finding.Code != FeeExcessive }
	return len(v.Exceeded) > 0 && !slices.ContainsFunc(v.Objections(), isOther)
}

// waysWithinLimits says how much can be asked for now, and when all can be.
func waysWithinLimits(exceeded []ExceededLimit) string {
	var rooms []string
	lead := "If less will do, ask for that instead"
	for _, limit := range tightest(exceeded) {
		rooms = append(rooms, limit.roomInWords())
		if limit.Left.IsZero() {
			lead = "A smaller request would be stopped too"
		}
	}
	return fmt.Sprintf("%s: %s. %s", lead, strings.Join(rooms, ", and "), whenItFits(exceeded))
}

func whenItFits(exceeded []ExceededLimit) string {
	capsOnePayment := func(limit ExceededLimit) bool { return limit.Period == PerRequest && limit.Kind != FeeLimit }
	isTooLarge := func(limit ExceededLimit) bool { return limit.Needed.Cmp(limit.Limit) > 0 }
	isUndated := func(limit ExceededLimit) bool { return limit.FitsAt.IsZero() }
	switch {
	case slices.ContainsFunc(exceeded, capsOnePayment):
		return "Do not split the request to get under the limit."
	case slices.ContainsFunc(exceeded, isTooLarge):
		return "This request is over the whole limit, so it will not fit later."
	case slices.ContainsFunc(exceeded, isUndated):
		return "It is not known yet when more will be free."
	}
	last := slices.MaxFunc(exceeded, func(a, b ExceededLimit) int { return a.FitsAt.Compare(b.FitsAt) })
	return fmt.Sprintf("All of it fits if you ask again after %s.", last.FitsAt.UTC().Format(time.RFC3339))
}

// tightest keeps, of the limits that count the same thing, the one that has the least left.
func tightest(exceeded []ExceededLimit) []ExceededLimit {
	var kept []ExceededLimit
	for _, limit := range exceeded {
		i := slices.IndexFunc(kept, limit.countsSameAs)
		if i < 0 {
			kept = append(kept, limit)
		} else if limit.Left.Cmp(kept[i].Left) < 0 {
			kept[i] = limit
		}
	}
	return kept
}

func (l ExceededLimit) countsSameAs(other ExceededLimit) bool {
	if l.Wallet != other.Wallet || (l.Kind == FeeLimit) != (other.Kind == FeeLimit) {
		return false
	}
	if l.Token == nil || other.Token == nil {
		return l.Token == other.Token
	}
	return l.Token.Key() == other.Token.Key()
}

func (l ExceededLimit) roomInWords() string {
	purpose := "to spend"
	if l.Kind == FeeLimit {
		purpose = "for fees"
	}
	switch l.Period {
	case PerRequest:
		return fmt.Sprintf("one request has at most %s %s", l.leftInWords(), purpose)
	case PerWeek:
		return fmt.Sprintf("%s is left %s in 7 days", l.leftInWords(), purpose)
	default:
		return fmt.Sprintf("%s is left %s in 24 hours", l.leftInWords(), purpose)
	}
}
