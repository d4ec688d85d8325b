// Package kyaostest is a KYA-OS agent for tests. It follows the specification,
// and shares no signing code with the guard.
package kyaostest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/gowebpki/jcs"
	"github.com/mr-tron/base58"
)

// Object is JSON that a test may change in any way.
type Object = map[string]any

// Agent has a did:key.
type Agent struct {
	DID string
	key ed25519.PrivateKey
}

// New returns the agent of a name.
func New(name string) Agent {
	seed := sha256.Sum256([]byte(name))
	key := ed25519.NewKeyFromSeed(seed[:])
	ed25519Codec := []byte{0xed, 0x01}
	public := key[ed25519.SeedSize:]
	return Agent{DID: "did:key:z" + base58.Encode(append(ed25519Codec, public...)), key: key}
}

var encode = base64.RawURLEncoding.EncodeToString

func canonical(value any) []byte {
	text, err := json.Marshal(value)
	if err == nil {
		text, err = jcs.Transform(text)
	}
	if err != nil {
		panic(err)
	}
	return text
}

func (a Agent) kid() string { return a.DID + "#" + strings.TrimPrefix(a.DID, "did:key:") }

func (a Agent) jws(payload Object) string {
	signed := encode(canonical(Object{"alg": "EdDSA", "kid": a.kid()})) + "." + encode(canonical(payload))
	return signed + "." + encode(ed25519.Sign(a.key, []byte(signed)))
}

// Prove returns the arguments with a proof of the call, and with a credential unless that is nil.
func (a Agent) Prove(tool string, arguments Object, credential any, audience string, at time.Time) Object {
	hash := sha256.Sum256(canonical(Object{"method": "tools/call", "params": Object{"name": tool, "arguments": arguments}}))
	claims := Object{
		"ts":          at.Unix(),
		"nonce":       rand.Text(),
		"sessionId":   "req-" + rand.Text(),
		"requestHash": fmt.Sprintf("sha256:%x", hash),
	}
	// The claims and the meta name the same parties under different keys.
	meta := maps.Clone(claims)
	claims["iss"] = a.DID
	claims["sub"] = a.DID
	claims["aud"] = audience
	meta["did"] = a.DID
	meta["kid"] = a.kid()
	meta["audience"] = audience

	proved := maps.Clone(arguments)
	proved["_kyaos_proof"] = Object{"jws": a.jws(claims), "meta": meta}
	if credential != nil {
		proved["_kyaos_delegation"] = credential
	}
	return proved
}

// Draft returns an unsigned credential from a to a holder, whose delegation has the given id. A root has no parent.
func (a Agent) Draft(id, parent, holder string, constraints Object) Object {
	delegation := Object{"id": id, "issuerDid": a.DID, "subjectDid": holder, "status": "active", "constraints": constraints}
	if parent != "" {
		delegation["parentId"] = parent
	}
	return Object{
		"id":                "urn:uuid:" + id,
		"type":              []string{"VerifiableCredential", "DelegationCredential"},
		"issuer":            a.DID,
		"issuanceDate":      "2026-01-01T00:00:00.000Z",
		"credentialSubject": Object{"id": holder, "delegation": delegation},
	}
}

// Sign returns a draft as an object with a proof.
func (a Agent) Sign(draft Object) Object {
	signed := maps.Clone(draft)
	signed["proof"] = Object{"type": "Ed25519Signature2020", "proofValue": encode(ed25519.Sign(a.key, canonical(draft)))}
	return signed
}

// JWT returns a draft as a VC-JWT.
func (a Agent) JWT(draft Object, expires time.Time) string {
	return a.jws(Object{"iss": a.DID, "vc": draft, "exp": expires.Unix()})
}
