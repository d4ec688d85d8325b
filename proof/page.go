package proof

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// A page ends with its seal, and nothing may follow that.
const sealStart, sealEnd = `<script type="application/json" id="clearwatch-report">`, `</script>`

// seal is a verdict, and a proof that covers it along with the page that shows it.
type seal struct {
	Verdict stdjson.RawMessage `json:"verdict"`
	Proof   verdict.Proof      `json:"proof"`
}

// pageText forgives the line ends that mail and git put in.
func pageText(page []byte) string {
	return string(bytes.TrimSpace(bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))))
}

// SealPage appends a signed verdict to the HTML that shows it, and signs both.
func (id *Identity) SealPage(page []byte, sealed stdjson.RawMessage, at time.Time) ([]byte, error) {
	p, err := id.Sign(sealed, pageText(page), at)
	if err != nil {
		return nil, err
	}
	trailer, err := stdjson.Marshal(seal{sealed, p}) // which escapes <, so that no text can end the element
	return fmt.Appendf(page, "%s%s%s\n", sealStart, trailer, sealEnd), err
}

func openPage(text []byte, want Expect) (Document, error) {
	page, trailer, found := bytes.Cut(bytes.TrimSpace(text), []byte(sealStart))
	if !found {
		return Document{}, fmt.Errorf("%w: the page is not a report as it was downloaded", ErrNoProof)
	}
	var s seal
	trailer, closed := bytes.CutSuffix(trailer, []byte(sealEnd))
	if !closed || bytes.ContainsRune(trailer, '<') || json.Unmarshal(trailer, &s) != nil || !bytes.HasPrefix(s.Verdict, []byte("{")) {
		return Document{}, ErrMalformed
	}
	if err := Verify(s.Proof, want); err != nil {
		return Document{}, err
	}
	if err := cmp.Or(covers(s.Proof.Meta.RequestHash, s.Verdict, ErrRequestHash), covers(s.Proof.Meta.ResponseHash, pageText(page), ErrResponseHash)); err != nil {
		return Document{}, err
	}
	doc, err := Open(s.Verdict, Expect{DID: s.Proof.Meta.DID})
	if doc.Kind == Verdict {
		doc.Kind = Page
	}
	return doc, err
}
