// Package proof signs and verifies KYA-OS proofs and delegations with an Ed25519 did:key.
//
// It needs no network: a did:key holds its own public key. A proof shows who
// signed; whether that signer deserves trust is for the caller to say.
package proof

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/mr-tron/base58"
)

const didPrefix = "did:key:"

// ed25519Codec is the multicodec prefix of an Ed25519 public key.
var ed25519Codec = []byte{0xed, 0x01}

// ErrDID reports an identifier that is not an Ed25519 did:key.
var ErrDID = errors.New("not an Ed25519 did:key")

// Identity is the key that signs for this installation.
type Identity struct {
	key     ed25519.PrivateKey
	did     string
	session string
}

// NewIdentity wraps a key. Its proofs share a session, which ends with the process.
func NewIdentity(key ed25519.PrivateKey) *Identity {
	public := ed25519.PublicKey(key[ed25519.SeedSize:])
	return &Identity{key: key, did: DID(public), session: "kyaos_" + uuid.NewString()}
}

// DID returns the identity's public name.
func (id *Identity) DID() string { return id.did }

// KeyID returns the name of its key.
func (id *Identity) KeyID() string { return keyID(id.did) }

// DID returns the did:key of a public key.
func DID(key ed25519.PublicKey) string {
	return didPrefix + "z" + base58.Encode(slices.Concat(ed25519Codec, key))
}

// PublicKey returns the key inside a did:key.
func PublicKey(did string) (ed25519.PublicKey, error) {
	// Every Ed25519 did:key has this length. It is checked first, because base58 is slow on long input.
	const length = 56
	encoded, ok := strings.CutPrefix(did, didPrefix+"z")
	if !ok || len(did) != length {
		return nil, ErrDID
	}
	decoded, err := base58.Decode(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: it is not base58", ErrDID)
	}
	key, ok := bytes.CutPrefix(decoded, ed25519Codec)
	if !ok || len(key) != ed25519.PublicKeySize {
		return nil, ErrDID
	}
	return key, nil
}

func keyID(did string) string { return did + "#" + strings.TrimPrefix(did, didPrefix) }
