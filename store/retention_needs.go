package store

import (
	"errors"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// needs reports whether a verdict must be kept whatever its age, going by the records that are filed under it.
func (v View) needs(old *verdict.Verdict, now time.Time) (bool, error) {
	status, sendings, statusErr := v.statusAndSendings(old.ID, old.Seq, now)
	var followed []string
	followedErr := v.cursor(followedKey, &followed)
	mayYetBeMined := slices.ContainsFunc(sendings, func(sent Sent) bool {
		return sent.State == verdict.Pending || sent.State == verdict.Reorged
	})
	// A verdict on a Safe's proposal never expires, and is the word on it until it is carried out.
	stillHolds := now.Before(old.ExpiresAt) && status.Successor == nil && len(sendings) == 0
	isNeeded := status.Queue != nil || mayYetBeMined || stillHolds || slices.Contains(followed, old.ID)
	return isNeeded, errors.Join(statusErr, followedErr)
}

// namedVerdicts returns the ids of the verdicts that the ledger may yet read, or that an open alert sends the operator to.
func (v View) namedVerdicts(now time.Time) (map[string]bool, error) {
	book := v.Ledger(now)
	named := book.VerdictsInUse()
	for seq := range Alerts.search(v.bolt, query{without: closedTerm}) {
		var alert struct {
			VerdictID string `json:"verdictId"`
		}
		if err := json.Unmarshal(Alerts.lookUp(v, seq), &alert); err != nil {
			return nil, err
		}
		named[alert.VerdictID] = true
	}
	return named, book.Err()
}
