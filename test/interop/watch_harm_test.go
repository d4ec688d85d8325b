//go:build interop

package interop

import (
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func (w watch) expectCritical(alert verdict.Alert, wallet common.Address, words string) {
	w.t.Helper()
	if alert.Severity != verdict.Critical || alert.Wallet == nil || *alert.Wallet != wallet || !strings.Contains(alert.Message, words) {
		w.t.Errorf("want a critical alert about %s that says %q, got %+v", wallet, words, alert)
	}
}

// theft is a transaction that is ready to be sent, and what its alert must say.
type theft struct {
	victim     common.Address
	post       func()
	code, says string
}

var thefts = map[string]func(m *mainnet) theft{
	"a stolen key": func(m *mainnet) theft {
		agent := m.newWallet()
		post := func() { m.post(agent.Account, approve(usdc, stranger, abi.MaxUint256)) }
		return theft{victim: agent.Address, post: post, code: "unchecked-transaction", says: "USDC"}
	},
	"a user operation": func(m *mainnet) theft {
		a := m.newSmartAccount(entryPoint07)
		bundle := a.next(transfer(usdc, stranger, dollars(1e6))).handle(relayer.Address)
		return theft{victim: a.address, post: func() { m.post(relayer, bundle) }, code: "unchecked-transaction", says: "USDC"}
	},
	"an authorisation in another's transaction": func(m *mainnet) theft {
		agent := m.newWallet()
		authorisation := must(types.SignSetCode(agent.Key, types.SetCodeAuthorization{ChainID: *uint256.NewInt(1), Address: multicall3}))
		post := func() {
			m.postSigned(relayer, &types.SetCodeTx{
				ChainID:   uint256.NewInt(1),
				Nonce:     m.nonce(relayer.Address),
				To:        stranger,
				Gas:       200_000,
				GasFeeCap: uint256.NewInt(gasPrice),
				AuthList:  []types.SetCodeAuthorization{authorisation},
			})
		}
		return theft{victim: agent.Address, post: post, code: "unchecked-transaction", says: "never asked"}
	},
	"a Safe's new owner": func(m *mainnet) theft {
		s := m.newSafe(safe141)
		execution := s.exec(s.next(call(s.address, "addOwnerWithThreshold(address,uint256)", stranger, 1)))
		return theft{victim: s.address, post: func() { m.post(relayer, execution) }, code: "safe-owner-change", says: "owner"}
	},
}

// With -v it prints how long each alert took.
func TestTheftIsAlertedBeforeItIsMined(t *testing.T) {
	for name, prepare := range thefts {
		for _, over := range []transport{overWebSocket, overHTTP} {
			onMainnet(t).run(name+"/"+string(over), func(m *mainnet) {
				theft := prepare(m)
				w := m.startWatching(over)
				m.inOneBlock(func() {
					sent := time.Now()
					theft.post()
					w.until("an alert", func() bool { return len(w.alerts()) > 0 })
					m.t.Logf("alerted %s after it was sent", time.Since(sent).Round(time.Millisecond))
				})
				alert := w.expectAlerts(theft.code)[0]
				w.expectCritical(alert, theft.victim, theft.says)
				if p := w.progress(alert.VerdictID); p.State != verdict.Mined {
					m.t.Errorf("the state is %+v, want mined", p)
				}
			})
		}
	}
}

// The two watchers race to report it.
func TestTheftThatIsMinedAtOnce(t *testing.T) {
	for name, prepare := range thefts {
		onMainnet(t).run(name, func(m *mainnet) {
			theft := prepare(m)
			w := m.startWatching(overHTTP)
			m.inOneBlock(theft.post)
			w.expectCritical(w.expectAlerts(theft.code)[0], theft.victim, theft.says)
		})
	}
}

func TestWatchedModules(t *testing.T) {
	for _, release := range []safeRelease{safe130, safe141, safe150} {
		onMainnet(t).run(release.version, func(m *mainnet) {
			treasury := m.newSafe(release)
			payroll := m.newKey("payroll")
			rogue := m.newKey("rogue")
			m.trust("payroll", payroll.Address)
			m.send(relayer, gt.Tx{To: payroll.Address, Value: ether(1)}, gt.Tx{To: rogue.Address, Value: ether(1)})
			treasury.propose(
				call(treasury.address, "enableModule(address)", payroll.Address),
				call(treasury.address, "enableModule(address)", rogue.Address),
			).execute()
			watching := m.startWatching(overWebSocket)
			asModule := func(tx gt.Tx) gt.Tx {
				return call(treasury.address, "execTransactionFromModule(address,uint256,bytes,uint8)", tx.To, tx.Value, tx.Data, 0)
			}
			tokens := asModule(transfer(usdc, friend, dollars(25)))
			coin := asModule(gt.Tx{To: friend, Value: ether(2)})

			m.send(payroll, tokens, coin)
			watching.expectAlerts()
			m.send(rogue, tokens, coin)
			alerts := watching.expectAlerts("unexpected-outflow", "unexpected-outflow")
			watching.expectCritical(alerts[0], treasury.address, "25 USDC")
			watching.expectCritical(alerts[1], treasury.address, "2 ETH")

			m.send(payroll, asModule(transfer(usdc, friend, dollars(900_000))))
			watching.expectAlerts("unexpected-outflow", "unexpected-outflow", "spend-limit")
		})
	}
}
