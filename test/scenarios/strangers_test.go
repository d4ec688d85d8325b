package scenarios

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	spam  = devnet.At("SpamToken")
	thief = devnet.At("Thief")
)

// behindRelay returns the node as it is seen through a relay.
func behindRelay(t *testing.T, node gt.Node) (gt.Node, *relay.Relay) {
	endpoint := relay.Start(t, node.URL)
	behind := *node.Node
	behind.URL = endpoint.URL
	return gt.Node{Node: &behind}, endpoint
}

func (w *watched) expectOutflow(words string) {
	w.t.Helper()
	w.catchUp()
	isIt := func(a verdict.Alert) bool {
		return a.Code == "unexpected-outflow" && a.Severity == verdict.Critical && strings.Contains(a.Message, words)
	}
	if !slices.ContainsFunc(w.alerts(), isIt) {
		w.t.Errorf("no critical alert says %q: %+v", words, w.alerts())
	}
}

func TestNoFloodOfLogsHidesATheft(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		// The logs of a token that the wallet has dealt with cannot be passed over.
		hasDealt bool
		each     int
	}{
		"from a strange token":               {each: 1},
		"from a token that the wallet holds": {hasDealt: true, each: 1},
		"of nothing":                         {hasDealt: true, each: 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			node.Do(t, usdc, approve, thief, abi.MaxUint256)
			limits := limitOn(usdc, "per_day: 100")
			if tc.hasDealt {
				limits += ", " + ample(spam)
			}
			w := watch(t, node, fmt.Sprintf("limits: [%s]", limits), "")
			const pullBehind = "pullBehind(address,uint256,uint256,address,address,uint256)"
			w.byOther(gt.Call(thief, pullBehind, spam, 5001, tc.each, usdc, wallet, dollars(60)))
			w.expectOutflow("60 USDC left agent")
			w.expectLeft(usdc, 40)
		})
	}
}

func TestATheftThatTheNodeFailsToShow(t *testing.T) {
	t.Parallel()
	node, endpoint := behindRelay(t, funded(t))
	node.Do(t, usdc, approve, devnet.Faucet.Address, abi.MaxUint256)
	w := capped(t, node, usdc, "")
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_call" && strings.Contains(string(call.Params[0]), devnet.Calldata("balanceOf(address)", wallet).String()) {
			return relay.Error(-32000, "upstream is busy")
		}
		return ""
	})
	w.byOther(gt.Call(usdc, transferFrom, wallet, stranger, dollars(60)))
	w.expectOutflow("could not be read in full")
	endpoint.OnCall(nil)
	w.expectLeft(usdc, 40)
}

func TestATokenThatTheWalletNeverDealtWith(t *testing.T) {
	t.Parallel()
	node := funded(t)
	for _, tx := range []gt.Tx{gt.Call(spam, "describe(string,uint8)", "USDC", uint8(6)), gt.Call(spam, mint, wallet, 1000)} {
		_, err := node.Send(t.Context(), devnet.Faucet, tx.To, nil, tx.Data)
		gt.Must(t, err)
	}
	config := strings.Replace(watchingConfig(node, "", ""), "safe_api: off", fmt.Sprintf("safe_api: off, tokens: {USDC: %s}", usdc), 1)
	w := watchWith(t, node, config)
	for range 6 {
		w.byOther(gt.Call(spam, "take(address)", wallet))
		w.byOther(gt.Call(spam, "approveFor(address)", wallet))
	}
	alert := w.expectAlerts("token-impersonation")
	w.expectSaid(alert, "impostor of the real USDC")
	if alert.Severity != verdict.Info || alert.Count != 12 {
		t.Errorf("got %+v, want one of low severity that counts 12", alert)
	}
	listed := read[verdict.Page[json.RawMessage]](w, "/v1/alerts", nil).Items[0]
	if doc, err := proof.Open(listed, proof.Expect{DID: w.guard.DID}); err != nil || doc.Alert.Count != 12 {
		t.Errorf("the alert with its count is not signed: %v", err)
	}
}

// Neither token is listed or has a limit. Only what the wallet itself did tells them from an impostor.
func TestATokenThatTheWalletHasDealtWith(t *testing.T) {
	t.Parallel()
	t.Run("before it was watched", func(t *testing.T) {
		t.Parallel()
		node := funded(t)
		node.Do(t, usdc, approve, devnet.Faucet.Address, abi.MaxUint256)
		w := watch(t, node, "", "")
		w.byOther(gt.Call(usdc, transferFrom, wallet, stranger, dollars(60)))
		w.expectOutflow("60 USDC left agent")
	})
	t.Run("under a verdict, on a node that searches no history", func(t *testing.T) {
		t.Parallel()
		node, endpoint := behindRelay(t, funded(t))
		node.Do(t, usdc, approve, devnet.Faucet.Address, abi.MaxUint256)
		endpoint.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getLogs" && strings.Contains(string(call.Params[0]), `"fromBlock":"0x0"`) {
				return relay.Error(-32602, "the range is over the limit of 200 blocks")
			}
			return ""
		})
		w := watch(t, node, "", "")
		w.byOther(gt.Call(usdc, transferFrom, wallet, stranger, dollars(1)))
		alert := w.expectAlerts("token-impersonation")
		w.expectSaid(alert, "or a real theft")
		if alert.Severity != verdict.Warning {
			t.Errorf("got %+v", alert)
		}
		w.allowed(pay(1))
		w.byOther(gt.Call(usdc, transferFrom, wallet, stranger, dollars(60)))
		w.expectOutflow("60 USDC left agent")
	})
}

