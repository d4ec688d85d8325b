package scenarios

import (
	"fmt"
	"math/big"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store/ledger"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func pay(n int64) gt.Tx { return gt.Call(usdc, transfer, friend, dollars(n)) }

func limitOn(asset any, bounds string) string { return fmt.Sprintf(`{asset: "%v", %s}`, asset, bounds) }

// funded is a chain on which the wallet holds 1000 USDC.
func funded(t *testing.T) gt.Node {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	return node
}

// pass lets time go by, for the guard and on the chain.
func pass(t *testing.T, node gt.Node, guard *gt.Guard, by time.Duration) {
	t.Helper()
	guard.Clock.Advance(by)
	gt.Must(t, node.MineAfter(by))
}

// payment is an EIP-3009 authorisation, as x402 has an agent sign.
func payment(to common.Address, amount *big.Int, nonce int) string {
	return fmt.Sprintf(`{"typedData": {
		"domain": {"name": "USDC", "chainId": 1337, "verifyingContract": %q}, "primaryType": "TransferWithAuthorization",
		"types": {"TransferWithAuthorization": [
			{"name": "from", "type": "address"}, {"name": "to", "type": "address"}, {"name": "value", "type": "uint256"},
			{"name": "validAfter", "type": "uint256"}, {"name": "validBefore", "type": "uint256"}, {"name": "nonce", "type": "bytes32"}]},
		"message": {"from": %q, "to": %q, "value": "%s", "validAfter": 0, "validBefore": %d, "nonce": "0x%064x"}}}`,
		usdc, wallet, to, amount, time.Now().Add(time.Minute).Unix(), nonce)
}

func TestConcurrentRequestsCannotPassACapTogether(t *testing.T) {
	t.Parallel()
	node := funded(t)
	dir := home.Home(t.TempDir())
	config := gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 100"))
	guard := gt.StartIn(t, dir, config)
	var (
		authorised atomic.Int32
		callers    sync.WaitGroup
	)
	for i := range 50 {
		callers.Go(func() {
			request := []any{pay(7), payment(friend, dollars(7), i)}[i%2]
			if guard.Check(t, request).Authorises {
				authorised.Add(1)
			}
		})
	}
	callers.Wait()
	if authorised.Load() != 14 {
		t.Errorf("%d payments of 7 were authorised under a cap of 100", authorised.Load())
	}

	gt.Must(t, guard.Stop())
	guard = gt.StartIn(t, dir, config)
	gt.Expect(t, guard.Check(t, pay(3)), review, "spend-limit")
	gt.Expect(t, guard.Check(t, pay(2)), safe)
}

func TestDefaultBudget(t *testing.T) {
	t.Parallel()
	t.Run("splitting", func(t *testing.T) {
		node := funded(t)
		guard := gt.Start(t, gt.LocalConfig(node.URL))
		for range 5 {
			gt.Expect(t, guard.Check(t, pay(50)), safe)
			node.Mined(t, pay(50))
		}
		gt.Expect(t, guard.Check(t, pay(1)), review, "spend-limit")
	})
	t.Run("reservations do not grow it", func(t *testing.T) {
		guard := gt.Start(t, gt.LocalConfig(funded(t).URL))
		gt.Expect(t, guard.Check(t, pay(250)), safe)
		gt.Expect(t, guard.Check(t, pay(1)), review, "spend-limit")
	})
	t.Run("a token comes back", func(t *testing.T) {
		node := funded(t)
		gift := devnet.At("TaxToken")
		guard := gt.Start(t, gt.LocalConfig(node.URL)+fmt.Sprintf("trusted: [{address: %s}]", gift))
		batch := map[string][]gt.Tx{"calls": {pay(251), gt.Call(gift, mint, wallet, ether(1e6))}}
		gt.Expect(t, guard.Check(t, batch), review, "spend-limit")
	})
	t.Run("wrapping", func(t *testing.T) {
		node := funded(t)
		node.Mined(t, gt.Call(weth, "deposit()").Paying(ether(90)))
		guard := gt.Start(t, gt.LocalConfig(node.URL))
		gt.Expect(t, guard.Check(t, gt.Call(weth, transfer, friend, ether(20))), safe)
		gt.Expect(t, guard.Check(t, gt.Tx{To: friend, Value: ether(4)}), safe)
		gt.Expect(t, guard.Check(t, gt.Call(weth, transfer, friend, ether(1))), review, "spend-limit")
	})
	t.Run("what does not count", func(t *testing.T) {
		node := funded(t)
		const config = "chains: {local: {id: 1337, rpc: %q, wrapped: %s}}\nwallets: [{address: %s}, {address: %s}]"
		guard := gt.Start(t, gt.Config(config, node.URL, weth, wallet, friend))
		dry := gt.Call(usdc, transfer, stranger, dollars(250))
		dry.DryRun = true
		wrap := gt.Call(weth, "deposit()").Paying(ether(90))
		for _, tx := range []gt.Tx{pay(900), wrap, dry, dry, gt.Call(usdc, transfer, stranger, dollars(250))} {
			tx.From = wallet
			gt.Expect(t, guard.Check(t, tx), safe)
		}
	})
}

func TestLimits(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Mined(t, gt.Call(weth, "deposit()").Paying(ether(50)))
	start := func(t *testing.T, more string) *gt.Guard {
		t.Helper()
		limits := []string{limitOn(usdc, "per_request: 60, per_day: 100, hard_cap: 500"), limitOn("native", "per_day: 1.5")}
		return gt.Start(t, gt.LocalConfig(node.URL, limits...)+more)
	}
	t.Run("bounds", func(t *testing.T) {
		runScenarios(t, start(t, ""), map[string]scenario{
			"within":            {pay(60), safe, "", "-60 USDC", ""},
			"over one request":  {pay(61), review, "spend-limit", "-61 USDC", "limit of 60 USDC for one request"},
			"over the hard cap": {pay(501), reject, "spend-limit", "-501 USDC", "hard cap of 500"},
		})
	})
	t.Run("the wrapped coin is the coin", func(t *testing.T) {
		guard := start(t, "")
		gt.Expect(t, guard.Check(t, gt.Tx{To: friend, Value: ether(1)}), safe)
		gt.Expect(t, guard.Check(t, gt.Call(weth, transfer, friend, ether(1))), review, "spend-limit")
	})
	t.Run("one nonce is one reservation", func(t *testing.T) {
		guard := start(t, "")
		first := pay(60)
		second := pay(41)
		first.Nonce = new(uint64(50))
		second.Nonce = new(uint64(51))
		for _, request := range []any{first, first, payment(friend, dollars(40), 1), payment(friend, dollars(40), 1)} {
			gt.Expect(t, guard.Check(t, request), safe)
		}
		gt.Expect(t, guard.Check(t, payment(friend, dollars(1), 2)), review, "spend-limit")
		gt.Expect(t, guard.Check(t, second), review, "spend-limit")
	})
	t.Run("a signed transfer counts, whoever settles it", func(t *testing.T) {
		transfer := fmt.Sprintf(`{"typedData": {
			"domain": {"name": "Permit2", "chainId": 1337, "verifyingContract": %q}, "primaryType": "PermitTransferFrom",
			"types": {"TokenPermissions": [{"name": "token", "type": "address"}, {"name": "amount", "type": "uint256"}],
				"PermitTransferFrom": [{"name": "permitted", "type": "TokenPermissions"}, {"name": "spender", "type": "address"},
					{"name": "nonce", "type": "uint256"}, {"name": "deadline", "type": "uint256"}]},
			"message": {"permitted": {"token": %q, "amount": 501000000}, "spender": %q, "nonce": 1, "deadline": 9999999999}}}`,
			chain.Permit2, usdc, gadget)
		guard := start(t, fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, chain.Permit2))
		gt.Expect(t, guard.Check(t, transfer), reject, "spend-limit")
	})
	t.Run("an allowance counts once, when it is given", func(t *testing.T) {
		guard := start(t, "policy: {severity: {approval-unknown-spender: note}}")
		allow := gt.Call(usdc, approve, gadget, dollars(60))
		gt.Expect(t, guard.Check(t, allow), safe, "approval-unknown-spender")
		gt.Expect(t, guard.Check(t, pay(41)), review, "spend-limit")
		node.Mined(t, allow)
		pull := devnet.Calldata("transferFrom(address,address,uint256)", wallet, friend, dollars(60))
		gt.Expect(t, guard.Check(t, gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(pull))), safe, "call-undescribed")
		gt.Expect(t, guard.Check(t, pay(40)), safe)
	})
}

