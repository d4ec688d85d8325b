package pipeline

import (
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
)

const envelopeHeader = "Clearwatch-Slip"

// envelope travels with a job, in a header, where a worker that cannot read the job can still read it.
type envelope struct {
	// Ticket is the owner's secret name for one job. It appears only on the stage subjects.
	Ticket string
	// TimeLeft is what remains of chainTime. It is no deadline, since clocks differ between machines.
	TimeLeft time.Duration `json:"Left"`
	// Fingerprints is the owner's at the time when it sent the job.
	Fingerprints Fingerprints `json:"Basis,omitzero"`
}

func (e envelope) message(subject string, data []byte) *nats.Msg {
	// Writing strings and numbers cannot fail.
	text, _ := json.Marshal(e)
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{envelopeHeader: {string(text)}}}
}

func envelopeOf(header nats.Header) (envelope, error) {
	var env envelope
	err := json.Unmarshal([]byte(header.Get(envelopeHeader)), &env)
	return env, err
}
