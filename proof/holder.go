package proof

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// Protocol is the version of KYA-OS that this package speaks.
const Protocol = "1.0.0"

// Skew is how far another party's clock may be from ours.
const Skew = 2 * time.Minute

// The arguments with which a call presents its authority.
const (
	DelegationArgument = "_kyaos_delegation"
	ProofArgument      = "_kyaos_proof"
	SessionArgument    = "_kyaos_session"
)

// ErrBinding reports a proof that was made to go with another credential.
var ErrBinding = errors.New("the proof names another credential than the one presented")

// VerifyHolder checks that the key of proof.Meta.DID has just asked the audience for
// this call. credential is the digest of the one presented, or "". Whether the
// nonce is new is for the caller to check.
func VerifyHolder(proof verdict.Proof, call ToolCall, credential, audience string, now time.Time) error {
	if err := Verify(proof, Expect{Now: now, Skew: Skew}); err != nil {
		return err
	}
	token, err := splitJWS(proof.JWS)
	switch {
	case err != nil:
		return err
	case proof.Meta.ResponseHash != "" || proof.Meta.Outcome != "":
		return fmt.Errorf("%w: it is the proof of an answer, not of a request", ErrMalformed)
	case proof.Meta.Audience != audience:
		return fmt.Errorf("%w; its audience must be %s", ErrAudience, audience)
	case token.Delegation != "" && token.Delegation != cmp.Or(credential, "none"):
		return ErrBinding
	}
	call.Arguments = object(call.Arguments).without(named(ProofArgument))
	return CoversCall(proof, call)
}
