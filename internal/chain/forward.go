package chain

import (
	"context"

	json "github.com/go-json-experiment/json/v1"
)

// Question is a call that is made on someone else's behalf.
type Question struct {
	Method string
	Params []json.RawMessage
}

// Reply is what came of a Question. One of its fields is set.
type Reply struct {
	Result json.RawMessage
	Failed *NodeError // the node's own error, without anything that it repeats of its URL
	Err    error      // why no endpoint answered
}

// Forward asks once, and takes whatever a node says as the answer, be it null or
// an error. The next endpoint is asked only when one says nothing.
func (c *Client) Forward(ctx context.Context, questions ...Question) []Reply {
	calls := make([]*Call, len(questions))
	results := make([]json.RawMessage, len(questions))
	for i, question := range questions {
		calls[i] = &Call{Method: question.Method, Result: &results[i], isVerbatim: true}
		for _, param := range question.Params {
			calls[i].Params = append(calls[i].Params, param)
		}
	}
	err := c.Try(ctx, calls...)
	replies := make([]Reply, len(calls))
	for i, call := range calls {
		hasReply := call.Failed != nil || results[i] != nil
		switch {
		case call.err != nil || !hasReply:
			replies[i].Err = err
		case call.Failed != nil:
			replies[i].Failed = call.Failed
		default:
			replies[i].Result = results[i]
		}
	}
	return replies
}
