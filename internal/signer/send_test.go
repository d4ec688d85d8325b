package signer_test

import (
	"context"
	"io"
	"math/big"
	"net/http"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const sendRaw = "eth_sendRawTransaction"

func testConcurrentSends(t *testing.T, a *agent) {
	const count = 8
	var payments, drains []<-chan jsonrpc.Reply
	for i := range count {
		payments = append(payments, a.askLater(t.Context(), "eth_sendTransaction", pay(common.Big1)))
		if i%4 == 0 {
			drains = append(drains, a.askLater(t.Context(), "eth_sendTransaction", drain()))
		}
	}
	for _, reply := range payments {
		resultOf[common.Hash](t, <-reply)
	}
	for _, reply := range drains {
		expectError(t, <-reply, -32003, "is reject")
	}
	a.expectMined(count)
}

// testLaggingNode has the node count no pending transaction, as one behind a sequencer does.
func testLaggingNode(t *testing.T, a *agent) {
	a.toNode.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getTransactionCount" && string(call.Params[1]) == `"pending"` {
			call.Params[1] = []byte(`"latest"`)
		}
		return ""
	})
	a.send(pay(common.Big1))
	// Neither a signature that may never be sent, nor a send that the node refuses, takes a nonce.
	resultOf[string](t, a.ask("eth_signTransaction", pay(common.Big2)))
	expectError(t, a.ask("eth_sendTransaction", with(pay(common.Big3), "maxPriorityFeePerGas", "0x0")), -32000, "tip")
	a.send(pay(common.Big1))
	a.expectMined(2)
}

func testGas(t *testing.T, a *agent) {
	withdraw := callWrapped(0, "withdraw(uint256)", 5)
	revert := a.ask("eth_sendTransaction", withdraw)
	expectError(t, revert, 3, "execution reverted")
	// This is Solidity's Panic(0x11).
	if want := `"0x4e487b71` + strings.Repeat("0", 62) + `11"`; string(revert.Error.Data) != want {
		t.Errorf("the revert has the data %s", revert.Error.Data)
	}

	sent := []*types.Transaction{a.send(callWrapped(5, "deposit()")), a.send(withdraw)}
	expectError(t, a.ask("eth_sendTransaction", callWrapped(0, "withdraw(uint256)", 6)), 3, "execution reverted")
	if gas := a.send(pay(common.Big1)).Gas(); gas != 21_000 {
		t.Errorf("a plain payment names %d gas", gas)
	}
	a.expectMined(3)
	for _, tx := range sent {
		receipt, err := a.node.TransactionReceipt(t.Context(), tx.Hash())
		gt.Must(t, err)
		if receipt.Status != types.ReceiptStatusSuccessful || tx.Gas() < receipt.GasUsed*6/5 || tx.Gas() > receipt.GasUsed*2 {
			t.Errorf("it named %d gas, used %d, and has status %d", tx.Gas(), receipt.GasUsed, receipt.Status)
		}
	}
}

// startHeld sends more than the budget allows, and returns once the signer waits for the operator.
func (a *agent) startHeld(ctx context.Context, value *big.Int) (reviewID string, reply <-chan jsonrpc.Reply) {
	a.options.Hold = patience
	a.restart()
	waits := make(chan string, 100)
	a.on("wait=", func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		waits <- strings.TrimPrefix(r.URL.Path, "/v1/verdicts/")
		daemon.ServeHTTP(w, r)
	})
	reply = a.askLater(ctx, "eth_sendTransaction", pay(value))
	select {
	case early := <-reply:
		a.t.Fatalf("it was not held: %s, %v", early.Result, early.Error)
	case reviewID = <-waits:
	}
	return reviewID, reply
}

func testApprovedWhileHeld(t *testing.T, a *agent) {
	review, reply := a.startHeld(t.Context(), ether(20))
	a.send(callWrapped(1, "deposit()"))
	a.settle(review, true)
	if tx := a.atNode(resultOf[common.Hash](t, <-reply)); tx.Nonce() != 1 || tx.Value().Cmp(ether(20)) != 0 {
		t.Errorf("it sent %s with nonce %d", tx.Value(), tx.Nonce())
	}
	a.expectMined(2)
}

func testDeniedWhileHeld(t *testing.T, a *agent) {
	review, reply := a.startHeld(t.Context(), ether(20))
	a.settle(review, false)
	expectError(t, <-reply, -32003, verdict.OperatorDenied)
	a.expectMined(0)
}

func testApprovedLater(t *testing.T, a *agent) {
	for range 2 {
		expectError(t, a.ask("eth_sendTransaction", pay(ether(20))), -32003, "make the same request again")
	}
	reviews := a.verdicts(verdict.Review)
	if len(reviews) != 1 {
		t.Fatalf("the operator was asked %d times", len(reviews))
	}
	a.settle(reviews[0].ID, true)
	a.send(pay(ether(20)))
	expectError(t, a.ask("eth_sendTransaction", pay(ether(20))), -32003, "spend-limit")
	a.expectMined(1)
}

