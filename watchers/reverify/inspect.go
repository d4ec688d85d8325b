package reverify

import (
	"cmp"
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/reliance"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Inspection is a contract's code and descriptors, as a verdict would find them now.
type Inspection struct {
	Account verdict.Account
	Code    chain.Account // the contract's own code, or that of its implementation
	// Was is set if the contract's code is not the accepted one.
	Was *verdict.Code
	// Files starts with the one that a verdict would use.
	Files []File
}

// File is a descriptor, and its standing.
type File struct {
	verdict.Descriptor
	Compiled *metadata.Descriptor
}

// Inspect looks at one contract.
func (v *Verifier) Inspect(ctx context.Context, contract request.Contract) (Inspection, error) {
	client := v.Chains[contract.ChainID]
	head, err := client.Head(ctx)
	if err != nil {
		return Inspection{}, err
	}
	site := store.Site{ChainID: contract.ChainID, Contract: contract.Address}
	seen, err := v.look(ctx, client.At(head), store.Reliance{Site: site}, false)
	if err == nil && len(seen.Files) > 0 {
		err = v.Store.Update(func(tx store.Tx) error {
			memory := reliance.Open(tx.View)
			if err := memory.CompareDependency(contract.ChainID, &seen.Dependency); err != nil {
				return err
			}
			return memory.Apply(tx)
		})
	}
	found := Inspection{Account: seen.account, Was: seen.Was}
	if err == nil {
		found.Code, err = client.At(head).Account(ctx, cmp.Or(seen.Code.Implementation, contract.Address))
	}
	for i, file := range seen.Files {
		compiled := seen.descriptors[i]
		if isAttested(file) && file.Attestation.Recipe == verdict.PublicJSON {
			compiled = compiled.Public
		}
		found.Files = append(found.Files, File{Descriptor: file, Compiled: compiled})
	}
	slices.SortStableFunc(found.Files, func(a, b File) int { return b.Trust.Rank() - a.Trust.Rank() })
	return found, err
}
