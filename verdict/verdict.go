// Package verdict is the vocabulary that the rest of clearwatch shares: what is
// judged, what was found, and what was decided.
//
// The JSON form of these types is public and signed. A stored verdict is served
// as the bytes that were signed, never encoded again from these types, so
// adding a field cannot break an older proof.
package verdict

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Verdict is the signed answer to one request. It is never edited.
type Verdict struct {
	ID         string    `json:"id"`
	Seq        uint64    `json:"seq"`
	Prev       string    `json:"prev"` // the previous verdict's responseHash; empty for the first
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt"`
	Supersedes string    `json:"supersedes,omitempty"` // the id of the verdict that this one settles

	// Agent is the name of the agent that asked, here or in the verdict from which this one follows. It is empty if none did.
	Agent string `json:"agent,omitempty"`

	Source  Source          `json:"source"`
	ChainID uint64          `json:"chainId"`
	Wallet  *common.Address `json:"wallet"` // nil when the sender is unknown
	Request
	Digest     common.Hash  `json:"digest"`
	SafeTxHash *common.Hash `json:"safeTxHash,omitempty"`
	UserOpHash *common.Hash `json:"userOpHash,omitempty"`

	Decision   Decision `json:"decision"`
	Authorises bool     `json:"authorises"`
	// Verified is set if every contract in the verdict is described by an attested descriptor.
	Verified bool      `json:"verified"`
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
	// Exceeded has the limits that stop the request.
	Exceeded []ExceededLimit `json:"exceeded,omitempty"`
	// BudgetsAfter has what an approval would leave of the budgets. Only a review that someone waits for has it.
	BudgetsAfter []BudgetAfter `json:"budgetsAfter,omitempty"`
	// NextStep is what [NextStep] gave when the verdict was signed. It is empty if the verdict authorises, or is a watcher's.
	NextStep string `json:"nextStep,omitempty"`

	Calls    []Call   `json:"calls"`
	Effects  Effects  `json:"effects"`
	Evidence Evidence `json:"evidence"`
	Proof    *Proof   `json:"proof,omitempty"`
}

// DefaultAgent is the name of the agent whose token is the home's agent.token.
const DefaultAgent = "agent"

// Lifetime is how long the state that a verdict read is taken to hold.
const Lifetime = 5 * time.Minute

// Has reports whether the verdict has a finding with the code.
func (v *Verdict) Has(code string) bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Code == code })
}

// ApprovesRetry reports whether the verdict is the operator's approval of a request with WillRetry.
// It authorises nothing by itself, and lets one retry of the request through until it expires.
func (v *Verdict) ApprovesRetry() bool {
	return v.Source == ByOperator && v.Decision == Safe && v.WillRetry
}

// AsksOperator reports whether the verdict is a review of a kind that the operator can decide.
func (v *Verdict) AsksOperator() bool {
	return v.Decision == Review && !v.DryRun && v.Source != FromMempool && v.Source != FromBlock
}

// IsStop reports whether the verdict keeps a request from going ahead, or holds it for the operator.
// A verdict on what has been sent is no stop, and nor is the reject of a Safe's proposal, which its owners can still sign.
func (v *Verdict) IsStop() bool {
	return v.Decision != Safe && v.Source.CanAuthorise() || v.AsksOperator()
}

// HasKnownEffects reports whether Effects says what the request does. If it was not run, or failed, an empty Effects means nothing.
func (v *Verdict) HasKnownEffects() bool { return v.Evidence.Engine != "" && v.Effects.Revert == "" }

// Objections returns the findings that are more than notes, worst first.
func (v *Verdict) Objections() []Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return f.Severity == SeverityNote })
}

// Source says how a request reached the pipeline.
type Source string

// The sources.
const (
	// Intent is a request from someone who asks before signing, and waits for the answer.
	Intent Source = "intent"
	// FromSafe is a transaction in a Safe's queue.
	FromSafe Source = "safe"
	// FromMempool is a transaction that has been sent, and not yet seen in a block.
	FromMempool Source = "mempool"
	// FromBlock is a transaction that has been mined.
	FromBlock Source = "block"
	// ByGate is a signed transaction that the gate is asked to relay.
	ByGate Source = "gate"
	// Recheck follows a change in something that an open verdict relied on.
	Recheck Source = "recheck"
	// ByOperator is the operator's approval or denial.
	ByOperator Source = "operator"
)

// Sources lists every source.
var Sources = []Source{Intent, FromSafe, FromMempool, FromBlock, ByGate, Recheck, ByOperator}

// CanAuthorise reports whether someone waits for the verdict, and so whether it can authorise.
func (s Source) CanAuthorise() bool { return s == Intent || s == ByGate || s == ByOperator }

// IsWatcher reports whether the request is something that was seen, and that nobody asked about.
func (s Source) IsWatcher() bool { return s == FromSafe || s == FromMempool || s == FromBlock }
