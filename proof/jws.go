package proof

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// envelopeProfile hashes a whole tool result. With no profile, only its content is hashed.
const envelopeProfile = "org.kya-os/response-proof.envelope"

var base64URL = base64.RawURLEncoding.Strict()

type header struct {
	Algorithm string `json:"alg"`
	KeyID     string `json:"kid"`
	// Delegation is the digest of the credential that a request's proof goes with, or "none".
	Delegation string `json:"org.kya-os/delegation,omitempty"`
}

// claims is the JWS payload. KYA-OS verifiers rebuild it from the proof's meta,
// so it has no room for a claim of our own.
type claims struct {
	Audience    string `json:"aud"`
	Issuer      string `json:"iss"`
	Subject     string `json:"sub"`
	Timestamp   int64  `json:"ts"`
	Nonce       string `json:"nonce"`
	SessionID   string `json:"sessionId"`
	RequestHash string `json:"requestHash"`
	verdict.OptionalClaims
}

func payloadOf(meta verdict.ProofMeta) ([]byte, error) {
	return canonical(claims{
		Audience:       meta.Audience,
		Issuer:         meta.DID,
		Subject:        meta.DID,
		Timestamp:      meta.Timestamp,
		Nonce:          meta.Nonce,
		SessionID:      meta.SessionID,
		RequestHash:    meta.RequestHash,
		OptionalClaims: meta.OptionalClaims,
	})
}

// jws is a compact JWS, taken apart.
type jws struct {
	header
	signed             string // its first two segments
	payload, signature []byte
}

func splitJWS(compact string) (jws, error) {
	parts := strings.Split(compact, ".")
	// The base64 decoder skips line breaks, so they are refused here.
	if len(parts) != 3 || strings.ContainsAny(compact, "\r\n") {
		return jws{}, fmt.Errorf("%w: jws is not a compact JWS", ErrMalformed)
	}
	var decoded [3][]byte
	for i, part := range parts {
		var err error
		decoded[i], err = base64URL.DecodeString(part)
		if err != nil {
			return jws{}, fmt.Errorf("%w: jws is not base64url", ErrMalformed)
		}
	}
	var head header
	if json.Unmarshal(decoded[0], &head) != nil || head.Algorithm != "EdDSA" {
		return jws{}, fmt.Errorf("%w: the header does not say EdDSA", ErrMalformed)
	}
	return jws{header: head, signed: parts[0] + "." + parts[1], payload: decoded[1], signature: decoded[2]}, nil
}
