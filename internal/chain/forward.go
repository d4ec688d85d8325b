package chain

import (
	"context"
	"encoding/json"
)

// Question is a call that is made on someone else's behalf.
type Question struct {
	Method string
	Params []json.RawMessage
}

// Reply is what came of a Question. One of its fields is set.
type Reply struct {
	Result json.RawMessage
	Failed *NodeError // the node's own error, less anything that it repeats of its URL
	Err    error      // why no endpoint answered
}

// Forward asks once, and takes whatever a node says as the answer, be it null or
// an error. The next endpoint is asked only when one says nothing.
func (c *Client) Forward(ctx context.Context, questions ...Question) []Reply {
	calls, results := make([]*Call, len(questions)), make([]json.RawMessage, len(questions))
	for i, q := range questions {
		calls[i] = &Call{Method: q.Method, Result: &results[i], verbatim: true}
		for _, param := range q.Params {
			calls[i].Params = append(calls[i].Params, param)
		}
	}
	err := c.Try(ctx, calls...)
	replies := make([]Reply, len(calls))
	for i, call := range calls {
		switch {
		case call.fault != nil, call.Failed == nil && results[i] == nil:
			replies[i].Err = err
		case call.Failed != nil:
			replies[i].Failed = call.Failed
		default:
			replies[i].Result = results[i]
		}
	}
	return replies
}

// dataWithoutSecrets is withoutSecrets for an error's data. Hex is a contract's, and stays as it is.
func (e *NodeError) dataWithoutSecrets(endpoint string) json.RawMessage {
	if e.RevertData() != nil {
		return e.Data
	}
	if data := []byte(withoutSecrets(string(e.Data), endpoint)); json.Valid(data) {
		return data
	}
	return nil
}
