package gate_test

import (
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	sendRaw = "eth_sendRawTransaction"
	nodeKey = "the-nodes-api-key"
)

var (
	friend  = devnet.NewAccount("friend").Address
	wrapped = devnet.At("Wrapped")
)

type rig struct {
	*gt.Guard
	t       *testing.T
	node    gt.Node
	between *relay.Relay
}

func start(t *testing.T) rig {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{})
	between := relay.Start(t, node.URL)
	guard := gt.Start(t, gt.LocalConfig(between.URL+"/v2/"+nodeKey)+"gate: {enabled: true}")
	return rig{Guard: guard, t: t, node: node, between: between}
}

type reply struct {
	ID, Result json.RawMessage
	Error      struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

func post(t *testing.T, url, token, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	gt.Must(t, err)
	request.SetBasicAuth("agent", token)
	response, err := http.DefaultClient.Do(request)
	gt.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	gt.Must(t, err)
	return response.StatusCode, string(text)
}

// ask returns the reply to a call, or the replies to a batch.
func (r rig) ask(body string) (replies []reply) {
	r.t.Helper()
	_, answer := post(r.t, r.URL+"/rpc/local", r.Token(r.t, home.Agent), body)
	if strings.Contains(answer, nodeKey) || strings.Contains(answer, strings.TrimPrefix(r.between.URL, "http://")) {
		r.t.Errorf("the node's URL shows in %s", answer)
	}
	if !strings.HasPrefix(answer, "[") {
		answer = "[" + answer + "]"
	}
	gt.Must(r.t, json.Unmarshal([]byte(answer), &replies))
	return replies
}

func call(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":[%s]}`, method, params)
}

func batch(calls ...string) string { return "[" + strings.Join(calls, ",") + "]" }

// signed returns a transaction of the wallet as a JSON string, and its hash as another.
func (r rig) signed(nonce uint64, tx gt.Tx) (raw, hash string) {
	r.t.Helper()
	signed, err := types.SignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		Nonce: nonce, To: &tx.To, Value: tx.Value, Data: tx.Data,
		Gas: 200_000, GasTipCap: big.NewInt(params.GWei), GasFeeCap: big.NewInt(10 * params.GWei),
	})
	gt.Must(r.t, err)
	encoded, err := signed.MarshalBinary()
	gt.Must(r.t, err)
	return fmt.Sprintf("%q", hexutil.Encode(encoded)), fmt.Sprintf("%q", signed.Hash())
}

