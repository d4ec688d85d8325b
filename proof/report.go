package proof

import (
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// Report is the outcome of Open, for a person or an agent to read.
type Report struct {
	Valid    bool      `json:"valid"`
	Reason   string    `json:"reason,omitempty"`
	Kind     Kind      `json:"kind,omitempty"`
	DID      string    `json:"did,omitempty"`
	SignedAt time.Time `json:"signedAt,omitzero"`

	// For a verdict.
	VerdictID string           `json:"verdictId,omitempty"`
	Decision  verdict.Decision `json:"decision,omitempty"`
	Expired   *bool            `json:"expired,omitempty"`

	// For the report of a verdict, as things stood when it was downloaded.
	State   verdict.PresentState `json:"state,omitempty"`
	StateAt time.Time            `json:"stateAt,omitzero"`
	// ReplacedWith is the decision of the later verdict that had taken its place.
	ReplacedWith verdict.Decision `json:"replacedWith,omitempty"`
}

// NewReport describes what Open returned.
func NewReport(doc Document, err error, now time.Time) Report {
	if err != nil {
		return Report{Reason: err.Error()}
	}
	report := Report{Valid: true, Kind: doc.Kind, DID: doc.Proof.Meta.DID}
	report.SignedAt = writable(time.Unix(doc.Proof.Meta.Timestamp, 0).UTC())
	// The signer may be a stranger, so its text is cleaned and cut short.
	const longest = 64
	if status := doc.Status; status != nil {
		report.State = verdict.PresentState(verdict.Clean(string(status.Present), longest))
		report.StateAt = writable(doc.StatusAt)
		if status.Successor != nil {
			report.ReplacedWith = verdict.Decision(verdict.Clean(string(status.Successor.Decision), longest))
		}
	}
	if v := doc.Verdict; v != nil {
		report.VerdictID = verdict.Clean(v.ID, longest)
		report.Decision = verdict.Decision(verdict.Clean(string(v.Decision), longest))
		report.Expired = new(now.After(v.ExpiresAt))
	}
	return report
}

// writable gives zero for a time outside the years 0 to 9999, which RFC 3339 cannot write.
func writable(t time.Time) time.Time {
	if t.Year() < 0 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
