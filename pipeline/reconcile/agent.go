package reconcile

import (
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// Agent returns the name of the agent that asked about what a watcher has now seen, or "".
// The verdict under which it was sent comes first, then those that let another draw on the wallet, and then any earlier word on it.
func (c *Case) Agent() string {
	if c.Cover != nil {
		return c.Cover.Agent
	}
	ids := c.drawn
	if c.used.exists() {
		ids = slices.Concat([]string{c.used.ID}, ids)
	}
	for _, id := range ids {
		var earlier struct{ Agent string }
		// A name that cannot be read must not hold up the verdict on what has happened.
		if json.Unmarshal(c.view.Verdict(id), &earlier) == nil && earlier.Agent != "" {
			return earlier.Agent
		}
	}
	for _, earlier := range []*verdict.Verdict{c.Refusal, c.Previous} {
		if earlier != nil && earlier.Agent != "" {
			return earlier.Agent
		}
	}
	return ""
}
