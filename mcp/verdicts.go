package mcp

import (
	"context"
	"encoding/json"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// brief is what a list shows of a verdict.
type brief struct {
	ID         string            `json:"id"`
	Seq        uint64            `json:"seq"`
	CreatedAt  time.Time         `json:"createdAt"`
	Supersedes string            `json:"supersedes,omitempty"`
	Source     verdict.Source    `json:"source"`
	ChainID    uint64            `json:"chainId"`
	Wallet     *common.Address   `json:"wallet"`
	TxHash     *common.Hash      `json:"txHash,omitempty"`
	Decision   verdict.Decision  `json:"decision"`
	Authorises bool              `json:"authorises"`
	Summary    string            `json:"summary"`
	Findings   []verdict.Finding `json:"findings"`
}

// judgement is what an agent needs of a verdict to act on it. It leaves out the
// subject and the evidence, which would only fill the model's context.
type judgement struct {
	VerdictID  string            `json:"verdictId"`
	Decision   verdict.Decision  `json:"decision"`
	Authorises bool              `json:"authorises"`
	Verified   bool              `json:"verified"`
	Summary    string            `json:"summary"`
	Findings   []verdict.Finding `json:"findings"`
	ChainID    uint64            `json:"chainId"`
	Wallet     *common.Address   `json:"wallet"`
	Digest     common.Hash       `json:"digest"`
	SafeTxHash *common.Hash      `json:"safeTxHash,omitempty"`
	ExpiresAt  time.Time         `json:"expiresAt"`
	Calls      json.RawMessage   `json:"calls"`
	Effects    json.RawMessage   `json:"effects"`
}

func (g Guard) clearSign(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	sealed, err := g.Desk.Check(ctx, input)
	if err != nil {
		return nil, err
	}
	var v struct {
		ID string
		judgement
	}
	if err := json.Unmarshal(sealed, &v); err != nil {
		return nil, err
	}
	v.VerdictID = v.ID
	return json.Marshal(v.judgement)
}

func (g Guard) getVerdict(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	query, err := request.ParseVerdictQuery(input)
	if err != nil {
		return nil, err
	}
	return g.Desk.Verdict(ctx, query)
}

func (g Guard) listVerdicts(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
	filter, err := request.ParseFilter(input, g.Desk.Chains)
	if err != nil {
		return nil, err
	}
	page, err := g.Store.Verdicts(filter)
	if err != nil {
		return nil, err
	}
	briefs := verdict.Page[brief]{Items: make([]brief, len(page.Items)), Next: page.Next}
	for i, sealed := range page.Items {
		if err := json.Unmarshal(sealed, &briefs.Items[i]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(briefs)
}

func (g Guard) getStatus(context.Context, json.RawMessage) (json.RawMessage, error) {
	return g.Status()
}
