package pipeline

import (
	"errors"
	"fmt"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Basis names, by fingerprints, all that the stages work from besides the job and
// the chain. A stage runs only on the owner's basis, and sign takes a job only
// while the owner still has that basis.
type Basis struct {
	Version, Chains, Policy string
	// Descriptors also covers whose attestations count. Only decode reads them.
	Descriptors string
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

// checkBasis says how this process differs from a basis, in what matters to a stage.
func (p *Pipeline) checkBasis(stage string, wanted Basis) error {
	own := p.basis()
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
