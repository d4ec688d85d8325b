//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// TestWatchedDay is the daily table with the watchers on: nothing in it may raise an alert.
func TestWatchedDay(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	run := func(c dailyCase, name string, play func(d *day)) {
		m.run(fmt.Sprintf("%02d %s", c.operation, name), func(m *mainnet) {
			m.trusted = nil
			for _, address := range c.trusted {
				m.trust(contractNames[address], address)
			}
			d := &day{mainnet: m, watched: true}
			play(d)
			d.watch.expectQuiet(d.executed...)
		})
	}
	for _, c := range dailyCases {
		run(c, c.name, func(d *day) {
			w := d.newWallet()
			if d.me, d.sender = w.Address, w; c.calls != nil {
				c.calls(d)
			} else {
				c.byKey(d, w)
			}
		})
		if c.calls != nil {
			run(c, c.name+", sponsored", func(d *day) {
				a := d.newSmartAccount(entryPoint07)
				d.me, d.sender = a.address, sponsoredAccount{a}
				c.calls(d)
			})
		}
	}
}

// aggregate makes the calls through Multicall3.
func aggregate(calls ...gt.Tx) gt.Tx {
	var tuples list
	for _, tx := range calls {
		tuples = append(tuples, list{tx.To, false, tx.Data})
	}
	return call(multicall3, "aggregate3((address,bool,bytes)[])", tuples)
}

// purchase asks about an x402 payment, and returns the call that settles it.
func (w eoa) purchase(payee common.Address, price *big.Int, number int64) (*verdict.Verdict, gt.Tx) {
	before, nonce := w.m.after(10*time.Minute), common.BigToHash(big.NewInt(number))
	p := w.proposeSigning(
		typedData(usdcDomain, object{"from": w.Address, "to": payee, "value": price.String(), "validAfter": 0, "validBefore": before, "nonce": nonce},
			"TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"), nil)
	settle := withVRS(usdc, "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)", w.Address, payee, price, 0, before, nonce)
	return w.m.allowed(p), settle(sign(w.Account, p.digest))
}

func TestWatchedPayments(t *testing.T) {
	for name, settle := range map[string]func(m *mainnet, calls []gt.Tx){
		"in one block":       func(m *mainnet, calls []gt.Tx) { m.inOneBlock(func() { m.post(relayer, calls...) }) },
		"in one transaction": func(m *mainnet, calls []gt.Tx) { m.send(relayer, aggregate(calls...)) },
		"in reverse order":   func(m *mainnet, calls []gt.Tx) { slices.Reverse(calls); m.send(relayer, calls...) },
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newWallet()
			w := m.startWatching(overWebSocket)
			var verdicts []*verdict.Verdict
			var calls []gt.Tx
			for i, price := range []int64{5, 5, 1, 20} {
				v, tx := agent.purchase(friend, cents(price), int64(i))
				verdicts, calls = append(verdicts, v), append(calls, tx)
			}
			settle(m, calls)
			w.expectQuiet(verdicts...)
		})
	}
}

func TestWatchedSwapsWhileThePriceMoves(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	w := m.startWatching(overWebSocket)
	// Another trader moves the price by the given trade, and afterwards moves it back.
	trade := func(in, out common.Address, amount *big.Int) {
		m.send(relayer, approve(in, swapRouter02, amount), call(swapRouter02, exactInputSingle02, list{in, out, poolFee, relayer.Address, amount, 0, 0}))
	}
	m.send(relayer, mintTo(usdc, relayer.Address, dollars(51_400)))
	toETH := call(swapRouter02, "multicall(uint256,bytes[])", never, list{
		calldata(exactInputSingle02, list{usdc, weth, poolFee, addressThis, dollars(100), for100USDC, 0}),
		calldata("unwrapWETH9(uint256,address)", for100USDC, agent.Address),
	})
	var verdicts []*verdict.Verdict
	swap := func(tx gt.Tx, meanwhile func()) {
		p := agent.propose(tx)
		verdicts = append(verdicts, m.allowed(p))
		meanwhile()
		p.execute()
	}
	swap(approve(usdc, swapRouter02, dollars(200)), func() {})
	for _, tx := range []gt.Tx{sellUSDC(agent.Address)[1], toETH} {
		swap(tx, func() { trade(usdc, weth, dollars(25_700)) })
	}
	swap(buyUSDC(universal2, msgSender, cents(2549)), func() { trade(weth, usdc, ether(20)) })
	w.expectQuiet(verdicts...)
}

