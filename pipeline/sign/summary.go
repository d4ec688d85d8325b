package sign

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// summaryOf leads with what the run does to the wallet, where the request's own words cannot say that.
func summaryOf(f job.Facts) string {
	isUnread := func(r job.Reading) bool { return r.Trust == verdict.TrustNone && len(r.Selector) > 0 }
	if !f.Simulation.Succeeded() || !slices.ContainsFunc(f.Meaning.Readings, isUnread) {
		return f.Summary
	}
	wallet := f.Simulation.Accounts[0]
	var deeds []string
	if losses := job.Losses(wallet); len(losses) > 0 {
		deeds = append(deeds, "pay "+quantities(losses))
	}
	if gains := job.Gains(wallet); len(gains) > 0 {
		deeds = append(deeds, "get "+quantities(gains))
	}
	if len(deeds) == 0 {
		return f.Summary
	}
	effects := strings.Join(deeds, " and ")
	effects = strings.ToUpper(effects[:1]) + effects[1:]
	if only := f.Meaning.Readings[0]; len(f.Meaning.Readings) == 1 && only.To != nil && f.Subject.Kind == verdict.Transaction {
		return fmt.Sprintf("%s at %s, by its unknown function %#x", effects, f.Name(*only.To), only.Selector)
	}
	return effects + ": " + f.Summary
}

func quantities(changes []verdict.AssetChange) string {
	const mostNamed = 3
	if len(changes) > mostNamed {
		return fmt.Sprintf("%d assets", len(changes))
	}
	var named []string
	for _, change := range changes {
		named = append(named, change.Quantity(change.Delta.Abs()))
	}
	return strings.Join(named, ", ")
}
