package proof

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// Sign proves that this identity gave a response to a request at a given time.
func (id *Identity) Sign(request, response any, at time.Time) (verdict.Proof, error) {
	return id.sign(request, response, CallClaims{}, at)
}

// CallClaims is what a proof says beside its hashes.
type CallClaims struct {
	SessionID string // empty for the identity's own
	verdict.OptionalClaims
}

// The outcomes of a call that did not run.
const (
	Denied             = "denied"
	NeedsAuthorization = "needs_authorization"
)

func (id *Identity) sign(request, response any, occasion CallClaims, at time.Time) (verdict.Proof, error) {
	nonce := make([]byte, 16)
	rand.Read(nonce)
	meta := verdict.ProofMeta{
		DID:            id.did,
		KID:            id.KeyID(),
		Audience:       id.did,
		SessionID:      cmp.Or(occasion.SessionID, id.session),
		Timestamp:      at.Unix(),
		Nonce:          base64URL.EncodeToString(nonce),
		OptionalClaims: occasion.OptionalClaims,
	}
	var err error
	meta.RequestHash, err = Hash(request)
	if err != nil {
		return verdict.Proof{}, fmt.Errorf("hash the request: %w", err)
	}
	if meta.Outcome == Denied {
		// KYA-OS signs the reason for a denial, and not its text.
		return id.signClaims(meta)
	}
	meta.ResponseHash, err = Hash(response)
	if err != nil {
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
	signed := base64URL.EncodeToString(head) + "." + base64URL.EncodeToString(payload)
	signature := ed25519.Sign(id.key, []byte(signed))
	return verdict.Proof{JWS: signed + "." + base64URL.EncodeToString(signature), Meta: meta}, nil
}
