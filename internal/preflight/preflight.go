// Package preflight turns "pay this much to them" into an unsigned transaction,
// and the verdict that covers it, in the shapes that Moss's clients expect.
//
// It translates and never judges: it blocks only what it cannot turn into a
// request, and is ready only when the pipeline has authorised the very
// transaction that it hands back.
package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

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

// Form is a transfer as a person types it.
type Form struct {
	Chain     string `json:"chainId,omitempty"` // an id or a name
	Sender    string `json:"sender"`
	Recipient string `json:"recipient"`
	Asset     string `json:"asset,omitempty"` // native, a listed symbol or an address
	Amount    string `json:"amount"`          // in whole tokens
}

// Preview is Simulate for a form.
func (p Previewer) Preview(ctx context.Context, form Form) (Result, error) {
	input, _ := json.Marshal(form) // strings always encode
	return p.Simulate(ctx, input)
}

// Draft builds a transfer's transaction, and asks for no verdict. It reads the
// chain only for a token's decimals.
func (p Previewer) Draft(ctx context.Context, input []byte) (Outcome, error) {
	r := newResult()
	pay, err := p.read(ctx, input, &r)
	if err == nil {
		r.Decision, r.UnsignedTx = Pending, &pay.tx
	}
	r, err = r.end(err)
	return r.Outcome, err
}

// Simulate builds a transfer's transaction, fixes its nonce and fees, and asks for
// one verdict on it. Previews that name the same nonce share one reservation.
func (p Previewer) Simulate(ctx context.Context, input []byte) (Result, error) {
	r := newResult()
	pay, err := p.read(ctx, input, &r)
	if err == nil {
		err = p.fill(ctx, pay, &r)
	}
	if err == nil {
		err = p.judge(ctx, pay, &r)
	}
	return r.end(err)
}

func newResult() Result {
	return Result{Outcome: Outcome{Decision: Blocked, Warnings: []string{}, Findings: []verdict.Finding{}}, SkillHash: SkillHash}
}

// judge states the intent as an expectation, so that the pipeline holds the effects to it and signs it.
func (p Previewer) judge(ctx context.Context, pay *payment, r *Result) error {
	asked, err := json.Marshal(struct {
		UnsignedTx
		Expect verdict.Expect `json:"expect"`
	}{pay.tx, verdict.Expect{Out: []verdict.Expected{{Asset: pay.asset, Max: pay.amount, To: &pay.recipient}}}})
	if err != nil {
		return err
	}
	if r.Verdict, err = p.Service.Check(ctx, asked); err != nil {
		return err
	}
	var v verdict.Verdict
	if err := json.Unmarshal(r.Verdict, &v); err != nil {
		return err
	}
	r.VerdictID, r.Summary, r.Digest, r.ExpiresAt, r.PolicyHash = v.ID, v.Summary, v.Digest, v.ExpiresAt, v.Evidence.PolicyHash
	r.add(v.Findings...)
	r.Flags.RecordIntent = v.Expect != nil && !v.Has(intentMismatch)
	if v.Evidence.Block != nil {
		if r.Evidence, err = evidenceOf(ctx, pay, &v); err != nil {
			return err
		}
		r.Flags.SimulationRequired = v.Evidence.Engine != "" && !v.Has(simulationFailed)
		if r.Evidence.RecipientIsContract && !p.Service.Policy().Lists(v.ChainID, pay.recipient) {
			message := fmt.Sprintf("The recipient %s is a contract that the operator has not named; make sure that it can pass on what it is sent.", pay.recipient)
			r.add(verdict.Finding{Code: recipientContract, Severity: verdict.SeverityNote, Message: message})
		}
	}
	if v.Decision != verdict.Safe {
		return nil
	}
	if !p.covers(ctx, &v, pay.tx) {
		return stopf(verdictStale, "The verdict %s does not cover this transaction, or no longer holds; preview it again.", v.ID)
	}
	r.Decision, r.UnsignedTx, r.Flags.PresentBeforeSigning = Ready, &pay.tx, true
	return nil
}

// covers reads the transaction back from the JSON that a wallet will get.
// The verdict may also have been used or superseded since it was given.
func (p Previewer) covers(ctx context.Context, v *verdict.Verdict, tx UnsignedTx) bool {
	encoded, encodeErr := json.Marshal(tx)
	parsed, parseErr := request.Parse(encoded, p.Service.Context(ctx))
	status, statusErr := p.Service.Status(v.ID)
	if errors.Join(encodeErr, parseErr, statusErr) != nil || !status.Authorises {
		return false
	}
	digest, err := request.Digest(parsed.Subject, request.Versions{})
	return err == nil && digest == v.Digest
}

// evidenceOf reads at the verdict's own block, which the chain may have left behind.
func evidenceOf(ctx context.Context, pay *payment, v *verdict.Verdict) (*Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	head, err := pay.client.HeaderByHash(ctx, v.Evidence.Block.Hash)
	if err != nil {
		return nil, err
	}
	values, err := pay.client.At(head).Read(ctx, chain.Reads{Accounts: []common.Address{pay.sender, pay.recipient}})
	if err != nil {
		return nil, err
	}
	network, balance, fee := pay.client.Network, verdict.NewAmount(values.Accounts[pay.sender].Balance), cmp.Or(v.Effects.Fee, new(verdict.Fee))
	decimals := *network.NativeToken().Decimals
	return &Evidence{
		ChainID: network.ID, ChainIDVerified: true, // the client takes no answer from a node of another chain
		BlockNumber: uint64(head.Number), BlockHash: head.Hash, BlockTimestamp: uint64(head.Time),
		SenderBalance: balance, SenderBalanceCoin: balance.Scaled(decimals),
		EstimatedGas: fee.Gas, GasPrice: fee.GasPrice, GasCostCoin: fee.Total.Scaled(decimals),
		RecipientIsContract: len(values.Accounts[pay.recipient].Code) > 0,
		Source:              "chains." + network.Name, QueriedAt: v.CreatedAt,
	}, nil
}
