//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// sendThroughGate wants the gate to relay the wallet's next transaction.
func (w eoa) sendThroughGate(tx gt.Tx) {
	m := w.m
	m.t.Helper()
	_, signed := w.proposeRaw(tx, nil)
	request := object{"jsonrpc": "2.0", "id": 1, "method": "eth_sendRawTransaction", "params": list{signed.request["rawTx"]}}
	answer := must(m.guard.Client(m.t, home.Agent).Post(m.t.Context(), "/rpc/ethereum", gt.JSON(m.t, request)))
	if !strings.Contains(string(answer), `"result"`) {
		m.t.Fatalf("the gate stopped a transaction: %s", answer)
	}
}

// The first call of the batch borrows little. The withdrawal is harmless beside that, and ruinous beside the second.
func TestABatchThatIsHalfSentStillDrawsOnItsLoan(t *testing.T) {
	for name, isFile := range map[string]bool{"a batch": false, "a file": true} {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.newDepositor()
			m.hasGate = true
			watch := m.startWatching(overWebSocket)
			calls := []gt.Tx{borrowFromAave(dai, ether(10), w.Address), borrowFromAave(dai, ether(620), w.Address)}
			batch := w.propose(calls...)
			if isFile {
				batch = w.proposeFile(m.nonce(w.Address), calls...)
				for _, entry := range batch.request["transactions"].(list) {
					entry.(object)["transaction"].(object)["gas"] = quantity(600_000)
				}
			}
			m.allowed(batch)
			w.sendThroughGate(calls[0])
			watch.catchUp()

			withdrawal := w.propose(withdrawFromAave(usdc, dollars(211), w.Address))
			v := m.check(withdrawal)
			if v.Authorises {
				m.send(w.Account, calls[1])
				withdrawal.execute()
				m.t.Fatalf("safe verdicts left the loan at a health of %s", m.healthAtAave(w))
			}
			m.expectFinding(v, verdict.Review, "loan-risky")
			w.sendThroughGate(calls[1])
			watch.catchUp()
			m.allowed(w.propose(withdrawFromAave(usdc, dollars(1), w.Address)))
		})
	}
}
