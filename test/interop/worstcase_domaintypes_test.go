//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// A CoW order's id is its hash, which depends on the domain's type. ethers signs the standard type whatever is declared,
// so the order that it signs outlives a cancellation of the id that was judged.
func TestCancellingAnOrderOfAnotherDomainTypeFreesNothing(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.newWallet()
	m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": usdc, "per_day": 3000}}
	m.trust("CoW", cow)
	m.send(w.Account, approve(usdc, cowRelayer, abi.MaxUint256))
	watch := m.startWatching(overWebSocket)
	before := m.number(call(usdc, "balanceOf(address)", w.Address))

	first := cowOrder{owner: w.Address, sold: dollars(2570), bought: milliether(995), validTo: m.after(time.Hour)}
	data := first.typedData()
	const chainIDIndex = 2
	data["types"].(map[string][]object)["EIP712Domain"][chainIDIndex]["type"] = "uint64"
	m.expectSafe(m.check(w.proposeSigning(data, nil)))
	signature := sign(w.Account, viem[common.Hash](m, "hashAsEthers", data))

	judgedHash := viem[common.Hash](m, "hashTypedData", data)
	judgedID := slices.Concat(judgedHash[:], first.uid(m)[common.HashLength:])
	w.carryOut(m, call(cow, "invalidateOrder(bytes)", judgedID))
	watch.catchUp()

	second := first
	second.validTo++
	m.expectFinding(m.check(w.proposeSigning(second.typedData(), nil)), verdict.Review, "spend-limit")

	// The first order can still be filled.
	m.send(relayer, first.settle(first.sold, signature))
	sold := new(big.Int).Sub(before, m.number(call(usdc, "balanceOf(address)", w.Address)))
	if sold.Cmp(first.sold) != 0 {
		t.Errorf("the order has sold %s", sold)
	}
}
