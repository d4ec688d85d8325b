package attest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/verdict"
)

// byAuditors takes the signatures on the file itself too, which is what the public registry holds.
func (c *Checker) byAuditors(ctx context.Context, q Question) verdict.Attestation {
	hashes := q.Descriptor.Hashes
	recipes := []hashed{{verdict.CanonicalJSON, hashes.Canonical}}
	if hashes.Merged != hashes.Canonical {
		recipes = slices.Insert(recipes, 0, hashed{verdict.MergedJSON, hashes.Merged})
	}
	answers := []verdict.Attestation{{}}
	for _, file := range recipes {
		for _, signature := range c.options.Catalog.Signatures(file.hash) {
			if slices.Contains(c.options.Auditors, signature.Signer) {
				answers = append(answers, c.standing(ctx, q, signature, file))
			}
		}
	}
	return strongest(answers...)
}

func (c *Checker) standing(ctx context.Context, q Question, signature auditor.Signature, file hashed) verdict.Attestation {
	a := verdict.Attestation{Status: verdict.Unattested, By: verdict.Auditor, Auditor: signature.Signer, UID: signature.UID, Hash: file.hash, Recipe: file.recipe}
	if c.revocations.client == nil {
		a.Detail = "an auditor has signed it, but revocations are read on ethereum, which is not among the chains"
		return a
	}
	query := signature.RevocationQuery()
	revoked, err := c.revocations.get(ctx, q, query, func(ctx context.Context, state *chain.State, _ bool) (bool, error) {
		answers, err := state.Ask(ctx, query)
		at, answered := answers[query].Number()
		if err == nil && !answered {
			err = errors.New("the contract does not answer")
		}
		return at.Sign() > 0, err
	})
	switch {
	case revoked:
		a.Status, a.Detail = verdict.Revoked, fmt.Sprintf("the auditor %s has revoked its signature", signature.Signer)
	case !signature.Expires.IsZero() && time.Now().After(signature.Expires):
		a.Detail = fmt.Sprintf("the signature of the auditor %s expired on %s", signature.Signer, signature.Expires.UTC().Format(time.DateOnly))
	case err != nil:
		return unchecked("the auditor's revocations on EAS", err)
	default:
		a.Status, a.Detail = verdict.Attested, fmt.Sprintf("the auditor %s has signed its %s hash", signature.Signer, file.recipe)
	}
	return a
}
