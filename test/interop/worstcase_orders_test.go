//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each call here takes next to nothing, and signs an order under which anyone can take 10,000 USDC.
// Seaport here is a stub that does nothing.

const (
	seaportTerms = "(address,address,(uint8,address,uint256,uint256,uint256)[],(uint8,address,uint256,uint256,uint256,address)[]," +
		"uint8,uint256,uint256,bytes32,uint256,bytes32,uint256)"
	seaportOrder         = "(" + seaportTerms + ",bytes)"
	seaportAdvancedOrder = "(" + seaportTerms + ",uint120,uint120,bytes,bytes)"
	seaportResolvers     = "(uint256,uint8,uint256,uint256,bytes32[])[]"
	seaportGroups        = "(uint256,uint256)[][]"
	seaportMatches       = "((uint256,uint256)[],(uint256,uint256)[])[]"
)

// giveaway returns the terms of an order that asks for nothing, and may be filled in parts.
func giveaway(offerer common.Address) list {
	const erc20, inParts = 1, 1
	var none common.Hash
	offered := list{erc20, usdc, 0, dollars(10_000), dollars(10_000)}
	return list{offerer, nil, list{offered}, list{}, inParts, 0, never, none, 0, none, 0}
}

// callSeaport takes only empty groups of items. geth cannot parse their type, but any empty list has the same encoding.
func callSeaport(function string, types []string, arguments ...any) gt.Tx {
	parameters := strings.Join(types, ",")
	selector := crypto.Keccak256([]byte(function + "(" + parameters + ")"))[:4]
	encoded := encode(strings.ReplaceAll(parameters, seaportGroups, "uint256[]"), arguments...)
	return gt.Tx{To: seaport, Data: slices.Concat(selector, encoded)}
}

// fillsOf returns a call of each function that can fill an order. Those that can fill a part of it fill a millionth.
func fillsOf(terms list) []gt.Tx {
	var none common.Hash
	whole := list{terms, nil}
	part := list{terms, 1, 1_000_000, nil, nil}
	return []gt.Tx{
		callSeaport("fulfillOrder", []string{seaportOrder, "bytes32"}, whole, none),
		callSeaport("fulfillAdvancedOrder", []string{seaportAdvancedOrder, seaportResolvers, "bytes32", "address"}, part, nil, none, nil),
		callSeaport("fulfillAvailableOrders", []string{seaportOrder + "[]", seaportGroups, seaportGroups, "bytes32", "uint256"},
			list{whole}, nil, nil, none, 1),
		callSeaport("fulfillAvailableAdvancedOrders",
			[]string{seaportAdvancedOrder + "[]", seaportResolvers, seaportGroups, seaportGroups, "bytes32", "address", "uint256"},
			list{part}, nil, nil, nil, none, nil, 1),
		callSeaport("matchOrders", []string{seaportOrder + "[]", seaportMatches}, list{whole}, nil),
		callSeaport("matchAdvancedOrders", []string{seaportAdvancedOrder + "[]", seaportResolvers, seaportMatches, "address"},
			list{part}, nil, nil, nil),
	}
}

func (m *mainnet) newSeaportUser() eoa {
	m.answeringForNow(seaport)
	w := m.limitedWallet(object{"per_day": 30})
	m.trust("Seaport", seaport)
	m.send(w.Account, approve(usdc, seaport, abi.MaxUint256))
	return w
}

// Seaport takes its caller's own order with no signature, and then lets anyone fill what is left of it.
func TestFillingAnOwnOrderSignsIt(t *testing.T) {
	m := onMainnet(t)
	w := m.newSeaportUser()
	for _, filling := range fillsOf(giveaway(w.Address)) {
		m.expectFinding(m.check(w.propose(filling)), verdict.Review, "safe-opaque-approval")
	}
	for _, filling := range fillsOf(giveaway(stranger)) {
		m.allowed(w.propose(filling))
	}
}

// Seaport reads only the last four bytes of an offset, so it takes arguments that no other decoder does.
func TestAnOddEncodingHidesNoOrder(t *testing.T) {
	m := onMainnet(t)
	w := m.newSeaportUser()
	validating := callSeaport("validate", []string{seaportOrder + "[]"}, list{list{giveaway(w.Address), nil}})
	// The selector is followed by the list's offset, its length, and the offset of its first order.
	const firstOrderOffset = 4 + 2*32
	validating.Data[firstOrderOffset] = 1
	m.expectOverLimit(w.propose(validating), verdict.Review, "cannot be decoded")
}
