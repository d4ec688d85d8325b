package mcp

import (
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// verification is KaiSign's answer on a contract, and what we know beyond it.
type verification struct {
	Contract     common.Address     `json:"contractAddress"`
	ChainID      uint64             `json:"chainId"`
	Verified     bool               `json:"verified"`
	Source       metadataSource     `json:"source"`
	Details      string             `json:"details"`
	UID          common.Hash        `json:"uid,omitzero"`
	Leaf         common.Hash        `json:"leafHash,omitzero"`
	OnChainLeaf  common.Hash        `json:"onChainLeafHash,omitzero"`
	Attestation  *attestationRecord `json:"attestation,omitempty"`
	ContractName string             `json:"contractName,omitempty"`
	HasMetadata  bool               `json:"hasMetadata"`

	Trust      verdict.Trust  `json:"trust"`
	Descriptor string         `json:"descriptor,omitempty"`
	Proxy      *verdict.Proxy `json:"proxy,omitempty"`
}

type attestationRecord struct {
	ChainID      uint64      `json:"chainId"`
	CodeHash     common.Hash `json:"extcodehash,omitzero"`
	MetadataHash common.Hash `json:"metadataHash"`
	Index        uint64      `json:"idx"`
	Revoked      bool        `json:"revoked"`

	By       verdict.Attester   `json:"by"`
	Recipe   verdict.HashScheme `json:"recipe,omitempty"`
	Auditor  common.Address     `json:"auditor,omitzero"`
	Unsigned []string           `json:"unsigned,omitempty"`
}

// metadataSource is KaiSign's word for how well a descriptor is attested.
type metadataSource string

const (
	// sourceLeafVerified means that this very file is attested.
	sourceLeafVerified metadataSource = "leaf-verified"
	// sourceLocal means that there is a descriptor, and no attestation of it.
	sourceLocal metadataSource = "local-metadata"
	// sourceMismatch means that what is attested is not this file.
	sourceMismatch metadataSource = "mismatch"
	// sourceUnverified means that there is no descriptor, or that its attestation is revoked.
	sourceUnverified metadataSource = "unverified"
	// sourceError means that the attestation could not be checked.
	sourceError metadataSource = "error"
	// sourceRevoked appears only in a list of contracts, for a revoked attestation.
	sourceRevoked metadataSource = "revoked"
	// sourceNone appears only in a list of contracts, in place of a mismatch or a missing descriptor.
	sourceNone metadataSource = "none"
)

func sourceOf(file verdict.Descriptor) metadataSource {
	attestation := file.Attestation
	switch {
	case attestation.Status == verdict.Attested:
		return sourceLeafVerified
	case attestation.Status == verdict.Unchecked:
		return sourceError
	case attestation.By != "" && attestation.Recipe == "":
		return sourceMismatch
	case attestation.Status == verdict.Revoked, file.ID == "":
		return sourceUnverified
	default:
		return sourceLocal
	}
}

func (g Guard) verifyContract(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	contract, err := request.ParseContract(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	found, err := g.Verifier.Inspect(ctx, contract)
	if err != nil {
		return jsonv2.Marshal(verification{
			Contract: contract.Address,
			ChainID:  contract.ChainID,
			Trust:    verdict.TrustNone,
			Source:   sourceError,
			Details:  err.Error(),
		})
	}
	return jsonv2.Marshal(verificationOf(contract, found))
}

func verificationOf(contract request.Contract, found reverify.Inspection) verification {
	result := verification{
		Contract: contract.Address,
		ChainID:  contract.ChainID,
		Proxy:    found.Account.Proxy,
		Trust:    verdict.TrustNone,
		Source:   sourceUnverified,
		Details:  "no descriptor file names this contract on this chain",
	}
	if len(found.Files) == 0 {
		return result
	}
	file := found.Files[0]
	result.HasMetadata = true
	result.Trust = file.Trust
	result.Descriptor = file.ID
	result.Source = sourceOf(file.Descriptor)
	result.ContractName = verdict.Clean(cmp.Or(file.Compiled.ContractName, file.Compiled.Owner), 80)

	attestation := file.Attestation
	result.Verified = attestation.Status == verdict.Attested
	result.Details = attestation.Detail
	result.UID = attestation.UID
	result.Leaf = attestation.Leaf
	result.OnChainLeaf = attestation.OnChainLeaf
	if attestation.By != "" {
		result.Attestation = &attestationRecord{
			ChainID:      contract.ChainID,
			CodeHash:     attestation.CodeHash,
			MetadataHash: attestation.Hash,
			Index:        attestation.Index,
			Revoked:      attestation.Status == verdict.Revoked,
			By:           attestation.By,
			Recipe:       attestation.Recipe,
			Auditor:      attestation.Auditor,
			Unsigned:     attestation.Unsigned,
		}
	}
	return result
}
