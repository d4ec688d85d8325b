package proof

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// Delegation is a KYA-OS DelegationCredential that has been read, but not verified.
type Delegation struct {
	envelope
	delegationBody
}

type delegationBody struct {
	ID     string   `json:"id"`
	Type   []string `json:"type"`
	Issuer issuer   `json:"issuer"`
	validity
	Subject struct {
		ID    string             `json:"id"`
		Terms terms              `json:"delegation"`
		Other map[string]unknown `json:",embed"` //nolint:staticcheck // The linter knows an older name of this option.
	} `json:"credentialSubject"`
	Status *statusEntry `json:"credentialStatus,omitzero"`
}

type unknown = jsonv1.RawMessage

type terms struct {
	ID           string   `json:"id"`
	Issuer       string   `json:"issuerDid"`
	Subject      string   `json:"subjectDid"`
	Scopes       []string `json:"scopes"`
	Status       string   `json:"status"`
	ParentID     string   `json:"parentId,omitempty"`
	ParentDigest string   `json:"parentCredentialDigest,omitempty"`
	Constraints  struct {
		Scopes    []string           `json:"scopes"`
		Audience  oneOrMore          `json:"audience"`
		NotBefore *int64             `json:"notBefore,omitzero"`
		NotAfter  *int64             `json:"notAfter,omitzero"`
		Other     map[string]unknown `json:",embed"` //nolint:staticcheck // The linter knows an older name of this option.
	} `json:"constraints"`
}

// ParseDelegation reads JSON that is a credential, or a string that holds a VC-JWT.
func ParseDelegation(text []byte) (delegation Delegation, err error) {
	delegation.envelope, err = unwrap(text)
	if err != nil {
		return delegation, err
	}
	if err := json.Unmarshal(delegation.body, &delegation.delegationBody); err != nil {
		return delegation, fmt.Errorf("%w: %s", ErrCredential, verdict.Quote(err.Error()))
	}
	return delegation, nil
}

// Digest names the credential by all that its issuer signed.
func (d Delegation) Digest() string { return d.digest }

// Holder returns the DID that it was given to.
func (d Delegation) Holder() string { return d.Subject.ID }

// Scopes returns what it grants. A scope has no wildcards.
func (d Delegation) Scopes() []string {
	return slices.Concat(d.Subject.Terms.Scopes, d.Subject.Terms.Constraints.Scopes)
}

// Ref names the credential in a proof.
func (d Delegation) Ref() string {
	if d.ID == "" || verdict.Clean(d.ID, 256) != d.ID {
		return d.digest
	}
	return d.ID
}

// Terms is what a new root credential says.
type Terms struct {
	ID          string // a UUID
	Holder      string
	Scopes      []string
	From, Until time.Time
	ListURL     string // of the status list that can revoke it
	Index       int
}

// Delegate issues a credential that holds at this identity alone.
func (id *Identity) Delegate(grant Terms) (jsonv1.RawMessage, error) {
	body := delegationBody{
		ID:       "urn:uuid:" + grant.ID,
		Type:     []string{"VerifiableCredential", "DelegationCredential"},
		Issuer:   issuer(id.did),
		validity: validity{Issued: &grant.From, Expires: &grant.Until},
		Status:   newStatusEntry(grant.ListURL, grant.Index),
	}
	body.Subject.ID = grant.Holder
	body.Subject.Terms = terms{ID: grant.ID, Issuer: id.did, Subject: grant.Holder, Scopes: grant.Scopes, Status: "active"}
	limits := &body.Subject.Terms.Constraints
	limits.Scopes = grant.Scopes
	limits.Audience = oneOrMore{id.did}
	limits.NotAfter = new(grant.Until.Unix())
	credential := struct {
		Context []string `json:"@context"`
		delegationBody
	}{
		Context:        []string{credentialsContext, "https://schema.kya-os.org/v1/protocol/delegation/context/v1.0.0"},
		delegationBody: body,
	}
	return id.issue(credential, grant.From)
}
