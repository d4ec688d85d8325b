package proof

import (
	"bytes"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// A page ends with its seal, and nothing may follow that.
const (
	sealStart = `<script type="application/json" id="clearwatch-report">`
	sealEnd   = `</script>`
	// statusStart opens the last element of the page itself, so the page's proof covers it.
	statusStart = `<script type="application/json" id="clearwatch-status">`
)

// seal is a verdict, and a proof that covers it along with the page that shows it.
type seal struct {
	Verdict jsonv1.RawMessage `json:"verdict"`
	Proof   verdict.Proof     `json:"proof"`
}

// pageText forgives the line ends that mail and git put in.
func pageText(page []byte) string {
	return string(bytes.TrimSpace(bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))))
}

// SealPage appends a signed verdict, and what has become of it by now, to the HTML that shows them. It signs all three.
func (id *Identity) SealPage(page []byte, sealed jsonv1.RawMessage, status verdict.Status, at time.Time) ([]byte, error) {
	encodedStatus, err := jsonv1.Marshal(status)
	if err != nil {
		return nil, err
	}
	page = fmt.Appendf(page, "%s%s%s\n", statusStart, encodedStatus, sealEnd)
	proof, err := id.Sign(sealed, pageText(page), at)
	if err != nil {
		return nil, err
	}
	// jsonv1 escapes <, so no text in the verdict can end the script element.
	trailer, err := jsonv1.Marshal(seal{Verdict: sealed, Proof: proof})
	return fmt.Appendf(page, "%s%s%s\n", sealStart, trailer, sealEnd), err
}

func openPage(text []byte, want Expect) (Document, error) {
	page, trailer, found := bytes.Cut(bytes.TrimSpace(text), []byte(sealStart))
	if !found {
		return Document{}, fmt.Errorf("%w: the page is not a report as it was downloaded", ErrNoProof)
	}
	sealed, err := parseSeal(trailer)
	if err != nil {
		return Document{}, err
	}
	if err := Verify(sealed.Proof, want); err != nil {
		return Document{}, err
	}
	meta := sealed.Proof.Meta
	if err := covers(meta.RequestHash, sealed.Verdict, ErrRequestHash); err != nil {
		return Document{}, err
	}
	if err := covers(meta.ResponseHash, pageText(page), ErrResponseHash); err != nil {
		return Document{}, err
	}
	doc, err := Open(sealed.Verdict, Expect{DID: meta.DID})
	if doc.Kind == Verdict {
		doc.Kind = Page
		doc.Status = statusIn(page)
		doc.StatusAt = time.Unix(meta.Timestamp, 0).UTC()
	}
	return doc, err
}

// statusIn returns nil for a report of an earlier release, which has no status.
func statusIn(page []byte) *verdict.Status {
	_, element, _ := bytes.Cut(page, []byte(statusStart))
	text, _, _ := bytes.Cut(element, []byte(sealEnd))
	var status *verdict.Status
	if json.Unmarshal(text, &status) != nil {
		return nil
	}
	return status
}

// parseSeal reads what follows sealStart, which must be one seal and the end of its element.
func parseSeal(trailer []byte) (seal, error) {
	text, closed := bytes.CutSuffix(trailer, []byte(sealEnd))
	if !closed || bytes.ContainsRune(text, '<') {
		return seal{}, ErrMalformed
	}
	var sealed seal
	err := json.Unmarshal(text, &sealed)
	if err != nil || !bytes.HasPrefix(sealed.Verdict, []byte("{")) {
		return seal{}, ErrMalformed
	}
	return sealed, nil
}
