package signer_test

import (
	"net/http"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

type callsStatus struct {
	ID           string
	Status       int
	Receipts     []struct{ TransactionHash common.Hash }
	Capabilities map[string]struct {
		Call  int
		Error *jsonrpc.Error
	}
}

func batchOf(calls ...object) object {
	return object{"version": "2.0.0", "chainId": "0x539", "atomicRequired": false, "calls": calls}
}

func (a *agent) sendCalls(batch object) callsStatus {
	a.t.Helper()
	return resultOf[callsStatus](a.t, a.ask("wallet_sendCalls", batch))
}

func (a *agent) expectStatus(id string, want, receipts int) callsStatus {
	a.t.Helper()
	status := resultOf[callsStatus](a.t, a.ask("wallet_getCallsStatus", id))
	if status.Status != want || len(status.Receipts) != receipts {
		a.t.Errorf("got %+v, want status %d with %d receipts", status, want, receipts)
	}
	return status
}

func testCalls(t *testing.T, a *agent) {
	expectError(t, a.ask("wallet_sendCalls", batchOf(pay(common.Big1), drain())), -32003, "is reject")
	if rejected := a.verdicts(verdict.Reject); len(rejected) != 2 || rejected[0].DryRun == rejected[1].DryRun {
		t.Errorf("the batch has %d rejections, want a dry run and one that alerts", len(rejected))
	}
	overBudget := a.ask("wallet_sendCalls", batchOf(pay(ether(6)), pay(ether(6))))
	expectError(t, overBudget, -32003, "). To have the operator decide, send the calls one at a time")
	a.expectMined(0)

	// The budget of 10 has room for these only if each counts once.
	batch := with(batchOf(pay(ether(4)), pay(ether(4)), callWrapped(5, "deposit()"), callWrapped(0, "withdraw(uint256)", 5)), "id", "mine")
	batch["capabilities"] = object{"dataSuffix": object{"value": "0x01", "optional": true}}
	a.expectStatus(a.sendCalls(batch).ID, 100, 0)
	expectError(t, a.ask("wallet_sendCalls", batch), 5720, "id")
	a.expectMined(4)
	a.expectStatus("mine", 200, 4)
}

func testCallsStopHalfway(t *testing.T, a *agent) {
	// Someone else uses up the budget once the batch has been judged as a whole.
	a.on(sendRaw, func(w http.ResponseWriter, r *http.Request, _ string, daemon http.Handler) {
		a.tamper.Store(nil)
		a.checkDirectly(with(pay(ether(5)), "from", a.Address))
		daemon.ServeHTTP(w, r)
	})
	sent := a.sendCalls(batchOf(pay(ether(4)), pay(ether(4)), pay(common.Big1)))
	a.expectMined(1)
	for _, answer := range []callsStatus{sent, a.expectStatus(sent.ID, 600, 1)} {
		stop := answer.Capabilities["clearwatch"]
		expectError(t, jsonrpc.Reply{Error: stop.Error}, -32003, "spend-limit")
		if stop.Call != 1 {
			t.Errorf("it stopped at call %d", stop.Call)
		}
	}
}

func testCallsRetried(t *testing.T, a *agent) {
	batch := batchOf(pay(ether(3)), pay(ether(3)), pay(ether(3)))
	a.leaveDuringSend("wallet_sendCalls", batch)
	a.expectMined(1)
	a.failAtGate(true)
	expectError(t, a.ask("wallet_sendCalls", batch), -32603, "nothing will be sent twice")
	a.expectMined(2)
	id := a.sendCalls(batch).ID
	a.expectMined(3)
	a.expectStatus(id, 200, 3)
}
