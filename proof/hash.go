package proof

import (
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
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = (*jsontext.Value)(&text).Canonicalize()
	return text, err
}
