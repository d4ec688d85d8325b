package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// OperatorDenied is the code of the finding that says that the operator has denied a request.
const OperatorDenied = "operator-denied"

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
		return "A dry run authorises nothing. Before you sign, ask again without dryRun."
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
		step = "Do not sign. To have the operator decide, ask again without dryRun."
	case v.Source == ByGate:
		step = fmt.Sprintf("Wait for the operator to decide verdict %s, and then send the same transaction again.", v.ID)
	case v.WillRetry:
		step = fmt.Sprintf("Wait for the operator to decide verdict %s, and then make the same request again.", v.ID)
	default:
		step = fmt.Sprintf("Do not sign yet. Wait for the operator to decide verdict %s.", v.ID)
	}
	if !isOnlyOverLimits(v) {
		return step
	}
	return strings.Join(append([]string{step}, waysWithinLimits(v.Exceeded, "Or ask")...), " ")
}

func afterReject(v *Verdict) string {
	switch {
	case v.Has(OperatorDenied):
		return "Do not sign, and do not ask for the same in another way. Tell your user."
	case isOnlyOverLimits(v):
		step := "Do not sign: the operator cannot lift a hard cap by an approval."
		return strings.Join(append([]string{step}, waysWithinLimits(v.Exceeded, "You can ask")...), " ")
	default:
		return "Do not sign: no approval can change a reject. If the findings show a mistake of yours, correct it and ask again. " +
			"Otherwise tell your user, and do not look for a way around it."
	}
}

// isOnlyOverLimits reports whether a smaller or a later request would pass. With any other objection, it would be stopped as well.
func isOnlyOverLimits(v *Verdict) bool {
	isOther := func(finding Finding) bool { return finding.Code != SpendLimit && finding.Code != FeeExcessive }
	return len(v.Exceeded) > 0 && !slices.ContainsFunc(v.Objections(), isOther)
}

// waysWithinLimits returns the sentences that say how much can be asked for now, and when all can be.
// ask starts the first way that it offers.
func waysWithinLimits(exceeded []ExceededLimit, ask string) []string {
	var sentences, rooms []string
	hasRoom := true
	for _, limit := range tightest(exceeded) {
		rooms = append(rooms, limit.roomInWords())
		hasRoom = hasRoom && limit.Left.Sign() > 0
	}
	if hasRoom {
		sentences = append(sentences, fmt.Sprintf("%s for less: %s.", ask, strings.Join(rooms, ", and ")))
		ask = "Or ask"
	} else {
		sentences = append(sentences, fmt.Sprintf("A smaller request would not pass: %s.", strings.Join(rooms, ", and ")))
	}

	isPerRequest := func(limit ExceededLimit) bool { return limit.Period == PerRequest }
	isTooLarge := func(limit ExceededLimit) bool { return limit.Needed.Cmp(limit.Limit) > 0 }
	isUndated := func(limit ExceededLimit) bool { return limit.FitsAt.IsZero() }
	switch {
	case slices.ContainsFunc(exceeded, isPerRequest):
		return append(sentences, "Do not split it to get under the limit.")
	case slices.ContainsFunc(exceeded, isTooLarge):
		return append(sentences, "It is larger than the whole limit, so it will not fit later.")
	case slices.ContainsFunc(exceeded, isUndated):
		return append(sentences, "When more will be free is not known yet.")
	}
	last := slices.MaxFunc(exceeded, func(a, b ExceededLimit) int { return a.FitsAt.Compare(b.FitsAt) })
	return append(sentences, fmt.Sprintf("%s again after %s, when all of it fits.", ask, last.FitsAt.UTC().Format(time.RFC3339)))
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
	return l.Wallet == other.Wallet && l.Kind == other.Kind && (l.Token == nil || l.Token.Key() == other.Token.Key())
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
