package rules

import "github.com/clearwatch/clearwatch/verdict"

const blocklistMissing code = "blocklist-missing"

// missingBlockList stops requests while the operator relies on a list that is not there. What a watcher sees cannot be stopped.
func missingBlockList(in Input) findings {
	list := in.Policy.OFAC
	if list == nil || len(list.Addresses) > 0 || !in.Source.CanAuthorise() {
		return nil
	}
	return findings{blocklistMissing.review(
		"The OFAC list is on but has not been fetched, so no address was checked against it.").WithRemedy(verdict.SyncMetadata)}
}
