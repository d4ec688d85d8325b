package mcp

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
)

type cacheStats struct {
	Entries int `json:"totalEntries"` // descriptor files
}

func (g Guard) cacheStats() cacheStats {
	local, synced := g.Verifier.Catalog.Libraries()
	return cacheStats{Entries: local.Len() + synced.Len()}
}

func (g Guard) getCached(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	contract, err := request.ParseContract(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	description, err := g.describe(ctx, contract)
	if err != nil {
		return nil, err
	}
	return jsonv2.Marshal(struct {
		Contract     common.Address `json:"contractAddress"`
		ChainID      uint64         `json:"chainId"`
		Found        bool           `json:"found"`
		Status       metadataSource `json:"verificationStatus"`
		ContractName string         `json:"contractName,omitempty"`
		Functions    int            `json:"functionCount"`
		Stats        cacheStats     `json:"cacheStats"`
	}{
		Contract:     description.Contract,
		ChainID:      description.ChainID,
		Found:        description.HasMetadata || len(description.functions) > 0,
		Status:       description.Source,
		ContractName: description.ContractName,
		Functions:    len(description.functions),
		Stats:        g.cacheStats(),
	})
}

func (g Guard) clearCache(context.Context, json.RawMessage) (json.RawMessage, error) {
	answer := struct {
		Cleared bool       `json:"cleared"`
		Before  cacheStats `json:"previousStats"`
	}{Cleared: true, Before: g.cacheStats()}
	g.Verifier.Expire()
	return jsonv2.Marshal(answer)
}
