package signer_test

import (
	"context"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *agent) expectSigned(reply jsonrpc.Reply, hash []byte) {
	a.t.Helper()
	want, err := crypto.Sign(hash, a.Key)
	gt.Must(a.t, err)
	want[64] += 27
	if got := resultOf[hexutil.Bytes](a.t, reply); !slices.Equal(got, want) {
		a.t.Errorf("got the signature %s, want %#x", got, want)
	}
}

func messageHash(message string) []byte {
	return crypto.Keccak256(fmt.Appendf(nil, "\x19Ethereum Signed Message:\n%d%s", len(message), message))
}

func testMessages(t *testing.T, a *agent) {
	a.expectSigned(a.ask("personal_sign", hexutil.Bytes("hello"), a.Address), messageHash("hello"))
	a.expectSigned(a.ask("personal_sign", "as text", a.Address), messageHash("as text"))
	a.expectSigned(a.ask("personal_sign", "with a password", a.Address, ""), messageHash("with a password"))
	// This has the length of a hash, and must get the prefix like any other message.
	const long = "thirty-two bytes of plain words."
	expectError(t, a.ask("eth_sign", a.Address, hexutil.Bytes(long)), -32003, "blind-hash")
	a.settle(a.verdicts(verdict.Review)[0].ID, true)
	a.expectSigned(a.ask("eth_sign", a.Address, hexutil.Bytes(long)), messageHash(long))

	a.expectSigned(a.ask("eth_signTypedData", a.Address, vote(1337)), voteHash(t, 1337))
	a.expectSigned(a.ask("eth_signTypedData_v4", a.Address, string(gt.JSON(t, vote(1337)))), voteHash(t, 1337))
}

func voteHash(t *testing.T, chainID int64) []byte {
	hash, _, err := apitypes.TypedDataAndHash(apitypes.TypedData{
		Types: apitypes.Types{
			"EIP712Domain": {{Name: "name", Type: "string"}, {Name: "chainId", Type: "uint256"}},
			"Vote":         {{Name: "choice", Type: "uint8"}},
		},
		PrimaryType: "Vote",
		Domain:      apitypes.TypedDataDomain{Name: "ballot", ChainId: math.NewHexOrDecimal256(chainID)},
		Message:     object{"choice": "2"},
	})
	gt.Must(t, err)
	return hash
}

// testOtherChain relies on the config, which trusts a vote that names chain 42161.
func testOtherChain(t *testing.T, a *agent) {
	a.expectSigned(a.ask("eth_signTypedData_v4", a.Address, vote(42161)), voteHash(t, 42161))
	for _, chainID := range []int{1, 0} {
		expectError(t, a.ask("eth_signTypedData_v4", a.Address, vote(chainID)), -32003, "chain-mismatch")
	}
}

// testDisguisedTypes gives a trusted vote names with which its declaration would read as another's.
func testDisguisedTypes(t *testing.T, a *agent) {
	for _, member := range []object{
		{"name": "choice,address spender", "type": "uint8"},
		{"name": "choice", "type": "address spender,uint8"},
		{"name": "choice)Permit(address spender", "type": "uint8"},
	} {
		data := with(vote(1337), "types", object{"Vote": []object{member}})
		data["message"] = object{member["name"].(string): 2}
		expectError(t, a.ask("eth_signTypedData_v4", a.Address, data), -32602, "")
	}
}

func testFlood(t *testing.T, a *agent) {
	const limit = 256
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	var arrived atomic.Int64
	a.on("eth_blockNumber", func(http.ResponseWriter, *http.Request, string, http.Handler) {
		arrived.Add(1)
		<-ctx.Done()
	})
	resultOf[[]common.Address](t, a.ask("eth_accounts"))
	for range limit {
		a.askLater(ctx, "eth_blockNumber")
	}
	a.await("all requests are under way", func() bool { return arrived.Load() == limit })
	if status, answer := a.post(t.Context(), "/local", gt.JSON(t, callOf("eth_accounts")), nil); status != http.StatusTooManyRequests {
		t.Errorf("one more gets HTTP %d: %s", status, answer)
	}
	leave()
	a.await("the signer has ended the requests", func() bool { return a.serving.Load() == 0 })
	a.send(pay(common.Big1))
}

func testTransactionTypes(t *testing.T, a *agent) {
	// The zero address takes an account's code away, which needs no review.
	undelegate, err := types.SignSetCode(a.Key, types.SetCodeAuthorization{ChainID: *uint256.NewInt(1337), Nonce: 5})
	gt.Must(t, err)
	for _, tc := range []struct {
		tx   object
		want uint8
	}{
		{with(pay(common.Big1), "type", "0x0"), types.LegacyTxType},
		{with(with(pay(common.Big1), "type", "0x1"), "accessList", accessList), types.AccessListTxType},
		{with(pay(common.Big1), "maxFeePerGas", "0xb2d05e00"), types.DynamicFeeTxType},
		{with(with(callWrapped(1, "deposit()"), "input", "0xd0e30db0"), "chainId", "0x539"), types.DynamicFeeTxType},
		{with(pay(common.Big1), "authorizationList", []types.SetCodeAuthorization{undelegate}), types.SetCodeTxType},
	} {
		if tx := a.send(tc.tx); tx.Type() != tc.want || !tx.Protected() {
			t.Errorf("%v has type %d, want %d", tc.tx, tx.Type(), tc.want)
		}
		a.node.Mine()
	}
	// The authorisation uses a nonce too.
	a.expectMined(6)
}

