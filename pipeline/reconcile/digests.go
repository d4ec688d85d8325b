package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// candidate is a digest under which a subject may have been asked about.
type candidate struct {
	digest common.Hash
	once   bool // it names a nonce, so the chain itself lets it be used only once
}

func candidatesOf(job *pipeline.Job, digest common.Hash) (list []candidate) {
	subject := job.Subject
	if subject.Concerns != nil {
		for _, hash := range job.Mined().Executions(*subject.Concerns) {
			list = append(list, candidate{hash, true})
		}
		return list
	}
	list = []candidate{{digest, true}}
	add := func(other verdict.Subject) {
		other.ChainID, other.From = subject.ChainID, subject.Wallet()
		if digest, err := request.Digest(other, job.Versions); err == nil {
			list = append(list, candidate{digest: digest})
		}
	}
	if subject.Kind == verdict.Transaction {
		add(verdict.Subject{Kind: verdict.Transaction, Tx: &verdict.Tx{BatchCall: subject.BatchCall, AuthorizationList: subject.AuthorizationList}})
	}
	// An agent may ask about its calls, and leave it to its wallet to wrap them.
	if calls := job.Meaning.Unwrapped; len(calls) > 0 && job.Source != verdict.ByGate {
		if add(verdict.Subject{Kind: verdict.Batch, Calls: calls}); len(calls) == 1 {
			add(verdict.Subject{Kind: verdict.Transaction, Tx: &verdict.Tx{BatchCall: calls[0]}})
		}
	}
	return list
}

// Parts returns the digests of what a verdict covers that may be sent on its own.
// A batch that is paid back part of what it pays is only as cheap as a whole.
func Parts(v *verdict.Verdict, network *chain.Network) (digests []common.Hash) {
	subject := v.Subject
	for i, t := range v.Effects.Transfers {
		// A router's change is part of the call that paid it, and a wrap is free.
		if t.To == *v.Wallet && t.From != (common.Address{}) && network.Canonical(t.From).Role == "" &&
			slices.ContainsFunc(v.Effects.Transfers[:i], func(paid verdict.Transfer) bool { return paid.Key() == t.Key() && paid.To == t.From }) {
			subject.Calls = nil
		}
	}
	digests = callDigests(subject)
	for _, authorization := range subject.Authorizations() {
		digests = append(digests, authorizationDigest(authorization))
	}
	return digests
}

func authorizationDigest(a verdict.Authorization) common.Hash {
	return new(request.SetCode(a)).SigHash()
}

func callDigests(batch verdict.Subject) (digests []common.Hash) {
	for _, call := range batch.Calls {
		single := verdict.Subject{Kind: verdict.Transaction, ChainID: batch.ChainID, From: batch.From, Tx: &verdict.Tx{BatchCall: call}}
		if digest, err := request.Digest(single, request.Versions{}); err == nil {
			digests = append(digests, digest)
		}
	}
	return digests
}

// timesCovered is more than one for a call that a batch repeats.
func timesCovered(v *verdict.Verdict, digest common.Hash) int {
	return max(1, len(slices.DeleteFunc(callDigests(v.Subject), func(other common.Hash) bool { return other != digest })))
}
