package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

const slipHeader = "Clearwatch-Slip"

// slip travels with a job, in a header, where a worker that cannot read the job can still read it.
type slip struct {
	// Ticket is the owner's secret name for one job. It appears only on the stage subjects.
	Ticket string
	// Left is what remains of chainTime. It is no deadline, since clocks differ between machines.
	Left  time.Duration
	Basis Basis `json:",omitzero"` // the owner's, when it sent the job
}

func (s slip) message(subject string, data []byte) *nats.Msg {
	text, _ := json.Marshal(s) // strings and numbers
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{slipHeader: {string(text)}}}
}

func slipOf(header nats.Header) (s slip, err error) {
	err = json.Unmarshal([]byte(header.Get(slipHeader)), &s)
	return s, err
}

// Basis names, by fingerprints, all that the stages work from besides the job and
// the chain. A stage runs only on the owner's basis, and sign takes a job only
// while the owner still has that basis.
type Basis struct {
	Version, Chains, Policy string
	Descriptors             string // and whose attestations count; only decode reads them
	// Expiry changes when the owner drops the attestations that it has read. It is not compared.
	Expiry int64
}

var errOtherBasis = errors.New("out of step with the owner")

// ErrReloaded is sign's refusal of a job whose PolicyHash is no longer in force. The job starts again.
var ErrReloaded = errors.New("the policy was reloaded meanwhile")

func (p *Pipeline) basis() Basis {
	if p.Basis == nil {
		return Basis{}
	}
	return p.Basis()
}

// inStep says how this process differs from a basis, in what matters to a stage.
func (p *Pipeline) inStep(stage string, wanted Basis) error {
	var what string
	switch own := p.basis(); {
	case own.Version != wanted.Version:
		what = "it is another build of clearwatch"
	case own.Chains != wanted.Chains:
		what = "its settings under chains differ"
	case own.Policy != wanted.Policy:
		what = "it has not got the policy in force"
	case own.Descriptors != wanted.Descriptors && (stage == job.Decode || stage == job.Sign):
		what = "its descriptors, or its settings under metadata, differ"
	default:
		return nil
	}
	return fmt.Errorf("a %s worker is %w: %s", stage, errOtherBasis, what)
}
