package authority

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/test/kyaostest"
)

type object = kyaostest.Object

const scope = "watch:add"

var (
	holder = kyaostest.New("holder")
	deputy = kyaostest.New("deputy")
	other  = kyaostest.New("other")

	asked = object{"address": "0x01"}
)

type fixture struct {
	*Authority
	t     *testing.T
	did   string
	clock time.Time
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *fixture {
	t.Helper()
	id := proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	s, err := store.Open(filepath.Join(t.TempDir(), "store"), id.DID())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	f := &fixture{t: t, did: id.DID(), clock: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)}
	f.Authority = &Authority{
		Store: s, Identity: id, Scopes: []string{scope, "watch:remove"},
		Site: func() (string, bool) { return "http://127.0.0.1:7730", true }, Now: func() time.Time { return f.clock },
	}
	return f
}

func (f *fixture) grant(c Consent) Grant {
	f.t.Helper()
	g, err := f.Grant(c)
	must(f.t, err)
	return g
}

func (f *fixture) by(agent kyaostest.Agent, credential any) object {
	return agent.Prove("watch", asked, credential, f.did, f.clock)
}

// expect wants the outcome of a call to hold the given words, and returns the id of its request if it is pending.
func (f *fixture) expect(name string, arguments object, want string) (id string) {
	f.t.Helper()
	text, err := json.Marshal(arguments)
	must(f.t, err)
	call := proof.ToolCall{Name: "watch"}
	got := "allowed"
	must(f.t, json.Unmarshal(text, &call.Arguments))
	_, err = f.Authorise("agent", scope, call, 0)
	if p, ok := errors.AsType[*Pending](err); ok {
		got = "pending"
		id = p.ID
	} else if r, ok := errors.AsType[*Refusal](err); ok {
		got = string(r.Code) + ": " + r.Reason
	} else {
		must(f.t, err)
	}
	if !strings.Contains(got, want) {
		f.t.Errorf("%s: got %q, want %q", name, got, want)
	}
	return id
}

func with(o object, name string, value any) object {
	o = maps.Clone(o)
	o[name] = value
	return o
}

