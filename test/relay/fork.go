package relay

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
)

// AddHeadField gives the newest block one more field. With inHash it stands for a fork's field:
// the block's hash then no longer follows from the fields that clearwatch knows.
func (r *Relay) AddHeadField(t testing.TB, name string, inHash bool) {
	r.OnCall(func(call *Call) string {
		if !call.IsForHead() {
			return ""
		}
		replies, err := r.answer([]Call{*call}, nil)
		var reply struct{ Result map[string]any }
		if err != nil || json.Unmarshal(replies[0], &reply) != nil {
			t.Errorf("the node gave no head: %v", err)
			return Drop
		}
		reply.Result[name] = common.Hash{1}
		if inHash {
			// The hash has to stay, as the node serves state by it. So a field that nothing reads changes in its place.
			reply.Result["receiptsRoot"] = common.Hash{2}
		}
		// The block came from JSON, so encoding it cannot fail.
		block, _ := json.Marshal(reply.Result)
		return Result(string(block))
	})
}
