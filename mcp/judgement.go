package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// compactBytes bounds a compact answer, unless its findings' codes alone pass it.
const compactBytes = 1000

// judged is a verdict, as the tools that judge translate it.
type judged struct {
	verdict.Verdict
	live    bool // it may still be used
	compact bool
}

func (g Guard) judge(ctx context.Context, ask func(context.Context, []byte) (json.RawMessage, error), input json.RawMessage) (j judged, _ error) {
	sealed, err := ask(ctx, input)
	if err != nil {
		return j, err
	}
	var form struct { // the parser has checked these, under exactly these names
		Compact             bool   `json:"compact"`
		OmitTransactionData bool   `json:"omitTransactionData"`
		ResponseMode        string `json:"responseMode"`
	}
	if err := cmp.Or(json.Unmarshal(sealed, &j.Verdict), jsonv2.Unmarshal(input, &form)); err != nil {
		return j, err
	}
	status, err := g.Service.Status(j.ID)
	j.live = status.Authorises
	j.compact = form.Compact || form.OmitTransactionData || form.ResponseMode == "compact"
	return j, err
}

// answer judges, and translates the verdict unless a compact answer is asked for.
func (g Guard) answer(ctx context.Context, ask func(context.Context, []byte) (json.RawMessage, error), input json.RawMessage, translate func(judged) any) (json.RawMessage, error) {
	j, err := g.judge(ctx, ask, input)
	switch {
	case err != nil:
		return nil, err
	case j.compact:
		return j.brief()
	}
	return jsonv2.Marshal(translate(j), jsonv2.Deterministic(true))
}

// ruling opens every answer that judges.
type ruling struct {
	VerdictID  string           `json:"verdictId"`
	Decision   verdict.Decision `json:"decision"`
	Authorises bool             `json:"authorises"`
	Verified   bool             `json:"verified"`
	Wallet     *common.Address  `json:"wallet"`
	ExpiresAt  time.Time        `json:"expiresAt"`
}

func (j judged) ruling() ruling {
	return ruling{j.ID, j.Decision, j.live, j.Verified, j.Wallet, j.ExpiresAt}
}

// judgement is what an agent needs of a verdict to act on it. It leaves out the
// evidence, which would only fill the model's context.
type judgement struct {
	ruling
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

func (j judged) signingPolicy() signingPolicy {
	policy := signingPolicy{OriginalOnly: true, MaySign: j.live, MustShow: !j.live}
	switch {
	case j.Decision != verdict.Safe:
		policy.BlockReason = j.Findings[0].Message
	case j.DryRun:
		policy.BlockReason = "A dry run authorises nothing."
	case !j.live:
		policy.BlockReason = "The verdict no longer holds; ask again."
	}
	return policy
}

func (g Guard) clearSign(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.answer(ctx, g.Service.Check, input, func(j judged) any {
		for _, call := range j.Calls {
			for i, field := range call.Fields {
				call.Fields[i] = verdict.Field{Label: field.Label, Value: field.Value}
			}
		}
		return judgement{
			j.ruling(), j.Summary, j.Findings, j.ChainID, j.Digest, j.SafeTxHash, j.Calls, j.Effects, j.transaction(), j.prompt(), j.signing(), j.signingPolicy(),
		}
	})
}

// brief is the compact answer of every tool that judges: the decision, and just enough to explain it.
func (j judged) brief() (json.RawMessage, error) {
	type finding struct {
		Code string `json:"code"`
	}
	answer := struct {
		ruling
		Summary     string       `json:"summary"`
		Findings    []finding    `json:"findings"`
		Transaction *transaction `json:"transaction,omitempty"`
		Signing     struct {
			Verdict verdict.Decision `json:"verdict"`
		} `json:"signing"`
		SigningPolicy signingPolicy `json:"signingPolicy"`
	}{ruling: j.ruling(), Summary: withoutLongHex(j.Summary), Transaction: j.transaction(), SigningPolicy: j.signingPolicy()}
	answer.Signing.Verdict = j.Decision
	for _, f := range j.Findings {
		if f.Severity != verdict.SeverityNote && !slices.Contains(answer.Findings, finding{f.Code}) {
			answer.Findings = append(answer.Findings, finding{f.Code})
		}
	}
	if tx := answer.Transaction; tx != nil {
		tx.Data = withoutLongHex(tx.Data)
	}
	const shortest = 60
	for {
		longer := &answer.Summary
		if len(answer.SigningPolicy.BlockReason) > len(*longer) {
			longer = &answer.SigningPolicy.BlockReason
		}
		text, err := jsonv2.Marshal(answer)
		if err != nil || len(text) <= compactBytes || len(*longer) <= shortest {
			return text, err
		}
		*longer = lastWord.ReplaceAllString(*longer, "") + "…" // by words, since half an address could pass for another
	}
}

var (
	longHex  = regexp.MustCompile(`0x([0-9a-fA-F]{2}){49,}`)
	lastWord = regexp.MustCompile(` *[^ ]*$`)
)

func withoutLongHex(text string) string {
	return longHex.ReplaceAllStringFunc(text, func(hex string) string {
		data := common.FromHex(hex)
		return fmt.Sprintf("[omitted %d bytes %s]", len(data), crypto.Keccak256Hash(data))
	})
}
