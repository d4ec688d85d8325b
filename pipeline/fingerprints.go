package pipeline

import (
	"errors"
	"fmt"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Fingerprints names, by fingerprints, all that the stages work from besides the job and
// the chain. A stage runs only with the owner's fingerprints, and sign takes a job only
// while the owner still has those fingerprints.
type Fingerprints struct {
	Version, Chains, Policy string
	// Descriptors also covers whose attestations count. Only decode reads them.
	Descriptors string
	// Expiry changes when the owner drops the attestations that it has read. It is not compared.
	Expiry int64
}

var errOtherBasis = errors.New("out of step with the owner")

// ErrReloaded is sign's refusal of a job whose PolicyHash is no longer in force. The job starts again.
var ErrReloaded = errors.New("the policy was reloaded meanwhile")

func (p *Pipeline) fingerprints() Fingerprints {
	if p.Fingerprints == nil {
		return Fingerprints{}
	}
	return p.Fingerprints()
}

// checkFingerprints says how this process differs from some fingerprints, in what matters to a stage.
func (p *Pipeline) checkFingerprints(stage string, wanted Fingerprints) error {
	own := p.fingerprints()
	needsDescriptors := stage == job.Decode || stage == job.Sign
	var difference string
	switch {
	case own.Version != wanted.Version:
		difference = "it is another build of clearwatch"
	case own.Chains != wanted.Chains:
		difference = "its settings under chains differ"
	case own.Policy != wanted.Policy:
		difference = "it has not got the policy in force"
	case own.Descriptors != wanted.Descriptors && needsDescriptors:
		difference = "its descriptors, or its settings under metadata, differ"
	default:
		return nil
	}
	return fmt.Errorf("a %s worker is %w: %s", stage, errOtherBasis, difference)
}