// expectRelayed wants exactly these to have reached the node since it was last called.
func (r rig) expectRelayed(want ...string) {
	r.t.Helper()
	var got []string
	for _, call := range slices.Concat(r.between.Take()...) {
		if method := strings.ToLower(call.Method); strings.Contains(method, "send") || strings.Contains(method, "sign") {
			got = append(got, string(call.Params[0]))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the node was sent %v, want %v", got, want)
	}
}

func (r rig) expectResult(got reply, want string) {
	r.t.Helper()
	if string(got.Result) != want || got.Error.Code != 0 {
		r.t.Errorf("got %s and error %d %s, want %s", got.Result, got.Error.Code, got.Error.Message, want)
	}
}

// expectStopped returns the id of the verdict that stopped a transaction.
func (r rig) expectStopped(got reply, decision verdict.Decision, code string) string {
	r.t.Helper()
	var data struct {
		VerdictID string
		Decision  verdict.Decision
	}
	if got.Error.Code != -32003 || json.Unmarshal(got.Error.Data, &data) != nil {
		r.t.Fatalf("got %s and error %d %s, want error -32003", got.Result, got.Error.Code, got.Error.Message)
	}
	message := got.Error.Message
	namesVerdict := data.VerdictID != "" && strings.Contains(message, data.VerdictID)
	saysToWait := strings.Contains(message, "Wait for the operator")
	if data.Decision != decision || !namesVerdict || !strings.Contains(message, code) || saysToWait != (decision == verdict.Review) {
		r.t.Errorf("got %s with %s, want %s for %s", message, got.Error.Data, decision, code)
	}
	return data.VerdictID
}

func pay(coins int64) gt.Tx { return gt.Tx{To: friend, Value: devnet.Units(coins, 18)} }

func TestWhoMayUseIt(t *testing.T) {
	on := start(t)
	off := gt.Start(t, gt.LocalConfig(on.node.URL))
	for name, tc := range map[string]struct {
		url, token string
		status     int
		words      string
	}{
		"the agent":      {on.URL + "/rpc/local", on.Token(t, home.Agent), http.StatusOK, "0x539"},
		"no token":       {on.URL + "/rpc/local", "", http.StatusUnauthorized, "token"},
		"the subscriber": {on.URL + "/rpc/local", on.Token(t, home.Subscriber), http.StatusForbidden, "may not"},
		"another chain":  {on.URL + "/rpc/base", on.Token(t, home.Agent), http.StatusNotFound, "local (1337)"},
		"while off":      {off.URL + "/rpc/local", off.Token(t, home.Agent), http.StatusNotFound, "gate.enabled"},
	} {
		status, answer := post(t, tc.url, tc.token, call("eth_chainId", ""))
		if status != tc.status || !strings.Contains(answer, tc.words) {
			t.Errorf("%s: got %d %s, want %d with %q", name, status, answer, tc.status, tc.words)
		}
	}
}

func TestReadsGetTheNodesOwnAnswers(t *testing.T) {
	r := start(t)
	overdraw := fmt.Sprintf(`{"to":%q,"data":%q},"latest"`, wrapped, devnet.Calldata("withdraw(uint256)", common.Big1))
	body := batch(
		call("eth_getBalance", fmt.Sprintf(`%q,"latest"`, devnet.Wallet.Address)),
		call("eth_getTransactionReceipt", fmt.Sprintf("%q", common.Hash{1})),
		call("eth_call", overdraw), call("eth_estimateGas", overdraw), call("eth_getBalance", `"nonsense"`),
		`{"jsonrpc":"2.0","id":"a name","method":"eth_blockNumber"}`,
		`{"jsonrpc":"2.0","id":123456789012345678901234567890,"method":"eth_chainId","params":null}`,
	)
	response, err := http.Post(r.node.URL, "application/json", strings.NewReader(body))
	gt.Must(t, err)
	defer response.Body.Close()
	var direct []reply
	gt.Must(t, json.NewDecoder(response.Body).Decode(&direct))
	got := gt.JSON(t, r.ask(body))
	want := gt.JSON(t, direct)
	if string(got) != string(want) || direct[2].Error.Code != 3 || len(direct[2].Error.Data) < 10 {
		t.Errorf("got  %s\nwant %s, with a revert", got, want)
	}
}

func TestTheNodesURLStaysSecret(t *testing.T) {
	r := start(t)
	r.between.OnCall(func(call *relay.Call) string {
		if call.Method != "eth_gasPrice" {
			return ""
		}
		return fmt.Sprintf(`"error":{"code":-32005,"message":"key %s is over its quota","data":{"see":"%s/v2/%[1]s"}}`,
			nodeKey, r.between.URL)
	})
	if got := r.ask(call("eth_gasPrice", ""))[0]; got.Error.Code != -32005 || !strings.Contains(got.Error.Message, "over its quota") {
		t.Errorf("got %+v", got.Error)
	}
	r.between.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool { panic(http.ErrAbortHandler) })
	if got := r.ask(call("eth_blockNumber", ""))[0]; got.Error.Code != -32603 {
		t.Errorf("with the node down, got %+v", got.Error)
	}
	raw, _ := r.signed(0, pay(1))
	if got := r.ask(call(sendRaw, raw))[0]; !strings.Contains(got.Error.Message, "not sent") {
		t.Errorf("with the node down, got %+v", got.Error)
	}
	r.expectRelayed()
}

