package gate

import (
	"regexp"

	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

const sendRaw = "eth_sendRawTransaction"

var signsOrSends = regexp.MustCompile(`(?i)sign|send|accounts`)

// refusal is worded as geth's is, since clients go by those words to fall back on another method.
func refusal(method string) *jsonrpc.Error {
	const sends = sendRaw + " or " + jsonrpc.SendOperation
	why := "it passes on only the listed read methods, and sends only by " + sends
	if signsOrSends.MatchString(method) {
		why = "it holds no keys and sends nothing unjudged; sign locally, and use " + sends
	}
	return jsonrpc.NewError(jsonrpc.MethodNotFound, "the method %s does not exist at the gate: %s", verdict.Quote(method), why)
}
