package client_test

import (
	"context"
	"errors"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi/bind/v2"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/client"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// whenWaiting is a transport that acts on a review at the moment when the client starts to wait for it.
type whenWaiting func(id string)

func (act whenWaiting) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Has("wait") {
		act(path.Base(r.URL.Path))
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (g ownGuard) deciding(t *testing.T, approve bool) *client.Client {
	return g.clientOver(whenWaiting(func(id string) { must(g.operator.Settle(t.Context(), id, approve)) }))
}

func expectStop(t *testing.T, err error, want verdict.Decision) *verdict.Verdict {
	t.Helper()
	stop, _ := errors.AsType[*client.StopError](err)
	if stop == nil || stop.Verdict.Decision != want || !strings.Contains(err.Error(), stop.Verdict.ID) {
		t.Fatalf("got the error %v, want a stop with %s", err, want)
	}
	return stop.Verdict
}

func TestWaitGivesTheOperatorsDecision(t *testing.T) {
	t.Parallel()
	own := startOwnGuard(t)
	guard := must(client.New(own.options))
	request := paying(wallet, supplier, overLimit)
	review := must(guard.Check(t.Context(), request))
	expectStop(t, request.AuthorisedBy(review), verdict.Review)

	ended, cancel := context.WithCancel(t.Context())
	_, err := own.clientOver(whenWaiting(func(string) { cancel() })).Wait(ended, review.ID)
	expectError(t, err, context.Canceled)

	approval := must(own.deciding(t, true).Wait(t.Context(), review.ID))
	gt.Must(t, request.AuthorisedBy(approval))
	if status := must(guard.Status(t.Context(), approval.ID)); !status.Authorises {
		t.Errorf("the approval's status is %+v", status)
	}
	must(own.operator.Post(t.Context(), "/v1/verdicts/"+approval.ID+"/revoke", nil))
	if status := must(guard.Status(t.Context(), approval.ID)); status.Authorises {
		t.Errorf("after it is revoked, its status is %+v", status)
	}
}

func TestWaitFollowsAChainOfVerdictsBackToItsOwn(t *testing.T) {
	sealed := map[string][]byte{}
	for _, link := range []verdict.Verdict{
		{ID: "review"},
		{ID: "stale", Supersedes: "review"},
		{ID: "denial", Supersedes: "stale", Decision: verdict.Reject},
	} {
		sealed[link.ID] = must(identity.Seal(&link))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := path.Base(r.URL.Path)
		if r.URL.Query().Has("wait") {
			id = "denial"
		}
		_, _ = w.Write(sealed[id])
	}))
	defer server.Close()
	guard := must(client.New(client.Options{URL: server.URL, Token: "t", DID: identity.DID()}))
	if outcome := must(guard.Wait(t.Context(), "review")); outcome.ID != "denial" {
		t.Errorf("the outcome is %s", outcome.ID)
	}
	_, err := guard.Wait(t.Context(), "unrelated")
	expectError(t, err, client.ErrMismatch)
}

func TestARequestThatWasSentDuringItsReviewIsNotAskedAgain(t *testing.T) {
	subject := verdict.Request{Subject: verdict.Subject{From: &account}}
	review := must(identity.Seal(&verdict.Verdict{ID: "review", ChainID: chainID, Request: subject, Decision: verdict.Review}))
	mined := must(identity.Seal(&verdict.Verdict{ID: "mined", Supersedes: "review", Source: verdict.FromBlock, Decision: verdict.Safe}))
	answers := map[string][]byte{http.MethodPost: review, http.MethodGet: mined}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(answers[r.Method]) }))
	defer server.Close()
	guard := must(client.New(client.Options{URL: server.URL, Token: "t", DID: identity.DID()}))
	_, err := guard.Authorise(t.Context(), client.Request{ChainID: chainID, From: account, Calls: []verdict.BatchCall{{To: &target}}})
	expectStop(t, err, verdict.Safe)
}

func TestTheSignerSignsAReviewOnlyOnceItIsApproved(t *testing.T) {
	t.Parallel()
	own := startOwnGuard(t)
	signatures := 0
	sign := func(guard *client.Client, to common.Address) (*types.Transaction, error) {
		counted := func(from common.Address, tx *types.Transaction) (*types.Transaction, error) {
			signatures++
			return bind.NewKeyedTransactor(wallet.Key, big.NewInt(chainID)).Signer(from, tx)
		}
		return guard.SignerFn(t.Context(), chainID, counted)(wallet.Address, payment(to, overLimit))
	}
	_, err := sign(own.deciding(t, false), common.Address{0xe1, 1})
	expectStop(t, err, verdict.Reject)

	impatient := own.options
	impatient.ReviewWait = time.Millisecond
	_, err = sign(must(client.New(impatient)), supplier)
	review := expectStop(t, err, verdict.Review)
	if signatures != 0 {
		t.Fatalf("the key signed %d times without a verdict", signatures)
	}

	signed, err := sign(own.deciding(t, true), supplier)
	gt.Must(t, err)
	gt.Must(t, own.node.SendTransaction(t.Context(), signed))
	outcome := must(must(client.New(own.options)).Wait(t.Context(), review.ID))
	if signatures != 1 || outcome.Decision != verdict.Safe {
		t.Errorf("the key signed %d times, and the first review ended as %s", signatures, outcome.Decision)
	}
}

func TestTheSignerPassesOnOnlyWhatWasAuthorised(t *testing.T) {
	modern := types.LatestSignerForChainID(big.NewInt(chainID))
	legacy := func(wei int64) *types.Transaction {
		return types.NewTx(&types.LegacyTx{To: &supplier, Value: big.NewInt(wei), Gas: 30_000, GasPrice: big.NewInt(2e9)})
	}
	for name, tc := range map[string]struct {
		returned *types.Transaction
		want     error
	}{
		"what was asked":    {must(types.SignTx(legacy(1), modern, payer.Key)), nil},
		"another amount":    {must(types.SignTx(legacy(2), modern, payer.Key)), client.ErrSignature},
		"by another key":    {must(types.SignTx(legacy(1), modern, wallet.Key)), client.ErrSignature},
		"for another chain": {must(types.SignTx(legacy(1), types.LatestSignerForChainID(big.NewInt(1)), payer.Key)), client.ErrSignature},
		"for every chain":   {must(types.SignTx(legacy(1), types.HomesteadSigner{}, payer.Key)), client.ErrSignature},
		"unsigned":          {legacy(1), client.ErrSignature},
		"nothing":           {nil, client.ErrSignature},
	} {
		t.Run(name, func(t *testing.T) {
			wrapped := func(common.Address, *types.Transaction) (*types.Transaction, error) { return tc.returned, nil }
			signed, err := newClient().SignerFn(t.Context(), chainID, wrapped)(payer.Address, legacy(1))
			expectError(t, err, tc.want)
			if (signed != nil) != (tc.want == nil) {
				t.Errorf("it returned %v", signed)
			}
		})
	}
}
