package attest

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
)

// atAddress looks the file up under one contract.
func (c *Checker) atAddress(ctx context.Context, question Question, address common.Address) verdict.Attestation {
	if c.entries.client == nil || address == (common.Address{}) {
		return verdict.Attestation{}
	}
	account, err := question.State.Account(ctx, address)
	if err != nil {
		return unchecked("the contract's code", err)
	}
	if len(account.Code) == 0 {
		return verdict.Attestation{Status: verdict.Unattested, Detail: "there is no contract at " + address.Hex()}
	}
	return c.inRegistry(ctx, question, kaisign.Target{ChainID: question.State.Network.ID, Address: address, CodeHash: account.CodeHash})
}

// atDomain looks a message's file up under its domain, as generation B files it.
func (c *Checker) atDomain(ctx context.Context, question Question) verdict.Attestation {
	chainID, key, ok := kaisign.DomainKey(question.Descriptor.Domain)
	if c.entries.client == nil || !ok {
		return verdict.Attestation{}
	}
	return c.inRegistry(ctx, question, kaisign.Target{ChainID: chainID, CodeHash: key})
}

func (c *Checker) inRegistry(ctx context.Context, question Question, target kaisign.Target) verdict.Attestation {
	lookUp := func(ctx context.Context, state *chain.State, last []kaisign.Entry) ([]kaisign.Entry, error) {
		known := slices.Clone(question.Known)
		for _, entry := range last {
			if entry.UID != (common.Hash{}) && !slices.Contains(known, entry.UID) {
				known = append(known, entry.UID)
			}
		}
		return c.options.Registry.Lookup(ctx, state, target, known)
	}
	entries, err := c.entries.get(ctx, question, target, lookUp)
	found := compare(question.Descriptor, entries)
	if err != nil && found.Status != verdict.Revoked {
		return unchecked("the KaiSign registry", err)
	}
	return found
}

// compare lets a live entry outweigh a revoked one for the same file, which was then attested anew.
func compare(descriptor *metadata.Descriptor, entries []kaisign.Entry) verdict.Attestation {
	recipes := []recipeHash{
		{recipe: verdict.CanonicalJSON, hash: descriptor.Hashes.Canonical},
		{recipe: verdict.FileBytes, hash: descriptor.Hashes.Bytes},
	}
	if descriptor.Public != nil {
		recipes = append(recipes, recipeHash{recipe: verdict.PublicJSON, hash: descriptor.Hashes.Public})
	}
	for _, state := range []kaisign.State{kaisign.Approved, kaisign.Revoked, kaisign.Pending} {
		for _, file := range recipes {
			if i := slices.IndexFunc(entries, func(e kaisign.Entry) bool { return e.State == state && e.Covers(file.hash) }); i >= 0 {
				return match(entries[i], file)
			}
		}
	}
	if i := slices.IndexFunc(entries, func(e kaisign.Entry) bool { return e.State == kaisign.Approved }); i >= 0 {
		other := recordOf(entries[i])
		other.Detail = "the KaiSign registry attests another file for this contract"
		return other
	}
	return verdict.Attestation{Status: verdict.Unattested, Detail: "the KaiSign registry attests nothing for this contract"}
}

func recordOf(entry kaisign.Entry) verdict.Attestation {
	return verdict.Attestation{
		Status:      verdict.Unattested,
		By:          verdict.KaiSign,
		UID:         entry.UID,
		Hash:        entry.MetadataHash,
		Generation:  string(entry.Generation),
		CodeHash:    entry.CodeHash,
		Index:       entry.Index,
		Leaf:        entry.Leaf,
		OnChainLeaf: entry.OnChainLeaf,
	}
}

func match(entry kaisign.Entry, file recipeHash) verdict.Attestation {
	answer := recordOf(entry)
	answer.Hash = file.hash
	answer.Recipe = file.recipe
	switch entry.State {
	case kaisign.Approved:
		answer.Status = verdict.Attested
		answer.Detail = fmt.Sprintf("the KaiSign registry attests its %s hash", file.recipe)
		if entry.Seeded {
			answer.Detail += ", as seeded by the registry's owner with no vote"
		}
		if entry.Challenged {
			answer.Detail += ", though a vote to revoke it is open"
		}
	case kaisign.Revoked:
		answer.Status = verdict.Revoked
		answer.Detail = "the KaiSign registry has revoked it"
	default:
		answer.Detail = "it was submitted to the KaiSign registry, and the vote is not final"
	}
	return answer
}
