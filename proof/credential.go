package proof

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// ErrCredential reports something that is not a credential of the kind wanted.
var ErrCredential = errors.New("malformed credential")

const credentialsContext = "https://www.w3.org/2018/credentials/v1"

// envelope is a verifiable credential in either of its forms: an object with a
// proof, or a VC-JWT. Its signature covers the bytes received, never a struct.
type envelope struct {
	body      []byte // the credential's JSON, without a proof
	message   []byte // what was signed
	signature []byte
	digest    string
	jwt       jwtClaims // zero for an object
}

type jwtClaims struct {
	Issuer     string            `json:"iss"`
	Subject    string            `json:"sub"`
	NotBefore  *int64            `json:"nbf"`
	Expires    *int64            `json:"exp"`
	Credential jsonv1.RawMessage `json:"vc"`
}

type credentialProof struct {
	Type    string `json:"type"`
	Created string `json:"created"`
	Method  string `json:"verificationMethod"`
	Purpose string `json:"proofPurpose"`
	Value   string `json:"proofValue"`
}

// unwrap takes JSON that is an object, or a string that holds a VC-JWT.
func unwrap(text []byte) (envelope, error) {
	var compact string
	if json.Unmarshal(text, &compact) == nil {
		return unwrapJWT(strings.TrimSpace(compact))
	}
	return unwrapObject(text)
}

func unwrapObject(text []byte) (credential envelope, err error) {
	var (
		members object
		proof   credentialProof
	)
	if json.Unmarshal(text, &members) != nil || json.Unmarshal(members["proof"], &proof) != nil {
		return credential, fmt.Errorf("%w: it is neither an object with a proof nor a VC-JWT", ErrCredential)
	}
	credential.signature, err = base64URL.DecodeString(strings.TrimRight(proof.Value, "="))
	if err != nil {
		return credential, fmt.Errorf("%w: proofValue is not base64url", ErrCredential)
	}
	credential.body, err = canonical(members.without(named("proof")))
	if err != nil {
		return credential, fmt.Errorf("%w: it has no canonical form", ErrCredential)
	}
	credential.message = credential.body
	err = credential.setDigest("credential", credential.body)
	return credential, err
}

func unwrapJWT(compact string) (credential envelope, err error) {
	token, err := splitJWS(compact)
	if err != nil || json.Unmarshal(token.payload, &credential.jwt) != nil {
		return credential, fmt.Errorf("%w: it is not a VC-JWT signed with EdDSA", ErrCredential)
	}
	credential.body = credential.jwt.Credential
	credential.message = []byte(token.signed)
	credential.signature = token.signature
	quoted, quoteErr := json.Marshal(token.signed)
	digestErr := credential.setDigest("jwt", quoted)
	return credential, errors.Join(quoteErr, digestErr)
}

func (e *envelope) setDigest(form string, signed jsonv1.RawMessage) (err error) {
	signature := fmt.Appendf(nil, "%q", base64URL.EncodeToString(e.signature))
	e.digest, err = taggedHash("org.kya-os.delegation.credential.v1", object{form: signed, "signature": signature})
	return err
}

func taggedHash(tag string, value any) (string, error) {
	text, err := canonical(value)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte(tag+"\x00"), text...))), err
}

func (e envelope) signedBy(by issuer) error {
	key, err := PublicKey(string(by))
	if err != nil {
		return fmt.Errorf("its issuer: %w", err)
	}
	jwtNamesAnother := e.jwt.Credential != nil && e.jwt.Issuer != string(by)
	if !ed25519.Verify(key, e.message, e.signature) || jwtNamesAnother {
		return ErrSignature
	}
	return nil
}

// issue adds this identity's proof to a credential.
func (id *Identity) issue(credential any, at time.Time) (jsonv1.RawMessage, error) {
	text, err := json.Marshal(credential)
	if err != nil {
		return nil, err
	}
	body, err := canonical(jsonv1.RawMessage(text))
	if err != nil {
		return nil, err
	}
	proof, err := json.Marshal(credentialProof{
		Type:    "Ed25519Signature2020",
		Created: at.UTC().Format(time.RFC3339),
		Method:  id.KeyID(),
		Purpose: "assertionMethod",
		Value:   base64URL.EncodeToString(ed25519.Sign(id.key, body)),
	})
	unclosed := bytes.TrimSuffix(body, []byte("}"))
	return fmt.Appendf(unclosed, `,"proof":%s}`, proof), err
}

// issuer is a DID, which may be written as {id}.
type issuer string

func (i *issuer) UnmarshalJSON(text []byte) error {
	var long struct {
		ID string `json:"id"`
	}
	if json.Unmarshal(text, &long) != nil {
		return json.Unmarshal(text, (*string)(i))
	}
	*i = issuer(long.ID)
	return nil
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore []string

func (list *oneOrMore) UnmarshalJSON(text []byte) error {
	var one string
	if json.Unmarshal(text, &one) != nil {
		return json.Unmarshal(text, (*[]string)(list))
	}
	*list = oneOrMore{one}
	return nil
}

// validity is when a credential holds, in the words of VC 1.1 and of VC 2.0.
type validity struct {
	Issued     *time.Time `json:"issuanceDate,omitzero"`
	Expires    *time.Time `json:"expirationDate,omitzero"`
	ValidFrom  *time.Time `json:"validFrom,omitzero"`
	ValidUntil *time.Time `json:"validUntil,omitzero"`
}

func (v validity) includes(now time.Time) bool {
	early := func(start *time.Time) bool { return start != nil && now.Add(Skew).Before(*start) }
	late := func(end *time.Time) bool { return end != nil && now.After(*end) }
	hasStart := v.Issued != nil || v.ValidFrom != nil
	isTooEarly := early(v.Issued) || early(v.ValidFrom)
	isTooLate := late(v.Expires) || late(v.ValidUntil)
	return hasStart && !isTooEarly && !isTooLate
}
