package authority

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// argumentJSON returns an argument that may be JSON or its text. It returns nil for a blank one, as forms send.
func argumentJSON(argument []byte) ([]byte, error) {
	if len(argument) > maxPresented {
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxPresented>>10)
	}
	var text string
	if json.Unmarshal(argument, &text) == nil {
		text = strings.Trim(text, "\ufeff \t\r\n")
		if text == "" || text[0] == '{' || text[0] == '[' {
			argument = []byte(text)
		}
	}
	if bare := string(bytes.Join(bytes.Fields(argument), nil)); bare == "" || bare == "{}" || bare == "[]" {
		return nil, nil
	}
	return argument, nil
}

// verifyDelegation verifies the credential that a call brings, if any. A list is a chain that ends with it.
func (a *Authority) verifyDelegation(b Book, argument []byte) (*proof.Delegation, error) {
	text, err := argumentJSON(argument)
	if text == nil {
		return nil, err
	}
	var presented []jsonv1.RawMessage
	if json.Unmarshal(text, &presented) != nil {
		presented = []jsonv1.RawMessage{text}
	}
	if len(presented) > proof.MaxChain {
		return nil, fmt.Errorf("it is over the limit of %d credentials", proof.MaxChain)
	}
	issued, err := parseDelegations(b.credentials())
	if err != nil {
		return nil, err
	}
	chain, err := parseDelegations(presented)
	if err != nil {
		return nil, err
	}
	trust := proof.Trust{
		Root:      a.Identity.DID(),
		Audience:  a.Identity.DID(),
		Now:       a.now(),
		Ancestors: slices.Concat(issued, chain),
		List:      func(url string) ([]byte, error) { return a.ownStatusList(b, url) },
	}
	leaf := trust.Ancestors[len(trust.Ancestors)-1]
	root, err := trust.Verify(leaf)
	if err != nil {
		return nil, err
	}
	// A store that was lost must not bring a revoked credential back to life.
	isOnRecord := slices.ContainsFunc(issued, func(d proof.Delegation) bool { return d.Digest() == root.Digest() })
	if !isOnRecord {
		return nil, errors.New("this guard has no record of granting it")
	}
	return &leaf, nil
}

func parseDelegations(texts []jsonv1.RawMessage) ([]proof.Delegation, error) {
	var delegations []proof.Delegation
	for _, text := range texts {
		delegation, err := proof.ParseDelegation(text)
		if err != nil {
			return nil, err
		}
		delegations = append(delegations, delegation)
	}
	return delegations, nil
}

// verifyHolderProof verifies a call's proof, and returns its claims. A call with no credential needs none.
func (a *Authority) verifyHolderProof(call proof.ToolCall, leaf *proof.Delegation) (verdict.ProofMeta, error) {
	var none verdict.ProofMeta
	text, err := argumentJSON(call.Arguments[proof.ProofArgument])
	if err != nil {
		return none, err
	}
	if text == nil && leaf != nil {
		return none, errors.New("it is missing; a delegation holds only with its holder's proof of this call")
	}
	if text == nil {
		return none, nil
	}
	var holderProof verdict.Proof
	if json.Unmarshal(text, &holderProof) != nil {
		return none, proof.ErrMalformed
	}
	var delegationDigest string
	if leaf != nil {
		if holderProof.Meta.DID != leaf.Holder() {
			return none, fmt.Errorf("%w than the delegation's holder", proof.ErrSigner)
		}
		delegationDigest = leaf.Digest()
	}
	return holderProof.Meta, proof.VerifyHolder(holderProof, call, delegationDigest, a.Identity.DID(), a.now())
}
