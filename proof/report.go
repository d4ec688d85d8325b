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
}

// NewReport describes what Open returned.
func NewReport(doc Document, err error, now time.Time) Report {
	if err != nil {
		return Report{Reason: err.Error()}
	}
	report := Report{Valid: true, Kind: doc.Kind, DID: doc.Proof.Meta.DID}
	// RFC 3339 can write only the years 0 to 9999.
	signedAt := time.Unix(doc.Proof.Meta.Timestamp, 0).UTC()
	if signedAt.Year() >= 0 && signedAt.Year() <= 9999 {
		report.SignedAt = signedAt
	}
	if v := doc.Verdict; v != nil {
		// The signer may be a stranger, so its text is cleaned and cut short.
		const longest = 64
		report.VerdictID = verdict.Clean(v.ID, longest)
		report.Decision = verdict.Decision(verdict.Clean(string(v.Decision), longest))
		report.Expired = new(now.After(v.ExpiresAt))
	}
	return report
}
