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
	run := func(c dailyCase, name string, play func(d *dailyRun)) {
		m.run(fmt.Sprintf("%02d %s", c.operation, name), func(m *mainnet) {
			m.trusted = nil
			for _, address := range c.trusted {
				m.trust(contractNames[address], address)
			}
			d := &dailyRun{mainnet: m, watched: true}
			play(d)
			d.watch.expectQuiet(d.executed...)
		})
	}
	for _, c := range dailyCases {
		run(c, c.name, func(d *dailyRun) {
			w := d.newWallet()
			d.me = w.Address
			d.sender = w
			if c.calls != nil {
				c.calls(d)
			} else {
				c.byKey(d, w)
			}
		})
		if c.calls != nil {
			run(c, c.name+", sponsored", func(d *dailyRun) {
				a := d.newSmartAccount(entryPoint07)
				d.me = a.address
				d.sender = sponsoredAccount{a}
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
	before := w.m.after(10 * time.Minute)
	nonce := common.BigToHash(big.NewInt(number))
	data, settle := w.signedPayment(payee, price, 0, before, nonce)
	p := w.proposeSigning(data, nil)
	return w.m.allowed(p), settle(sign(w.Account, p.digest))
}

func TestWatchedPayments(t *testing.T) {
	for name, settle := range map[string]func(m *mainnet, calls []gt.Tx){
		"in one block":       func(m *mainnet, calls []gt.Tx) { m.inOneBlock(func() { m.post(relayer, calls...) }) },
		"in one transaction": func(m *mainnet, calls []gt.Tx) { m.send(relayer, aggregate(calls...)) },
		"in reverse order": func(m *mainnet, calls []gt.Tx) {
			slices.Reverse(calls)
			m.send(relayer, calls...)
		},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newWallet()
			w := m.startWatching(overWebSocket)
			var verdicts []*verdict.Verdict
			var calls []gt.Tx
			for i, price := range []int64{5, 5, 1, 20} {
				v, tx := agent.purchase(friend, cents(price), int64(i))
				verdicts = append(verdicts, v)
				calls = append(calls, tx)
			}
			settle(m, calls)
			w.expectQuiet(verdicts...)
		})
	}
}

func TestWatchedSwapsWhileThePriceMoves(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	watching := m.startWatching(overWebSocket)
	// Another trader moves the price by the given trade, and afterwards moves it back.
	trade := func(in, out common.Address, amount *big.Int) {
		swap := call(swapRouter02, exactInputSingle02, list{in, out, poolFee, relayer.Address, amount, 0, 0})
		m.send(relayer, approve(in, swapRouter02, amount), swap)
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
	watching.expectQuiet(verdicts...)
}

// TestWatchedBatch asks about calls, and leaves it to the wallet how they are sent.
func TestWatchedBatch(t *testing.T) {
	calls := func(from common.Address) []gt.Tx {
		return append(sellUSDC(from), gt.Tx{To: friend, Value: milliether(5)})
	}
	run := func(name string, delegated bool, send func(m *mainnet, agent eoa, awaitSeen func(common.Hash))) {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newWallet()
			m.trustDelegate("Simple7702Account", simple7702)
			if delegated {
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
		authorization := object{"address": simple7702, "chainId": 1, "nonce": m.nonce(agent.Address) + 1}
		m.allowed(proposal{wallet: agent.Address, request: object{"chainId": 1, "from": agent.Address, "authorization": authorization}})
		batch := gt.Tx{To: agent.Address, Data: entryPoint08.execute(calls(agent.Address)...)}
		_, signed := agent.proposeRaw(batch, object{"authorizationList": agent.authorize(simple7702)})
		signed.execute()
	})
	// EntryPoint 0.6 is left out, because a batch of its account carries no value.
	for _, e := range entryPoints[1:] {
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
			first := m.newSmartAccount(e)
			second := m.newSmartAccount(e)
			watching := m.startWatching(overWebSocket)
			var verdicts []*verdict.Verdict
			for _, calls := range [][]gt.Tx{
				{transfer(usdc, friend, dollars(25))},
				sellUSDC(first.address),
				{{To: friend, Value: ether(1)}},
			} {
				p := first.propose(calls...)
				verdicts = append(verdicts, m.allowed(p))
				p.execute()
			}

			var bundle list
			for _, a := range []smartAccount{first, second} {
				pay := transfer(usdc, friend, dollars(30))
				verdicts = append(verdicts, m.allowed(a.propose(pay)))
				bundle = append(bundle, a.next(pay).signed)
			}
			m.send(relayer, e.handleOps(bundle...))
			watching.expectQuiet(verdicts...)
		})
	}
}

func TestWatchedSafe(t *testing.T) {
	for _, release := range []safeRelease{safe130, safe141, safe150} {
		for name, asks := range map[string]bool{"asked about": true, "not asked about": false} {
			onMainnet(t).run(release.version+"/"+name, func(m *mainnet) {
				treasury := m.newSafe(release)
				watching := m.startWatching(overWebSocket)
				var verdicts []*verdict.Verdict
				signed := func(ahead uint64, calls ...gt.Tx) gt.Tx {
					tx := treasury.next(calls...)
					tx.nonce += ahead
					if asks {
						verdicts = append(verdicts, m.allowed(treasury.proposeTx(tx)))
					}
					return treasury.exec(tx)
				}
				m.send(relayer, signed(0, transfer(usdc, friend, dollars(25))))
				m.send(relayer, signed(0, gt.Tx{To: friend, Value: ether(1)}))
				m.send(relayer, signed(0, append(sellUSDC(treasury.address), gt.Tx{To: friend, Value: milliether(5)})...))
				m.inOneBlock(func() {
					m.post(relayer, signed(0, gt.Tx{To: friend, Value: ether(2)}), signed(1, transfer(usdc, friend, dollars(26))))
				})
				watching.expectQuiet(verdicts...)
				m.send(relayer, aggregate(signed(0, transfer(usdc, friend, dollars(27)))))
				watching.expectQuiet(verdicts...)
			})
		}
	}
}
