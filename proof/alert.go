package proof

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// alertName stands where a verdict's proof has its subject, so that neither can pass for the other.
type alertName struct {
	ID string `json:"alert"`
}

// SealAlert signs an alert, and returns the bytes to keep and serve.
func (id *Identity) SealAlert(alert verdict.Alert) (jsonv1.RawMessage, error) {
	alert.Proof = nil
	// Invalid UTF-8 would fail to marshal, and no alert may be lost because of its text.
	alert.Message = strings.ToValidUTF8(alert.Message, "\uFFFD")
	unsigned, err := json.Marshal(alert)
	if err != nil {
		return nil, err
	}
	proof, err := id.Sign(alertName{alert.ID}, jsonv1.RawMessage(unsigned), alert.CreatedAt)
	if err != nil {
		return nil, err
	}
	alert.Proof = &proof
	return json.Marshal(alert)
}

func openAlert(text []byte, members object, meta verdict.ProofMeta) (*verdict.Alert, error) {
	if err := covers(meta.ResponseHash, members.without(named("proof")), ErrResponseHash); err != nil {
		return nil, err
	}
	var alert verdict.Alert
	if err := json.Unmarshal(text, &alert); err != nil {
		return nil, fmt.Errorf("%w: %s", ErrNoProof, verdict.Quote(err.Error()))
	}
	return &alert, covers(meta.RequestHash, alertName{alert.ID}, ErrRequestHash)
}