func TestALoggedApprovalIsNotCalledASignature(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), fmt.Sprintf("limits: [%s]", ample(spam)), "")
	for range 4 {
		w.byOther(gt.Call(spam, "approveFor(address)", wallet))
	}
	alert := w.expectAlerts("unchecked-transaction")
	if alert.Count != 4 || strings.Contains(alert.Message, "key of") || strings.Contains(alert.Message, "new key") {
		t.Errorf("got %+v", alert)
	}
}

// postProgram leaves the creation of a contract pending, whose code does all its work as it is created.
func (w *watched) postProgram(code *program.Program, nonce uint64) {
	w.t.Helper()
	creation := &types.DynamicFeeTx{Nonce: nonce, Data: code.Bytes(), Gas: 16e6, GasTipCap: big.NewInt(1e9), GasFeeCap: big.NewInt(1e10)}
	tx := types.MustSignNewTx(devnet.Faucet.Key, types.LatestSignerForChainID(big.NewInt(1337)), creation)
	gt.Must(w.t, w.node.SendTransaction(w.t.Context(), tx))
}

func calling(code *program.Program, tx gt.Tx) *program.Program {
	return code.Mstore(tx.Data, 0).Call(nil, tx.To, 0, 0, len(tx.Data), 0, 0).Op(vm.POP)
}

func (w *watched) faucetsNonce() uint64 {
	nonce, err := w.node.PendingNonceAt(w.t.Context(), devnet.Faucet.Address)
	gt.Must(w.t, err)
	return nonce
}

func TestNoFloodOfLogsHidesAnApproval(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), fmt.Sprintf("limits: [%s]", ample(spam)), "")
	flood := calling(program.New(), gt.Call(spam, "shout(address,uint256,uint256)", wallet, 5001, 1))
	w.postProgram(calling(flood, gt.Call(spam, "approveFor(address)", wallet)), w.faucetsNonce())
	w.expectOutflow("gave up items or a right")
}

func TestATraceThatIsTooLargeHidesNoCoin(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	delegate(t, node, gadget)
	w := watch(t, node, "", "")
	padded := program.New()
	for range 200 {
		padded.StaticCall(nil, common.Address{0x77}, 0, 100_000, 0, 0).Op(vm.POP)
	}
	nonce := w.faucetsNonce()
	w.postAs(devnet.Faucet, gt.Tx{To: wallet, Value: ether(7)}, 1)
	w.postProgram(calling(padded, gt.Call(wallet, "sweep(address,uint256)", stranger, ether(7))), nonce+1)
	w.until("both to be ready for one block", func() bool { return w.faucetsNonce() == nonce+2 })
	w.expectOutflow("7 ETH left agent")
}

func TestCoinThatLeavesAsMuchArrives(t *testing.T) {
	t.Parallel()
	for name, isAmsterdam := range map[string]bool{"by traces": false, "by the logs of Amsterdam": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node, endpoint := behindRelay(t, gt.StartNode(t, devnet.Options{Amsterdam: isAmsterdam}))
			if isAmsterdam {
				endpoint.Without("debug_traceBlockByNumber")
			}
			delegate(t, node, gadget)
			w := watch(t, node, "limits: [{asset: native, per_day: 10}]", "")
			w.byOther(gt.Call(thief, "takeAsMuchAsArrives(address,address)", wallet, stranger).Paying(ether(7)))
			w.expectSaid(w.expectAlerts("unexpected-outflow"), fmt.Sprintf("7 ETH left agent (%s) for %s", wallet, stranger))
			gt.Expect(t, w.guard.Check(t, gt.Tx{From: wallet, To: friend, Value: ether(4)}), review, "spend-limit")
			w.allowed(gt.Tx{To: friend, Value: ether(3)})
		})
	}
}

func TestCoinIsFollowedByBalancesWithoutTraces(t *testing.T) {
	t.Parallel()
	node, endpoint := behindRelay(t, funded(t))
	endpoint.Without("debug_traceBlockByNumber")
	delegate(t, node, gadget)
	w := watch(t, node, "", "")
	w.byOther(gt.Call(wallet, "sweep(address,uint256)", stranger, ether(7)))
	w.expectSaid(w.expectAlerts("unexpected-outflow"), "7 ETH left agent")
	w.until("the status to say so", func() bool {
		return bytes.Contains(read[json.RawMessage](w, "/v1/status", nil), []byte("offers no traces"))
	})
}
