package safe

import (
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// lapseWithdrawn takes out of the operator's queue the reviews of what no longer waits at the Safe:
// a proposal that was deleted, or whose nonce is used. It goes only by a poll that gave the whole queue.
func (w *watch) lapseWithdrawn() error {
	hasWholeQueue := w.pollErr == nil && !w.partial
	if !hasWholeQueue {
		return nil
	}
	if w.answers == nil {
		// A proposal may have been withdrawn while the daemon was stopped.
		waiting, err := w.waitingReviews()
		if err != nil {
			return err
		}
		w.answers = waiting
	}
	current := map[string]bool{}
	for _, judged := range w.judged {
		for _, id := range judged.verdictIDs {
			current[id] = true
		}
	}
	var withdrawn []string
	for id := range w.answers {
		if !current[id] && id != "" {
			withdrawn = append(withdrawn, id)
		}
	}
	if len(withdrawn) > 0 {
		if err := w.Store.LapseReviews(withdrawn, w.supervisor.Clock.Now()); err != nil {
			return err
		}
	}
	w.answers = current
	return nil
}

// waitingReviews returns the ids of the reviews of the Safe's proposals that wait for the operator.
func (w *watch) waitingReviews() (map[string]bool, error) {
	filter := verdict.Filter{Wallet: &w.address, ChainID: w.Network.ID, Source: verdict.FromSafe, State: verdict.IsWaiting}
	filter.Limit = 2 * maxListed
	list, err := w.Store.List(filter, w.supervisor.Clock.Now())
	ids := map[string]bool{}
	for _, status := range list.States {
		ids[status.VerdictID] = true
	}
	return ids, err
}

// idOf gives "" for an answer that is no verdict.
func idOf(sealed json.RawMessage) string {
	var v struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(sealed, &v)
	return v.ID
}
