package authority

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxPresented = 32 << 10 // bytes of credentials, or of a proof

// Permit is the authority under which a call may run.
type Permit struct {
	Holder    string             // empty for a client with no key
	Ref       string             // names the credential or the grant
	Arguments stdjson.RawMessage // the tool's own, as they were allowed
}

// Authorise decides on a call that needs a scope. It is refused with a *Refusal,
// or held with a *Pending. What a call presents must hold, even if it could have done without.
func (a *Authority) Authorise(scope string, call proof.ToolCall, defaultChain uint64) (Permit, error) {
	arguments, err := call.OwnArguments()
	if err != nil {
		return Permit{}, errors.New("the arguments have no canonical form; check them for repeated keys and huge numbers")
	}
	b, err := a.List()
	if err != nil {
		return Permit{}, err
	}
	leaf, err := a.presented(b, call.Arguments[proof.DelegationArgument])
	if err != nil {
		return Permit{}, &Refusal{DelegationInvalid, proof.DelegationArgument + ": " + err.Error()}
	}
	signer, err := a.signer(call, leaf)
	if err != nil {
		return Permit{}, &Refusal{HolderBindingFailed, proof.ProofArgument + ": " + err.Error()}
	}

	permit, asked := Permit{Holder: signer.DID, Arguments: arguments}, Call{call.Name, string(arguments), defaultChain}
	covers := func(g Grant) bool {
		return !g.Revoked && slices.Contains(g.Scopes, scope) && (g.Holder == "" || g.Holder == signer.DID) && (g.Only == nil || *g.Only == asked)
	}
	if leaf != nil {
		if permit.Ref = leaf.Ref(); !slices.Contains(leaf.Scopes(), scope) {
			return Permit{}, &Refusal{InsufficientScope, fmt.Sprintf("the delegation does not grant %s; call without it to ask the operator", scope)}
		}
	} else if i := slices.IndexFunc(b.Grants, covers); i >= 0 {
		permit.Ref = "urn:uuid:" + b.Grants[i].ID
	}
	if signer.DID != "" {
		if err := a.admit(signer.DID, signer.Nonce, signer.Timestamp, permit.Ref != ""); errors.Is(err, errReplay) || errors.Is(err, errBusy) {
			return Permit{}, &Refusal{HolderBindingFailed, proof.ProofArgument + ": " + err.Error()}
		} else if err != nil {
			return Permit{}, err
		}
	}
	if permit.Ref == "" {
		return Permit{}, a.ask(signer.DID, scope, asked)
	}
	return permit, nil
}

// given returns an argument that may be JSON or its text. It returns nil for a blank one, as forms send.
func given(argument []byte) ([]byte, error) {
	if len(argument) > maxPresented {
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxPresented>>10)
	}
	var text string
	if json.Unmarshal(argument, &text) == nil {
		if text = strings.Trim(text, "\ufeff \t\r\n"); text == "" || text[0] == '{' || text[0] == '[' {
			argument = []byte(text)
		}
	}
	if bare := string(bytes.Join(bytes.Fields(argument), nil)); bare == "" || bare == "{}" || bare == "[]" {
		return nil, nil
	}
	return argument, nil
}

// presented verifies the credential that a call brings, if any. A list is a chain that ends with it.
func (a *Authority) presented(b Book, argument []byte) (*proof.Delegation, error) {
	text, err := given(argument)
	if text == nil {
		return nil, err
	}
	var brought []stdjson.RawMessage
	if json.Unmarshal(text, &brought) != nil {
		brought = []stdjson.RawMessage{text}
	}
	if len(brought) > proof.MaxChain {
		return nil, fmt.Errorf("it is over the limit of %d credentials", proof.MaxChain)
	}
	var issued []stdjson.RawMessage
	for _, g := range b.Grants {
		if g.Credential != nil {
			issued = append(issued, g.Credential)
		}
	}
	trust := proof.Trust{Root: a.Identity.DID(), Audience: a.Identity.DID(), Now: a.now(), List: func(url string) ([]byte, error) {
		// The daemon's address may have changed since a credential named it.
		if !slices.ContainsFunc(b.Grants, func(g Grant) bool { return g.ListURL == url }) {
			return nil, errors.New("it is not this guard's, and no other is fetched")
		}
		return a.statusList(b, url)
	}}
	for _, text := range slices.Concat(issued, brought) {
		d, err := proof.ParseDelegation(text)
		if err != nil {
			return nil, err
		}
		trust.Ancestors = append(trust.Ancestors, d)
	}
	leaf := trust.Ancestors[len(trust.Ancestors)-1]
	root, err := trust.Verify(leaf)
	// A store that was lost must not bring a revoked credential back to life.
	if err == nil && !slices.ContainsFunc(trust.Ancestors[:len(issued)], func(d proof.Delegation) bool { return d.Digest() == root.Digest() }) {
		err = errors.New("this guard has no record of granting it")
	}
	return &leaf, err
}

// signer verifies a call's proof, and returns its claims. A call with no credential needs none.
func (a *Authority) signer(call proof.ToolCall, leaf *proof.Delegation) (none verdict.ProofMeta, _ error) {
	text, err := given(call.Arguments[proof.ProofArgument])
	if text == nil && leaf != nil {
		err = cmp.Or(err, errors.New("it is missing; a delegation holds only with its holder's proof of this call"))
	}
	if text == nil {
		return none, err
	}
	var (
		p      verdict.Proof
		digest string
	)
	if json.Unmarshal(text, &p) != nil {
		return none, proof.ErrMalformed
	}
	if leaf != nil {
		if digest = leaf.Digest(); p.Meta.DID != leaf.Holder() {
			return none, fmt.Errorf("%w than the delegation's holder", proof.ErrSigner)
		}
	}
	return p.Meta, proof.VerifyHolder(p, call, digest, a.Identity.DID(), a.now())
}
