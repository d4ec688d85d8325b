package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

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

// contractDescription is what is known of one contract.
type contractDescription struct {
	verification
	functions []function
}

// describe lists each function once, from the descriptor that a verdict would show.
func (g Guard) describe(ctx context.Context, contract request.Contract) (contractDescription, error) {
	found, err := g.Verifier.Inspect(ctx, contract)
	if err != nil {
		return contractDescription{}, err
	}
	description := contractDescription{verification: verificationOf(contract, found)}
	for _, file := range found.Files {
		if file.Attestation.Status != verdict.Revoked {
			description.addFunctions(file.Trust, file.Compiled.Formats)
		}
	}
	network := g.Service.Chains().ByID(contract.ChainID)
	builtin, standard := decode.Formats(network, found.Account, found.Code)
	description.addFunctions(verdict.TrustBuiltin, builtin)
	description.addFunctions(verdict.TrustStandard, standard)
	// The most trusted format of each function sorts first, and is the one that is kept.
	slices.SortStableFunc(description.functions, func(a, b function) int {
		if order := strings.Compare(a.Signature, b.Signature); order != 0 {
			return order
		}
		return b.Trust.Rank() - a.Trust.Rank()
	})
	description.functions = slices.CompactFunc(description.functions, func(a, b function) bool { return a.Signature == b.Signature })
	if !description.HasMetadata && len(description.functions) > 0 {
		description.Source = sourceLocal
		description.ContractName = g.Service.Policy().Name(network, contract.Address)
	}
	return description, nil
}

func (d *contractDescription) addFunctions(trust verdict.Trust, formats []*metadata.Format) {
	for _, format := range formats {
		// A format with no function describes a message.
		if format.Function == nil {
			continue
		}
		d.functions = append(d.functions, function{
			Name:      verdict.Clean(format.Function.Name, 80),
			Signature: verdict.Clean(format.Function.Signature, 1000),
			Selector:  format.Function.Selector[:],
			Intent:    verdict.Clean(format.Intent(), 80),
			Trust:     trust,
		})
	}
}

func (g Guard) getSelectors(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	query, err := request.ParseFunctionQuery(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	description, err := g.describe(ctx, query.Contract)
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(description.functions, func(f function) bool {
		hasOtherName := query.Name != "" && !strings.EqualFold(f.Name, query.Name)
		hasOtherSelector := query.Selector != nil && !slices.Equal(f.Selector, query.Selector)
		return hasOtherName || hasOtherSelector
	})
	answer := struct {
		Contract     common.Address `json:"contractAddress"`
		ChainID      uint64         `json:"chainId"`
		ContractName string         `json:"contractName,omitempty"`
		Proxy        *verdict.Proxy `json:"proxy,omitempty"`
		Source       metadataSource `json:"source"`
		Found        bool           `json:"found"`
		Count        int            `json:"count"`
		Warning      string         `json:"warning,omitempty"`
		Functions    []function     `json:"functions"`
	}{
		Contract:     description.Contract,
		ChainID:      description.ChainID,
		ContractName: description.ContractName,
		Proxy:        description.Proxy,
		Source:       description.Source,
		Found:        len(matches) > 0,
		Count:        len(matches),
		Functions:    matches[:min(len(matches), maxFunctions)],
	}
	switch {
	case len(matches) == 0:
		answer.Warning = "No such function is described for this address on this chain. Do not borrow another contract's."
	case len(matches) > maxFunctions:
		answer.Warning = "Not all are listed; give functionName or selector."
	}
	return jsonv2.Marshal(answer)
}
