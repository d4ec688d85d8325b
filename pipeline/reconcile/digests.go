package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// candidate is a digest under which a subject may have been asked about.
type candidate struct {
	digest common.Hash
	// namesNonce is set if the chain itself lets it be used only once.
	namesNonce bool
	// isInner is set if it names a call that the subject makes, which could also be a transaction by itself.
	isInner bool
}

func candidatesOf(in rules.Input) []candidate {
	var list []candidate
	// Someone else's transaction carries only those signatures of the wallet's that its logs name.
	if concerns := in.Subject.Concerns; concerns != nil {
		for _, hash := range in.Mined().Executions(*concerns) {
			list = append(list, candidate{digest: hash, namesNonce: true})
		}
		for _, op := range in.OwnOperations(in.Network) {
			list = append(list, candidate{digest: op.Hash, namesNonce: true})
		}
		return list
	}
	list = append(list, candidate{digest: in.Digest, namesNonce: true})
	if in.Subject.Kind == verdict.Transaction {
		list = append(list, candidate{digest: digestWithoutNonce(in.Subject)})
	}
	// An operation has its account called with its calldata, which may have been asked about as a transaction.
	if in.Subject.Kind == verdict.UserOp {
		list = append(list, candidatesOfCall(in.Subject, request.Calls(in.Subject)[0])...)
	}
	// An agent may ask about its calls, and leave it to its wallet to wrap them.
	calls := in.Meaning.Unwrapped
	if len(calls) > 0 {
		list = append(list, candidate{digest: digestFor(in.Subject, verdict.Subject{Kind: verdict.Batch, Calls: calls})})
	}
	if len(calls) == 1 {
		list = append(list, candidatesOfCall(in.Subject, calls[0])...)
	}
	return list
}

// candidatesOfCall names a call inside a subject as a transaction of its own. The request for it
// may have named the subject's nonce, its EIP-7702 authorisations, both or neither.
func candidatesOfCall(subject verdict.Subject, call verdict.BatchCall) []candidate {
	nonces := []*uint64{nil}
	if subject.Kind == verdict.Transaction && subject.Nonce != nil {
		nonces = []*uint64{subject.Nonce, nil}
	}
	authorizationLists := [][]verdict.Authorization{nil}
	carried := request.Authorizations(subject)
	if len(carried) > 0 {
		authorizationLists = [][]verdict.Authorization{carried, nil}
	}
	var list []candidate
	for _, nonce := range nonces {
		for _, authorizations := range authorizationLists {
			tx := &verdict.Tx{BatchCall: call, Nonce: nonce, AuthorizationList: authorizations}
			digest := digestFor(subject, verdict.Subject{Kind: verdict.Transaction, Tx: tx})
			list = append(list, candidate{digest: digest, namesNonce: nonce != nil, isInner: true})
		}
	}
	return list
}

// digestFor returns the digest of a transaction or a batch, as the wallet of a subject would ask about it.
func digestFor(subject, other verdict.Subject) common.Hash {
	other.ChainID = subject.ChainID
	other.From = request.Wallet(subject)
	// Only the digest of typed data can fail.
	digest, _ := request.Digest(other, request.Versions{})
	return digest
}

func digestOfCall(subject verdict.Subject, call verdict.BatchCall) common.Hash {
	return digestFor(subject, verdict.Subject{Kind: verdict.Transaction, Tx: &verdict.Tx{BatchCall: call}})
}

func digestWithoutNonce(subject verdict.Subject) common.Hash {
	tx := &verdict.Tx{BatchCall: subject.BatchCall, AuthorizationList: subject.AuthorizationList}
	return digestFor(subject, verdict.Subject{Kind: verdict.Transaction, Tx: tx})
}

// digestWithoutSuffix names a batch as a smart account wraps it, since that puts a dataSuffix after its own calldata.
func digestWithoutSuffix(subject verdict.Subject) common.Hash {
	return digestFor(subject, verdict.Subject{Kind: verdict.Batch, Calls: callsWithoutSuffix(subject)})
}

func callsWithoutSuffix(subject verdict.Subject) []verdict.BatchCall {
	var calls []verdict.BatchCall
	for i, call := range subject.Calls {
		call.Data = call.Data[:len(call.Data)-subject.OptionsOf(i).SuffixLength]
		calls = append(calls, call)
	}
	return calls
}

func isUnsigned(authorization verdict.Authorization) bool { return authorization.Signer == nil }

// HasUnsignedAuthorization reports whether a subject is a transaction with an EIP-7702 authorisation that is yet to be signed.
func HasUnsignedAuthorization(subject verdict.Subject) bool {
	return subject.Kind == verdict.Transaction && slices.ContainsFunc(subject.AuthorizationList, isUnsigned)
}

