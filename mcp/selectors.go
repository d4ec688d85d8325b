package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxFunctions keeps an answer short. The filters find the rest.
const maxFunctions = 100

type function struct {
	Name      string        `json:"name"`
	Signature string        `json:"signature"`
	Selector  hexutil.Bytes `json:"selector"`
	Intent    string        `json:"displayFormat"`
	Trust     verdict.Trust `json:"trust"`
}

// described is what is known of one contract.
type described struct {
	verification
	functions []function
}

// describe lists each function once, from the descriptor that a verdict would show.
func (g Guard) describe(ctx context.Context, contract request.Contract) (described, error) {
	found, err := g.Verifier.Inspect(ctx, contract)
	if err != nil {
		return described{}, err
	}
	d, network := described{verification: verificationOf(contract, found)}, g.Service.Chains().ByID(contract.ChainID)
	add := func(trust verdict.Trust, formats ...*metadata.Format) {
		for _, f := range formats {
			if f.Function == nil {
				continue // a message
			}
			d.functions = append(d.functions, function{
				verdict.Clean(f.Function.Name, 80), verdict.Clean(f.Function.Signature, 1000), f.Function.Selector[:], verdict.Clean(f.Intent(), 80), trust,
			})
		}
	}
	for _, file := range found.Files {
		if file.Attestation.Status != verdict.Revoked {
			add(file.Trust, file.Compiled.Formats...)
		}
	}
	builtin, standard := decode.Formats(network, found.Account, found.Code)
	add(verdict.TrustBuiltin, builtin...)
	add(verdict.TrustStandard, standard...)
	slices.SortStableFunc(d.functions, func(a, b function) int {
		if order := strings.Compare(a.Signature, b.Signature); order != 0 {
			return order
		}
		return b.Trust.Rank() - a.Trust.Rank()
	})
	d.functions = slices.CompactFunc(d.functions, func(a, b function) bool { return a.Signature == b.Signature })
	if !d.HasMetadata && len(d.functions) > 0 {
		d.Source, d.ContractName = "local-metadata", g.Service.Policy().Name(network, contract.Address)
	}
	return d, nil
}

func (g Guard) getSelectors(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	query, err := request.ParseFunctionQuery(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	d, err := g.describe(ctx, query.Contract)
	if err != nil {
		return nil, err
	}
	answer := struct {
		Contract     common.Address `json:"contractAddress"`
		ChainID      uint64         `json:"chainId"`
		ContractName string         `json:"contractName,omitempty"`
		Proxy        *verdict.Proxy `json:"proxy,omitempty"`
		Source       string         `json:"source"`
		Found        bool           `json:"found"`
		Count        int            `json:"count"`
		Warning      string         `json:"warning,omitempty"`
		Functions    []function     `json:"functions"`
	}{Contract: d.Contract, ChainID: d.ChainID, ContractName: d.ContractName, Proxy: d.Proxy, Source: d.Source}
	matches := slices.DeleteFunc(d.functions, func(f function) bool {
		return query.Name != "" && !strings.EqualFold(f.Name, query.Name) || query.Selector != nil && !slices.Equal(f.Selector, query.Selector)
	})
	answer.Found, answer.Count, answer.Functions = len(matches) > 0, len(matches), matches[:min(len(matches), maxFunctions)]
	switch {
	case len(matches) == 0:
		answer.Warning = "No such function is described for this address on this chain. Do not borrow another contract's."
	case len(matches) > maxFunctions:
		answer.Warning = "Not all are listed; give functionName or selector."
	}
	return jsonv2.Marshal(answer)
}

type cacheStats struct {
	Entries int `json:"totalEntries"` // descriptor files
}

func (g Guard) cacheStats() cacheStats {
	local, synced := g.Verifier.Catalog.Libraries()
	return cacheStats{local.Len() + synced.Len()}
}

func (g Guard) getCached(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	contract, err := request.ParseContract(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	d, err := g.describe(ctx, contract)
	if err != nil {
		return nil, err
	}
	return jsonv2.Marshal(struct {
		Contract     common.Address `json:"contractAddress"`
		ChainID      uint64         `json:"chainId"`
		Found        bool           `json:"found"`
		Status       string         `json:"verificationStatus"`
		ContractName string         `json:"contractName,omitempty"`
		Functions    int            `json:"functionCount"`
		Stats        cacheStats     `json:"cacheStats"`
	}{d.Contract, d.ChainID, d.HasMetadata || len(d.functions) > 0, d.Source, d.ContractName, len(d.functions), g.cacheStats()})
}

func (g Guard) clearCache(context.Context, json.RawMessage) (json.RawMessage, error) {
	answer := struct {
		Cleared bool       `json:"cleared"`
		Before  cacheStats `json:"previousStats"`
	}{true, g.cacheStats()}
	g.Verifier.Expire()
	return jsonv2.Marshal(answer)
}