func TestWhatComesInOffsetsNothing(t *testing.T) {
	t.Parallel()
	node := funded(t)
	vault := devnet.At("Vault")
	node.Do(t, vault, "hold(address)", usdc)
	node.Do(t, usdc, transfer, vault, dollars(900))
	node.Do(t, vault, mint, wallet, dollars(900))
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", friend, vault)
	guard := gt.Start(t, gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 50"))+trusted)
	redeem := func(n int64, to common.Address) gt.Tx {
		return gt.Call(vault, "redeem(uint256,address,address)", dollars(n), to, wallet)
	}
	batch := func(calls ...gt.Tx) any { return map[string][]gt.Tx{"calls": calls} }
	const sharesGo = "-900 SAVE"
	runScenarios(t, guard, map[string]scenario{
		"a redemption": {redeem(900, wallet), safe, "", sharesGo + ", 900 USDC", ""},
		"and a payment from it": {
			batch(redeem(900, wallet), pay(901)),
			review, "spend-limit", sharesGo + ", -1 USDC", "901 USDC would leave",
		},
		"and a gift back": {
			batch(redeem(900, wallet), gt.Call(usdc, transfer, vault, dollars(900))),
			review, "spend-limit", sharesGo, "900 USDC would leave",
		},
		"after a gift": {
			batch(gt.Call(usdc, transfer, vault, dollars(100)), redeem(900, wallet)),
			review, "spend-limit", "800 USDC, " + sharesGo, "",
		},
		"for another": {
			batch(redeem(900, friend), pay(1)),
			review, "spend-limit", sharesGo + ", -1 USDC", "900 SAVE would leave",
		},
		"nearly all for another": {
			batch(redeem(1, wallet), redeem(899, friend)),
			review, "spend-limit", sharesGo + ", 1 USDC", "900 SAVE would leave",
		},
	})
}

func TestOnlyAPaymentThatIsMadeMakesAnAddressFamiliar(t *testing.T) {
	t.Parallel()
	node := funded(t)
	dir := home.Home(t.TempDir())
	guard := gt.StartIn(t, dir, gt.LocalConfig(node.URL))
	twin := friend
	twin[10]++
	toTwin := gt.Call(usdc, transfer, twin, dollars(1))
	toTwin.DryRun = true
	expectTwin := func(decision verdict.Decision, codes ...string) {
		t.Helper()
		gt.Expect(t, guard.Check(t, toTwin), decision, codes...)
	}

	dry := pay(1)
	dry.DryRun = true
	for _, tx := range []gt.Tx{dry, pay(0), pay(900)} {
		guard.Check(t, tx)
		expectTwin(safe)
	}
	// While the first may still be sent, one of the two is wrong. Once it has lapsed, it is forgotten.
	guard.Check(t, pay(1))
	expectTwin(review, "address-poisoning")
	pass(t, node, guard, verdict.Lifetime+time.Minute)
	expectTwin(safe)

	guard.Check(t, pay(1))
	node.Mined(t, pay(1))
	pass(t, node, guard, 2*ledger.Day)
	expectTwin(review, "address-poisoning")

	gt.Must(t, guard.Stop())
	guard = gt.StartAt(t, dir, guard.Clock, gt.LocalConfig(node.URL))
	expectTwin(review, "address-poisoning")
	if v := guard.Check(t, toTwin); !strings.Contains(v.Findings[0].Message, twin.Hex()+" starts and ends like "+friend.Hex()) {
		t.Errorf("the finding does not show both addresses: %s", v.Findings[0].Message)
	}

	gt.Must(t, guard.Stop())
	guard = gt.StartIn(t, dir, gt.LocalConfig(node.URL)+fmt.Sprintf("trusted: [{address: %s}]", friend))
	expectTwin(reject, "address-poisoning")
}
