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
func (c *Checker) atAddress(ctx context.Context, q Question, address common.Address) verdict.Attestation {
	if c.entries.client == nil || address == (common.Address{}) {
		return verdict.Attestation{}
	}
	account, err := q.State.Account(ctx, address)
	if err != nil {
		return unchecked("the contract's code", err)
	}
	if len(account.Code) == 0 {
		return verdict.Attestation{Status: verdict.Unattested, Detail: "there is no contract at " + address.Hex()}
	}
	return c.inRegistry(ctx, q, kaisign.Target{ChainID: q.State.Network.ID, Address: address, CodeHash: account.CodeHash})
}

// atDomain looks a message's file up under its domain, as generation B files it.
func (c *Checker) atDomain(ctx context.Context, q Question) verdict.Attestation {
	chainID, key, ok := kaisign.DomainKey(q.Descriptor.Domain)
	if c.entries.client == nil || !ok {
		return verdict.Attestation{}
	}
	return c.inRegistry(ctx, q, kaisign.Target{ChainID: chainID, CodeHash: key})
}

func (c *Checker) inRegistry(ctx context.Context, q Question, target kaisign.Target) verdict.Attestation {
	entries, err := c.entries.get(ctx, q, target, func(ctx context.Context, state *chain.State, last []kaisign.Entry) ([]kaisign.Entry, error) {
		known := slices.Clone(q.Known)
		for _, entry := range last {
			if entry.UID != (common.Hash{}) && !slices.Contains(known, entry.UID) {
				known = append(known, entry.UID)
			}
		}
		return c.options.Registry.Lookup(ctx, state, target, known)
	})
	found := compare(q.Descriptor, entries)
	if err != nil && found.Status != verdict.Revoked {
		return unchecked("the KaiSign registry", err)
	}
	return found
}

// compare lets a live entry outweigh a revoked one for the same file, which was then attested anew.
func compare(d *metadata.Descriptor, entries []kaisign.Entry) verdict.Attestation {
	recipes := []hashed{{verdict.CanonicalJSON, d.Hashes.Canonical}, {verdict.FileBytes, d.Hashes.Bytes}}
	if d.Public != nil {
		recipes = append(recipes, hashed{verdict.PublicJSON, d.Hashes.Public})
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

func recordOf(e kaisign.Entry) verdict.Attestation {
	return verdict.Attestation{
		Status: verdict.Unattested, By: verdict.KaiSign, UID: e.UID, Hash: e.MetadataHash,
		Generation: string(e.Generation), CodeHash: e.CodeHash, Index: e.Index, Leaf: e.Leaf, OnChainLeaf: e.OnChainLeaf,
	}
}

func match(e kaisign.Entry, file hashed) verdict.Attestation {
	a := recordOf(e)
	a.Hash, a.Recipe = file.hash, file.recipe
	switch e.State {
	case kaisign.Approved:
		a.Status, a.Detail = verdict.Attested, fmt.Sprintf("the KaiSign registry attests its %s hash", file.recipe)
		if e.Seeded {
			a.Detail += ", as seeded by the registry's owner with no vote"
		}
		if e.Challenged {
			a.Detail += ", though a vote to revoke it is open"
		}
	case kaisign.Revoked:
		a.Status, a.Detail = verdict.Revoked, "the KaiSign registry has revoked it"
	default:
		a.Detail = "it was submitted to the KaiSign registry, and the vote is not final"
	}
	return a
}
