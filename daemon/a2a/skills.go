package a2a

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

// execute yields one event: the finished task. It has no history, so what a caller sent by mistake is not kept.
func (a *Agent) execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		artifact, err := a.runSkill(ctx, call)
		yield(finishedTask(call, artifact, err), nil)
	}
}

func finishedTask(call *a2asrv.ExecutorContext, artifact *a2a.Artifact, failure error) *a2a.Task {
	task := &a2a.Task{ID: call.TaskID, ContextID: call.ContextID}
	task.Status.Timestamp = new(time.Now().UTC())
	if failure == nil {
		task.Status.State = a2a.TaskStateCompleted
		task.Artifacts = []*a2a.Artifact{artifact}
		return task
	}
	task.Status.State = a2a.TaskStateFailed
	if _, isBadInput := errors.AsType[*request.Error](failure); isBadInput {
		task.Status.State = a2a.TaskStateRejected
	}
	task.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, call, a2a.NewTextPart(failure.Error()))
	return task
}

func (a *Agent) runSkill(ctx context.Context, call *a2asrv.ExecutorContext) (*a2a.Artifact, error) {
	message, _ := ctx.Value(rawMessageKey{}).(rawMessage)
	input, err := inputOf(message.parts)
	if err != nil {
		return nil, err
	}
	// A2A has no field that picks a skill, so the input does unless the metadata says.
	messageSkill, _ := call.Message.Metadata["skillId"].(string)
	callSkill, _ := call.Metadata["skillId"].(string)
	switch cmp.Or(messageSkill, callSkill, skillFor(input)) {
	case preflight.SkillID:
		return a.preview(ctx, call, input, message.origin)
	case checkSkill:
		sealed, err := a.Previewer.Service.Check(ctx, input)
		if err != nil {
			return nil, err
		}
		return &a2a.Artifact{ID: a2a.NewArtifactID(), Name: "verdict", Parts: a2a.ContentParts{jsonPart(sealed)}}, nil
	default:
		return nil, &request.Error{Field: "skillId", Cause: fmt.Errorf("it must be %s or %s", preflight.SkillID, checkSkill)}
	}
}

// inputOf returns the message's one request, or nothing. Prose may stand beside it.
func inputOf(parts []rawPart) ([]byte, error) {
	var input, fenced []byte
	for _, part := range parts {
		content, isRequest := part.content()
		if !isRequest {
			if bytes.Contains(content, []byte("```")) {
				fenced = content
			}
			continue
		}
		if input != nil {
			return nil, &request.Error{Cause: errors.New("the message holds more than one request; send each in a message of its own")}
		}
		input = content
	}
	if input == nil {
		// Text with a code fence is passed on, so that the parser can refuse it by name.
		return fenced, nil
	}
	return input, nil
}

// content returns what a part holds, and whether that is a request. Any data is one, and so is text that starts as a JSON object.
func (p rawPart) content() (content []byte, isRequest bool) {
	if p.Text == "" {
		return p.Data, len(p.Data) > 0
	}
	text := bytes.TrimSpace(bytes.TrimPrefix([]byte(p.Text), []byte("\ufeff")))
	return text, bytes.HasPrefix(text, []byte("{"))
}

// skillFor leaves what cannot be read to the preview, whose clients expect an artifact even then.
func skillFor(input []byte) string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(input, &members)
	isTransfer := members["sender"] != nil || members["recipient"] != nil || members["amount"] != nil
	if isTransfer || len(members) == 0 {
		return preflight.SkillID
	}
	return checkSkill
}

// jsonPart is a text part, which keeps the bytes that were signed.
func jsonPart(text []byte) *a2a.Part {
	part := a2a.NewTextPart(string(text))
	part.MediaType = mediaJSON
	return part
}
