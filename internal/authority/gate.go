package authority

import (
	"errors"
	"slices"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxPresented bounds the bytes of a call's credentials, and those of its proof.
const maxPresented = 32 << 10

// Permit is the authority under which a call may run.
type Permit struct {
	Holder    string            // empty for a client with no key
	Ref       string            // names the credential or the grant
	Arguments jsonv1.RawMessage // the tool's own, as they were allowed
}

// Authorise decides on an agent's call that needs a scope. It is refused with a *Refusal,
// or held with a *Pending. What a call presents must hold, even if it could have done without.
func (a *Authority) Authorise(agent, scope string, call proof.ToolCall, defaultChain uint64) (Permit, error) {
	arguments, err := call.OwnArguments()
	if err != nil {
		return Permit{}, errors.New("the arguments have no canonical form; check them for repeated keys and huge numbers")
	}
	b, err := a.List()
	if err != nil {
		return Permit{}, err
	}
	leaf, err := a.verifyDelegation(b, call.Arguments[proof.DelegationArgument])
	if err != nil {
		return Permit{}, refusef(DelegationInvalid, "%s: %v", proof.DelegationArgument, err)
	}
	signer, err := a.verifyHolderProof(call, leaf)
	if err != nil {
		return Permit{}, refusef(HolderBindingFailed, "%s: %v", proof.ProofArgument, err)
	}
	if leaf != nil && !slices.Contains(leaf.Scopes(), scope) {
		return Permit{}, refusef(InsufficientScope, "the delegation does not grant %s; call without it to ask the operator", scope)
	}

	asked := Request{Agent: agent, Holder: signer.DID, Scope: scope}
	asked.Call = Call{Tool: call.Name, Arguments: string(arguments), Chain: defaultChain}
	// A denial is about one call, so it comes before any grant that covers many.
	if b.hasDenied(asked) {
		return Permit{}, errCallDenied
	}
	permit := Permit{Holder: signer.DID, Arguments: arguments}
	if leaf != nil {
		permit.Ref = leaf.Ref()
	} else if grant := b.GrantCovering(asked); grant != nil {
		permit.Ref = "urn:uuid:" + grant.ID
	}
	isGranted := permit.Ref != ""
	if signer.DID != "" {
		if err := a.useProofNonce(signer, isGranted); err != nil {
			return Permit{}, err
		}
	}
	if !isGranted {
		return Permit{}, a.requestConsent(asked)
	}
	return permit, nil
}

// useProofNonce refuses a holder's proof that has been used before, or whose nonce there is no room to remember.
func (a *Authority) useProofNonce(signer verdict.ProofMeta, isGranted bool) error {
	err := a.useNonce(signer.DID, signer.Nonce, signer.Timestamp, isGranted)
	if errors.Is(err, errReplay) || errors.Is(err, errTooManyNonces) {
		return refusef(HolderBindingFailed, "%s: %v", proof.ProofArgument, err)
	}
	return err
}
