package protocols

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// ReadMessage adds what typed data allows to the meaning, and how its signature ends to validity.
// It reports whether that is all that the message can allow.
func ReadMessage(s *protocol.Signed, validity *job.Validity) (isKnown bool) {
	message, fits := messageFitting(s)
	if !fits {
		return false
	}
	if message.Read != nil {
		message.Read(s)
	}
	isKnown = message.IsKnown(s)
	if isKnown && message.FindEnd != nil {
		message.FindEnd(s, validity)
	}
	return isKnown
}

func messageFitting(s *protocol.Signed) (protocol.Message, bool) {
	for _, p := range all {
		for _, message := range p.Messages {
			if message.Fits(s) {
				return message, true
			}
		}
	}
	return protocol.Message{}, false
}
