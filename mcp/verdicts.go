package mcp

import (
	"cmp"
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// listedVerdict is what a list shows of a verdict.
type listedVerdict struct {
	ID         string               `json:"id"`
	Seq        uint64               `json:"seq"`
	CreatedAt  time.Time            `json:"createdAt"`
	Supersedes string               `json:"supersedes,omitempty"`
	Agent      string               `json:"agent,omitempty"`
	Source     verdict.Source       `json:"source"`
	ChainID    uint64               `json:"chainId"`
	Wallet     *common.Address      `json:"wallet"`
	WalletName string               `json:"walletName,omitempty"`
	TxHash     *common.Hash         `json:"txHash,omitempty"`
	Decision   verdict.Decision     `json:"decision"`
	Authorises bool                 `json:"authorises"`
	State      verdict.PresentState `json:"state"`
	Summary    string               `json:"summary"`
	Findings   []verdict.Finding    `json:"findings"`
}

func (g Guard) getVerdict(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	query, err := request.ParseVerdictQuery(input)
	if err != nil {
		return nil, err
	}
	return g.Service.Verdict(ctx, query)
}

func (g Guard) listVerdicts(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	filter, err := request.ParseFilter(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	page, err := g.listedVerdicts(ctx, filter)
	if err != nil {
		return nil, err
	}
	return json.Marshal(page)
}

func (g Guard) listedVerdicts(ctx context.Context, filter verdict.Filter) (verdict.Page[listedVerdict], error) {
	page, err := g.Service.Verdicts(ctx, filter)
	listedVerdicts := verdict.Page[listedVerdict]{Items: make([]listedVerdict, len(page.Items)), Next: page.Next}
	for i, sealed := range page.Items {
		item := &listedVerdicts.Items[i]
		err = cmp.Or(err, json.Unmarshal(sealed, item))
		status := page.States[i]
		item.State = status.Present
		item.WalletName = status.WalletName
		item.TxHash = cmp.Or(item.TxHash, status.TxHash)
		item.Authorises = status.Authorises
		item.Findings = verdict.WithoutRemedies(item.Findings)
	}
	return listedVerdicts, err
}

func (g Guard) getStatus(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
	return g.Status(ctx)
}
