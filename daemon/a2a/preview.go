package a2a

import (
	"context"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxEchoLength bounds each field of the request that an artifact repeats. An amount of 80 digits on either side of the point fits.
const maxEchoLength = 170

// previewArtifact is Moss's artifact.
type previewArtifact struct {
	TaskID     a2a.TaskID     `json:"a2aTaskId"`
	ContextID  string         `json:"a2aContextId"`
	ArtifactID a2a.ArtifactID `json:"a2aArtifactId"`
	Sender     string         `json:"sender"`
	Recipient  string         `json:"recipient"`
	Amount     string         `json:"amount"`
	Asset      string         `json:"asset"`
	preflight.Result
	Skill     skillFile   `json:"skill"`
	Trace     []traceStep `json:"mcpTrace"`
	CreatedAt time.Time   `json:"createdAt"`
}

type skillFile struct {
	Name           string   `json:"name"`
	Description    string   `json:"description"`
	SourceURL      string   `json:"sourceUrl"`
	Path           string   `json:"path"`
	ContentHash    string   `json:"contentHash"`
	AppliedRuleIDs []string `json:"appliedRuleIds"`
}

type traceStep struct {
	ServerName    string    `json:"serverName"`
	ServerVersion string    `json:"serverVersion"`
	Transport     string    `json:"transport"`
	Tool          string    `json:"tool"`
	StartedAt     time.Time `json:"startedAt"`
	CompletedAt   time.Time `json:"completedAt"`
	DurationMs    int64     `json:"durationMs"`
	Success       bool      `json:"success"`
	InputSummary  string    `json:"inputSummary"`
	DataSource    string    `json:"dataSource"`
	Error         string    `json:"error,omitempty"`
}

// preview completes with a blocked artifact on bad input too, as Moss does.
func (a *Agent) preview(ctx context.Context, call *a2asrv.ExecutorContext, input []byte, origin string) (*a2a.Artifact, error) {
	startedAt := time.Now().UTC()
	result, inputErr := a.Previewer.Simulate(ctx, input)
	body := previewArtifact{
		TaskID:     call.TaskID,
		ContextID:  call.ContextID,
		ArtifactID: a2a.NewArtifactID(),
		Sender:     verdict.Clean(result.Transfer.Sender, maxEchoLength),
		Recipient:  verdict.Clean(result.Transfer.Recipient, maxEchoLength),
		Amount:     verdict.Clean(result.Transfer.Amount, maxEchoLength),
		Asset:      verdict.Clean(result.Transfer.Asset, maxEchoLength),
		Result:     result,
		Skill:      skillFileAt(origin),
		CreatedAt:  time.Now().UTC(),
	}
	body.Trace = []traceStep{a.traceOf(body, startedAt, inputErr)}
	return a.signPreview(body)
}

func skillFileAt(origin string) skillFile {
	return skillFile{
		Name:           "transfer-preview",
		Description:    "The rules of a transfer preview, and the check behind each flag.",
		SourceURL:      origin + SkillPath,
		Path:           SkillPath,
		ContentHash:    preflight.SkillHash,
		AppliedRuleIDs: preflight.RuleIDs(),
	}
}

// traceOf describes the simulation as the one tool call behind a preview.
func (a *Agent) traceOf(body previewArtifact, startedAt time.Time, inputErr error) traceStep {
	step := traceStep{
		ServerName:    "clearwatch",
		ServerVersion: a.Version,
		Transport:     "in-process",
		Tool:          "preview_simulate",
		StartedAt:     startedAt,
		CompletedAt:   body.CreatedAt,
		DurationMs:    body.CreatedAt.Sub(startedAt).Milliseconds(),
		Success:       inputErr == nil,
		DataSource:    "the request",
	}
	if inputErr != nil {
		step.Error = inputErr.Error()
	} else {
		step.InputSummary = fmt.Sprintf("%s of %s on chain %d", body.Amount, body.Asset, body.Transfer.ChainID)
	}
	if body.Evidence != nil {
		step.DataSource = body.Evidence.Source
	}
	return step
}

// signPreview signs a preview as a tool's result is signed, so that the same verifiers can check it.
func (a *Agent) signPreview(body previewArtifact) (*a2a.Artifact, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	content := []map[string]string{{"type": "text", "text": string(text)}}
	signature, err := a.Identity.SignToolResult(proof.ToolCall{Name: preflight.SkillID}, content, proof.CallClaims{}, body.CreatedAt)
	if err != nil {
		return nil, err
	}
	artifact := &a2a.Artifact{ID: body.ArtifactID, Name: "preview-result", Parts: a2a.ContentParts{jsonPart(text)}}
	if body.Verdict != nil {
		artifact.Parts = append(artifact.Parts, jsonPart(body.Verdict))
	}
	// The library copies metadata with gob, which knows only JSON's own types.
	metadata, err := json.Marshal(map[string]verdict.Proof{"proof": signature})
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(metadata, &artifact.Metadata); err != nil {
		return nil, err
	}
	return artifact, nil
}
