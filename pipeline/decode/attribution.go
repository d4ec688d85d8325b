package decode

import (
	"bytes"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// attributionEnd ends an ERC-8021 tag of schema 0, with which an app marks the transactions that it builds.
var attributionEnd = append([]byte{0}, request.AttributionEnd...)

// attributionCodes returns the apps' codes, if the data is one tag and nothing else. The byte after the codes is their length.
func attributionCodes(data []byte) (codes []byte, isTag bool) {
	rest, hasEnd := bytes.CutSuffix(data, attributionEnd)
	last := len(rest) - 1
	if !hasEnd || last < 0 || int(rest[last]) != last {
		return nil, false
	}
	return rest[:last], true
}

// isTaggedPayment reports whether the data is only a tag, for an account that has no code to run it.
func isTaggedPayment(c *protocol.Call) bool {
	if _, isTag := attributionCodes(c.Data); !isTag {
		return false
	}
	c.Target = c.Identify(c.To)
	return hasNoCode(targetWhenRun(c))
}

func readTaggedPayment(c *protocol.Call) {
	codes, _ := attributionCodes(c.Data)
	readPayment(c)
	c.Show("Attribution", string(codes))
	c.Sentence += ", with the attribution tag " + verdict.Quote(string(codes))
	c.Examine(job.Text{What: "The attribution tag", Raw: string(codes)})
}
