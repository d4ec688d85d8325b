package signer_test

import (
	"net/http"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// testHashOfRevoked has the agent ask the daemon about a bare hash, so that a verdict on it outlives that on the request behind it.
func testHashOfRevoked(t *testing.T, a *agent) {
	a.useKey(proposer)
	payment := object{"from": a.Address, "safe": a.safe, "safeTx": object{"to": friend, "value": "2", "nonce": "0"}}
	behind := a.authorised(payment)
	hash := behind.Digest
	a.expectSigned(a.ask("personal_sign", hash, a.Address), messageHash(string(hash[:])))
	a.authorised(object{"method": "eth_sign", "params": []any{a.Address, hash}})

	_, err := a.Client(t, home.Operator).Post(t.Context(), "/v1/verdicts/"+behind.ID+"/revoke", nil)
	gt.Must(t, err)
	expectError(t, a.ask("personal_sign", hash, a.Address), jsonrpc.Rejected, "blind-hash")
}

// testHashOfMessage asks for the hash of an authorised message with EIP-191's prefix, which only some other account would take.
func testHashOfMessage(t *testing.T, a *agent) {
	for _, request := range []object{{"from": a.Address, "typedData": vote(1337)}, {"from": a.Address, "message": "Hello"}} {
		hash := a.authorised(request).Digest
		asText := hexutil.Bytes(hash.Hex())
		expectError(t, a.ask("personal_sign", hash, a.Address), jsonrpc.Rejected, "blind-hash")
		expectError(t, a.ask("personal_sign", asText, a.Address), jsonrpc.Rejected, "blind-hash")
	}
}

// safeMessage is what an owner signs to have the world's Safe sign a hash.
func (a *agent) safeMessage(hash common.Hash) object {
	return object{
		"domain":      object{"chainId": 1337, "verifyingContract": a.safe},
		"types":       object{"SafeMessage": []object{{"name": "message", "type": "bytes"}}},
		"primaryType": "SafeMessage",
		"message":     object{"message": hash},
	}
}

// testWrapperOfRevoked has the agent ask about a Safe's message, so that a verdict on it outlives that on the request inside it.
func testWrapperOfRevoked(t *testing.T, a *agent) {
	a.useKey(proposer)
	inside := a.authorised(object{"from": a.safe, "typedData": vote(1337)})
	hash := a.authorised(object{"from": a.Address, "typedData": a.safeMessage(inside.Digest)}).Digest
	a.expectSigned(a.ask("personal_sign", hash, a.Address), messageHash(string(hash[:])))

	_, err := a.Client(t, home.Operator).Post(t.Context(), "/v1/verdicts/"+inside.ID+"/revoke", nil)
	gt.Must(t, err)
	expectError(t, a.ask("eth_signTypedData_v4", a.Address, a.safeMessage(inside.Digest)), jsonrpc.Rejected, "safe-opaque-approval")
	expectError(t, a.ask("personal_sign", hash, a.Address), jsonrpc.Rejected, "blind-hash")
}

func testHashRevokedMeanwhile(t *testing.T, a *agent) {
	upstream := a.useWeb3Signer(1337)
	inside := a.authorised(object{"from": a.safe, "typedData": vote(1337)})
	upstream.beforeSigning = func() {
		if _, err := a.Client(t, home.Operator).Post(t.Context(), "/v1/verdicts/"+inside.ID+"/revoke", nil); err != nil {
			t.Error(err)
		}
	}
	expectError(t, a.ask("eth_signTypedData_v4", a.Address, a.safeMessage(inside.Digest)), jsonrpc.Rejected, "no longer authorises")
}

func testRepeatOfRevokedHash(t *testing.T, a *agent) {
	inside := a.authorised(object{"from": a.safe, "typedData": vote(1337)})
	conn := a.Client(t, home.Agent)
	conn.Header = http.Header{"Idempotency-Key": {"one"}}
	authorises := func() bool {
		sealed, err := conn.Check(t.Context(), gt.JSON(t, object{"from": a.Address, "typedData": a.safeMessage(inside.Digest)}))
		gt.Must(t, err)
		var v verdict.Verdict
		gt.Must(t, json.Unmarshal(sealed, &v))
		return v.Authorises
	}
	if !authorises() {
		t.Fatal("the Safe's message is stopped")
	}
	_, err := a.Client(t, home.Operator).Post(t.Context(), "/v1/verdicts/"+inside.ID+"/revoke", nil)
	gt.Must(t, err)
	if authorises() {
		t.Error("its repeat authorises after the request inside it was revoked")
	}
}

// authorised asks the daemon directly, and wants a verdict that authorises.
func (a *agent) authorised(request object) *verdict.Verdict {
	a.t.Helper()
	v := a.Check(a.t, request)
	if !v.Authorises {
		a.t.Fatalf("%s is %s: %+v", v.Summary, v.Decision, v.Findings)
	}
	return v
}
