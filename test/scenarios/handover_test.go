package scenarios

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	safes "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

var handover = devnet.At("Handover")

// nodeEngines has the methods that an endpoint must lack for each engine to be the only one.
var nodeEngines = map[string]string{"eth_simulateV1": "debug_traceCall", "debug_traceCall": "eth_simulateV1"}

func startHandoverNode(t *testing.T, chainID uint64) gt.Node {
	t.Helper()
	stylus := common.Address{0x57}
	return gt.StartNode(t, devnet.Options{ChainID: chainID, Code: map[common.Address][]byte{stylus: common.FromHex("0xeff00000")}})
}

func dryRun(tx gt.Tx) gt.Tx {
	tx.DryRun = true
	return tx
}

// keepUndoneLog makes the endpoint's eth_simulateV1 report a transfer that a failed inner call made, as reth does for the coin.
func keepUndoneLog(t *testing.T, endpoint *relay.Relay, node gt.Node, logger, from, to common.Address, amount *big.Int) {
	undone := map[string]any{
		"address": logger,
		"data":    common.BigToHash(amount),
		"topics": []common.Hash{
			crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)")), common.BytesToHash(from[:]), common.BytesToHash(to[:]),
		},
	}
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method != "eth_simulateV1" {
			return ""
		}
		var blocks []struct {
			Calls []map[string]any `json:"calls"`
		}
		err := node.Client.Client().CallContext(t.Context(), &blocks, call.Method, call.Params[0], call.Params[1])
		if err != nil {
			return relay.Error(-32000, err.Error())
		}
		for _, block := range blocks {
			for _, result := range block.Calls {
				logs, _ := result["logs"].([]any)
				if len(logs) > 0 {
					result["logs"] = append(logs, undone)
				}
			}
		}
		return relay.Result(string(gt.JSON(t, blocks)))
	})
}

func TestUndoneTransfersDoNotCount(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 1337)
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, handover, dollars(5))
	endpoint := relay.Start(t, node.URL)
	limits := []string{"{asset: native, per_day: 2}", fmt.Sprintf("{asset: %q, per_day: 2}", usdc)}
	guard := gt.Start(t, gt.LocalConfig(endpoint.URL, limits...)+fmt.Sprintf("trusted: [{address: %s}]", handover))

	coin := common.HexToAddress("0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee")
	keepUndoneLog(t, endpoint, node, coin, handover, wallet, ether(5))
	v := guard.Check(t, gt.Call(handover, "refundInVain()").Paying(ether(5)))
	if !v.Has("spend-limit") || !slices.Equal(gt.Changes(v), []string{"-5 ETH"}) || len(v.Effects.Transfers) != 1 {
		t.Errorf("got %s %+v, with the changes %q", v.Decision, v.Findings, gt.Changes(v))
	}

	keepUndoneLog(t, endpoint, node, usdc, handover, wallet, dollars(5))
	pull := devnet.Calldata("transferFrom(address,address,uint256)", wallet, handover, dollars(5))
	v = guard.Check(t, gt.Call(handover, "relay(address,bytes)", usdc, []byte(pull)))
	if !v.Has("spend-limit") || !slices.Equal(gt.Changes(v), []string{"-5 USDC"}) {
		t.Errorf("got %s %+v, with the changes %q", v.Decision, v.Findings, gt.Changes(v))
	}
}

