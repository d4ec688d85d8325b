package preflight_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	ready   = "READY_FOR_WALLET_REVIEW"
	nodeKey = "hush-hush"
)

var (
	wallet = devnet.Wallet.Address
	friend = devnet.NewAccount("friend").Address
	usdc   = devnet.At("Token")
)

type object = map[string]any

// rig is a guard, and the node of its one chain behind a relay.
type rig struct {
	*gt.Guard
	t     *testing.T
	node  gt.Node
	relay *relay.Relay
	key   string // the Idempotency-Key of its calls
	chain string // their default chain, as mcp --chain gives it
}

// newRig guards a wallet that may spend 10 of the coin a day, and holds 1,000 USDC.
func newRig(t *testing.T, name string, id uint64, chainKeys, more string) rig {
	node := gt.StartNode(t, devnet.Options{ChainID: id})
	node.Do(t, usdc, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, usdc, "mint(address,uint256)", wallet, devnet.Units(1000, 6))
	between := relay.Start(t, node.URL)
	text := gt.Config(`chains: {%s: {id: %d, rpc: [%q], tokens: {USDC: %q}, safe_api: "off", max_head_age: "off", %s}}
wallets: [{name: agent, address: %q, limits: [{asset: native, per_day: 10}]}]
%s`, name, id, between.URL+"/v2/"+nodeKey, usdc, cmp.Or(chainKeys, "poll: 24h"), wallet, more)
	return rig{Guard: gt.Start(t, text), t: t, node: node, relay: between}
}

func monad(t *testing.T) rig { return newRig(t, "monad-testnet", 10143, "", "") }

// answer is a result as a Moss client reads it, and what we add.
type answer struct {
	Decision        string
	Warnings        []string
	UnsignedTx      object
	NetworkEvidence object
	SafetyFlags     map[string]bool

	Findings                     []verdict.Finding
	VerdictID, Digest, SkillHash string
	Error                        string
	text                         string
}

func (r rig) rpc(method string, params, result any) {
	r.t.Helper()
	body := gt.JSON(r.t, object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	post, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL+"/mcp", strings.NewReader(string(body)))
	gt.Must(r.t, err)
	post.Header = http.Header{
		"Authorization":    {"Bearer " + r.Token(r.t, home.Agent)},
		"Content-Type":     {"application/json"},
		"Idempotency-Key":  {r.key},
		"Clearwatch-Chain": {r.chain},
	}
	response, err := http.DefaultClient.Do(post)
	gt.Must(r.t, err)
	defer response.Body.Close()
	gt.Must(r.t, json.NewDecoder(response.Body).Decode(&struct{ Result any }{result}))
}

func (r rig) call(tool string, arguments object) (a answer) {
	r.t.Helper()
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	r.rpc("tools/call", object{"name": tool, "arguments": arguments}, &result)
	a.text = result.Content[0].Text
	gt.Must(r.t, json.Unmarshal([]byte(a.text), &a))
	if result.IsError != (a.Error != "") || strings.Contains(a.text, nodeKey) || strings.Contains(a.text, "127.0.0.1") {
		r.t.Errorf("misshapen, or shows the node's URL: %s", a.text)
	}
	return a
}

// pay is a transfer from the wallet to its friend, but for the changes.
func pay(amount any, changes ...object) object {
	transfer := object{"sender": wallet.Hex(), "recipient": friend.Hex(), "amount": amount}
	for _, change := range changes {
		maps.Copy(transfer, change)
	}
	return transfer
}

func (r rig) ready(transfer object) answer {
	r.t.Helper()
	a := r.call("preview_simulate", transfer)
	if a.Decision != ready || a.Warnings == nil || len(a.Warnings) > 0 || a.VerdictID == "" {
		r.t.Fatalf("not ready: %s", a.text)
	}
	return a
}

func (r rig) blocked(tool string, transfer object, code string) answer {
	r.t.Helper()
	a := r.call(tool, transfer)
	hasCode := slices.ContainsFunc(a.Findings, func(f verdict.Finding) bool {
		return f.Code == code && slices.Contains(a.Warnings, f.Message)
	})
	if a.Decision != "BLOCKED" || a.UnsignedTx != nil || !hasCode || a.SafetyFlags["PRESENT_BEFORE_SIGNING"] {
		r.t.Errorf("%s %v: not blocked for %s: %s", tool, transfer, code, a.text)
	}
	return a
}

// eventually waits until a condition holds. Its deadline only stops a broken test from hanging.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func number(value any) *big.Int {
	if float, ok := value.(float64); ok {
		value = strconv.FormatFloat(float, 'f', -1, 64)
	}
	n, _ := new(big.Int).SetString(fmt.Sprint(value), 10)
	return n
}

// send signs a transaction as it was handed back, and leaves it pending.
func (r rig) send(tx object) *types.Transaction {
	r.t.Helper()
	signed, err := types.SignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(number(tx["chainId"])), &types.DynamicFeeTx{
		To:        new(common.HexToAddress(fmt.Sprint(tx["to"]))),
		Value:     number(tx["value"]),
		Data:      common.FromHex(fmt.Sprint(tx["data"])),
		Nonce:     number(tx["nonce"]).Uint64(),
		Gas:       number(tx["gasLimit"]).Uint64(),
		GasFeeCap: number(tx["maxFeePerGas"]),
		GasTipCap: number(tx["maxPriorityFeePerGas"]),
	})
	gt.Must(r.t, err)
	gt.Must(r.t, r.node.SendTransaction(r.t.Context(), signed))
	return signed
}

func (r rig) get(path string, query url.Values, into any) {
	r.t.Helper()
	body, err := r.Client(r.t, home.Agent).Get(r.t.Context(), path, query)
	gt.Must(r.t, err)
	gt.Must(r.t, json.Unmarshal(body, into))
}
