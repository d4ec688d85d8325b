package preflight

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Decision is the answer of a preview, in Moss's words.
type Decision string

// The decisions.
const (
	Pending Decision = "PENDING_SIMULATION"
	Ready   Decision = "READY_FOR_WALLET_REVIEW"
	Blocked Decision = "BLOCKED"
)

// The codes that a preview gives outside a verdict. The last three are the pipeline's too.
const (
	recipientContract = "recipient-contract" // a note
	invalidInput      = "invalid-input"
	secretInRequest   = "secret-in-request"
	alreadySigned     = "already-signed"
	intentMismatch    = "intent-mismatch"
	simulationFailed  = "simulation-failed"
	verdictStale      = "verdict-stale"
)

// Outcome is a decision, its reasons, and the transaction unless it is blocked.
type Outcome struct {
	Decision   Decision          `json:"decision"`
	Warnings   []string          `json:"warnings"` // the messages of the findings that block
	Findings   []verdict.Finding `json:"findings"` // notes included
	UnsignedTx *UnsignedTx       `json:"unsignedTx"`
}

// Result is a whole preview. What comes from the verdict is missing if it was blocked before there was one.
type Result struct {
	Outcome
	Evidence   *Evidence   `json:"networkEvidence"`
	Flags      Flags       `json:"safetyFlags"`
	SkillHash  string      `json:"skillHash"`
	Summary    string      `json:"summary,omitempty"`
	NextStep   string      `json:"nextStep,omitempty"`
	VerdictID  string      `json:"verdictId,omitempty"`
	Digest     common.Hash `json:"digest,omitzero"`
	ExpiresAt  time.Time   `json:"expiresAt,omitzero"`
	PolicyHash string      `json:"policyHash,omitempty"`

	Transfer request.Transfer `json:"-"` // as it was asked for
	Verdict  json.RawMessage  `json:"-"` // as it was signed
}

// Evidence is what the chain showed at the verdict's block.
type Evidence struct {
	ChainID             uint64         `json:"chainId"`
	ChainIDVerified     bool           `json:"chainIdVerified"`
	BlockNumber         uint64         `json:"blockNumber,string"`
	BlockHash           common.Hash    `json:"blockHash"`
	BlockTimestamp      uint64         `json:"blockTimestamp"`
	SenderBalance       verdict.Amount `json:"senderBalance"`
	SenderBalanceCoin   string         `json:"senderBalanceEth"`
	EstimatedGas        uint64         `json:"estimatedGas,string"`
	GasPrice            verdict.Amount `json:"gasPrice"`
	GasCostCoin         string         `json:"gasCostEth"`
	RecipientIsContract bool           `json:"recipientIsContract"`
	Source              string         `json:"rpcUrl"` // the config's key, since a URL often holds a secret
	QueriedAt           time.Time      `json:"queriedAt"`
}

// add records findings. Any but a note blocks.
func (o *Outcome) add(findings ...verdict.Finding) {
	for _, finding := range findings {
		o.Findings = append(o.Findings, finding)
		if finding.Severity != verdict.SeverityNote {
			o.Decision = Blocked
			o.Warnings = append(o.Warnings, finding.Message)
		}
	}
}

// blockError is a reason to block that is no malformed input.
type blockError struct {
	verdict.Finding
	// field is the member of the transfer that is at fault, if one is.
	field string
}

func (e blockError) Error() string { return e.Message }

func blockf(code, format string, args ...any) error {
	return blockError{Finding: verdict.Finding{Code: code, Severity: verdict.SeverityReject, Message: fmt.Sprintf(format, args...)}}
}

// invalidf blocks a transfer for the value of one of its members.
func invalidf(field, format string, args ...any) error {
	finding := verdict.Finding{Code: invalidInput, Severity: verdict.SeverityReject, Message: fmt.Sprintf(format, args...)}
	return blockError{Finding: finding, field: field}
}

// finish turns what cut a preview short into a finding. It hands back only an error of malformed input.
func (r Result) finish(err error) (Result, error) {
	if err != nil {
		r.add(findingOf(err))
	}
	if r.Decision == Blocked {
		r.UnsignedTx = nil
		r.Flags.StopOnWarning = true
		r.Flags.PresentBeforeSigning = false
	}
	if !isMalformedInput(err) {
		return r, nil
	}
	return r, err
}

func isMalformedInput(err error) bool {
	_, isMalformed := errors.AsType[*request.Error](err)
	return isMalformed
}

func findingOf(err error) verdict.Finding {
	if blocked, ok := errors.AsType[blockError](err); ok {
		return blocked.Finding
	}
	if !isMalformedInput(err) {
		message := fmt.Sprintf("The transfer could not be checked (%s); ask again.", err)
		return verdict.Finding{Code: simulationFailed, Severity: verdict.SeverityReview, Message: message}
	}
	code := invalidInput
	if errors.Is(err, request.ErrSecret) || errors.Is(err, request.ErrHashOrKey) {
		code = secretInRequest
	} else if errors.Is(err, request.ErrSigned) {
		code = alreadySigned
	}
	return verdict.Finding{Code: code, Severity: verdict.SeverityReject, Message: err.Error()}
}