// testRetryPassesWhileHeld has a client give up unnoticed, and ask again once the budget has room.
func testRetryPassesWhileHeld(t *testing.T, a *agent) {
	a.checkDirectly(with(pay(ether(7)), "from", a.Address))
	_, first := a.startHeld(t.Context(), ether(4))
	a.revokeNewest()
	a.send(pay(ether(4)))
	reply := <-first
	a.expectMined(1)
	expectError(t, reply, -32003, "has taken its place")
}

func testLeavesWhileHeld(t *testing.T, a *agent) {
	a.expectKeyUnused()
	ctx, leave := context.WithCancel(t.Context())
	review, _ := a.startHeld(ctx, ether(20))
	leave()
	a.await("the signer has ended the request", func() bool { return a.serving.Load() == 0 })
	a.settle(review, true)
	a.expectMined(0)
}

// testStopAtGate takes the verdict back after the signature, and gives its budget to another request.
func testStopAtGate(t *testing.T, a *agent) {
	a.on(sendRaw, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		a.tamper.Store(nil)
		a.revokeNewest()
		a.checkDirectly(with(pay(ether(7)), "from", a.Address))
		daemon.ServeHTTP(w, r)
	})
	expectError(t, a.ask("eth_sendTransaction", pay(ether(8))), -32003, "spend-limit")
	a.send(pay(common.Big1))
	a.expectMined(1)
}

// leaveDuringSend makes a request, and hangs up while its first transaction is on the way to the gate.
func (a *agent) leaveDuringSend(method string, param any) {
	ctx, leave := context.WithCancel(a.t.Context())
	before := a.hungUp.Load()
	a.on(sendRaw, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		leave()
		gt.Eventually(patience, func() bool { return a.hungUp.Load() > before })
		a.tamper.Store(nil)
		daemon.ServeHTTP(w, r)
	})
	if reply := a.askUntil(ctx, method, param); reply.Error != nil {
		a.t.Fatal(reply.Error)
	}
	a.await("the signer has ended the request", func() bool { return a.serving.Load() == 0 })
}

func testLostAnswer(t *testing.T, a *agent) {
	a.leaveDuringSend("eth_sendTransaction", pay(common.Big1))
	a.expectMined(1)
	if nonce := a.send(pay(common.Big2)).Nonce(); nonce != 1 {
		t.Errorf("another payment has nonce %d", nonce)
	}
	// cast would fill in the next nonce for its retry.
	if nonce := a.send(with(pay(common.Big1), "nonce", "0x2")).Nonce(); nonce != 0 {
		t.Errorf("the retry has nonce %d", nonce)
	}
	a.expectMined(2)
	a.send(pay(common.Big1))
	a.expectMined(3)

	a.leaveDuringSend("eth_sendTransaction", with(with(pay(common.Big3), "maxFeePerGas", "0xb2d05e00"), "maxPriorityFeePerGas", "0xf4240"))
	bump := object{"to": friend, "value": "0x3", "nonce": "0x3", "maxFeePerGas": "0x12a05f200", "maxPriorityFeePerGas": "0x1e8480"}
	if got := a.send(bump).GasFeeCap(); got.Cmp(big.NewInt(5e9)) != 0 {
		t.Errorf("a fee bump pays %s", got)
	}
	a.expectMined(4)
}

// failAtGate breaks off the next send, after or before the gate has it.
func (a *agent) failAtGate(isDelivered bool) {
	a.on(sendRaw, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		a.tamper.Store(nil)
		if isDelivered {
			answerOf(r, daemon)
		}
		_, _ = io.WriteString(w, `{"jsonrpc":`)
	})
}

func testGateAnswerLost(t *testing.T, a *agent) {
	a.failAtGate(true)
	failed := a.ask("eth_sendTransaction", pay(common.Big1))
	a.expectMined(1)
	expectError(t, failed, -32603, "may have transaction "+a.send(pay(common.Big1)).Hash().Hex())
	a.expectMined(1)
}

func testGateNotReached(t *testing.T, a *agent) {
	a.failAtGate(false)
	failed := a.ask("eth_sendTransaction", pay(common.Big1))
	a.expectMined(0)
	expectError(t, failed, -32603, "may have transaction "+a.send(pay(common.Big1)).Hash().Hex())
	a.expectMined(1)
}

// testNodeHasItAlready has the answer come from a second endpoint, after the first has taken the transaction and kept silent.
func testNodeHasItAlready(t *testing.T, a *agent) {
	for i, tc := range []struct{ isMined, isFound bool }{{isMined: true, isFound: true}, {isFound: true}, {}} {
		a.toNode.OnCall(func(call *relay.Call) string {
			if call.Method == sendRaw {
				if err := a.node.Client.Client().Call(nil, sendRaw, call.Params[0]); err != nil {
					t.Error(err)
				}
				if tc.isMined {
					a.node.Mine()
					a.node.Mine()
				}
			}
			// A sequencer's pool cannot be looked into.
			if call.Method == "eth_getTransactionByHash" && !tc.isFound {
				return relay.Result("null")
			}
			return ""
		})
		reply := a.ask("eth_sendTransaction", pay(common.Big1))
		a.toNode.OnCall(nil)
		if reply.Error != nil {
			t.Errorf("%+v: %s", tc, reply.Error.Message)
			a.send(pay(common.Big1))
		}
		a.expectMined(uint64(i + 1))
	}
}