func TestTheNodeMakesTheFurtherRuns(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 1337)
	head, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	for engine, lacks := range nodeEngines {
		endpoint := relay.Start(t, node.URL)
		endpoint.Without(lacks)
		guard := gt.Start(t, gt.LocalConfig(endpoint.URL, ample("native")))
		for name, tx := range map[string]gt.Tx{
			"randomness": gt.Call(handover, "refundIfNotRandom()"),
			"builder":    gt.Call(handover, "refundIfBuiltBy(address)", head.Coinbase),
			"number":     gt.Call(handover, "refundUntilBlock(uint256)", int(head.Number.Int64())+10),
			"time":       gt.Call(handover, "refundUntil(uint256)", int(head.Time)+1800),
		} {
			v := guard.Check(t, dryRun(tx.Paying(ether(1))))
			if !v.Has("simulation-divergence") || string(v.Evidence.Engine) != engine {
				t.Errorf("%s, by %s: got %+v from %q", name, engine, v.Findings, v.Evidence.Engine)
			}
			if name == "randomness" && !slices.Equal(gt.Changes(v), []string{"-1 ETH"}) {
				t.Errorf("%s shows the contract no randomness: the changes are %q", engine, gt.Changes(v))
			}
		}
		honest := guard.Check(t, dryRun(gt.Call(handover, "pay(address)", wallet).Paying(ether(1))))
		gt.Expect(t, honest, review, "metadata-untrusted")
		if len(honest.Effects.Assets) != 0 || len(honest.Effects.Transfers) != 2 {
			t.Errorf("by %s, a true refund gives %+v", engine, honest.Effects.Changes)
		}
	}
}

// Monad's debug_traceCall passes over blockOverrides, so its later runs would only repeat the first.
func TestANodeThatIgnoresBlockOverridesFailsClosed(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 143)
	endpoint := relay.Start(t, node.URL)
	endpoint.OnCall(func(call *relay.Call) string {
		switch call.Method {
		case "eth_simulateV1":
			return relay.Error(-32601, "Method not found")
		case "debug_traceCall":
			call.Params[2] = json.RawMessage(strings.Replace(string(call.Params[2]), "blockOverrides", "ignored", 1))
		}
		return ""
	})
	v := guardOn(t, "monad", endpoint.URL, usdc).Check(t, gt.Call(handover, "pay(address)", wallet).Paying(ether(1)))
	if !v.Has("simulation-failed") {
		t.Errorf("got %s %+v", v.Decision, v.Findings)
	}
}

func TestTheNodeShowsSilentChangesOfControl(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 1337)
	node.Do(t, handover, "setOwner(address)", wallet)
	for engine, lacks := range nodeEngines {
		endpoint := relay.Start(t, node.URL)
		endpoint.Without(lacks)
		guard := gt.Start(t, gt.LocalConfig(endpoint.URL)+fmt.Sprintf("trusted: [{address: %s}]", handover))
		for kind, tx := range map[verdict.ControlKind]gt.Tx{
			verdict.Owner:          gt.Call(handover, "setOwner(address)", stranger),
			verdict.Implementation: gt.Call(handover, "store(bytes32,address)", chain.ImplementationSlot, stranger),
		} {
			v := guard.Check(t, dryRun(tx))
			if v.Decision == safe || !slices.Contains(v.Effects.Control, verdict.Control{Account: handover, Kind: kind, Party: stranger}) {
				t.Errorf("%s, by %s: got %s with %+v", kind, engine, v.Decision, v.Effects.Control)
			}
		}
	}
}

// A delegatecall can add an owner that no log and no getter shows. Only a trace tells that it was made.
func TestASafeThatActsUnseenNeedsATrace(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 1337)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	entry := crypto.Keccak256Hash(chain.AddressWord(stranger), safes.OwnersSlot[:])
	takeover := treasury.Tx(0, handover, new(big.Int), devnet.Calldata("store(bytes32,address)", entry, safes.Sentinel))
	takeover.Operation = 1
	execution, err := treasury.Execution(t.Context(), takeover)
	gt.Must(t, err)
	tx := gt.Call(handover, "relay(address,bytes)", treasury.Address, execution)

	endpoint := relay.Start(t, node.URL)
	config := gt.LocalConfig(endpoint.URL) + fmt.Sprintf("safes: [{address: %s}]\ntrusted: [{address: %s}]", treasury.Address, handover)
	if v := gt.Start(t, config).Check(t, tx); v.Decision != reject || v.Evidence.Engine != "debug_traceCall" {
		t.Errorf("got %s %+v from %q", v.Decision, v.Findings, v.Evidence.Engine)
	}
	endpoint.Without("debug_traceCall")
	gt.Expect(t, gt.Start(t, config).Check(t, tx), review, "simulation-failed")
}

