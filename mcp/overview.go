package mcp

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// overview is what all of KaiSign's answers on a transaction share.
type overview struct {
	Intent           string           `json:"intent"`
	AggregatedIntent string           `json:"aggregatedIntent"`
	FunctionName     string           `json:"functionName"`
	NestedCalls      []node           `json:"nestedCalls"`
	NestedIntents    []string         `json:"nestedIntents"`
	Warnings         []string         `json:"warnings"`
	Contracts        []contract       `json:"contracts"`
	FullyDecoded     bool             `json:"fullyDecoded"`
	NeedsReview      bool             `json:"requiresHumanReview"`
	MaySign          bool             `json:"safeToAutonomouslySign"`
	Verification     callVerification `json:"verification"`
}

type callVerification struct {
	Verified       bool           `json:"verified"`
	Source         metadataSource `json:"source"`
	Details        string         `json:"details,omitempty"`
	UID            common.Hash    `json:"uid,omitzero"`
	AttestationUID common.Hash    `json:"attestationUid,omitzero"`
	MetadataHash   common.Hash    `json:"metadataHash,omitzero"`
	Index          uint64         `json:"idx,omitzero"`
	Revoked        bool           `json:"revoked,omitzero"`
}

// overview takes the findings' messages as its warnings, or their codes if the answer has the messages elsewhere.
func (j judgedVerdict) overview(warnings []string) overview {
	root := j.root()
	attestation := j.fileFor(root).Attestation
	result := overview{
		Intent:           root.Intent,
		AggregatedIntent: j.Summary,
		FunctionName:     nameOf(root),
		Warnings:         warnings,
		Contracts:        j.contracts(),
		FullyDecoded:     len(j.Calls) > 0 && !slices.ContainsFunc(flatten(j.Calls), isUndecoded),
		NeedsReview:      j.Decision != verdict.Safe,
		MaySign:          j.stillAuthorises,
		Verification: callVerification{
			Verified:       j.Verified,
			Source:         j.sourceOfCall(root),
			Details:        attestation.Detail,
			UID:            attestation.UID,
			AttestationUID: attestation.UID,
			MetadataHash:   attestation.Hash,
			Index:          attestation.Index,
			Revoked:        attestation.Status == verdict.Revoked,
		},
	}
	for _, call := range flatten(root.Calls) {
		result.NestedCalls = append(result.NestedCalls, nodeOf(call))
		result.NestedIntents = append(result.NestedIntents, call.Intent)
	}
	return result
}

// prompt is the overview, with a text to show to a person.
type prompt struct {
	DisplayText string `json:"displayText"`
	Badge       string `json:"verificationBadge"`
	Verified    bool   `json:"verified"`
	overview
}

// prompt ends its text with the given lines on the findings.
func (j judgedVerdict) prompt(reasons []string) prompt {
	result := prompt{Badge: "⚠ Unverified", Verified: j.Verified, overview: j.overview(j.blockingCodes())}
	if j.Verified {
		result.Badge = "✓ Verified"
	} else if result.FullyDecoded && result.Verification.Source == sourceLocal {
		result.Badge = "⚠ Local Metadata"
	}
	lines := []string{strings.ToUpper(string(j.Decision)) + ": " + j.Summary}
	for _, change := range j.Effects.Assets {
		if change.Delta.Sign() < 0 {
			lines = append(lines, "Leaves the wallet: "+change.Quantity(change.Delta.Abs()))
		} else {
			lines = append(lines, "Arrives: "+change.Quantity(change.Delta))
		}
	}
	result.DisplayText = strings.Join(append(lines, reasons...), "\n")
	return result
}
