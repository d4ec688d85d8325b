package mcp

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// verification is KaiSign's answer on a contract, and what we know beyond it.
type verification struct {
	Contract     common.Address `json:"contractAddress"`
	ChainID      uint64         `json:"chainId"`
	Verified     bool           `json:"verified"`
	Source       string         `json:"source"`
	Details      string         `json:"details"`
	UID          common.Hash    `json:"uid,omitzero"`
	Leaf         common.Hash    `json:"leafHash,omitzero"`
	OnChainLeaf  common.Hash    `json:"onChainLeafHash,omitzero"`
	Attestation  *record        `json:"attestation,omitempty"`
	ContractName string         `json:"contractName,omitempty"`
	HasMetadata  bool           `json:"hasMetadata"`

	Trust      verdict.Trust  `json:"trust"`
	Descriptor string         `json:"descriptor,omitempty"`
	Proxy      *verdict.Proxy `json:"proxy,omitempty"`
}

type record struct {
	ChainID      uint64      `json:"chainId"`
	CodeHash     common.Hash `json:"extcodehash,omitzero"`
	MetadataHash common.Hash `json:"metadataHash"`
	Index        uint64      `json:"idx"`
	Revoked      bool        `json:"revoked"`

	By       verdict.Attester `json:"by"`
	Recipe   verdict.Recipe   `json:"recipe,omitempty"`
	Auditor  common.Address   `json:"auditor,omitzero"`
	Unsigned []string         `json:"unsigned,omitempty"`
}

// sourceOf gives KaiSign's word for a file's standing.
func sourceOf(file verdict.Descriptor) string {
	switch a := file.Attestation; {
	case a.Status == verdict.Attested:
		return "leaf-verified"
	case a.Status == verdict.Unchecked:
		return "error"
	case a.By != "" && a.Recipe == "":
		return "mismatch"
	case a.Status == verdict.Revoked, file.ID == "":
		return "unverified"
	default:
		return "local-metadata"
	}
}

func (g Guard) verifyContract(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	contract, err := request.ParseContract(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	found, err := g.Verifier.Inspect(ctx, contract)
	if err != nil {
		return jsonv2.Marshal(verification{Contract: contract.Address, ChainID: contract.ChainID, Trust: verdict.TrustNone, Source: "error", Details: err.Error()})
	}
	return jsonv2.Marshal(verificationOf(contract, found))
}

func verificationOf(contract request.Contract, found reverify.Inspection) verification {
	v := verification{
		Contract: contract.Address, ChainID: contract.ChainID, Proxy: found.Account.Proxy,
		Trust: verdict.TrustNone, Source: "unverified", Details: "no descriptor file names this contract on this chain",
	}
	if len(found.Files) == 0 {
		return v
	}
	file := found.Files[0]
	a := file.Attestation
	v.Verified, v.Source, v.Details = a.Status == verdict.Attested, sourceOf(file.Descriptor), a.Detail
	v.HasMetadata, v.Trust, v.Descriptor = true, file.Trust, file.ID
	v.ContractName = verdict.Clean(cmp.Or(file.Compiled.ContractName, file.Compiled.Owner), 80)
	if v.UID, v.Leaf, v.OnChainLeaf = a.UID, a.Leaf, a.OnChainLeaf; a.By != "" {
		v.Attestation = &record{contract.ChainID, a.CodeHash, a.Hash, a.Index, a.Status == verdict.Revoked, a.By, a.Recipe, a.Auditor, a.Unsigned}
	}
	return v
}
