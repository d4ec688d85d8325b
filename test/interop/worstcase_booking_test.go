//go:build interop

package interop

import (
	"bytes"
	"math/big"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// What is mined must be booked in full, and no later than its reservation ends.

const withoutTraces = "poll: 50ms, trace_blocks: false"

func TestAPaymentExplainsNoMoreCoinThanItsAmount(t *testing.T) {
	m := onMainnet(t)
	treasury := m.newSafe(safe141)
	module := m.newKey("module")
	m.trust("Module", module.Address)
	m.trust("Friend", friend)
	m.send(relayer, gt.Tx{To: module.Address, Value: ether(1)})
	treasury.propose(call(treasury.address, "enableModule(address)", module.Address)).execute()
	watch := m.watchThrough(betweenBlocks(t), withoutTraces)

	payment := treasury.next(gt.Tx{To: friend, Value: ether(100)})
	m.allowed(treasury.proposeTx(payment))
	execution := treasury.exec(payment)
	m.inOneBlock(func() {
		m.post(relayer, execution)
		m.post(module, call(treasury.address, "execTransactionFromModule(address,uint256,bytes,uint8)", stranger, ether(4), nil, 0))
	})
	alerts := watch.expectAlerts("unexpected-outflow")
	watch.expectCritical(alerts[0], treasury.address, "4 ETH")
}

// A refund goes by the gas that is used, which no simulation knows exactly.
func TestARefundAboveItsSimulationRaisesNoAlarm(t *testing.T) {
	for name, chainKeys := range map[string]string{"with traces": "poll: 50ms", "without traces": withoutTraces} {
		onMainnet(t).run(name, func(m *mainnet) {
			treasury := m.newSafe(safe141)
			payee := m.newKey("payee").Address
			m.trust("Payee", payee)
			m.trust("Friend", friend)
			m.policy = object{"severity": object{"safe-gas-refund": "note"}}
			m.send(relayer, gt.Tx{To: payee, Value: common.Big1})
			watch := m.watchThrough(betweenBlocks(m.t), chainKeys)

			var executions []gt.Tx
			for i := range uint64(2) {
				tx := treasury.next(gt.Tx{To: payee, Value: milliether(1)})
				tx.nonce += i
				tx.safeTxGas = 100_000
				tx.baseGas = 50_000
				tx.gasPrice = gasPrice
				tx.refundReceiver = friend
				m.allowed(treasury.proposeTx(tx))
				executions = append(executions, treasury.exec(tx))
			}
			// Paying the payee now takes a few hundred more gas.
			m.rpc(nil, "anvil_setCode", payee, hexutil.Bytes(bytes.Repeat([]byte{0x5b}, 500)))
			m.inOneBlock(func() { m.post(relayer, executions...) })
			watch.expectAlerts()
		})
	}
}

// A trusted module may pay a little more than it did in the simulation, as when it goes by a price.
func TestTracedCoinAboveItsSimulationRaisesNoAlarm(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	treasury := m.newSafe(safe141)
	module := m.newKey("module").Address
	m.trust("Module", module)
	m.trust("Friend", friend)
	payroll := func(amount *big.Int) {
		m.ambush(module, call(treasury.address, "execTransactionFromModule(address,uint256,bytes,uint8)", friend, amount, nil, 0), 0)
	}
	payroll(ether(100))
	treasury.propose(call(treasury.address, "enableModule(address)", module)).execute()
	watch := m.startWatching(overHTTP)

	p := agent.propose(call(module, "pay()"))
	v := m.allowed(p)
	payroll(ether(101))
	p.execute()
	watch.expectQuiet(v)
}

func TestAPayoutThatWaitsForHoursStillCounts(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	payout := m.coinPayout()
	node := relay.Start(t, betweenBlocks(t))
	node.OnCall(func(call *relay.Call) string {
		isPendingBlock := call.Method == "eth_getBlockByNumber" && string(call.Params[0]) == `"pending"`
		isPool := slices.Contains([]string{"eth_newPendingTransactionFilter", "txpool_content", "txpool_contentFrom"}, call.Method)
		if isPendingBlock || isPool {
			return relay.Error(-32601, "method not found")
		}
		return ""
	})
	watch := m.watchThrough(node.URL, "poll: 50ms")
	// The other tests need the chain's clock back.
	var snapshot hexutil.Big
	m.rpc(&snapshot, "evm_snapshot")
	defer m.rpc(nil, "evm_revert", &snapshot)

	before := m.coinOf(friend)
	for range 3 {
		if !m.isSafe(agent.propose(payout)) {
			break
		}
		m.inOneBlock(func() {
			m.post(agent.Account, payout)
			m.guard.Clock.Advance(2 * time.Hour)
			m.expireVerdicts()
		})
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}

// newDelegatedKey returns one address as a key, and as the smart account that its delegate makes of it.
// Its operations need a lane other than the first, as they would otherwise try to deploy it.
func (m *mainnet) newDelegatedKey() (eoa, smartAccount) {
	key := m.newWallet()
	m.trustDelegate("Delegate", simple7702)
	key.delegate(simple7702).execute()
	return key, smartAccount{m: m, entryPoint: entryPoint08, address: key.Address, owner: key.Account}
}

// The operation is booked first, and the rest of its bundle only once the node has answered about that.
func TestAnOperationFreesNoPaymentInItsBundle(t *testing.T) {
	m := onMainnet(t)
	other := m.newSmartAccount(entryPoint08)
	m.wallets = nil
	key, account := m.newDelegatedKey()
	m.wallets[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Friend", friend)
	node := relay.Start(t, betweenBlocks(t))
	watch := m.watchThrough(node.URL, "poll: 50ms")

	_, settlement := key.purchase(friend, dollars(190), 1)
	empty := account.nextWith(1, 50_000, gasPrice, gt.Tx{To: friend})
	operation := m.allowed(account.proposeOperation(empty))
	watch.catchUp()

	var parent struct{ Hash common.Hash }
	m.rpc(&parent, "eth_getBlockByNumber", "latest", false)
	answer := make(chan struct{})
	defer close(answer)
	node.OnRequest(func(_ http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
		text := bytes.ToLower(gt.JSON(t, calls))
		isAboutPayment := bytes.Contains(text, []byte(parent.Hash.Hex())) && bytes.Contains(text, []byte(common.Bytes2Hex(usdc[:])))
		if isAboutPayment {
			<-answer
		}
		return false
	})
	m.send(relayer, entryPoint08.handleOps(empty.signed, other.next(settlement).signed))
	watch.until("the operation", func() bool { return watch.progress(operation.ID).State == verdict.Mined })
	m.expectOverCap(key.propose(transfer(usdc, friend, dollars(190))))
}

func TestAnOperationsFeeCountsWhenItsOwnKeyBundlesIt(t *testing.T) {
	for name, chainKeys := range map[string]string{"with traces": "poll: 50ms", "without traces": withoutTraces} {
		onMainnet(t).run(name, func(m *mainnet) {
			key, account := m.newDelegatedKey()
			m.trust("EntryPoint", entryPoint08.address)
			m.trust("Friend", friend)
			watch := m.watchThrough(betweenBlocks(m.t), chainKeys)
			before := m.coinOf(friend)
			for range 4 {
				op := account.nextWith(1, 45_000_000, gasPrice, gt.Tx{To: friend})
				bundle := key.propose(op.handle(friend))
				if !m.isSafe(account.proposeOperation(op)) || !m.isSafe(bundle) {
					break
				}
				bundle.execute()
				watch.catchUp()
			}
			m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), milliether(100))
		})
	}
}
