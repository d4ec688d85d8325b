// Package attest says whether a descriptor is the very file that someone attested:
// a KaiSign registry, or an auditor whom the operator trusts.
//
// The hash of the file in hand must equal the attested one. What cannot be
// checked is not attested, and a revocation by either source outweighs the other.
package attest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/verdict"
)

// Options say whose word counts.
type Options struct {
	Chains        chain.Clients
	Catalog       *catalog.Catalog
	Registry      *kaisign.Registry
	RegistryChain uint64 // zero if no registry is read
	Auditors      []common.Address
}

// Checker is safe for concurrent use.
type Checker struct {
	options     Options
	entries     *source[kaisign.Target, []kaisign.Entry]
	revocations *source[chain.Query, bool]
}

// New makes a checker. It reads nothing yet.
func New(options Options) *Checker {
	return &Checker{
		options:     options,
		entries:     newSource[kaisign.Target, []kaisign.Entry](options.Chains[options.RegistryChain]),
		revocations: newSource[chain.Query, bool](options.Chains[auditor.ChainID]),
	}
}

// Invalidate makes every later question go to the chain.
func (c *Checker) Invalidate() {
	c.entries.expire()
	c.revocations.expire()
}

// InvalidatedAt changes with each call of Expire.
func (c *Checker) InvalidatedAt() int64 { return c.entries.expired.Load() }

// Question is about one file, as a description of one contract.
type Question struct {
	Descriptor *metadata.Descriptor
	State      *chain.State    // of the contract's chain
	Contract   verdict.Account // zero for a message that names none
	// Borrowed marks a file that names another contract, which this one only claims to run.
	Borrowed bool
	// BestEffort marks a question that no verdict hangs on. It is not put to a registry that is failing.
	BestEffort bool
	Known      []common.Hash // the uids of records that were seen before
}

// Check returns the file as evidence, with its standing. It gives up when ctx ends.
func (c *Checker) Check(ctx context.Context, question Question) verdict.Descriptor {
	var (
		ofContract       verdict.Attestation
		ofImplementation verdict.Attestation
		ofDomain         verdict.Attestation
		lookups          conc.WaitGroup
	)
	lookups.Go(func() { ofContract = c.atAddress(ctx, question, question.Contract.Address) })
	if proxy := question.Contract.Proxy; proxy != nil {
		lookups.Go(func() { ofImplementation = c.atAddress(ctx, question, proxy.Implementation) })
	}
	lookups.Go(func() { ofDomain = c.atDomain(ctx, question) })
	audited := c.byAuditors(ctx, question)
	lookups.Wait()

	// Anyone can deploy a contract that points at attested code.
	if question.Borrowed {
		ofImplementation = forAnotherContract(ofImplementation)
		ofDomain = forAnotherContract(ofDomain)
		audited = forAnotherContract(audited)
	}
	best := strongest(ofContract, ofImplementation, ofDomain, audited)
	if best.Recipe != "" && best.Recipe != verdict.MergedJSON {
		best.Unsigned = question.Descriptor.Includes
	}
	if best.Status == verdict.Attested && len(best.Unsigned) > 0 {
		best.Detail += "; that leaves out the files that it includes"
	}
	evidence := verdict.Descriptor{
		ID:       question.Descriptor.ID,
		Hash:     question.Descriptor.Hash,
		Contract: question.Contract.Address,
		Borrowed: question.Borrowed,
	}
	return evidence.With(best)
}

// forAnotherContract withdraws an attestation that is not about the contract in question. Any other answer stays as it is.
func forAnotherContract(answer verdict.Attestation) verdict.Attestation {
	if answer.Status != verdict.Attested {
		return answer
	}
	return verdict.Attestation{
		Status: verdict.Unattested,
		Detail: "it is attested for another contract, which this one claims to run",
		Hash:   answer.Hash,
	}
}

// strongest picks the answer that counts, and of equals the first that has something to say.
func strongest(answers ...verdict.Attestation) verdict.Attestation {
	order := []verdict.AttestationStatus{verdict.Unattested, verdict.Unchecked, verdict.Attested, verdict.Revoked}
	best := slices.MaxFunc(answers, func(a, b verdict.Attestation) int {
		byStatus := slices.Index(order, a.Status) - slices.Index(order, b.Status)
		// An answer with a hash comes from a record, and so says more than one without.
		byRecord := a.Hash.Big().Sign() - b.Hash.Big().Sign()
		return cmp.Or(byStatus, byRecord)
	})
	best.Status = cmp.Or(best.Status, verdict.Unattested)
	best.Detail = cmp.Or(best.Detail, "no registry is read, and no trusted auditor has signed it")
	return best
}

func unchecked(what string, cause error) verdict.Attestation {
	return verdict.Attestation{Status: verdict.Unchecked, Detail: verdict.Clean(fmt.Sprintf("%s could not be read: %s", what, cause), 400)}
}

// recipeHash is a file's hash under one recipe.
type recipeHash struct {
	recipe verdict.HashScheme
	hash   common.Hash
}
