package scenarios

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// foundryFile writes transactions as forge script does, each with 200,000 gas unless it names its own.
func foundryFile(transactions ...gt.Tx) string {
	const entry = `{"hash": null, "transactionType": "CALL", "transaction":
		{"from": %q, "to": %q, "gas": "%#x", "value": "0x0", "input": %q, "nonce": "%#x", "chainId": "0x539"}}`
	var entries []string
	for _, tx := range transactions {
		entries = append(entries, fmt.Sprintf(entry, wallet, tx.To, cmp.Or(tx.Gas, 200_000), tx.Data, *tx.Nonce))
	}
	return fmt.Sprintf(`{"transactions": [%s], "receipts": [], "chain": 1337}`, strings.Join(entries, ","))
}

func TestAFoundryFileIsJudgedInOrder(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	dryRun := func(transactions ...gt.Tx) string { return `{"dryRun": true,` + foundryFile(transactions...)[1:] }
	allow := gt.Call(usdc, approve, wallet, dollars(5))
	pull := gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, friend, dollars(5))
	starved := w.withNonce(pay(1), 1)
	starved.Gas = 22_000
	stale := pay(1)
	stale.Nonce = new(*w.withNonce(stale, 0).Nonce - 1)
	// The creation returns the code STOP, and its target is taken out of the file.
	creation := w.withNonce(gt.Tx{Data: []byte{0x60, 0x01, 0x60, 0x00, 0xf3}}, 0)
	toCreated := w.withNonce(gt.Call(crypto.CreateAddress(wallet, *creation.Nonce), "set(uint256)", 7), 1)
	runScenarios(t, w.guard, map[string]scenario{
		"a new contract": {
			strings.Replace(dryRun(creation, toCreated), fmt.Sprintf("%q", creation.To), "null", 1),
			review, "metadata-untrusted request-remark", "", "Call 1 creates the contract",
		},
		"within the budget": {dryRun(w.withNonce(pay(60), 0), w.withNonce(pay(40), 1)), safe, "request-remark", "-100 USDC", "in order"},
		"over it together": {
			dryRun(w.withNonce(pay(60), 0), w.withNonce(pay(41), 1)),
			review, "request-remark spend-limit", "-101 USDC", "",
		},
		"on one state":   {dryRun(w.withNonce(allow, 0), w.withNonce(pull, 1)), safe, "request-remark", "-5 USDC", ""},
		"too little gas": {dryRun(w.withNonce(pay(1), 0), starved), reject, "request-remark would-revert", "", "call 2"},
		"a used nonce":   {dryRun(stale, w.withNonce(pay(1), 0)), reject, "request-remark would-revert", "", "is already used"},
		"a high price": {
			strings.Replace(dryRun(w.withNonce(pay(1), 0), w.withNonce(pay(1), 1)), `"value"`, `"gasPrice": "0x174876e8000", "value"`, 1),
			review, "fee-excessive request-remark", "-2 USDC", "can come to 0.64 ETH",
		},
	})
}

func TestAFoundryFileIsReservedUntilItsLastNonceIsUsed(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	first := w.withNonce(pay(50), 0)
	second := w.withNonce(pay(30), 1)
	w.allowed(foundryFile(first, second))
	w.allowed(foundryFile(first, second))
	w.expectLeft(usdc, 20)

	// A rival for one nonce leaves the other transaction standing, so it counts beside the file.
	gt.Expect(t, w.guard.Check(t, fromWallet(w.withNonce(pay(21), 1))), review, "spend-limit")

	w.pass(72 * time.Hour)
	w.catchUp()
	w.expectLeft(usdc, 20)

	w.post(w.withNonce(pay(1), 0), 1)
	w.catchUp()
	w.expectLeft(usdc, 19)
	w.post(w.withNonce(pay(1), 0), 1)
	w.catchUp()
	w.pass(time.Hour)
	w.awaitLeft(usdc, 98)
}

func TestAFoundryFileThatIsSentCountsOnce(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	transactions := []gt.Tx{w.withNonce(pay(60), 0), w.withNonce(pay(30), 1)}
	w.allowed(foundryFile(transactions...))
	for _, tx := range transactions {
		if !w.throughGate(tx) {
			t.Fatalf("the gate stops nonce %d", *tx.Nonce)
		}
		w.expectLeft(usdc, 10)
		w.node.Mine()
		w.catchUp()
		w.expectLeft(usdc, 10)
	}
	w.pass(25 * time.Hour)
	w.awaitLeft(usdc, 100)
}

func TestAFoundryFileThatIsSentUnwatchedStillCounts(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	w.allowed(foundryFile(w.withNonce(pay(60), 0), w.withNonce(pay(30), 1)))
	w.node.Mined(t, pay(60))
	w.node.Mined(t, pay(30))
	w.pass(time.Hour)
	w.expectLeft(usdc, 10)
}

// A file's transactions stay valid at their nonces, whatever is paid with other nonces meanwhile.
func TestAFoundryFileKeepsItsShareFromTheSameCallElsewhere(t *testing.T) {
	t.Parallel()
	for name, ask := range map[string]func(*watched){
		"requests with no nonce": func(w *watched) {
			w.allowed(pay(25))
			w.allowed(pay(25))
		},
		"another file": func(w *watched) {
			w.allowed(foundryFile(w.withNonce(pay(25), 0), w.withNonce(pay(25), 1)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := capped(t, funded(t), usdc, "")
			held := []gt.Tx{w.withNonce(pay(25), 2), w.withNonce(pay(25), 3)}
			w.allowed(foundryFile(held...))
			ask(w)
			for range 2 {
				w.post(pay(25), 1)
				w.catchUp()
			}
			w.pass(expired)
			w.catchUp()
			w.expectLeft(usdc, 0)
			w.expectAlerts()
		})
	}
}

func TestAFoundryFileTakesNoOtherReservation(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]time.Duration{"in time": 0, "late": expired, "hours late": 3 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := capped(t, funded(t), usdc, "")
			transactions := []gt.Tx{w.withNonce(pay(30), 0), w.withNonce(pay(20), 1)}
			if wait == 0 {
				w.allowed(pay(30))
			}
			w.allowed(foundryFile(transactions...))
			if wait > 0 {
				w.pass(wait)
				w.allowed(pay(30))
			}
			w.post(transactions[0], 1)
			w.catchUp()
			w.expectLeft(usdc, 20)
			w.post(transactions[1], 1)
			w.catchUp()
			// The request with no nonce can still be signed.
			w.expectLeft(usdc, 20)
		})
	}
}

func TestAFoundryFileThatIsSentHoursLateCountsOnce(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	first := w.withNonce(pay(40), 0)
	w.allowed(foundryFile(first, w.withNonce(pay(20), 1)))
	w.pass(3 * time.Hour)
	w.post(first, 1)
	w.expectSaid(w.expectAlerts("unchecked-transaction"), "had expired")
	w.expectLeft(usdc, 40)
}
