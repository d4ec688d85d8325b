package proof

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/verdict"
)

type vectorRequest struct{ Params ToolCall }

type vectorFile struct {
	TestSeedHex string
	Vectors     []struct {
		ID, Expected, FailsOn string
		Input                 struct {
			DID          string
			Proof        verdict.Proof
			PublicKeyJWK struct{ X string }
			Now          int64
			SkewSeconds  int64
			Request      vectorRequest
			Result       json.RawMessage
			Expected     struct {
				Request  *vectorRequest
				Response *struct{ Data object }
			}
		}
	}
}

func readVectors[T any](t *testing.T, name string) (file T) {
	t.Helper()
	must(t, json.Unmarshal(reference.Read(t, "kya-os/"+name), &file))
	return file
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var failures = map[string]error{
	"":             nil,
	"did":          ErrDID,
	"signature":    ErrSignature,
	"key":          ErrSigner,
	"skew":         ErrStale,
	"responseHash": ErrResponseHash,
	"prf":          ErrProfile,
}

func TestProofVectors(t *testing.T) {
	for name, count := range map[string]int{"signed-proof.json": 9, "signed-proof-request-binding.json": 3} {
		vectors := readVectors[vectorFile](t, name).Vectors
		if len(vectors) != count {
			t.Errorf("%s has %d cases, want %d", name, len(vectors), count)
		}
		for _, vector := range vectors {
			t.Run(vector.ID, func(t *testing.T) {
				in := vector.Input
				key, err := base64URL.DecodeString(in.PublicKeyJWK.X)
				must(t, err)
				err = Verify(in.Proof, Expect{DID: DID(key), Now: time.Unix(in.Now, 0), Skew: time.Duration(in.SkewSeconds) * time.Second})
				if err == nil && in.Expected.Request != nil {
					err = CoversCall(in.Proof, in.Expected.Request.Params)
				}
				if err == nil && in.Expected.Response != nil {
					err = coversResult(in.Proof, in.Expected.Response.Data)
				}
				if !errors.Is(err, failures[vector.FailsOn]) || (err == nil) != (vector.Expected == "pass") {
					t.Errorf("got %v, want %s %s", err, vector.Expected, vector.FailsOn)
				}
			})
		}
	}
}

func TestDIDVectors(t *testing.T) {
	for _, v := range readVectors[vectorFile](t, "did-key-resolution.json").Vectors {
		key, err := PublicKey(v.Input.DID)
		if !errors.Is(err, failures[v.FailsOn]) || err == nil && DID(key) != v.Input.DID {
			t.Errorf("%s: got %v, want %s", v.ID, err, v.Expected)
		}
	}
}

func TestMiddlewareVectors(t *testing.T) {
	file := readVectors[vectorFile](t, "middleware-output.json")
	seed, err := hex.DecodeString(file.TestSeedHex)
	must(t, err)
	id := NewIdentity(ed25519.NewKeyFromSeed(seed))
	for _, vector := range file.Vectors {
		t.Run(vector.ID, func(t *testing.T) {
			doc, err := Open(vector.Input.Result, Expect{DID: id.DID(), Now: time.Unix(vector.Input.Now, 0), Skew: 2 * time.Minute})
			must(t, err)
			ours, err := id.SignToolResult(vector.Input.Request.Params, nil, CallClaims{}, time.Now())
			must(t, err)
			if ours.Meta.RequestHash != doc.Proof.Meta.RequestHash {
				t.Errorf("we hash the call as %s, want %s", ours.Meta.RequestHash, doc.Proof.Meta.RequestHash)
			}
			again, err := id.signClaims(doc.Proof.Meta)
			must(t, err)
			if again.JWS != doc.Proof.JWS {
				t.Errorf("we sign the same claims as\n%s, want\n%s", again.JWS, doc.Proof.JWS)
			}
		})
	}
}

func TestAppendixVectors(t *testing.T) {
	file := readVectors[struct {
		RequestHash []struct {
			Request vectorRequest
			Hash    string
		}
		DIDKey       []struct{ PublicKeyHex, DID string }
		RequestProof []struct {
			Request vectorRequest
			Proof   verdict.Proof
		}
	}](t, "spec-appendix.json")
	if len(file.RequestHash) != 3 || len(file.DIDKey) != 1 || len(file.RequestProof) != 2 {
		t.Fatalf("cases are missing: %+v", file)
	}
	for _, v := range file.RequestHash {
		must(t, CoversCall(verdict.Proof{Meta: verdict.ProofMeta{RequestHash: v.Hash}}, v.Request.Params))
	}
	for _, v := range file.DIDKey {
		key, err := hex.DecodeString(v.PublicKeyHex)
		if err != nil || DID(key) != v.DID {
			t.Errorf("DID = %s, %v, want %s", DID(key), err, v.DID)
		}
	}
	for _, v := range file.RequestProof {
		must(t, Verify(v.Proof, Expect{}))
		must(t, CoversCall(v.Proof, v.Request.Params))
		if err := CoversCall(v.Proof, ToolCall{Name: "another"}); !errors.Is(err, ErrRequestHash) {
			t.Errorf("another call: %v", err)
		}
	}
}
