package mcp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// compactBytes bounds a compact answer, unless its findings' codes alone pass it.
	compactBytes = 1000
	// minCompactText is the length at which a text is not shortened any further.
	minCompactText = 60
)

var (
	longHex  = regexp.MustCompile(`0x([0-9a-fA-F]{2}){49,}`)
	lastWord = regexp.MustCompile(` *[^ ]*$`)
)

// compactAnswer is the short answer of every tool that judges: the decision, and just enough to explain it.
type compactAnswer struct {
	decisionHeader
	Summary     string           `json:"summary"`
	Findings    []compactFinding `json:"findings"`
	Transaction *transaction     `json:"transaction,omitempty"`
	ClearSign   *compactPrompt   `json:"clearSign,omitempty"`
	Signing     struct {
		Verdict verdict.Decision `json:"verdict"`
	} `json:"signing"`
	SigningPolicy signingPolicy `json:"signingPolicy"`
}

// compactPrompt is what is left of KaiSign's clearSign.
type compactPrompt struct {
	DataSummary dataSummary `json:"dataSummary"`
}

// dataSummary lets a client hold the calldata that it is about to sign against what was judged, without getting it all back.
type dataSummary struct {
	Omitted   bool        `json:"omitted"`
	Bytes     int         `json:"bytes"`
	Keccak256 common.Hash `json:"keccak256"`
	Prefix    string      `json:"prefix"`
	Suffix    string      `json:"suffix"`
}

func summaryOfData(data []byte) dataSummary {
	const endLength = 8
	shown := min(len(data), endLength)
	return dataSummary{
		Omitted:   longHex.MatchString(hexutil.Encode(data)),
		Bytes:     len(data),
		Keccak256: crypto.Keccak256Hash(data),
		Prefix:    hexutil.Encode(data[:shown]),
		Suffix:    common.Bytes2Hex(data[len(data)-shown:]),
	}
}

type compactFinding struct {
	Code string `json:"code"`
}

func (j judgedVerdict) compactJSON() (json.RawMessage, error) {
	answer := compactAnswer{
		decisionHeader: j.decisionHeader(),
		Summary:        withoutLongHex(j.Summary),
		Transaction:    j.transaction(),
		SigningPolicy:  j.signingPolicy(),
	}
	answer.Signing.Verdict = j.Decision
	if j.Decision != verdict.Safe {
		answer.SigningPolicy.BlockReason = j.Findings[0].Message
	}
	for _, code := range j.blockingCodes() {
		answer.Findings = append(answer.Findings, compactFinding{Code: code})
	}
	if tx := answer.Transaction; tx != nil {
		tx.Data = withoutLongHex(tx.Data)
		answer.ClearSign = &compactPrompt{DataSummary: summaryOfData(j.Subject.Data)}
	}
	return answer.marshalToFit()
}

// marshalToFit shortens the longer of the summary and the block reason until the answer fits.
// If that is not enough, the next step loses sentences from its end.
func (a compactAnswer) marshalToFit() (json.RawMessage, error) {
	for {
		longer := &a.Summary
		if len(a.SigningPolicy.BlockReason) > len(*longer) {
			longer = &a.SigningPolicy.BlockReason
		}
		text, err := jsonv2.Marshal(a)
		lastStop := strings.LastIndex(a.NextStep, ". ")
		switch {
		case err != nil || len(text) <= compactBytes:
			return text, err
		case a.ClearSign != nil && a.Decision != verdict.Safe:
			// Nothing is to be signed, so the reasons matter more than the summary of the data.
			a.ClearSign = nil
		case len(*longer) > minCompactText:
			// Only whole words are cut, since half an address could pass for another.
			*longer = lastWord.ReplaceAllString(*longer, "") + "…"
		case lastStop >= 0:
			a.NextStep = a.NextStep[:lastStop+1]
		default:
			return text, nil
		}
	}
}

func withoutLongHex(text string) string {
	return longHex.ReplaceAllStringFunc(text, func(hex string) string {
		data := common.FromHex(hex)
		return fmt.Sprintf("[omitted %d bytes %s]", len(data), crypto.Keccak256Hash(data))
	})
}
