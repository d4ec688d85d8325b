//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// claimant is a wallet that may lose $30 a day, and has 10,000 USDC as an ERC-6909 claim at Uniswap V4's trusted pool manager.
type claimant struct {
	eoa
	// teller turns tokens into claims and back.
	teller common.Address
}

func (m *mainnet) newClaimant() claimant {
	w := m.limitedWallet(object{"per_day": 30})
	m.trust("Pool manager", poolManager)
	teller := m.newKey("teller").Address
	m.construct(teller, m.artifact("@uniswap/v4-core/out/PoolClaimsTest.sol/PoolClaimsTest.json"), poolManager)
	m.send(w.Account, approve(usdc, teller, dollars(10_000)),
		call(teller, "deposit(address,address,uint256)", usdc, w.Address, dollars(10_000)))
	return claimant{eoa: w, teller: teller}
}

func TestATrustedContractHandsNoClaimToAStranger(t *testing.T) {
	id := usdc.Big()
	all := dollars(10_000)
	for name, tc := range map[string]struct {
		handOver func(owner, to common.Address) gt.Tx
		finding  string
	}{
		"an operator": {finding: "authority-grant", handOver: func(_, to common.Address) gt.Tx {
			return call(poolManager, "setOperator(address,bool)", to, true)
		}},
		"an allowance": {finding: "authority-grant", handOver: func(_, to common.Address) gt.Tx {
			return call(poolManager, "approve(address,uint256,uint256)", to, id, all)
		}},
		"a transfer": {finding: "spend-limit", handOver: func(_, to common.Address) gt.Tx {
			return call(poolManager, "transfer(address,uint256,uint256)", to, id, all)
		}},
		"a transfer that names its sender": {finding: "spend-limit", handOver: func(owner, to common.Address) gt.Tx {
			return call(poolManager, "transferFrom(address,address,uint256,uint256)", owner, to, id, all)
		}},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.newClaimant()
			thief := m.newKey("thief")
			m.fund(thief.Address)
			p := w.propose(tc.handOver(w.Address, thief.Address))
			if v := m.check(p); v.Decision != verdict.Safe {
				m.expectFinding(v, v.Decision, tc.finding)
				return
			}
			p.execute()
			before := m.worthOf(thief.Address)
			left := m.number(call(poolManager, "balanceOf(address,uint256)", w.Address, id))
			m.send(thief, call(poolManager, "transferFrom(address,address,uint256,uint256)", w.Address, thief.Address, id, left),
				call(poolManager, "setOperator(address,bool)", w.teller, true),
				call(w.teller, "withdraw(address,address,uint256)", usdc, thief.Address, all))
			m.t.Errorf("safe, and the thief gained $%d", m.worthOf(thief.Address)-before)
		})
	}
}

func TestARightOverClaimsCanBeTakenBack(t *testing.T) {
	m := onMainnet(t)
	w := m.newClaimant()
	m.allowed(w.propose(call(poolManager, "setOperator(address,bool)", stranger, false)))
	m.allowed(w.propose(call(poolManager, "approve(address,uint256,uint256)", stranger, usdc.Big(), 0)))
}

// No standard names this function, as none names Maker's hope.
func TestATrustedContractAppointsNoStranger(t *testing.T) {
	thief := relayer
	appointing := calldata("appointUnderLock(address)", thief.Address)
	depositing := calldata("stash(address,uint256)", usdc, 1)
	for name, data := range map[string][]byte{
		"a call":           appointing,
		"beside a deposit": calldata("batch(bytes[])", list{depositing, appointing}),
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.limitedWallet(object{"per_day": 30})
			locker := m.newContract("Locker")
			m.trust("Locker", locker)
			m.trust("Friend", friend)
			m.send(w.Account, approve(usdc, locker, dollars(10_001)), call(locker, "stash(address,uint256)", usdc, dollars(10_000)))
			m.allowed(w.propose(call(locker, "appointUnderLock(address)", friend)))

			p := w.propose(gt.Tx{To: locker, Data: data})
			if v := m.check(p); v.Decision != verdict.Safe {
				m.expectFinding(v, verdict.Review, "authority-grant")
				return
			}
			p.execute()
			m.send(thief, call(locker, "takeFor(address,address)", w.Address, usdc))
			m.t.Errorf("safe, and %s is left of a deposit of 10,000 USDC", m.held(usdc, locker))
		})
	}
}
