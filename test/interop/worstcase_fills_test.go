//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A transfer does not say which order it fills, so the fill of a bad order could be credited with what a fair one brings.

var (
	// cowCoin is how an order of CoW's names the coin.
	cowCoin = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")
	// silentToken has no price, and logs nothing.
	silentToken = common.Address{0x51, 0x1e}
)

// silentTokenCode answers 1 to every call but those for its name and symbol.
func silentTokenCode() hexutil.Bytes {
	code := program.New()
	for _, function := range []string{"name()", "symbol()"} {
		code.Push(0).Op(vm.CALLDATALOAD).Push(224).Op(vm.SHR).Push(crypto.Keccak256([]byte(function))[:4]).Op(vm.EQ)
	}
	// This is 1, plus the word "JUNK" less 1 if either selector matched.
	junk := new(big.Int).SetBytes(common.RightPadBytes([]byte("JUNK"), 32))
	code.Op(vm.OR).Push(junk.Sub(junk, common.Big1)).Op(vm.MUL).Push(1).Op(vm.ADD)
	return code.Push(0).Op(vm.MSTORE).Return(0, 32).Bytes()
}

// signedOrder is a CoW order that has been allowed, and sells 40 USDC for any token.
type signedOrder struct {
	cowOrder
	buys      common.Address
	signature hexutil.Bytes
}

func (w eoa) signOrderFor(buys common.Address, life time.Duration) signedOrder {
	w.m.t.Helper()
	// At $2,570, this much of the coin is worth $39.84.
	order := cowOrder{owner: w.Address, sold: dollars(40), bought: big.NewInt(155e14), validTo: w.m.after(life), inParts: true}
	data := order.typedData()
	data["message"].(object)["buyToken"] = buys
	signing := w.proposeSigning(data, nil)
	w.m.allowed(signing)
	return signedOrder{cowOrder: order, buys: buys, signature: sign(w.Account, signing.digest)}
}

// orderFill is how much of an order a solver takes.
type orderFill struct {
	signedOrder
	amount *big.Int
}

// settling returns a solver's call that makes some fills at their limit prices, and then any further calls.
func settling(fills []orderFill, further ...gt.Tx) gt.Tx {
	const (
		trade   = "(uint256,uint256,address,uint256,uint256,uint32,bytes32,uint256,uint256,uint256,bytes)"
		stages  = "(bytes[],bytes[],(address,uint256,bytes)[])"
		inParts = 2
	)
	tokens := list{usdc}
	prices := list{fills[0].bought}
	trades := list{}
	for i, f := range fills {
		tokens = append(tokens, f.buys)
		prices = append(prices, f.sold)
		trades = append(trades, list{0, i + 1, nil, f.sold, f.bought, f.validTo, cowAppData, 0, inParts, f.amount, f.signature})
	}
	interactions := list{}
	for _, tx := range further {
		interactions = append(interactions, list{tx.To, 0, tx.Data})
	}
	selector := crypto.Keccak256([]byte("settle(address[],uint256[]," + trade + "[],(address,uint256,bytes)[][3])"))[:4]
	arguments := encode("address[],uint256[],"+trade+"[],"+stages, tokens, prices, trades, list{list{}, list{}, interactions})
	return gt.Tx{To: cow, Data: slices.Concat(selector, arguments)}
}

func TestAFillIsCreditedOnlyWithItsOwnOrder(t *testing.T) {
	m := onMainnet(t)
	for name, tc := range map[string]struct {
		solve func(fair, bad signedOrder) gt.Tx
		left  int64
	}{
		"the fill of an order for a worthless token": {left: 10, solve: func(_, bad signedOrder) gt.Tx {
			return settling([]orderFill{{bad, bad.sold}})
		}},
		"beside a tiny fill of an order for the coin": {left: 10, solve: func(fair, bad signedOrder) gt.Tx {
			return settling([]orderFill{{bad, bad.sold}, {fair, common.Big1}})
		}},
		"the fill of the order for the coin": {left: 50, solve: func(fair, _ signedOrder) gt.Tx {
			return settling([]orderFill{{fair, fair.sold}})
		}},
	} {
		m.run(name, func(m *mainnet) {
			w := m.readyToSell()
			watch := m.startWatching(overWebSocket)
			fair := w.signOrderFor(cowCoin, 2*time.Minute)
			bad := w.signOrderFor(silentToken, 3*time.Minute)
			m.send(relayer, tc.solve(fair, bad))
			watch.catchUp()
			m.send(w.Account, call(cow, "invalidateOrder(bytes)", fair.uidFor(m)), call(cow, "invalidateOrder(bytes)", bad.uidFor(m)))
			watch.catchUp()
			watch.catchUp()
			m.expectOverLimit(w.proposePaying(dollars(tc.left+1)), verdict.Review, "within 24 hours")
			m.allowed(w.proposePaying(dollars(tc.left - 1)))
		})
	}
	// The solver also delivers something that the wallet is owed anyway, as a bridge's relayer could.
	m.run("a worthless token that logs no payment", func(m *mainnet) {
		w := m.readyToSell()
		m.send(relayer, transfer(weth, cow, ether(1)))
		watch := m.startWatching(overWebSocket)
		bad := w.signOrderFor(silentToken, 3*time.Minute)
		m.send(relayer, settling([]orderFill{{bad, bad.sold}}, transfer(weth, w.Address, ether(1))))
		watch.catchUp()
		watch.catchUp()
		m.expectOverLimit(w.proposePaying(dollars(11)), verdict.Review, "within 24 hours")
	})
}

// readyToSell returns a wallet that may lose $50 in a day, and whose orders the settlement can pay for.
func (m *mainnet) readyToSell() eoa {
	m.deployProtocols()
	w := m.limitedWallet(object{"per_day": 50})
	m.trust("CoW", cow)
	m.rpc(nil, "anvil_setCode", silentToken, silentTokenCode())
	m.send(w.Account, approve(usdc, cowRelayer, dollars(1000)))
	m.send(relayer, gt.Tx{To: cow, Value: ether(1)})
	return w
}

func (o signedOrder) uidFor(m *mainnet) hexutil.Bytes {
	data := o.typedData()
	data["message"].(object)["buyToken"] = o.buys
	return slices.Concat(viem[common.Hash](m, "hashTypedData", data).Bytes(), o.owner[:], encode("uint256", o.validTo)[28:])
}
