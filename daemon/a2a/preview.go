package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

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
	Skill     skillFile `json:"skill"`
	Trace     []step    `json:"mcpTrace"`
	CreatedAt time.Time `json:"createdAt"`
}

type skillFile struct {
	Name           string   `json:"name"`
	Description    string   `json:"description"`
	SourceURL      string   `json:"sourceUrl"`
	Path           string   `json:"path"`
	ContentHash    string   `json:"contentHash"`
	AppliedRuleIDs []string `json:"appliedRuleIds"`
}

type step struct {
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
	const longestEcho = 170 // an amount of 80 digits on either side of the point fits
	started := time.Now().UTC()
	result, malformed := a.Previewer.Simulate(ctx, input)
	now, asked := time.Now().UTC(), result.Transfer
	body := previewArtifact{
		TaskID: call.TaskID, ContextID: call.ContextID, ArtifactID: a2a.NewArtifactID(), Result: result, CreatedAt: now,
		Sender: verdict.Clean(asked.Sender, longestEcho), Recipient: verdict.Clean(asked.Recipient, longestEcho),
		Amount: verdict.Clean(asked.Amount, longestEcho), Asset: verdict.Clean(asked.Asset, longestEcho),
		Skill: skillFile{
			Name: "transfer-preview", Description: "The rules of a transfer preview, and the check behind each flag.",
			SourceURL: origin + SkillPath, Path: SkillPath, ContentHash: preflight.SkillHash, AppliedRuleIDs: preflight.RuleIDs(),
		},
	}
	ran := step{
		ServerName: "clearwatch", ServerVersion: a.Version, Transport: "in-process", Tool: "preview_simulate",
		StartedAt: started, CompletedAt: now, DurationMs: now.Sub(started).Milliseconds(), Success: malformed == nil, DataSource: "the request",
	}
	if malformed != nil {
		ran.Error = malformed.Error()
	} else {
		ran.InputSummary = fmt.Sprintf("%s of %s on chain %d", body.Amount, body.Asset, asked.ChainID)
	}
	if result.Evidence != nil {
		ran.DataSource = result.Evidence.Source
	}
	body.Trace = []step{ran}

	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	// It is signed as a tool's result is, so that the same verifiers can check it.
	content := []map[string]string{{"type": "text", "text": string(text)}}
	signature, err := a.Identity.SignToolResult(proof.ToolCall{Name: preflight.SkillID}, content, proof.Occasion{}, now)
	if err != nil {
		return nil, err
	}
	artifact := &a2a.Artifact{ID: body.ArtifactID, Name: "preview-result", Parts: a2a.ContentParts{jsonPart(text)}}
	if result.Verdict != nil {
		artifact.Parts = append(artifact.Parts, jsonPart(result.Verdict))
	}
	// The library copies metadata with gob, which knows only JSON's own types.
	metadata, err := json.Marshal(map[string]verdict.Proof{"proof": signature})
	return artifact, cmp.Or(err, json.Unmarshal(metadata, &artifact.Metadata))
}
