package proof

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// envelopeProfile hashes a whole tool result. With no profile, only its content is hashed.
const envelopeProfile = "org.kya-os/response-proof.envelope"

// The ways in which a proof can fail.
var (
	ErrMalformed    = errors.New("malformed proof")
	ErrProfile      = errors.New("the proof uses an unknown profile")
	ErrSigner       = errors.New("signed by another key")
	ErrSignature    = errors.New("the signature does not match the proof's claims")
	ErrStale        = errors.New("the proof's time is too far from now")
	ErrRequestHash  = errors.New("the proof is for another request")
	ErrResponseHash = errors.New("the content was changed after it was signed")
)

var segment = base64.RawURLEncoding.Strict()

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

func payloadOf(m verdict.ProofMeta) ([]byte, error) {
	return canonical(claims{m.Audience, m.DID, m.DID, m.Timestamp, m.Nonce, m.SessionID, m.RequestHash, m.OptionalClaims})
}

// Sign proves that this identity gave a response to a request at a given time.
func (id *Identity) Sign(request, response any, at time.Time) (verdict.Proof, error) {
	return id.sign(request, response, Occasion{}, at)
}

// Occasion is what a proof says beside its hashes.
type Occasion struct {
	SessionID string // empty for the identity's own
	verdict.OptionalClaims
}

// The outcomes of a call that did not run.
const (
	Denied             = "denied"
	NeedsAuthorization = "needs_authorization"
)

func (id *Identity) sign(request, response any, occasion Occasion, at time.Time) (verdict.Proof, error) {
	nonce := make([]byte, 16)
	rand.Read(nonce)
	meta := verdict.ProofMeta{
		DID: id.did, KID: id.KeyID(), Audience: id.did, SessionID: cmp.Or(occasion.SessionID, id.session),
		Timestamp: at.Unix(), Nonce: segment.EncodeToString(nonce), OptionalClaims: occasion.OptionalClaims,
	}
	var err error
	if meta.RequestHash, err = Hash(request); err != nil {
		return verdict.Proof{}, fmt.Errorf("hash the request: %w", err)
	}
	if meta.Outcome == Denied { // of which KYA-OS signs the reason, and not the text
		return id.signClaims(meta)
	}
	if meta.ResponseHash, err = Hash(response); err != nil {
		return verdict.Proof{}, fmt.Errorf("hash the response: %w", err)
	}
	return id.signClaims(meta)
}

func (id *Identity) signClaims(meta verdict.ProofMeta) (verdict.Proof, error) {
	head, err := canonical(header{Algorithm: "EdDSA", KeyID: meta.KID})
	if err != nil {
		return verdict.Proof{}, err
	}
	payload, err := payloadOf(meta)
	if err != nil {
		return verdict.Proof{}, err
	}
	signed := segment.EncodeToString(head) + "." + segment.EncodeToString(payload)
	signature := ed25519.Sign(id.key, []byte(signed))
	return verdict.Proof{JWS: signed + "." + segment.EncodeToString(signature), Meta: meta}, nil
}

// Expect narrows which proofs are accepted. The zero value accepts any signer
// at any time, as an audit of old proofs must.
type Expect struct {
	DID  string
	Now  time.Time
	Skew time.Duration // how far from Now the proof may be dated; zero for no limit
}

// Verify checks a proof's signature and claims, but not what its hashes cover.
func Verify(p verdict.Proof, want Expect) error {
	meta := p.Meta
	if meta.Nonce == "" || meta.Audience == "" || meta.SessionID == "" || meta.RequestHash == "" {
		return fmt.Errorf("%w: meta lacks a required member", ErrMalformed)
	}
	if meta.Profile != "" && meta.Profile != envelopeProfile {
		return ErrProfile
	}
	if err := verifySignature(p); err != nil {
		return err
	}
	if want.DID != "" && want.DID != meta.DID {
		return fmt.Errorf("%w: %s", ErrSigner, meta.DID)
	}
	if want.Skew > 0 && want.Now.Sub(time.Unix(meta.Timestamp, 0)).Abs() > want.Skew {
		return ErrStale
	}
	return nil
}

// jws is a compact JWS, taken apart.
type jws struct {
	header
	signed             string // its first two segments
	payload, signature []byte
}

func splitJWS(compact string) (jws, error) {
	parts := strings.Split(compact, ".")
	if len(parts) != 3 || strings.ContainsAny(compact, "\r\n") { // the base64 decoder skips line breaks
		return jws{}, fmt.Errorf("%w: jws is not a compact JWS", ErrMalformed)
	}
	var decoded [3][]byte
	for i, part := range parts {
		var err error
		if decoded[i], err = segment.DecodeString(part); err != nil {
			return jws{}, fmt.Errorf("%w: jws is not base64url", ErrMalformed)
		}
	}
	var head header
	if json.Unmarshal(decoded[0], &head) != nil || head.Algorithm != "EdDSA" {
		return jws{}, fmt.Errorf("%w: the header does not say EdDSA", ErrMalformed)
	}
	return jws{head, parts[0] + "." + parts[1], decoded[1], decoded[2]}, nil
}

func verifySignature(p verdict.Proof) error {
	token, err := splitJWS(p.JWS)
	if err != nil {
		return err
	}
	key, err := PublicKey(p.Meta.DID)
	if err != nil {
		return fmt.Errorf("meta.did: %w", err)
	}
	if token.KeyID != p.Meta.KID || token.KeyID != keyID(p.Meta.DID) {
		return fmt.Errorf("%w: kid is not the key of meta.did", ErrMalformed)
	}
	payload, err := payloadOf(p.Meta)
	if err != nil {
		return err
	}
	if !bytes.Equal(payload, token.payload) || !ed25519.Verify(key, []byte(token.signed), token.signature) {
		return ErrSignature
	}
	return nil
}

// covers reports mismatch unless hash is the Hash of value.
func covers(hash string, value any, mismatch error) error {
	got, err := Hash(value)
	if err != nil {
		return fmt.Errorf("%w: it has no canonical form", mismatch)
	}
	if got != hash {
		return mismatch
	}
	return nil
}
