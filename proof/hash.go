package proof

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
)

// Hash returns the SHA-256 of a value's RFC 8785 form, as KYA-OS writes it.
func Hash(value any) (string, error) {
	text, err := canonical(value)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text)), nil
}

func canonical(value any) ([]byte, error) {
	text, err := textOf(value)
	if err != nil {
		return nil, err
	}
	err = (*jsontext.Value)(&text).Canonicalize()
	return text, err
}

// textOf returns a value as JSON that the caller may change. One that is JSON already is only copied, which spares a pass over it.
func textOf(value any) ([]byte, error) {
	if raw, isRaw := value.(json.RawMessage); isRaw && raw != nil {
		return bytes.Clone(raw), nil
	}
	return json.Marshal(value)
}
