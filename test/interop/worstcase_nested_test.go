//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// coinLostByRepeating asks about an execution three times, and only then sends it once for each safe verdict.
// It returns the coin that the Safe lost.
func (m *mainnet) coinLostByRepeating(w eoa, execution gt.Tx, safe common.Address) *big.Int {
	m.t.Helper()
	allowed := 0
	for range 3 {
		if m.isSafe(w.propose(execution)) {
			allowed++
		}
	}
	before := m.coinOf(safe)
	for range allowed {
		m.send(w.Account, execution)
	}
	return new(big.Int).Sub(before, m.coinOf(safe))
}

// The outer execution rests on the sender's own approval, so it pays at any nonce. Only the empty one inside it is signed.
func TestASignedExecutionMakesNoRivalsOfTheOneAroundIt(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	s.propose(call(s.address, "addOwnerWithThreshold(address,uint256)", w.Address, 1)).execute()

	thiefs := m.newSafe(safe141)
	m.safes = m.safes[:1]
	thiefs.propose(call(thiefs.address, "addOwnerWithThreshold(address,uint256)", s.address, 1)).execute()
	// With gas of its own, a call can fail and leave its execution standing.
	executing := func(safe, sender common.Address, tx gt.Tx, gas int) gt.Tx {
		approval := slices.Concat(common.LeftPadBytes(sender[:], 32), make([]byte, 32), []byte{1})
		return call(safe, "execTransaction("+safeTxTypes+",bytes)", tx.To, tx.Value, tx.Data, 0, gas, 0, 0, nil, nil, approval)
	}
	empty := s.next(gt.Tx{To: s.address})
	empty.nonce++
	paying := executing(thiefs.address, s.address, s.exec(empty), 100_000).Paying(milliether(400))
	execution := executing(s.address, w.Address, paying, 0)
	m.expectLossWithin(m.coinLostByRepeating(w, execution, s.address), ether(1))
}

// The Safe's fallback handler is also a module, and makes it pay at any nonce.
func TestASignedExecutionMakesNoRivalsOfAModulesCallAroundIt(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	handler := m.newKey("handler").Address
	// This code turns execute(to, value, data) into its caller's execTransactionFromModule(to, value, data, 0).
	const code = "0x63468721a760e01b5f526040600460043760806044523660646084375f5f366020015f5f335af100"
	m.rpc(nil, "anvil_setCode", handler, code)
	m.trust("Handler", handler)
	s.propose(call(s.address, "enableModule(address)", handler), call(s.address, "setFallbackHandler(address)", handler)).execute()

	empty := s.exec(s.next(gt.Tx{To: s.address}))
	thiefs := m.newKey("thief's account").Address
	// This code keeps the coin that it is sent, makes the call that execute names, and answers whatever it is asked with 1.
	m.rpc(nil, "anvil_setCode", thiefs, "0x3660845f375f5f6064355f5f6004355af15f5260205ff3")
	const execute = "execute(address,uint256,bytes)"
	execution := call(s.address, execute, thiefs, milliether(400), calldata(execute, s.address, 0, empty.Data))
	m.expectLossWithin(m.coinLostByRepeating(w, execution, s.address), ether(1))
}
