package pipeline

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Job is a request on its way to a verdict, with the facts found so far. It
// travels between stages as JSON, so a stage needs nothing else from the last.
type Job struct {
	ID     string // becomes the verdict's
	Source verdict.Source
	verdict.Request
	Deadline time.Time // for reading the chain

	Done     []string  // the stages that finished
	Failures []Failure // and those that could not

	// From verify; later stages add the accounts that they meet.
	Block    *chain.Header
	Accounts map[common.Address]verdict.Account

	// From decode.
	Summary     string
	Calls       []verdict.Call
	Descriptors []verdict.Descriptor
	Claim       *Claim // nil when the call's meaning is unknown

	// From simulate.
	Simulation *Simulation
}

// Failure is a stage's reason for not finishing. It always becomes a finding.
type Failure struct {
	Stage string
	Cause string
}

// Claim is what a call says it will do, in a form that effects can be held to.
type Claim struct {
	Transfers []verdict.Transfer
	Approvals []verdict.Approval
	// Plain marks a payment with no calldata, which says nothing of what comes back.
	Plain bool
	// Wraps marks an exchange of the coin for its wrapped form, or back.
	Wraps bool
	// ReturnsBool marks a function that may report failure by returning false.
	ReturnsBool bool
}

// Simulation is what running the request showed.
type Simulation struct {
	Engine    string
	Overrides []string // where the run departed from the chain's state
	Ran       bool     // false when the request could not even start
	verdict.Effects

	// Others holds the balance changes of the other parties that the claim names.
	Others        []Holding
	ReturnedFalse bool
	Shortfall     *Shortfall
}

// Holding is the change of one party's balance.
type Holding struct {
	Holder common.Address
	verdict.AssetChange
}

// Shortfall says that the wallet holds less of the chain's coin than it needs.
type Shortfall struct {
	Has, Needs verdict.Amount
}

// Meet records what an address is, unless a fuller look already did.
func (j *Job) Meet(account verdict.Account) {
	if j.Accounts == nil {
		j.Accounts = map[common.Address]verdict.Account{}
	}
	if _, known := j.Accounts[account.Address]; !known {
		j.Accounts[account.Address] = account
	}
}
