package client_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// identity signs the answers that no real daemon would give.
var identity = proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

// answering returns a client that pins a DID, and whose guard gives one answer to everything.
func answering(t *testing.T, pinned string, answer []byte) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) }))
	t.Cleanup(server.Close)
	return must(client.New(client.Options{URL: server.URL, Token: "t", DID: pinned, InsecureAnyDID: pinned == ""}))
}

// authorised returns a request, and the real daemon's verdict that authorises it.
func authorised(t *testing.T) (client.Request, *verdict.Verdict, []byte) {
	t.Helper()
	request := paying(payer, supplier, big.NewInt(1))
	v, err := newClient().Authorise(t.Context(), request)
	gt.Must(t, err)
	return request, v, must(operator.Get(t.Context(), "/v1/verdicts/"+v.ID, nil))
}

func TestOnlyTheGuardsOwnUnchangedVerdictIsTaken(t *testing.T) {
	request, v, sealed := authorised(t)
	unsigned := *v
	unsigned.Proof = nil
	alert := must(identity.SealAlert(verdict.Alert{ID: "a", Severity: verdict.Info}))
	for name, tc := range map[string]struct {
		pinned string
		answer []byte
		want   error
	}{
		"as it was signed":         {did, sealed, nil},
		"with any DID allowed":     {"", sealed, nil},
		"from another guard":       {identity.DID(), sealed, client.ErrForeign},
		"with a member changed":    {did, bytes.Replace(sealed, []byte(`"expiresAt":"2`), []byte(`"expiresAt":"3`), 1), client.ErrForged},
		"with a member added":      {did, append([]byte(`{"Authorises":true,`), sealed[1:]...), client.ErrForged},
		"with a member repeated":   {did, append([]byte(`{"authorises":true,`), sealed[1:]...), client.ErrForged},
		"changed, with any DID":    {"", bytes.Replace(sealed, []byte(`"expiresAt":"2`), []byte(`"expiresAt":"3`), 1), client.ErrForged},
		"without its proof":        {did, must(json.Marshal(unsigned)), client.ErrForged},
		"only its proof":           {did, must(json.Marshal(v.Proof)), client.ErrForged},
		"an alert":                 {identity.DID(), alert, client.ErrForged},
		"a page from a web server": {did, []byte("<html>"), client.ErrForged},
		"nothing":                  {did, nil, client.ErrForged},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := answering(t, tc.pinned, tc.answer).Check(t.Context(), request)
			expectError(t, err, tc.want)
			if (got != nil) != (tc.want == nil) {
				t.Errorf("the verdict is %v", got)
			}
		})
	}
}

func TestAGenuineVerdictAuthorisesOnlyItsOwnRequest(t *testing.T) {
	request, genuine, _ := authorised(t)
	for name, tc := range map[string]struct {
		change func(*verdict.Verdict, *client.Request)
		want   error
	}{
		"unchanged":       {func(*verdict.Verdict, *client.Request) {}, nil},
		"expired":         {func(v *verdict.Verdict, _ *client.Request) { v.ExpiresAt = time.Now().Add(-time.Second) }, client.ErrExpired},
		"another chain":   {func(v *verdict.Verdict, _ *client.Request) { v.ChainID = 1 }, client.ErrMismatch},
		"no signer":       {func(v *verdict.Verdict, _ *client.Request) { v.Subject.From = nil }, client.ErrMismatch},
		"no signing hash": {func(v *verdict.Verdict, _ *client.Request) { v.SigningHash = nil }, client.ErrMismatch},
		"a dry run":       {func(v *verdict.Verdict, _ *client.Request) { v.DryRun = true }, client.ErrMismatch},
		"a watcher's":     {func(v *verdict.Verdict, _ *client.Request) { v.Source = verdict.FromMempool }, client.ErrMismatch},
		"not safe":        {func(v *verdict.Verdict, _ *client.Request) { v.Decision = verdict.Review }, client.ErrMismatch},
		"asked dry":       {func(_ *verdict.Verdict, r *client.Request) { r.DryRun = true }, client.ErrMismatch},
		"another signer":  {func(_ *verdict.Verdict, r *client.Request) { r.From = wallet.Address }, client.ErrMismatch},
		"another amount":  {func(_ *verdict.Verdict, r *client.Request) { r.Tx = payment(supplier, big.NewInt(2)) }, client.ErrMismatch},
		"another form": {func(_ *verdict.Verdict, r *client.Request) {
			r.Tx = nil
			r.Message = []byte("Hello")
		}, client.ErrMismatch},
	} {
		t.Run(name, func(t *testing.T) {
			v := *genuine
			asked := request
			tc.change(&v, &asked)
			_, err := answering(t, identity.DID(), must(identity.Seal(&v))).Check(t.Context(), asked)
			expectError(t, err, tc.want)
			expectError(t, asked.AuthorisedBy(&v), tc.want)
		})
	}
}

