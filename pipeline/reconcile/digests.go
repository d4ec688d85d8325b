package reconcile

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// candidate is a digest under which a subject may have been asked about.
type candidate struct {
	digest common.Hash
	once   bool // it names a nonce, so the chain itself lets it be used only once
}

func candidatesOf(facts rules.Facts) (list []candidate) {
	job := facts.Job
	if concerns := job.Subject.Concerns; concerns != nil {
		for _, hash := range job.Mined().Executions(*concerns) {
			list = append(list, candidate{hash, true})
		}
		for _, op := range job.OwnOperations(facts.Network) {
			list = append(list, candidate{op.Hash, true})
		}
		return list
	}
	list = []candidate{{facts.Digest, true}}
	if job.Subject.Kind == verdict.Transaction {
		list = append(list, candidate{digest: digestWithoutNonce(job.Subject)})
	}
	// An agent may ask about its calls, and leave it to its wallet to wrap them.
	if calls := job.Meaning.Unwrapped; len(calls) > 0 {
		list = append(list, candidate{digest: digestFor(job.Subject, verdict.Subject{Kind: verdict.Batch, Calls: calls})})
		if len(calls) == 1 {
			list = append(list, candidate{digest: digestOfCall(job.Subject, calls[0])})
		}
	}
	return list
}

// digestFor returns the digest of a transaction or a batch, as the wallet of a subject would ask about it.
func digestFor(subject, other verdict.Subject) common.Hash {
	other.ChainID, other.From = subject.ChainID, request.Wallet(subject)
	digest, _ := request.Digest(other, request.Versions{}) // only typed data can fail
	return digest
}

func digestOfCall(subject verdict.Subject, call verdict.BatchCall) common.Hash {
	return digestFor(subject, verdict.Subject{Kind: verdict.Transaction, Tx: &verdict.Tx{BatchCall: call}})
}

func digestWithoutNonce(subject verdict.Subject) common.Hash {
	tx := &verdict.Tx{BatchCall: subject.BatchCall, AuthorizationList: subject.AuthorizationList}
	return digestFor(subject, verdict.Subject{Kind: verdict.Transaction, Tx: tx})
}

func authorizationDigest(a verdict.Authorization) common.Hash {
	return new(request.SetCode(a)).SigHash()
}

// AuthorisationOf returns what a verdict on the job would authorise, under each digest by which it may later be seen.
func AuthorisationOf(facts rules.Facts) ledger.Authorisation {
	subject := facts.Subject
	a := ledger.Authorisation{
		ID: facts.ID, ChainID: subject.ChainID, Wallet: *request.Wallet(subject),
		CreatedAt: facts.Now, ExpiresAt: facts.Now.Add(verdict.Lifetime),
		Digests: []common.Hash{facts.Digest},
		RunsOut: facts.Form().Expiry == request.WithVerdict,
	}
	a.Repeatable = a.RunsOut && facts.BindingNonce() == nil
	if a.RunsOut && facts.IsKey() && facts.Simulation != nil {
		a.FirstNonce = &facts.Simulation.Nonce
		if !a.Repeatable {
			a.FirstNonce = subject.Nonce
		}
	}
	if subject.Kind == verdict.UserOp && subject.TypedData != nil {
		op := userop.Op{UserOperation: subject.UserOperation, Version: facts.Versions.EntryPoint}
		a.Digests = append(a.Digests, op.Hash(subject.ChainID))
	}
	for _, call := range subject.Calls {
		a.Parts = append(a.Parts, digestOfCall(subject, call))
	}
	for _, authorization := range request.Authorizations(subject) {
		if subject.Kind != verdict.Delegation {
			a.Delegations = append(a.Delegations, authorizationDigest(authorization))
		}
	}
	return a
}
