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
func (c *Checker) byAuditors(ctx context.Context, question Question) verdict.Attestation {
	hashes := question.Descriptor.Hashes
	recipes := []recipeHash{{recipe: verdict.CanonicalJSON, hash: hashes.Canonical}}
	if hashes.Merged != hashes.Canonical {
		recipes = slices.Insert(recipes, 0, recipeHash{recipe: verdict.MergedJSON, hash: hashes.Merged})
	}
	answers := []verdict.Attestation{{}}
	for _, file := range recipes {
		for _, signature := range c.options.Catalog.Signatures(file.hash) {
			if slices.Contains(c.options.Auditors, signature.Signer) {
				answers = append(answers, c.checkSignature(ctx, question, signature, file))
			}
		}
	}
	return strongest(answers...)
}

// checkSignature says whether a trusted auditor's signature still holds.
func (c *Checker) checkSignature(ctx context.Context, question Question, signature auditor.Signature, file recipeHash) verdict.Attestation {
	answer := verdict.Attestation{
		Status:  verdict.Unattested,
		By:      verdict.Auditor,
		Auditor: signature.Signer,
		UID:     signature.UID,
		Hash:    file.hash,
		Recipe:  file.recipe,
	}
	if c.revocations.client == nil {
		answer.Detail = "an auditor has signed it, but revocations are read on ethereum, which is not among the chains"
		return answer
	}
	revoked, err := c.isRevoked(ctx, question, signature)
	switch {
	case revoked:
		answer.Status = verdict.Revoked
		answer.Detail = fmt.Sprintf("the auditor %s has revoked its signature", signature.Signer)
	case !signature.Expires.IsZero() && time.Now().After(signature.Expires):
		day := signature.Expires.UTC().Format(time.DateOnly)
		answer.Detail = fmt.Sprintf("the signature of the auditor %s expired on %s", signature.Signer, day)
	case err != nil:
		return unchecked("the auditor's revocations on EAS", err)
	default:
		answer.Status = verdict.Attested
		answer.Detail = fmt.Sprintf("the auditor %s has signed its %s hash", signature.Signer, file.recipe)
	}
	return answer
}

// isRevoked asks EAS. With an error it returns the last answer that it had.
func (c *Checker) isRevoked(ctx context.Context, question Question, signature auditor.Signature) (bool, error) {
	query := signature.RevocationQuery()
	return c.revocations.get(ctx, question, query, func(ctx context.Context, state *chain.State, _ bool) (bool, error) {
		answers, err := state.Ask(ctx, query)
		revokedAt, answered := answers[query].Number()
		if err == nil && !answered {
			err = errors.New("the contract does not answer")
		}
		return revokedAt.Sign() > 0, err
	})
}
