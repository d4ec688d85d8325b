package signer_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const checkPath = "/v1/check"

// answerWith has someone between the signer and the daemon answer every check with one verdict, and say that it still authorises.
func (a *agent) answerWith(sealed string) {
	var v verdict.Verdict
	gt.Must(a.t, json.Unmarshal([]byte(sealed), &v))
	a.on("/v1/", func(w http.ResponseWriter, r *http.Request, _ string, _ http.Handler) {
		if r.URL.Path == checkPath {
			_, _ = io.WriteString(w, sealed)
		} else {
			_, _ = fmt.Fprintf(w, `{"verdictId":%q,"state":"unseen","authorises":true}`, v.ID)
		}
	})
}

// checkDirectly asks the daemon as the agent can, with its own token.
func (a *agent) checkDirectly(request object) string {
	a.t.Helper()
	sealed, err := a.Client(a.t, home.Agent).Check(a.t.Context(), gt.JSON(a.t, request))
	gt.Must(a.t, err)
	return string(sealed)
}

func (a *agent) hello(willRetry bool) object {
	return object{"from": a.Address, "message": "hello", "willRetry": willRetry}
}

func (a *agent) signHello() jsonrpc.Reply { return a.ask("personal_sign", "hello", a.Address) }

// expectKeyUnused moves the key upstream, where its use can be seen, and fails the test if it is used from now on.
func (a *agent) expectKeyUnused() *web3Signer {
	upstream := a.useWeb3Signer(1337)
	a.t.Cleanup(func() {
		if count := upstream.signatures.Load(); count != 0 {
			a.t.Errorf("the key made %d signatures", count)
		}
	})
	return upstream
}

func testForged(t *testing.T, a *agent) {
	a.expectKeyUnused()
	a.on(checkPath, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		forger := strings.NewReplacer(`"decision":"reject"`, `"decision":"safe"`, `"authorises":false`, `"authorises":true`)
		_, _ = io.WriteString(w, forger.Replace(answerOf(r, daemon)))
	})
	expectError(t, a.ask("eth_signTransaction", drain()), -32003, "proof does not hold")
}

func testForeign(t *testing.T, a *agent) {
	// This is the Ed25519 example of the did:key specification.
	a.options.DID = "did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK"
	a.expectKeyUnused()
	expectError(t, a.signHello(), -32003, "from another guard")
	expectError(t, a.ask("eth_sendTransaction", pay(common.Big1)), -32003, "from another guard")
}

func testReplayed(t *testing.T, a *agent) {
	upstream := a.expectKeyUnused()
	sealed := a.checkDirectly(a.hello(true))
	a.answerWith(sealed)
	a.expectSigned(a.signHello(), messageHash("hello"))
	upstream.signatures.Add(-1)
	expectError(t, a.signHello(), -32003, "has been used")

	// A verdict's time is in milliseconds.
	used := time.Now()
	a.await("a millisecond has passed", func() bool { return time.Since(used) > time.Millisecond })
	a.restart()
	expectError(t, a.signHello(), -32003, "made before this request")
}

func testAnothersVerdict(t *testing.T, a *agent) {
	a.expectKeyUnused()
	a.answerWith(a.checkDirectly(with(a.hello(true), "message", "goodbye")))
	expectError(t, a.signHello(), -32003, "covers the hash")
	a.answerWith(a.checkDirectly(with(a.hello(true), "from", a.wallets[0].Address)))
	expectError(t, a.signHello(), -32003, "its signer is not")
	a.answerWith(a.checkDirectly(with(a.hello(true), "dryRun", true)))
	expectError(t, a.signHello(), -32003, "dry run")
	a.answerWith(a.checkDirectly(a.hello(false)))
	expectError(t, a.signHello(), -32003, "not the daemon's answer")

	// The verdict is on the same payment at a lower fee.
	cheap := object{"to": friend, "value": "0x1", "nonce": "0x0", "gas": "0x5208", "maxFeePerGas": "0xb2d05e00"}
	a.on(checkPath, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		a.answerWith(answerOf(r, daemon))
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	expectError(t, a.ask("eth_signTransaction", cheap), -32603, "not signed")
	expectError(t, a.ask("eth_signTransaction", with(cheap, "maxFeePerGas", "0xb2d05e0000")), -32003, "covers the hash")
}

func testExpired(t *testing.T, a *agent) {
	a.expectKeyUnused()
	a.Clock.Advance(-verdict.Lifetime)
	sealed := a.checkDirectly(a.hello(true))
	a.Clock.Advance(verdict.Lifetime)
	a.answerWith(sealed)
	expectError(t, a.signHello(), -32003, "has expired")
}

func testRevoked(t *testing.T, a *agent) {
	a.useWeb3Signer(1337).beforeSigning = a.revokeNewest
	expectError(t, a.ask("eth_signTransaction", pay(common.Big1)), -32003, "no longer authorises")
}

func testPaused(t *testing.T, a *agent) {
	a.useWeb3Signer(1337).beforeSigning = func() {
		if _, err := a.Client(t, home.Operator).Post(t.Context(), "/v1/pause", gt.JSON(t, object{"wallet": a.Address})); err != nil {
			t.Error(err)
		}
	}
	expectError(t, a.ask("eth_signTransaction", pay(common.Big1)), -32003, "no longer authorises")
	expectError(t, a.ask("eth_sendTransaction", pay(common.Big1)), -32003, "which is paused")
}

func (a *agent) revokeNewest() {
	path := "/v1/verdicts/" + a.verdicts(verdict.Safe)[0].ID + "/revoke?unsigned=true"
	if _, err := a.Client(a.t, home.Operator).Post(a.t.Context(), path, nil); err != nil {
		a.t.Error(err)
	}
}