func TestASafesOwnTransactionCoversOneExecution(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 1337)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	endpoint := relay.Start(t, node.URL)
	endpoint.Without("debug_traceCall")
	lists := fmt.Sprintf("safes: [{address: %s}]\ntrusted: [{address: %s}, {address: %s}]", treasury.Address, handover, friend)
	guard := gt.Start(t, gt.LocalConfig(endpoint.URL)+lists)
	check := func(value *big.Int, data hexutil.Bytes) *verdict.Verdict {
		const request = `{"safe": %q, "safeTx": {"to": %q, "value": "%s", "data": %q, "nonce": 0}, "dryRun": true}`
		return guard.Check(t, fmt.Sprintf(request, treasury.Address, handover, value, data))
	}

	v := check(ether(1), devnet.Calldata("pay(address)", friend))
	if v.Has("simulation-failed") || v.Has("simulation-divergence") || !slices.Equal(gt.Changes(v), []string{"-1 ETH"}) {
		t.Errorf("an honest payment gives %+v, with the changes %q", v.Findings, gt.Changes(v))
	}
	second, err := treasury.Execution(t.Context(), treasury.Tx(1, friend, nil, nil))
	gt.Must(t, err)
	if v := check(common.Big0, devnet.Calldata("relay(address,bytes)", treasury.Address, second)); !v.Has("simulation-failed") {
		t.Errorf("a second execution within the first gives %s %+v", v.Decision, v.Findings)
	}
}

func TestArbitrumMayCollectTips(t *testing.T) {
	t.Parallel()
	guard := guardOn(t, "arbitrum", gt.StartNode(t, devnet.Options{ChainID: 42161}).URL, usdc)
	const price = 4000 * params.GWei
	for _, tx := range []gt.Tx{{To: friend, GasPrice: price}, {To: friend, MaxFeePerGas: price, MaxPriorityFeePerGas: price}} {
		v := guard.Check(t, tx)
		if !v.Has("fee-excessive") || v.Effects.Fee.Total.Cmp(verdict.AmountOf(params.TxGas*price)) != 0 {
			t.Errorf("got %s %+v, with the fee %+v", v.Decision, v.Findings, v.Effects.Fee)
		}
	}
}

var gasField = regexp.MustCompile(`"gas":"(0x[0-9a-f]+)"`)

func TestCallsToMonad(t *testing.T) {
	t.Parallel()
	node := startHandoverNode(t, 143)
	for engine, lacks := range map[string][]string{"eth_simulateV1": nil, "debug_traceCall": {"eth_simulateV1"}} {
		endpoint := relay.Start(t, node.URL)
		endpoint.Without(lacks...)
		guard := guardOn(t, "monad", endpoint.URL, usdc)
		gt.Expect(t, guard.Check(t, dryRun(gt.Call(handover, "pay(address)", wallet))), review, "metadata-untrusted")
		for _, call := range slices.Concat(endpoint.Take()...) {
			asked := string(gt.JSON(t, call.Params))
			if strings.Contains(asked, `"gasPrice"`) {
				t.Errorf("%s names a gasPrice, for which Monad drops authorisations and access lists", call.Method)
			}
			for _, match := range gasField.FindAllStringSubmatch(asked, -1) {
				if gas := hexutil.MustDecodeUint64(match[1]); gas > 8_100_000 {
					t.Errorf("%s names %d gas, which takes it to Monad's scarce pool", call.Method, gas)
				}
			}
		}
		heavy := map[string]any{"from": wallet, "calls": []gt.Tx{gt.Call(handover, "burn(uint256)", 9_000_000)}}
		if v := guard.Check(t, heavy); v.Has("would-revert") || v.Has("simulation-failed") || string(v.Evidence.Engine) != engine {
			t.Errorf("a call that needs more gas gives %+v from %q", v.Findings, v.Evidence.Engine)
		}
	}
}
