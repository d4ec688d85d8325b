package simulate

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// facts are what every part of the work on one job goes by. They do not change.
type facts struct {
	job *job.Job
	// subject is the job's, or that of a transaction which runs ahead of it.
	subject verdict.Subject
	wallet  common.Address
	policy  *policy.Policy
	state   *chain.State
	now     time.Time
}

func (f *facts) jobFacts() job.Facts {
	return job.Facts{Job: f.job, Network: f.state.Network, Policy: f.policy}
}

// watches reports whether an account's assets are ours to look after.
func (f *facts) watches(account common.Address) bool {
	return f.isOurs(account) || slices.Contains(f.job.Meaning.Actors, account)
}

// isOurs reports whether an account is the wallet, or another of the operator's.
func (f *facts) isOurs(account common.Address) bool {
	return account == f.wallet || f.policy.HasWallet(f.subject.ChainID, account)
}

// trustsCode reports whether the code that runs as an account is known, or the operator's choice.
func (f *facts) trustsCode(account common.Address) bool {
	return f.state.Network.Can(account, chain.RunPredictably) || f.policy.IsListed(f.subject.ChainID, account) || account == f.wallet
}

// isTrustedParty reports whether the policy lists an account as trusted.
func (f *facts) isTrustedParty(account common.Address) bool {
	return f.policy.Trusted.Has(f.subject.ChainID, account)
}

// doubtsLogsOf reports whether a token's logs need its balances to bear them out. That is so
// in a stranger's transaction, unless the token has a limit, is trusted, or has something reserved.
func (f *facts) doubtsLogsOf(token verdict.Asset) bool {
	if f.subject.Concerns == nil {
		return false
	}
	_, hasLimit := f.policy.LimitOn(f.state.Network, f.wallet, token)
	isBelieved := hasLimit || f.trustsCode(token.Address()) || slices.Contains(f.job.Mined().AtStake, token)
	return !isBelieved
}

// gasCap returns the most gas that one transaction may name.
func (f *facts) gasCap() uint64 { return f.state.Network.GasCap(f.state.Head) }

// userOp returns the subject, which must be a user operation.
func (f *facts) userOp() userop.Op {
	return userop.Op{UserOperation: f.subject.UserOperation, Version: f.job.Versions.EntryPoint}
}

// wrappedCalls returns the calls in a message, which are run in its place.
func (f *facts) wrappedCalls() []verdict.BatchCall {
	if f.job.Meaning.Typed == nil {
		return nil
	}
	return f.job.Meaning.Typed.Calls
}