// DigestWithoutUnsigned names a transaction as the watcher would see it if its authorisations stayed
// unsigned. The chain passes over those, and still carries out the call.
func DigestWithoutUnsigned(subject verdict.Subject) common.Hash {
	tx := *subject.Tx
	tx.AuthorizationList = slices.DeleteFunc(slices.Clone(tx.AuthorizationList), isUnsigned)
	subject.Tx = &tx
	return digestFor(subject, subject)
}

// strippedDigests names a verdict's transactions as they would be seen if the wallet left out a suffix, or an
// authorisation's signature. The verdict covers none of them, but each could be taken for a like verdict's.
func strippedDigests(view store.View, a *ledger.Authorisation) ([]common.Hash, error) {
	// This spares decoding the verdict. A batch has a second digest only if it has a suffix.
	hasSuffix := len(a.Parts) > 0 && len(a.Digests) > 1
	if !hasSuffix && len(a.Delegations) == 0 {
		return nil, nil
	}
	v, err := Decoded(view.Verdict(a.ID))
	if err != nil || v == nil {
		return nil, err
	}
	if HasUnsignedAuthorization(v.Subject) {
		return []common.Hash{DigestWithoutUnsigned(v.Subject)}, nil
	}
	var digests []common.Hash
	for _, call := range callsWithoutSuffix(v.Subject) {
		digests = append(digests, digestOfCall(v.Subject, call))
	}
	return digests, nil
}

// unusedStrippedDigests leaves out of strippedDigests the transactions that were seen sent as they were judged.
// The verdict's reservation holds nothing for those any more.
func unusedStrippedDigests(view store.View, a *ledger.Authorisation) ([]common.Hash, error) {
	stripped, err := strippedDigests(view, a)
	var unused []common.Hash
	for i, digest := range stripped {
		judged := a.Digests[0]
		if len(a.Parts) > 0 {
			judged = a.Parts[i]
		}
		if a.MayHaveRoomFor(judged) {
			unused = append(unused, digest)
		}
	}
	return unused, err
}

func authorizationDigest(a verdict.Authorization) common.Hash {
	return new(a.SetCode()).SigHash()
}

// AuthorisationOf returns what a verdict on the job would authorise, under each digest by which it may later be seen.
func AuthorisationOf(in rules.Input) ledger.Authorisation {
	subject := in.Subject
	a := ledger.Authorisation{
		ID: in.ID, ChainID: subject.ChainID, Wallet: *in.Wallet(),
		CreatedAt: in.Now, ExpiresAt: in.Now.Add(verdict.Lifetime),
		Digests:            []common.Hash{in.Digest},
		MustBeSentByExpiry: in.Form().Expiry == request.WithVerdict,
		Pausable:           ledger.Pausable{Accounts: rules.AccountsAtStake(in.Facts)},
	}
	// A bare hash passes only on the word of the verdict on its request. Filed under that
	// hash too, it would outlive that verdict, stand in for it, and pass its own renewal.
	if subject.Kind == verdict.RawHash {
		a.Digests = nil
	}
	for _, signed := range in.SignedHashes() {
		if v := in.Checked[signed.Hash]; v != nil {
			a.RestsOn = append(a.RestsOn, v.ID)
		}
	}
	a.Repeatable = a.MustBeSentByExpiry && in.BindingNonce(in.Digest) == nil
	if a.MustBeSentByExpiry && in.WalletIsKey() && in.Simulation != nil {
		a.FirstNonce = &in.Simulation.Nonce
		if !a.Repeatable {
			a.FirstNonce = subject.Nonce
		}
	}
	// A contract wallet has no transactions, so its call is seen without the nonce that the request named.
	if a.Repeatable && subject.Kind == verdict.Transaction && subject.Nonce != nil {
		a.Digests = append(a.Digests, digestWithoutNonce(subject))
	}
	// An operation that is signed as typed data has another hash at its EntryPoint.
	if hash := in.UserOpHash(); hash != nil && *hash != in.Digest {
		a.Digests = append(a.Digests, *hash)
	}
	if subject.HasSuffix() {
		a.Digests = append(a.Digests, digestWithoutSuffix(subject))
	}
	a.Parts = partsOf(in)
	if subject.Kind != verdict.Delegation {
		for _, authorization := range request.Authorizations(subject) {
			a.Delegations = append(a.Delegations, authorizationDigest(authorization))
		}
	}
	return a
}

// partsOf returns the digests of a batch's calls. Those of a sequence name their nonces, because the same call
// under another nonce is a second payment: it leaves the sequence's transaction valid, and must not take its share.
func partsOf(in rules.Input) []common.Hash {
	var parts []common.Hash
	for i, call := range in.Subject.Calls {
		tx := &verdict.Tx{BatchCall: call}
		if in.IsSequence() {
			tx.Nonce = in.Subject.OptionsOf(i).Nonce
		}
		parts = append(parts, digestFor(in.Subject, verdict.Subject{Kind: verdict.Transaction, Tx: tx}))
	}
	return parts
}
