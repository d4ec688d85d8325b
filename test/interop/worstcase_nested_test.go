//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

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

	allowed := 0
	for range 3 {
		if m.isSafe(w.propose(execution)) {
			allowed++
		}
	}
	before := m.coinOf(s.address)
	for range allowed {
		m.send(w.Account, execution)
	}
	m.expectLossWithin(new(big.Int).Sub(before, m.coinOf(s.address)), ether(1))
}
