package proof

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestOpen(t *testing.T) {
	id := NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	v := &verdict.Verdict{Decision: verdict.Reject, Summary: "<a> & \u2028", CreatedAt: time.Now()}
	raw, err := id.Seal(v)
	must(t, err)
	sealed := string(raw)
	bare, err := json.Marshal(v.Proof)
	must(t, err)
	var generic map[string]any
	must(t, json.Unmarshal(raw, &generic))
	reordered, err := json.MarshalIndent(generic, "", "\t")
	must(t, err)

	for name, tc := range map[string]struct {
		text string
		kind Kind
		err  error
	}{
		"as sealed":           {sealed, Verdict, nil},
		"encoded again":       {string(reordered), Verdict, nil},
		"its proof alone":     {string(bare), Bare, nil},
		"changed":             {strings.Replace(sealed, `"reject"`, `"safe"`, 1), "", ErrResponseHash},
		"a member added":      {`{"Decision":"safe",` + sealed[1:], "", ErrResponseHash},
		"a member repeated":   {`{"decision":"safe",` + sealed[1:], "", ErrNoProof},
		"text beside a proof": {`{"decision":"safe",` + string(bare[1:]), "", ErrNoProof},
		"another time":        {strings.Replace(sealed, `"ts":`, `"ts":1`, 1), "", ErrSignature},
		"no proof":            {`{"decision":"safe"}`, "", ErrNoProof},
		"a null proof":        {`{"proof":null}`, "", ErrMalformed},
	} {
		if doc, err := Open([]byte(tc.text), Expect{DID: id.DID()}); !errors.Is(err, tc.err) || doc.Kind != tc.kind {
			t.Errorf("%s: got %q, %v, want %q, %v", name, doc.Kind, err, tc.kind, tc.err)
		}
	}
	if _, err := Open(raw, Expect{DID: DID(make([]byte, ed25519.PublicKeySize))}); !errors.Is(err, ErrSigner) {
		t.Errorf("another signer: %v", err)
	}
	if strings.Contains(sealed, `"findings":null`) {
		t.Errorf("an empty list is written as null: %s", sealed)
	}
}

func TestAnAlertIsSignedAndPassesForNoVerdict(t *testing.T) {
	_, key, _ := ed25519.GenerateKey(nil)
	id := NewIdentity(key)
	sealed, err := id.SealAlert(verdict.NewAlert("event", "unexpected-outflow", verdict.Critical, 1, "5 <USDC> left"))
	if err != nil {
		t.Fatal(err)
	}
	doc, err := Open(sealed, Expect{DID: id.DID()})
	if err != nil || doc.Kind != Alert || doc.Verdict != nil || doc.Alert.Message != "5 <USDC> left" {
		t.Fatalf("got %+v, %v", doc, err)
	}
	for old, forged := range map[string]string{`"critical"`: `"info"`, `"code"`: `"subject":{},"authorises":true,"code"`} {
		if _, err := Open(bytes.Replace(sealed, []byte(old), []byte(forged), 1), Expect{}); !errors.Is(err, ErrResponseHash) {
			t.Errorf("with %s, got %v", forged, err)
		}
	}
}