func TestAMemberOfALaterReleaseDoesNotBreakTheProof(t *testing.T) {
	request, _, sealed := authorised(t)
	var members map[string]jsontext.Value
	gt.Must(t, json.Unmarshal(sealed, &members))
	delete(members, "proof")
	members["later"] = jsontext.Value(`{"list": [1.5, "é"]}`)
	members["proof"] = must(json.Marshal(must(identity.Sign(members["subject"], members, time.Now()))))
	v, err := answering(t, identity.DID(), must(json.Marshal(members))).Check(t.Context(), request)
	if err != nil || !v.Authorises {
		t.Errorf("got %v and %v", v, err)
	}
}

func TestAnotherVerdictDoesNotAnswerForAnID(t *testing.T) {
	_, v, sealed := authorised(t)
	guard := answering(t, did, sealed)
	_, err := guard.Verdict(t.Context(), "other")
	expectError(t, err, client.ErrMismatch)
	_, err = guard.Wait(t.Context(), "other")
	expectError(t, err, client.ErrMismatch)
	_, err = answering(t, did, []byte(`{"verdictId":"other","authorises":true}`)).Status(t.Context(), v.ID)
	expectError(t, err, client.ErrMismatch)

	v.ExpiresAt = time.Now().Add(-time.Second)
	guard = answering(t, identity.DID(), must(identity.Seal(v)))
	_, err = guard.Wait(t.Context(), v.ID)
	expectError(t, err, client.ErrExpired)
	_, err = guard.Verdict(t.Context(), v.ID)
	expectError(t, err, nil)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var wasFollowed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { wasFollowed.Store(true) }))
	defer elsewhere.Close()
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirector.Close()
	for _, given := range []*http.Client{nil, {}} {
		guard := must(client.New(client.Options{URL: redirector.URL, Token: token, DID: did, HTTP: given}))
		_, err := guard.Check(t.Context(), paying(payer, supplier, nil))
		refusal, _ := errors.AsType[*client.APIError](err)
		if refusal == nil || refusal.Status != http.StatusTemporaryRedirect || wasFollowed.Load() {
			t.Errorf("got %v; followed: %t", err, wasFollowed.Load())
		}
	}
}

func TestARefusalHasItsStatusAndMessage(t *testing.T) {
	for want, tc := range map[string]struct {
		token   string
		chainID uint64
	}{
		"401 the token is missing or wrong": {"wrong", chainID},
		"400 chainId: unknown chain 5":      {token, 5},
	} {
		guard := must(client.New(client.Options{URL: guardURL, Token: tc.token, DID: did}))
		_, err := guard.Check(t.Context(), client.Request{ChainID: tc.chainID, From: common.Address{1}, Message: calldata})
		refusal, _ := errors.AsType[*client.APIError](err)
		if refusal == nil || !strings.HasPrefix(fmt.Sprint(refusal.Status, " ", refusal.Message), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOptionsAreTakenAsPeoplePasteThem(t *testing.T) {
	guard := must(client.New(client.Options{URL: guardURL + "/mcp/", Token: token + "\n", DID: " " + did + "\r\n"}))
	_, err := guard.Check(t.Context(), client.Request{ChainID: chainID, From: account, Message: calldata, DryRun: true})
	gt.Must(t, err)
	for want, options := range map[string]client.Options{
		"URL is not valid":       {URL: "127.0.0.1:7730", Token: token, DID: did},
		"token is missing":       {URL: guardURL, DID: did},
		"DID is missing":         {URL: guardURL, Token: token},
		"not an Ed25519 did:key": {URL: guardURL, Token: token, DID: did[:20], InsecureAnyDID: true},
	} {
		if _, err := client.New(options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
