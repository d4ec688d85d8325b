package proof

import (
	"errors"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

func parse(t *testing.T, text json.RawMessage) Delegation {
	t.Helper()
	d, err := ParseDelegation(text)
	must(t, err)
	return d
}

func TestDelegationVectors(t *testing.T) {
	failures := map[string]error{
		"":              nil,
		"linkage":       ErrLinkage,
		"scope":         ErrWider,
		"signature":     ErrSignature,
		"audience":      ErrAudience,
		"parentDigest":  ErrParentDigest,
		"revoked":       ErrRevoked,
		"listSignature": ErrSignature,
		"listIssuer":    ErrListIssuer,
		"listPurpose":   ErrListPurpose,
	}
	counts := map[string]int{"delegation-chain.json": 6, "delegation-chain-parent-commitment.json": 2, "status-list.json": 6}
	for name, count := range counts {
		vectors := readVectors[struct {
			Vectors []struct {
				ID, Expected, FailsOn string
				Input                 struct {
					Leaf, Credential json.RawMessage
					Ancestors        []json.RawMessage
					StatusLists      map[string]json.RawMessage
					ServerDID        string
				}
			}
		}](t, name).Vectors
		if len(vectors) != count {
			t.Errorf("%s has %d cases, want %d", name, len(vectors), count)
		}
		for _, vector := range vectors {
			t.Run(vector.ID, func(t *testing.T) {
				in := vector.Input
				leaf := parse(t, append(in.Leaf, in.Credential...))
				trust := Trust{
					Root: string(leaf.Issuer), Audience: in.ServerDID, Now: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC),
					List: func(url string) ([]byte, error) { return in.StatusLists[url], nil },
				}
				for _, text := range in.Ancestors {
					trust.Ancestors = append(trust.Ancestors, parse(t, text))
					trust.Root = string(trust.Ancestors[0].Issuer)
				}
				_, err := trust.Verify(leaf)
				if want, known := failures[vector.FailsOn]; !known || !errors.Is(err, want) || (err == nil) != (vector.Expected == "pass") {
					t.Errorf("got %v, want %s %s", err, vector.Expected, vector.FailsOn)
				}
				trust.Root = leaf.Holder()
				if _, err := trust.Verify(leaf); err == nil {
					t.Error("it holds under another root")
				}
			})
		}
	}
}

// expectBinding wants a proof to go with the given credential, or with none, and with no other.
func expectBinding(t *testing.T, p verdict.Proof, call ToolCall, presented json.RawMessage) {
	t.Helper()
	var digest string
	if presented != nil {
		digest = parse(t, presented).Digest()
	}
	now := time.Unix(p.Meta.Timestamp, 0)
	must(t, VerifyHolder(p, call, digest, p.Meta.Audience, now))
	if err := VerifyHolder(p, call, "sha256:00", p.Meta.Audience, now); !errors.Is(err, ErrBinding) {
		t.Errorf("with another credential: %v", err)
	}
}

func TestBindingVectors(t *testing.T) {
	type presentation struct {
		Request             vectorRequest
		PresentedDelegation json.RawMessage
		Proof               verdict.Proof
	}
	vectors := readVectors[struct {
		Vectors []struct {
			Input struct {
				Proof    verdict.Proof
				Expected presentation
			}
		}
	}](t, "signed-proof-request-binding.json").Vectors
	appendix := readVectors[struct {
		RequestProof []presentation
		ChainDigest  []struct {
			Chain             []json.RawMessage
			CredentialDigests []string
			Digest            string
		}
	}](t, "spec-appendix.json")
	if len(vectors) != 3 || len(appendix.RequestProof) != 2 || len(appendix.ChainDigest) != 1 {
		t.Fatal("cases are missing")
	}
	for _, vector := range vectors {
		expectBinding(t, vector.Input.Proof, vector.Input.Expected.Request.Params, vector.Input.Expected.PresentedDelegation)
		d := parse(t, vector.Input.Expected.PresentedDelegation)
		must(t, d.signedBy(d.Issuer))
	}
	for _, vector := range appendix.RequestProof {
		expectBinding(t, vector.Proof, vector.Request.Params, vector.PresentedDelegation)
	}
	vector := appendix.ChainDigest[0]
	var chain []Delegation
	for i, text := range vector.Chain {
		chain = append(chain, parse(t, text))
		if chain[i].Digest() != vector.CredentialDigests[i] {
			t.Errorf("digest %d = %s, want %s", i, chain[i].Digest(), vector.CredentialDigests[i])
		}
	}
	if got, err := chainDigest(chain...); err != nil || got != vector.Digest {
		t.Errorf("chain digest = %s, %v, want %s", got, err, vector.Digest)
	}
}

// chainDigest names a chain of credentials, root first. Its vector checks the digest of each.
func chainDigest(chain ...Delegation) (string, error) {
	digests := make([]string, len(chain))
	for i, d := range chain {
		digests[i] = d.digest
	}
	return taggedHash("org.kya-os.delegation.chain.v1", digests)
}
