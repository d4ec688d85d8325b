// Package job holds the facts that the stages gather about one request: what it says, and what it was seen to do.
//
// It knows nothing of queues or of the store, so a rule that reads a job needs neither.
package job

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/fair"
	"github.com/clearwatch/clearwatch/verdict"
)

// The stages, in order.
const (
	Verify   = "verify"
	Decode   = "decode"
	Simulate = "simulate"
	Sign     = "sign"
)

// Stages lists the stages in order.
var Stages = []string{Verify, Decode, Simulate, Sign}

// Job is a request on its way to a verdict, with the facts found so far. It
// travels between stages as JSON, so a stage needs nothing else from the last.
// Most fields are unset in any one job, and leaving them out spares every stage much reading and writing.
type Job struct {
	ID     string // becomes the verdict's
	Source verdict.Source
	verdict.Request
	Settles  *Settlement `json:",omitzero"` // set when the operator approves or denies a verdict
	Rechecks string      `json:",omitzero"` // the id of the open verdict that is judged again
	Sent     *Sent       `json:",omitzero"` // set when a transaction carries the subject
	Queue    Queue       `json:",omitzero"`
	// RetryOnFailure marks a job that is tried again, rather than judged, if a stage fails.
	RetryOnFailure bool `json:",omitzero"`
	// Share says whose turns the job takes, in the queues and in the simulator.
	Share fair.Share `json:",omitzero"`
	// Quota is how many bytes the job's caller may store in a day, or zero for no limit. Only the owner knows it.
	Quota int64 `json:"-"`
	// Agent is the name of the agent that asks, or that asked for the verdict which is settled or rechecked. Only the owner knows it.
	Agent string `json:"-"`
	// Allowed are the only wallets that the job may act for, or is empty for all. Only the owner knows them.
	Allowed []common.Address `json:"-"`

	Done     []string  `json:",omitzero"` // the stages that finished
	Failures []Failure `json:",omitzero"` // the stages that could not

	// Verify sets these, and later stages add the accounts that they meet.
	Block    *chain.Header                      `json:",omitzero"`
	Versions request.Versions                   `json:",omitzero"`
	Accounts map[common.Address]verdict.Account `json:",omitzero"`
	// Overtaken is set if its nonce was used before it could be looked at. It is then left to the block watcher.
	Overtaken bool `json:",omitzero"`

	// Decode sets these.
	Summary      string               `json:",omitzero"`
	Calls        []verdict.Call       `json:",omitzero"`
	Descriptors  []verdict.Descriptor `json:",omitzero"`
	Dependencies []Dependency         `json:",omitzero"`
	Meaning      Meaning              `json:",omitzero"`
	// Outline is set for a request that will be retried, if all of it could be read.
	Outline *outline.Outline `json:",omitempty"`

	// Simulate sets these.
	Simulation *Simulation     `json:",omitzero"`
	Prices     []verdict.Price `json:",omitempty"`
	// Elsewhere is about the recipients that are unused on this chain.
	Elsewhere []Elsewhere `json:",omitzero"`
	// SafeElsewhere is about the Safes whose signatures name no chain, if the request is or carries a transaction of theirs.
	SafeElsewhere []Elsewhere `json:",omitempty"`

	// PolicyHash is that of the policy which the stages went by. The owner sets it for sign.
	PolicyHash string `json:"-"`
	// Unanswered is how many requests, of all callers, await a verdict. The owner sets it for sign, which paces its commits by it.
	Unanswered int `json:"-"`
}

// Settlement is the operator's word on a verdict that asked for review.
type Settlement struct {
	VerdictID string
	Approve   bool
}

// Elsewhere says that an address is a contract on another chain, or may be.
type Elsewhere struct {
	Address common.Address
	ChainID uint64
	Chain   string
	Failure string // why that chain could not be asked; empty if it is a contract there
}

// Failure is a stage's reason for not finishing. It always becomes a finding.
type Failure struct {
	Stage string
	Cause string
}

// Wallet returns the account whose assets are at stake, or nil if it is unknown.
func (j *Job) Wallet() *common.Address { return request.Wallet(j.Subject) }

// Form returns what is known of the job's kind of subject.
func (j *Job) Form() request.Form { return request.FormOf(j.Subject) }

// IsDenial reports whether the job is the operator's no to a review. That needs no facts, so it never waits for a node.
func (j *Job) IsDenial() bool { return j.Settles != nil && !j.Settles.Approve }

// HasDone reports whether a stage has finished.
func (j *Job) HasDone(stage string) bool { return slices.Contains(j.Done, stage) }

// Run returns the job's simulation. It is never nil, so that a rule need not ask whether anything ran.
func (j *Job) Run() *Simulation {
	if j.Simulation == nil {
		return new(Simulation)
	}
	return j.Simulation
}

// WasRun reports whether the effects are those of a run or a receipt, and not only what a signature allows.
func (j *Job) WasRun() bool {
	return j.Simulation.Succeeded() && j.Simulation.Engine != verdict.SignatureEngine
}

// HasOpenCall reports whether some call can do things to assets that the Meaning does not have.
func (j *Job) HasOpenCall() bool { return slices.ContainsFunc(j.Meaning.Readings, Reading.IsOpen) }

// Identify records all that an address is, in the place of what was known, and that the verdict depends on its code.
func (j *Job) Identify(account verdict.Account) {
	delete(j.Accounts, account.Address)
	j.Meet(account)
	if account.CodeHash != nil {
		j.Depend(account.Address, [4]byte{}).Code = account.Code()
	}
}

// Use adds a descriptor to the evidence, unless it is there.
func (j *Job) Use(file verdict.Descriptor) {
	isSame := func(used verdict.Descriptor) bool {
		return used.ID == file.ID && used.Trust == file.Trust && used.Contract == file.Contract
	}
	if !slices.ContainsFunc(j.Descriptors, isSame) {
		j.Descriptors = append(j.Descriptors, file)
	}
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
