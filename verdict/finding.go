package verdict

import "slices"

// Decision is the answer of a verdict.
type Decision string

// The decisions, best first.
const (
	Safe   Decision = "safe"
	Review Decision = "review"
	Reject Decision = "reject"
)

// Decisions lists every decision.
var Decisions = []Decision{Safe, Review, Reject}

// Rank orders the decisions, mildest first.
func (d Decision) Rank() int { return slices.Index([]Decision{Safe, Review, Reject}, d) }

// Severity is the decision that a finding asks for. A note asks for none.
type Severity string

// The severities, mildest first.
const (
	SeverityNote   Severity = "note"
	SeverityReview Severity = "review"
	SeverityReject Severity = "reject"
)

// Rank orders severities, mildest first. One that it does not know counts as
// the worst, so that a mistake cannot turn into a safe verdict.
func (s Severity) Rank() int {
	switch s {
	case SeverityNote:
		return 0
	case SeverityReview:
		return 1
	default:
		return 2
	}
}

// Finding is one thing that a reader should know before signing.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	// Message says what would happen, and how the request could be corrected. Agents read it, so it asks nothing of the operator.
	Message string `json:"message"`
	Remedy  Remedy `json:"remedy,omitzero"`
}

// The codes of the findings and alerts on a change in what verdicts rely on.
const (
	AttestationRevoked    = "attestation-revoked"
	ImplementationChanged = "implementation-changed"
)

// Decide returns the decision that the worst of the findings asks for.
func Decide(findings []Finding) Decision {
	worst := 0
	for _, finding := range findings {
		worst = max(worst, finding.Severity.Rank())
	}
	return Decisions[worst]
}
