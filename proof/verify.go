package proof

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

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

// Expect narrows which proofs are accepted. The zero value accepts any signer
// at any time, as an audit of old proofs must.
type Expect struct {
	DID  string
	Now  time.Time
	Skew time.Duration // how far from Now the proof may be dated; zero for no limit
}

// Verify checks a proof's signature and claims, but not what its hashes cover.
func Verify(proof verdict.Proof, want Expect) error {
	meta := proof.Meta
	if meta.Nonce == "" || meta.Audience == "" || meta.SessionID == "" || meta.RequestHash == "" {
		return fmt.Errorf("%w: meta lacks a required member", ErrMalformed)
	}
	if meta.Profile != "" && meta.Profile != envelopeProfile {
		return ErrProfile
	}
	if err := verifySignature(proof); err != nil {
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

func verifySignature(proof verdict.Proof) error {
	token, err := splitJWS(proof.JWS)
	if err != nil {
		return err
	}
	key, err := PublicKey(proof.Meta.DID)
	if err != nil {
		return fmt.Errorf("meta.did: %w", err)
	}
	if token.KeyID != proof.Meta.KID || token.KeyID != keyID(proof.Meta.DID) {
		return fmt.Errorf("%w: kid is not the key of meta.did", ErrMalformed)
	}
	payload, err := payloadOf(proof.Meta)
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