func TestRefusals(t *testing.T) {
	r := start(t)
	// The payment is harmless, so that only its wrapping can stop it.
	raw, _ := r.signed(0, pay(1))
	send := call(sendRaw, raw)
	edited := func(from, to string) string { return strings.Replace(send, from, to, 1) }
	for name, tc := range map[string]struct {
		body string
		code int
	}{
		"unknown method":      {call("debug_setHead", `"0x0"`), -32601},
		"filter":              {call("eth_getFilterChanges", `"0x1"`), -32601},
		"signing":             {call("eth_signTypedData_v4", raw), -32601},
		"sending by the node": {call("eth_sendTransaction", "{}"), -32601},
		"sending otherwise":   {call("eth_sendRawTransactionSync", raw), -32601},
		"method's case":       {call("ETH_sendRawTransaction", raw), -32601},
		"two methods":         {edited(`"method"`, `"method":"eth_chainId","method"`), -32700},
		"two, one escaped":    {edited(`"method"`, `"method":"eth_chainId","\u006dethod"`), -32700},
		"two, by case":        {edited(`"method"`, `"method":"eth_chainId","Method"`), -32600},
		"notification":        {edited(`"id":7,`, ""), -32600},
		"null id":             {edited(`"id":7`, `"id":null`), -32600},
		"another version":     {edited(`"2.0"`, `"1.0"`), -32600},
		"named parameters":    {edited("["+raw+"]", `{"tx":`+raw+"}"), -32602},
		"a second parameter":  {call(sendRaw, raw+",{}"), -32602},
		"no transaction":      {call(sendRaw, `"0x1234"`), -32602},
		"trailing call":       {call("eth_chainId", "") + send, -32700},
	} {
		for _, body := range []string{tc.body, batch(call("eth_chainId", ""), tc.body)} {
			if replies := r.ask(body); replies[len(replies)-1].Error.Code != tc.code {
				t.Errorf("%s: got %s, want error %d", name, gt.JSON(t, replies), tc.code)
			}
		}
	}
	tooMany := batch(slices.Repeat([]string{send}, 101)...)
	tooLarge := send + strings.Repeat(" ", 1<<20)
	for _, body := range []string{"[]", "7", batch(batch(send)), tooMany, tooLarge} {
		if replies := r.ask(body); len(replies) != 1 || replies[0].Error.Code != -32600 {
			t.Errorf("%.60s: got %.200s, want error -32600", body, gt.JSON(t, replies))
		}
	}
	r.expectRelayed()
}

func TestOnlyWhatIsAuthorisedIsRelayed(t *testing.T) {
	r := start(t)
	doomed, _ := r.signed(0, gt.Call(wrapped, "withdraw(uint256)", common.Big1))
	fine, hash := r.signed(0, pay(1))
	known := call("eth_getTransactionByHash", hash)
	replies := r.ask(batch(known, call(sendRaw, doomed), call("eth_sign", ""), call(sendRaw, fine), known))
	r.expectResult(replies[0], "null")
	r.expectStopped(replies[1], verdict.Reject, "would-revert")
	r.expectResult(replies[3], hash)
	if replies[2].Error.Code != -32601 || !strings.Contains(string(replies[4].Result), hash) {
		t.Errorf("got %s", gt.JSON(t, replies))
	}
	r.expectRelayed(fine)

	if again := r.ask(call(sendRaw, fine))[0]; again.Error.Message != "already known" {
		t.Errorf("sent again, it gets %+v and not the node's answer", again.Error)
	}
}

func TestApproveAndSendAgain(t *testing.T) {
	r := start(t)
	large, hash := r.signed(0, pay(60))
	id := r.expectStopped(r.ask(call(sendRaw, large))[0], verdict.Review, "spend-limit")
	r.expectRelayed()
	_, err := r.Client(t, home.Operator).Settle(t.Context(), id, true)
	gt.Must(t, err)

	larger, _ := r.signed(0, pay(61))
	r.expectStopped(r.ask(call(sendRaw, larger))[0], verdict.Review, "spend-limit")
	r.expectResult(r.ask(call(sendRaw, large))[0], hash)
	r.expectRelayed(large)
}

func TestJudgedOnTopOfWhatIsPending(t *testing.T) {
	r := start(t)
	one := devnet.Units(1, 18)
	wrap, wrapHash := r.signed(0, gt.Call(wrapped, "deposit()").Paying(one))
	unwrap, unwrapHash := r.signed(1, gt.Call(wrapped, "withdraw(uint256)", one))
	twice, _ := r.signed(2, gt.Call(wrapped, "withdraw(uint256)", one))
	replies := r.ask(batch(call(sendRaw, wrap), call(sendRaw, unwrap), call(sendRaw, twice)))
	r.expectResult(replies[0], wrapHash)
	r.expectResult(replies[1], unwrapHash)
	r.expectStopped(replies[2], verdict.Reject, "would-revert")
	r.expectRelayed(wrap, unwrap)
}