func TestCredentials(t *testing.T) {
	f := open(t)
	g := f.grant(Consent{Holder: holder.DID, Scopes: []string{scope}})
	limits := object{"scopes": []string{scope}, "audience": f.did}
	passOn := func(constraints object) object { return holder.Draft("child", g.ID, deputy.DID, constraints) }
	child := holder.Sign(passOn(limits))
	grandchild := deputy.Sign(deputy.Draft("grandchild", "child", other.DID, limits))
	remote := object{
		"type":                 "StatusList2021Entry",
		"statusPurpose":        "revocation",
		"statusListIndex":      "1",
		"statusListCredential": "https://lists.invalid/1",
	}
	fromDIDWeb := holder.Sign(with(passOn(limits), "issuer", "did:web:lists.invalid"))
	wider := holder.Sign(passOn(with(limits, "scopes", []string{scope, "watch:remove"})))
	loop := other.Sign(other.Draft("loop", "loop", other.DID, limits))
	fresh := f.by(holder, g.Credential)
	f.expect("first use", fresh, "allowed")

	for name, tc := range map[string]struct {
		arguments object
		want      string
	}{
		"its text":             {f.by(holder, "\ufeff"+string(g.Credential)+"\r\n"), "allowed"},
		"the proof alone":      {f.by(holder, nil), "allowed"},
		"a blank credential":   {f.by(holder, object{}), "allowed"},
		"passed on":            {f.by(deputy, child), "allowed"},
		"passed on as a JWT":   {f.by(deputy, holder.JWT(passOn(limits), f.clock)), "allowed"},
		"passed on twice":      {f.by(other, []any{child, grandchild}), "allowed"},
		"nothing":              {asked, "pending"},
		"another's proof":      {f.by(other, nil), "pending"},
		"a replay":             {fresh, "used before"},
		"no proof":             {with(asked, "_kyaos_delegation", g.Credential), "holder_binding_failed"},
		"another holder":       {f.by(other, g.Credential), "another key"},
		"other arguments":      {with(f.by(holder, g.Credential), "address", "0x02"), "another request"},
		"another server":       {holder.Prove("watch", asked, g.Credential, other.DID, f.clock), "another server"},
		"an old proof":         {holder.Prove("watch", asked, g.Credential, f.did, f.clock.Add(-121*time.Second)), "too far from now"},
		"an edited credential": {f.by(other, strings.ReplaceAll(string(g.Credential), holder.DID, other.DID)), "signature"},
		"its own issuer":       {f.by(other, other.Sign(other.Draft("own", "", other.DID, limits))), "trusted issuer"},
		"its own parent":       {f.by(other, loop), "within 8 links"},
		"another's parent":     {f.by(other, other.Sign(other.Draft("own", g.ID, other.DID, limits))), "parent is unknown"},
		"a missing link":       {f.by(other, grandchild), "parent is unknown"},
		"did:web":              {f.by(deputy, fromDIDWeb), "not an Ed25519 did:key"},
		"a remote list":        {f.by(deputy, holder.Sign(with(passOn(limits), "credentialStatus", remote))), "no other is fetched"},
		"a wider child":        {f.by(deputy, wider), "more than its parent"},
		"no scopes":            {f.by(deputy, holder.Sign(passOn(with(limits, "scopes", nil)))), "insufficient_scope"},
		"no audience":          {f.by(deputy, holder.Sign(passOn(object{"scopes": []string{scope}}))), "must name its audience"},
		"another audience":     {f.by(deputy, holder.Sign(passOn(with(limits, "audience", other.DID)))), "another server"},
		"a budget":             {f.by(deputy, holder.Sign(passOn(with(limits, "crisp", object{})))), `"crisp" cannot be enforced`},
		"too early":            {f.by(deputy, holder.Sign(passOn(with(limits, "notBefore", f.clock.Unix()+1)))), "not valid yet"},
		"an expired JWT":       {f.by(deputy, holder.JWT(passOn(limits), f.clock.Add(-time.Second))), "expired"},
		"an unreadable date":   {f.by(deputy, holder.Sign(with(passOn(limits), "expirationDate", "soon"))), "malformed"},
		"junk":                 {f.by(holder, 7), "delegation_invalid"},
	} {
		f.expect(name, tc.arguments, tc.want)
	}

	lost := open(t)
	lost.grant(Consent{Holder: other.DID, Scopes: []string{scope}})
	lost.expect("after the store was lost", f.by(holder, g.Credential), "no record")

	f.Site = func() (string, bool) { return "http://127.0.0.1:1", true }
	f.expect("on another port", f.by(holder, g.Credential), "allowed")
	kept := f.grant(Consent{Holder: other.DID, Scopes: []string{scope}})
	_, err := f.Revoke(g.ID)
	must(t, err)
	f.expect("revoked", f.by(holder, g.Credential), "revoked")
	f.expect("below what is revoked", f.by(deputy, child), "revoked")
	f.expect("the proof alone, once revoked", f.by(holder, nil), "pending")
	f.expect("beside what is revoked", f.by(other, kept.Credential), "allowed")
	f.clock = f.clock.Add(time.Hour + time.Second)
	f.expect("expired", f.by(other, kept.Credential), "expired")
	f.expect("the proof alone, once expired", f.by(other, nil), "pending")
}

func TestConsent(t *testing.T) {
	f := open(t)
	f.grant(Consent{Request: f.expect("a key", f.by(holder, nil), "pending")})
	f.expect("the key again", f.by(holder, nil), "allowed")
	id := f.expect("the same call without the key", asked, "pending")
	if again := f.expect("asking twice", asked, "pending"); again != id {
		t.Errorf("one call made the requests %s and %s", id, again)
	}
	if g := f.grant(Consent{Request: id}); g.Credential != nil {
		t.Error("a client with no key got a credential")
	}
	f.expect("the granted call", asked, "allowed")
	f.expect("the granted call with a false credential", with(asked, "_kyaos_delegation", "junk"), "delegation_invalid")

	wider := with(asked, "address", "0x02")
	_, err := f.Deny(f.expect("other arguments", wider, "pending"))
	must(t, err)
	f.expect("denied", wider, "operator has denied")
	f.clock = f.clock.Add(16 * time.Minute)
	f.grant(Consent{Request: f.expect("long after", wider, "pending"), AnyArguments: true, Lifetime: time.Minute})
	f.expect("any arguments", object{"address": "0x03"}, "allowed")
	f.clock = f.clock.Add(61 * time.Second)
	f.expect("expired", wider, "pending")
}

