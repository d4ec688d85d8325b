package proof

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// Seal signs v, sets its proof, and returns the bytes to keep and serve.
func (id *Identity) Seal(v *verdict.Verdict) (jsonv1.RawMessage, error) {
	v.Proof = nil
	// Unlike jsonv1, this writes a nil list as [].
	unsigned, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	subject, err := json.Marshal(v.Subject)
	if err != nil {
		return nil, err
	}
	proof, err := id.Sign(jsonv1.RawMessage(subject), jsonv1.RawMessage(unsigned), v.CreatedAt)
	if err != nil {
		return nil, err
	}
	v.Proof = &proof
	proofText, err := json.Marshal(proof)
	// The proof is a verdict's last member, so the rest need not be written again.
	return fmt.Appendf(unsigned[:len(unsigned)-1], `,"proof":%s}`, proofText), err
}

// Kind says how much of a document its proof vouches for.
type Kind string

// The kinds of document.
const (
	// Verdict is a verdict as JSON.
	Verdict Kind = "verdict"
	// Page is a verdict, and the HTML that shows it.
	Page Kind = "report"
	// Alert is an alert as JSON.
	Alert Kind = "alert"
	// ToolResult is the result of an MCP tool call.
	ToolResult Kind = "tool result"
	// Bare is a signature over hashes, without what was hashed.
	Bare Kind = "proof"
)

// Document is a document whose proof holds.
type Document struct {
	Kind    Kind
	Proof   verdict.Proof
	Verdict *verdict.Verdict // set for the kinds Verdict and Page
	Alert   *verdict.Alert
	// Status is what had become of a Page's verdict at StatusAt, when the page was made.
	Status   *verdict.Status
	StatusAt time.Time
}

// ErrNoProof reports input that there is nothing to verify in.
var ErrNoProof = errors.New("not a verdict, an alert, a tool result or a proof")

// Open verifies a verdict, its report, an alert, an MCP tool result or a bare proof. It reads JSON
// strictly: with a repeated name, two readers could see two different verdicts.
func Open(text []byte, want Expect) (Document, error) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return openPage(text, want)
	}
	var members object
	if err := json.Unmarshal(text, &members); err != nil {
		return Document{}, fmt.Errorf("%w: %s", ErrNoProof, verdict.Quote(err.Error()))
	}
	kind, found := findProof(text, members)
	if found == nil {
		return Document{}, ErrNoProof
	}
	doc := Document{Kind: kind}
	if json.Unmarshal(found, &doc.Proof) != nil {
		return Document{}, ErrMalformed
	}
	if err := Verify(doc.Proof, want); err != nil {
		return Document{}, err
	}
	var err error
	switch {
	case kind == Verdict:
		doc.Verdict, err = openVerdict(text, members, doc.Proof.Meta)
	case kind == Alert:
		doc.Alert, err = openAlert(text, members, doc.Proof.Meta)
	case kind == ToolResult && doc.Proof.Meta.ResponseHash == "":
		// KYA-OS signs a refusal without its text.
		doc.Kind = Bare
	case kind == ToolResult:
		err = coversResult(doc.Proof, members)
	}
	if err != nil {
		return Document{}, err
	}
	return doc, nil
}

// findProof finds a document's proof. A bare proof may have no other member, or
// forged text could ride along with a genuine signature.
func findProof(text []byte, members object) (Kind, []byte) {
	if p, ok := members["proof"]; ok {
		if members["subject"] == nil && members["severity"] != nil {
			return Alert, p
		}
		return Verdict, p
	}
	var meta object
	if json.Unmarshal(members["_meta"], &meta) == nil {
		for _, key := range MetaKeys {
			if p, ok := meta[key]; ok {
				return ToolResult, p
			}
		}
	}
	if len(members) == 2 && members["jws"] != nil && members["meta"] != nil {
		return Bare, text
	}
	return "", nil
}

func openVerdict(text []byte, members object, meta verdict.ProofMeta) (*verdict.Verdict, error) {
	if err := covers(meta.ResponseHash, members.without(named("proof")), ErrResponseHash); err != nil {
		return nil, err
	}
	if err := covers(meta.RequestHash, members["subject"], ErrRequestHash); err != nil {
		return nil, err
	}
	var v verdict.Verdict
	if err := jsonv1.Unmarshal(text, &v); err != nil {
		return nil, fmt.Errorf("%w: %s", ErrNoProof, verdict.Quote(err.Error()))
	}
	return &v, nil
}
