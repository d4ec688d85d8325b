package watchers

import "github.com/clearwatch/clearwatch/internal/chain"

// sharesOutageWithBlocks reports whether the block watcher's alert speaks for another blind watcher too.
// They read one node, and its outage is one alert.
func (h *Health) sharesOutageWithBlocks(network *chain.Network, name string) bool {
	blocks := h.statuses[keyOf(network, Blocks)]
	switch name {
	case Pending:
		return blocks.State != Watching || !h.pendingFaults[network.ID].isProven()
	case Attestations:
		// Only a blind block watcher counts here, because it may be Off while attestations still need checking.
		return blocks.State == Blind
	default:
		return false
	}
}

// conclusiveReports is how many like reports in turn show what a watcher finds now. The first may be of a round that was
// under way as the node went or returned, and retries can delay it by any time. The second round began after that report.
const conclusiveReports = 2

// pendingFault is the evidence that the pending watcher fails for a reason of its own:
// it failed after the block watcher had read the node, and the block watcher then read the node again.
type pendingFault struct {
	// failures counts the pending watcher's failures while the block watcher was Watching.
	failures int
	// blockRounds counts the block watcher's successes since those failures were conclusive.
	blockRounds int
}

func (f pendingFault) isProven() bool { return f.blockRounds >= conclusiveReports }

// notePendingFault adds a watcher's report to the chain's evidence.
func (h *Health) notePendingFault(network *chain.Network, name string, state State) {
	fault := h.pendingFaults[network.ID]
	isFailure := state == Failing || state == Blind
	switch {
	case name == Pending && !isFailure:
		fault = pendingFault{}
	case name == Pending && h.statuses[keyOf(network, Blocks)].State == Watching:
		fault.failures++
	case name == Blocks && state == Blind:
		// The block watcher's alert accounts for all failures so far. A short failure of that watcher raises no alert,
		// so it must not clear the evidence, or a node that fails now and then would hide the fault for good.
		fault = pendingFault{}
	case name == Blocks && state == Watching && fault.failures >= conclusiveReports:
		fault.blockRounds++
	}
	if h.pendingFaults == nil {
		h.pendingFaults = map[uint64]pendingFault{}
	}
	h.pendingFaults[network.ID] = fault
}