func TestStrangersAreBounded(t *testing.T) {
	f := open(t)
	g := f.grant(Consent{Holder: holder.DID, Scopes: []string{scope}})
	f.expect("long arguments", object{"name": strings.Repeat("a", 1024)}, "limit of 1024 bytes")
	for i := range 32 {
		f.expect("within the limit", object{"name": i}, "pending")
	}
	f.expect("past the limit", asked, "32 requests")

	shake := func(i int) error {
		_, err := f.OpenSession(Handshake{Nonce: fmt.Sprint(i), Audience: f.did, Timestamp: f.clock.Unix()})
		return err
	}
	for i := range 256 {
		must(t, shake(i))
	}
	if err := shake(256); err == nil {
		t.Error("a nonce past the limit was kept")
	}
	if all, err := sessions.Read(f.Store); err != nil || len(all) != 64 {
		t.Errorf("%d sessions are kept: %v", len(all), err)
	}
	f.expect("a holder, meanwhile", f.by(holder, g.Credential), "allowed")
	f.clock = f.clock.Add(16 * time.Minute)
	must(t, shake(256))
	f.expect("once they have expired", asked, "pending")
}

func TestSessions(t *testing.T) {
	f := open(t)
	shake := func(nonce string) string {
		id, err := f.OpenSession(Handshake{Nonce: nonce, Audience: f.did, Timestamp: f.clock.Unix()})
		must(t, err)
		return id
	}
	expect := func(named, want string) {
		t.Helper()
		if got, err := f.Session(named); err != nil || got != want {
			t.Errorf("Session(%q) = %q, %v, want %q", named, got, err, want)
		}
	}
	first := shake("1")
	expect("", first)
	expect("made up", "")
	second := shake("2")
	expect("", "")
	for range 2 {
		f.clock = f.clock.Add(20 * time.Minute)
		expect(second, second)
	}
	expect(first, "")

	for _, h := range []Handshake{
		{Nonce: "3", Audience: other.DID, Timestamp: f.clock.Unix()},
		{Nonce: "3", Audience: f.did, Timestamp: f.clock.Unix() + 121},
		{Nonce: "", Audience: f.did, Timestamp: f.clock.Unix()},
	} {
		_, err := f.OpenSession(h)
		if r, ok := errors.AsType[*Refusal](err); !ok || r.Code != "handshake_failed" {
			t.Errorf("%+v: %v", h, err)
		}
	}
}

func TestWatchlistIsBounded(t *testing.T) {
	var current policy.Current
	w, err := OpenWatchlist(open(t).Store, chain.Networks{}, &current, new(policy.Policy))
	must(t, err)
	party := func(i int) policy.Party { return policy.Party{Address: common.Address{byte(i)}, Chains: []uint64{1}} }
	for i := range 20 {
		must(t, w.Add(party(i)))
	}
	must(t, w.Add(party(0)))
	if err := w.Add(party(20)); err == nil || len(current.Load().Watched) != 20 {
		t.Errorf("%d addresses are watched: %v", len(current.Load().Watched), err)
	}
	must(t, w.Remove(party(0)))
	must(t, w.Add(party(20)))

	w.Enforce(&policy.Policy{Wallets: policy.Parties{party(20)}})
	if current.Load().Watched.Has(1, party(20).Address) {
		t.Error("an address that the config now guards still counts as added")
	}
	must(t, w.Add(party(21)))
}

func TestTheStatusListIsSignedSeldom(t *testing.T) {
	f := open(t)
	g := f.grant(Consent{Holder: holder.DID, Scopes: []string{scope}})
	var last string
	expect := func(when string, isNew bool) {
		t.Helper()
		list, err := f.StatusList()
		must(t, err)
		if (string(list) != last) != isNew {
			t.Errorf("%s: want a new list: %t", when, isNew)
		}
		last = string(list)
	}
	expect("at first", true)
	f.clock = f.clock.Add(30 * time.Second)
	expect("soon after", false)
	_, err := f.Revoke(g.ID)
	must(t, err)
	expect("after a revocation", true)
	f.clock = f.clock.Add(time.Minute)
	expect("a minute later", true)
}
