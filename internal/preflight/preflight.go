// Package preflight turns "pay this much to them" into an unsigned transaction,
// and the verdict that covers it, in the shapes that Moss's clients expect.
//
// It translates and never judges: it blocks only what it cannot turn into a
// request, and is ready only when the pipeline has authorised the very
// transaction that it hands back.
package preflight

import (
	"context"
	"errors"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// readTime bounds the reading of the chain before the pipeline, and again after it.
const readTime = 10 * time.Second

// Previewer previews transfers.
//
// Its methods always give a result, which is blocked if anything went wrong. When
// that was malformed input they give a *request.Error as well, and no other error.
type Previewer struct {
	Service *guard.Service
	Chains  chain.Clients
}

// Draft builds a transfer's transaction, and asks for no verdict. It reads the
// chain only for a token's decimals.
func (p Previewer) Draft(ctx context.Context, input []byte) (Outcome, error) {
	result := newResult()
	pay, err := p.read(ctx, input, &result)
	if err == nil {
		result.Decision = Pending
		result.UnsignedTx = &pay.tx
	}
	result, err = result.finish(err)
	return result.Outcome, err
}

// Simulate builds a transfer's transaction, fixes its nonce and fees, and asks for
// one verdict on it. Previews that name the same nonce share one reservation.
func (p Previewer) Simulate(ctx context.Context, input []byte) (Result, error) {
	result := newResult()
	pay, err := p.read(ctx, input, &result)
	if err == nil {
		err = p.fill(ctx, pay, &result)
	}
	if err == nil {
		err = p.judge(ctx, pay, &result)
	}
	return result.finish(err)
}

func newResult() Result {
	return Result{Outcome: Outcome{Decision: Blocked, Warnings: []string{}, Findings: []verdict.Finding{}}, SkillHash: SkillHash}
}

func (p Previewer) judge(ctx context.Context, pay *payment, result *Result) error {
	asked, err := json.Marshal(struct {
		UnsignedTx
		Expect verdict.Expect `json:"expect"`
	}{UnsignedTx: pay.tx, Expect: pay.expectation()})
	if err != nil {
		return err
	}
	result.Verdict, err = p.Service.Check(ctx, asked)
	if err != nil {
		return err
	}
	var signed verdict.Verdict
	if err := json.Unmarshal(result.Verdict, &signed); err != nil {
		return err
	}
	result.VerdictID = signed.ID
	result.Summary = signed.Summary
	result.Digest = signed.Digest
	result.ExpiresAt = signed.ExpiresAt
	result.PolicyHash = signed.Evidence.PolicyHash
	result.NextStep = signed.NextStep
	result.add(verdict.WithoutRemedies(signed.Findings)...)
	result.Flags.RecordIntent = signed.Expect != nil && !signed.Has(intentMismatch)
	if signed.Evidence.Block != nil {
		if err := p.addEvidence(ctx, pay, &signed, result); err != nil {
			return err
		}
	}
	if signed.Decision != verdict.Safe {
		return nil
	}
	if !p.covers(ctx, &signed, pay.tx) {
		return blockf(verdictStale, "The verdict %s does not cover this transaction, or no longer holds; preview it again.", signed.ID)
	}
	result.Decision = Ready
	result.UnsignedTx = &pay.tx
	result.Flags.PresentBeforeSigning = true
	return nil
}

// covers reads the transaction back from the JSON that a wallet will get.
// The verdict may also have been used or superseded since it was given.
func (p Previewer) covers(ctx context.Context, signed *verdict.Verdict, tx UnsignedTx) bool {
	encoded, encodeErr := json.Marshal(tx)
	parsed, parseErr := request.Parse(encoded, p.Service.Context(ctx))
	status, statusErr := p.Service.Status(signed.ID)
	if errors.Join(encodeErr, parseErr, statusErr) != nil || !status.Authorises {
		return false
	}
	digest, err := request.Digest(parsed.Subject, request.Versions{})
	return err == nil && digest == signed.Digest
}
