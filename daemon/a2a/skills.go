package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

// execute yields one event: the finished task. It has no history, so what a caller sent by mistake is not kept.
func (a *Agent) execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		task := &a2a.Task{ID: call.TaskID, ContextID: call.ContextID}
		artifact, err := a.runSkill(ctx, call)
		task.Status = a2a.TaskStatus{State: a2a.TaskStateCompleted, Timestamp: new(time.Now().UTC())}
		if err == nil {
			task.Artifacts = []*a2a.Artifact{artifact}
		} else {
			task.Status.State, task.Status.Message = a2a.TaskStateFailed, a2a.NewMessageForTask(a2a.MessageRoleAgent, call, a2a.NewTextPart(err.Error()))
		}
		if _, isInput := errors.AsType[*request.Error](err); isInput {
			task.Status.State = a2a.TaskStateRejected
		}
		yield(task, nil)
	}
}

func (a *Agent) runSkill(ctx context.Context, call *a2asrv.ExecutorContext) (*a2a.Artifact, error) {
	from, _ := ctx.Value(receivedKey{}).(received)
	input, err := inputOf(from.parts)
	if err != nil {
		return nil, err
	}
	// A2A has no field that picks a skill, so the input does unless the metadata says.
	ofMessage, _ := call.Message.Metadata["skillId"].(string)
	ofCall, _ := call.Metadata["skillId"].(string)
	switch cmp.Or(ofMessage, ofCall, skillFor(input)) {
	case preflight.SkillID:
		return a.preview(ctx, call, input, from.origin)
	case checkSkill:
		sealed, err := a.Previewer.Service.Check(ctx, input)
		return &a2a.Artifact{ID: a2a.NewArtifactID(), Name: "verdict", Parts: a2a.ContentParts{jsonPart(sealed)}}, err
	default:
		return nil, &request.Error{Field: "skillId", Cause: fmt.Errorf("it must be %s or %s", preflight.SkillID, checkSkill)}
	}
}

// inputOf returns the message's one request, or nothing. Prose may stand beside it.
func inputOf(parts []part) (input []byte, err error) {
	var fenced []byte // for the parser to refuse by name, if there is nothing else
	for _, p := range parts {
		text := []byte(p.Data)
		if p.Text != "" {
			text = bytes.TrimSpace(bytes.TrimPrefix([]byte(p.Text), []byte("\ufeff")))
		}
		switch {
		case p.Text != "" && !bytes.HasPrefix(text, []byte("{")), len(text) == 0:
			if bytes.Contains(text, []byte("```")) {
				fenced = text
			}
		case input != nil:
			return nil, &request.Error{Cause: errors.New("the message holds more than one request; send each in a message of its own")}
		default:
			input = text
		}
	}
	if input == nil {
		return fenced, nil
	}
	return input, nil
}

// skillFor leaves what cannot be read to the preview, whose clients expect an artifact even then.
func skillFor(input []byte) string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(input, &members)
	if len(members) == 0 || slices.ContainsFunc([]string{"sender", "recipient", "amount"}, func(name string) bool { return members[name] != nil }) {
		return preflight.SkillID
	}
	return checkSkill
}

// jsonPart is a text part, which keeps the bytes that were signed.
func jsonPart(text []byte) *a2a.Part {
	p := a2a.NewTextPart(string(text))
	p.MediaType = mediaJSON
	return p
}
