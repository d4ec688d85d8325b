package reverify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	Code    chain.Account // its own, or its implementation
	Was     *verdict.Code // if its code is not the accepted one
	Files   []File        // the one that a verdict would use comes first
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
	seen, err := v.look(ctx, client.At(head), store.Reliance{Site: store.Site{ChainID: contract.ChainID, Contract: contract.Address}}, false)
	if err == nil && len(seen.Files) > 0 {
		err = v.Store.Update(func(tx store.Tx) error {
			memory := reliance.Open(tx.View)
			if err := memory.Recall(contract.ChainID, &seen.Dependency); err != nil {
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
		found.Files = append(found.Files, File{file, compiled})
	}
	slices.SortStableFunc(found.Files, func(a, b File) int { return b.Trust.Rank() - a.Trust.Rank() })
	return found, err
}

// Accept takes a contract's changes, as they were last reported, to be meant. It returns them in words.
func (v *Verifier) Accept(contract request.Contract) (accepted []string, _ error) {
	list, err := v.Store.Reliances(contract.ChainID)
	if err != nil {
		return nil, err
	}
	err = v.Store.Update(func(tx store.Tx) (err error) {
		for _, r := range list {
			if r.Contract != contract.Address {
				continue
			}
			known, readErr := tx.Reliance(r.Site)
			if known.Accepted != known.Code {
				accepted, known.Accepted = append(accepted, known.Code.Since(known.Accepted)), known.Code
			}
			for _, file := range known.Files {
				if a := file.Attestation; isAttested(file) && len(a.Unsigned) > 0 && tx.PinnedIncludes(a.Hash) != file.Hash {
					accepted = append(accepted, "a file that "+verdict.Quote(file.ID)+" includes has changed")
					err = errors.Join(err, tx.PinIncludes(a.Hash, file.Hash))
				}
			}
			err = errors.Join(err, readErr, tx.PutReliance(known))
		}
		return err
	})
	if err == nil && accepted == nil {
		return nil, &request.Error{Cause: fmt.Errorf("no change of %s is waiting; clearwatch metadata reverify looks for new ones", contract.Address)}
	}
	v.changes.Add(1)
	return accepted, err
}
