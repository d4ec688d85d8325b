package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// judgedVerdict is a verdict, as the tools that judge translate it.
type judgedVerdict struct {
	verdict.Verdict
	stillAuthorises bool
	wantsCompact    bool
}

// checkFunc asks for a signed verdict on a request, either for real or as a dry run.
type checkFunc func(context.Context, []byte) (json.RawMessage, error)

func (g Guard) judge(ctx context.Context, check checkFunc, input json.RawMessage) (judgedVerdict, error) {
	sealed, err := check(ctx, input)
	if err != nil {
		return judgedVerdict{}, err
	}
	var result judgedVerdict
	if err := json.Unmarshal(sealed, &result.Verdict); err != nil {
		return judgedVerdict{}, err
	}
	// The request's parser has checked these members, under exactly these names.
	var options struct {
		Compact             bool   `json:"compact"`
		OmitTransactionData bool   `json:"omitTransactionData"`
		ResponseMode        string `json:"responseMode"`
	}
	if err := jsonv2.Unmarshal(input, &options); err != nil {
		return judgedVerdict{}, err
	}
	status, err := g.Service.Status(result.ID)
	if err != nil {
		return judgedVerdict{}, err
	}
	result.stillAuthorises = status.Authorises
	result.wantsCompact = options.Compact || options.OmitTransactionData || options.ResponseMode == "compact"
	return result, nil
}

// answer judges, and translates the verdict unless a compact answer is asked for.
func (g Guard) answer(
	ctx context.Context, check checkFunc, input json.RawMessage, translate func(judgedVerdict) any,
) (json.RawMessage, error) {
	result, err := g.judge(ctx, check, input)
	if err != nil {
		return nil, err
	}
	if result.wantsCompact {
		return result.compactJSON()
	}
	return jsonv2.Marshal(translate(result), jsonv2.Deterministic(true))
}

// decisionHeader opens every answer that judges.
type decisionHeader struct {
	VerdictID  string           `json:"verdictId"`
	Decision   verdict.Decision `json:"decision"`
	Authorises bool             `json:"authorises"`
	Verified   bool             `json:"verified"`
	Wallet     *common.Address  `json:"wallet"`
	ExpiresAt  time.Time        `json:"expiresAt"`
	NextStep   string           `json:"nextStep,omitempty"`
}

func (j judgedVerdict) decisionHeader() decisionHeader {
	current := j.Verdict
	current.Authorises = j.stillAuthorises
	return decisionHeader{
		VerdictID:  j.ID,
		Decision:   j.Decision,
		Authorises: j.stillAuthorises,
		Verified:   j.Verified,
		Wallet:     j.Wallet,
		ExpiresAt:  j.ExpiresAt,
		NextStep:   verdict.NextStep(&current),
	}
}

// judgement is what an agent needs of a verdict to act on it. It leaves out the
// evidence, which would only fill the model's context.
type judgement struct {
	decisionHeader
	Summary       string            `json:"summary"`
	Findings      []verdict.Finding `json:"findings"`
	ChainID       uint64            `json:"chainId"`
	Digest        common.Hash       `json:"digest"`
	SafeTxHash    *common.Hash      `json:"safeTxHash,omitempty"`
	Calls         []verdict.Call    `json:"calls"`
	Effects       verdict.Effects   `json:"effects"`
	Transaction   *transaction      `json:"transaction,omitempty"`
	ClearSign     prompt            `json:"clearSign"`
	Signing       signing           `json:"signing"`
	SigningPolicy signingPolicy     `json:"signingPolicy"`
}

type signingPolicy struct {
	OriginalOnly bool   `json:"signOriginalTransactionOnly"`
	MaySign      bool   `json:"canAutonomouslySign"`
	MustShow     bool   `json:"mustShowToUser"`
	BlockReason  string `json:"blockReason,omitempty"`
}

func (j judgedVerdict) signingPolicy() signingPolicy {
	policy := signingPolicy{OriginalOnly: true, MaySign: j.stillAuthorises, MustShow: !j.stillAuthorises}
	switch {
	case j.Decision != verdict.Safe:
		policy.BlockReason = fmt.Sprintf("The decision is %s: %s.", j.Decision, strings.Join(j.blockingCodes(), ", "))
	case j.DryRun:
		policy.BlockReason = "A dry run authorises nothing."
	case !j.stillAuthorises:
		policy.BlockReason = "The verdict no longer holds; ask again."
	}
	return policy
}

func (g Guard) clearSign(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.answer(ctx, g.Service.Check, input, func(j judgedVerdict) any { return j.judgement() })
}

func (j judgedVerdict) judgement() judgement {
	// The fields of the outermost calls are cut down to what a reader sees.
	for _, call := range j.Calls {
		for i, field := range call.Fields {
			call.Fields[i] = verdict.Field{Label: field.Label, Value: field.Value}
		}
	}
	// The messages are in findings, so KaiSign's fields give only the codes.
	var reasons []string
	if codes := j.blockingCodes(); len(codes) > 0 {
		reasons = []string{"Findings: " + strings.Join(codes, ", ")}
	}
	return judgement{
		decisionHeader: j.decisionHeader(),
		Summary:        j.Summary,
		Findings:       verdict.WithoutRemedies(j.Findings),
		ChainID:        j.ChainID,
		Digest:         j.Digest,
		SafeTxHash:     j.SafeTxHash,
		Calls:          j.Calls,
		Effects:        j.Effects,
		Transaction:    j.transaction(),
		ClearSign:      j.prompt(reasons),
		Signing:        j.signing(),
		SigningPolicy:  j.signingPolicy(),
	}
}