func testRefusals(t *testing.T, a *agent) {
	const send = "eth_sendTransaction"
	payment := func(name string, value any) []any { return []any{with(pay(common.Big1), name, value)} }
	calls := func(name string, value any) []any {
		return []any{object{"calls": []object{pay(common.Big1)}, name: value}}
	}
	mistyped := "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD"
	for _, tc := range []struct {
		method string
		params []any
		code   int
		words  string
	}{
		{"eth_signTypedData_v3", []any{a.Address, vote(1337)}, -32003, "does not exist"},
		{"eth_signAuthorization", []any{object{"address": stranger}}, -32003, "does not exist"},
		{"personal_unlockAccount", []any{a.Address}, -32003, "does not exist"},
		{"debug_traceCall", nil, -32003, "does not exist"},
		{"wallet_sendTransaction", payment("data", "0x"), -32601, "does not exist"},
		{"eth_signTypedData_v4", []any{a.Address, "{"}, -32602, "invalid JSON"},
		{"eth_signTypedData_v4", []any{stranger, vote(1337)}, -32003, "not of " + stranger.Hex()},
		{"personal_sign", []any{"0xabc", a.Address}, -32602, "not hex"},
		{"personal_sign", []any{"hello"}, -32602, "takes 2 parameters"},
		{send, payment("from", stranger), -32003, "not of " + stranger.Hex()},
		{send, payment("chainId", "0x1"), -32003, "is for chain 1,"},
		{send, payment("gasLimit", "0x5208"), -32602, "gasLimit"},
		{send, payment("Value", "0x2"), -32602, "Value"},
		{send, payment("value", 1), -32602, "value"},
		{send, payment("to", mistyped), -32602, "checksum"},
		{send, payment("to", nil), -32602, "has no to"},
		{send, payment("type", "0x3"), -32602, "not 3"},
		{send, []any{nil}, -32602, "has no to"},
		{send, []any{object{"to": friend, "data": "0x01", "input": "0x02"}}, -32602, "differ"},
		{send, []any{object{"to": friend, "gasPrice": "0x1", "maxFeePerGas": "0x1"}}, -32602, "cannot go with"},
		{send, []any{object{"to": friend, "type": "0x0", "maxFeePerGas": "0x1"}}, -32602, "type 0"},
		{"wallet_sendCalls", calls("atomicRequired", true), 5760, "atomic"},
		{"wallet_sendCalls", calls("chainId", "0x1"), 5710, "chain 1337"},
		{"wallet_sendCalls", calls("capabilities", object{"paymasterService": object{}}), 5700, "paymasterService"},
		{"wallet_sendCalls", calls("calls", slices.Repeat([]object{pay(common.Big1)}, 33)), 5740, "32"},
		{"wallet_getCallsStatus", []any{"0x01"}, 5730, "no batch"},
	} {
		expectError(t, a.ask(tc.method, tc.params...), tc.code, tc.words)
	}
	if asked := len(a.verdicts(verdict.Safe)) + len(a.verdicts(verdict.Review)) + len(a.verdicts(verdict.Reject)); asked != 0 {
		t.Errorf("the daemon was asked about %d of them", asked)
	}

	for _, method := range []string{send, "eth_signTransaction"} {
		stop := a.ask(method, drain())
		expectError(t, stop, -32003, "is reject (approval-to-eoa")
		if !strings.Contains(string(stop.Error.Data), `"verdictId":"`+a.verdicts(verdict.Reject)[0].ID) {
			t.Errorf("the stop has the data %s", stop.Error.Data)
		}
	}
	a.expectMined(0)
}

func testStrangers(t *testing.T, a *agent) {
	body := gt.JSON(t, callOf("eth_accounts"))
	operator := a.Token(t, home.Operator)
	for name, tc := range map[string]struct {
		path   string
		change func(*http.Request)
		want   int
	}{
		"a Bearer token":       {"/local", func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+a.token) }, 200},
		"a closing slash":      {"/local/", nil, 200},
		"no token":             {"/local", func(r *http.Request) { r.Header.Del("Authorization") }, 401},
		"a wrong token":        {"/local", func(r *http.Request) { r.SetBasicAuth("agent", "wrong") }, 401},
		"the operator's token": {"/local", func(r *http.Request) { r.SetBasicAuth("agent", operator) }, 403},
		"a web page":           {"/local", func(r *http.Request) { r.Header.Set("Origin", a.url) }, 403},
		"a page's own name":    {"/local", func(r *http.Request) { r.Host = "page.example" }, 403},
		"an unknown chain":     {"/mars", nil, 404},
		"no chain":             {"/", nil, 404},
		"another route":        {"/..%2Fv1%2Fstatus", nil, 404},
	} {
		status, answer := a.post(t.Context(), tc.path, body, tc.change)
		isServed := strings.Contains(string(answer), strings.ToLower(a.Address.Hex()))
		if status != tc.want || isServed != (tc.want == http.StatusOK) {
			t.Errorf("%s: HTTP %d: %s", name, status, answer)
		}
	}
}

func testRequestBatch(t *testing.T, a *agent) {
	_, answer := a.post(t.Context(), "/local", gt.JSON(t, []object{
		callOf("eth_chainId"),
		callOf("eth_sendTransaction", pay(big.NewInt(7))),
		callOf("eth_sendTransaction", drain()),
		callOf("eth_sendTransaction", pay(big.NewInt(7))),
		callOf("eth_getTransactionReceipt", common.Hash{1}),
	}), nil)
	var replies []jsonrpc.Reply
	gt.Must(t, json.Unmarshal(answer, &replies))
	if len(replies) != 5 || string(replies[0].Result) != `"0x539"` || replies[2].Error == nil || string(replies[4].Result) != "null" {
		t.Fatalf("got %s", answer)
	}
	if nonce := a.atNode(resultOf[common.Hash](t, replies[3])).Nonce(); nonce != 1 {
		t.Errorf("the second payment has nonce %d", nonce)
	}
	a.expectMined(2)
}