// TestWatchedBatch asks about calls, and leaves it to the wallet how they are sent.
func TestWatchedBatch(t *testing.T) {
	calls := func(from common.Address) []gt.Tx {
		return append(sellUSDC(from), gt.Tx{To: friend, Value: milliether(5)})
	}
	run := func(name string, delegated bool, send func(m *mainnet, agent eoa, awaitSeen func(common.Hash))) {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newWallet()
			if m.trust("Simple7702Account", simple7702); delegated {
				agent.delegate(simple7702).execute()
			}
			w := m.startWatching(overWebSocket)
			v := m.allowed(agent.propose(calls(agent.Address)...))
			send(m, agent, func(hash common.Hash) {
				w.until("it to be seen", func() bool {
					seen := w.progress(v.ID).TxHash
					return seen != nil && *seen == hash
				})
			})
			w.expectQuiet(v)
		})
	}
	run("call by call", false, func(m *mainnet, agent eoa, _ func(common.Hash)) { m.send(agent.Account, calls(agent.Address)...) })
	run("call by call in one block", false, func(m *mainnet, agent eoa, awaitSeen func(common.Hash)) {
		m.inOneBlock(func() {
			for _, tx := range calls(agent.Address) {
				awaitSeen(m.post(agent.Account, tx))
			}
		})
	})
	run("through an EIP-7702 self-call", true, func(m *mainnet, agent eoa, _ func(common.Hash)) {
		m.send(agent.Account, gt.Tx{To: agent.Address, Data: entryPoint08.execute(calls(agent.Address)...)})
	})
	run("through a self-call that also delegates", false, func(m *mainnet, agent eoa, _ func(common.Hash)) {
		m.allowed(proposal{wallet: agent.Address, request: object{
			"chainId": 1, "from": agent.Address, "authorization": object{"address": simple7702, "chainId": 1, "nonce": m.nonce(agent.Address) + 1},
		}})
		batch := gt.Tx{To: agent.Address, Data: entryPoint08.execute(calls(agent.Address)...)}
		_, signed := agent.proposeRaw(batch, object{"authorizationList": agent.authorize(simple7702)})
		signed.execute()
	})
	for _, e := range entryPoints[1:] { // in 0.6 a batch carries no value
		onMainnet(t).run("as a user operation of "+e.version, func(m *mainnet) {
			a := m.newSmartAccount(e)
			a.propose(transfer(usdc, friend, dollars(1))).execute()
			w := m.startWatching(overWebSocket)
			v := m.allowed(eoa{Account: devnet.Account{Address: a.address}}.propose(calls(a.address)...))
			a.propose(calls(a.address)...).execute()
			w.expectQuiet(v)
		})
	}
}

func TestWatchedUserOperations(t *testing.T) {
	for _, e := range entryPoints {
		onMainnet(t).run(e.version, func(m *mainnet) {
			first, second := m.newSmartAccount(e), m.newSmartAccount(e)
			w := m.startWatching(overWebSocket)
			var verdicts []*verdict.Verdict
			for _, calls := range [][]gt.Tx{{transfer(usdc, friend, dollars(25))}, sellUSDC(first.address), {{To: friend, Value: ether(1)}}} {
				p := first.propose(calls...)
				verdicts = append(verdicts, m.allowed(p))
				p.execute()
			}

			var bundle list
			for _, a := range []smartAccount{first, second} {
				pay := transfer(usdc, friend, dollars(30))
				verdicts, bundle = append(verdicts, m.allowed(a.propose(pay))), append(bundle, a.next(pay).signed)
			}
			m.send(relayer, call(e.address, "handleOps("+e.operationType()+"[],address)", bundle, relayer.Address))
			w.expectQuiet(verdicts...)
		})
	}
}

func TestWatchedSafe(t *testing.T) {
	for _, release := range []safeRelease{safe130, safe141, safe150} {
		for name, asks := range map[string]bool{"asked about": true, "not asked about": false} {
			onMainnet(t).run(release.version+"/"+name, func(m *mainnet) {
				s := m.newSafe(release)
				w := m.startWatching(overWebSocket)
				var verdicts []*verdict.Verdict
				signed := func(ahead uint64, calls ...gt.Tx) gt.Tx {
					tx := s.next(calls...)
					if tx.nonce += ahead; asks {
						verdicts = append(verdicts, m.allowed(s.proposeTx(tx)))
					}
					return s.exec(tx)
				}
				m.send(relayer, signed(0, transfer(usdc, friend, dollars(25))))
				m.send(relayer, signed(0, gt.Tx{To: friend, Value: ether(1)}))
				m.send(relayer, signed(0, append(sellUSDC(s.address), gt.Tx{To: friend, Value: milliether(5)})...))
				m.inOneBlock(func() {
					m.post(relayer, signed(0, gt.Tx{To: friend, Value: ether(2)}), signed(1, transfer(usdc, friend, dollars(26))))
				})
				w.expectQuiet(verdicts...)
				m.send(relayer, aggregate(signed(0, transfer(usdc, friend, dollars(27)))))
				w.expectQuiet(verdicts...)
			})
		}
	}
}
