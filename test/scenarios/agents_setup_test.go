package scenarios

import (
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// agentPatience is reached only when a test fails.
const agentPatience = 20 * time.Second

// firm is an operator with two agents. The trader has the devnet's wallet. The treasurer has the reserve, and a Safe that the wallet owns.
type firm struct {
	*gt.Guard
	node              gt.Node
	reserve           devnet.Account
	vault             *devnet.Safe
	trader, treasurer *client.Conn
}

func startFirm(t *testing.T) firm {
	t.Helper()
	f := firm{node: gt.StartNode(t, devnet.Options{}), reserve: devnet.NewAccount("reserve")}
	var err error
	f.vault, err = f.node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	_, err = f.node.Send(t.Context(), devnet.Faucet, f.reserve.Address, ether(100), nil)
	gt.Must(t, err)
	fund(t, f.node, usdc, "USDC", 6)
	f.node.Do(t, usdc, mint, f.reserve.Address, dollars(1000))
	_, err = f.node.Send(t.Context(), f.reserve, usdc, nil, devnet.Calldata(approve, wallet, dollars(100)))
	gt.Must(t, err)
	const config = `chains: {local: {id: 1337, rpc: [%q], poll: 50ms, safe_api: "off"}}
wallets:
  - {name: hot, address: %q, limits: [{asset: native, per_request: "1", per_day: "50"}]}
  - {name: treasury, address: %q, limits: [{asset: native, per_day: "50"}]}
safes: [{name: strongbox, address: %q}]
trusted: [{name: friend, address: %q}]
gate: {enabled: true}`
	f.Guard = gt.Start(t, gt.Config(config, f.node.URL, wallet, f.reserve.Address, f.vault.Address, friend))
	f.trader = f.AddAgent(t, "trader", wallet)
	f.treasurer = f.AddAgent(t, "treasurer", f.reserve.Address, f.vault.Address)
	return f
}

func payFriend(from common.Address, wei int64) gt.Tx {
	return gt.Tx{From: from, To: friend, Value: big.NewInt(wei)}
}

// ask returns a verdict whose proof holds.
func (f firm) ask(t *testing.T, agent *client.Conn, request any) *verdict.Verdict {
	t.Helper()
	sealed, err := agent.Check(t.Context(), gt.JSON(t, request))
	gt.Must(t, err)
	doc, err := proof.Open(sealed, proof.Expect{DID: f.DID})
	gt.Must(t, err)
	return doc.Verdict
}

// postText returns the answer of a route, whatever JSON-RPC makes of the call.
func postText(t *testing.T, agent *client.Conn, path, method string, params any) string {
	t.Helper()
	conn := *agent
	conn.Header = http.Header{"A2a-Version": {"1.0"}}
	body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, gt.JSON(t, params))
	answer, err := conn.Post(t.Context(), path, body)
	gt.Must(t, err)
	return string(answer)
}

// toolText returns the text of a tool's result.
func toolText(t *testing.T, agent *client.Conn, name string, arguments any) string {
	t.Helper()
	answer := postText(t, agent, "/mcp", "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, gt.JSON(t, arguments)))
	var reply struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	gt.Must(t, json.Unmarshal([]byte(answer), &reply))
	return reply.Result.Content[0].Text
}

func a2aText(t *testing.T, agent *client.Conn, request any) string {
	t.Helper()
	const message = `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"data":%s}]}}`
	return postText(t, agent, "/a2a", "SendMessage", fmt.Sprintf(message, gt.JSON(t, request)))
}

func getText(t *testing.T, agent *client.Conn, path string) string {
	t.Helper()
	answer, err := agent.Get(t.Context(), path, nil)
	gt.Must(t, err)
	return string(answer)
}

func (f firm) gateText(t *testing.T, agent *client.Conn, from devnet.Account) string {
	t.Helper()
	nonce, err := f.node.PendingNonceAt(t.Context(), from.Address)
	gt.Must(t, err)
	payment := &types.LegacyTx{Nonce: nonce, To: &friend, Value: big.NewInt(77), Gas: 21000, GasPrice: big.NewInt(10e9)}
	raw, err := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(big.NewInt(1337)), payment).MarshalBinary()
	gt.Must(t, err)
	return postText(t, agent, "/rpc/local", "eth_sendRawTransaction", fmt.Sprintf(`["%#x"]`, raw))
}

func (f firm) connect(t *testing.T, name string, agent *client.Conn) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(f.NATSURL, nats.UserInfo(name, agent.Token), nats.NoReconnect())
	gt.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func natsText(t *testing.T, conn *nats.Conn, request any) string {
	t.Helper()
	reply, err := conn.Request("clearwatch.intent", gt.JSON(t, request), agentPatience)
	gt.Must(t, err)
	return string(reply.Data)
}

func expectStatus(t *testing.T, what string, err error, status int) {
	t.Helper()
	if refusal, isRefused := errors.AsType[*client.APIError](err); !isRefused || refusal.Status != status {
		t.Errorf("%s gives %v, want status %d", what, err, status)
	}
}

func expectIn(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s lacks %s: %.600s", what, want, text)
	}
}
