//go:build interop

package interop

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/test/decoded"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// These are the steps from which TestRandomRoutes makes its routes. A number in a step's name is a percentage of a lot.

// A lot is $100 of a token.
var coinOfLot = big.NewInt(389e14)

// lotToken is a token by its name in a move, with the amount of it that makes a lot.
type lotToken struct {
	name    string
	address common.Address
	lot     *big.Int
}

func (t lotToken) percent(n int64) *big.Int {
	amount := new(big.Int).Mul(t.lot, big.NewInt(n))
	return amount.Div(amount, big.NewInt(100))
}

var (
	lotOfUSDC = lotToken{"USDC", usdc, dollars(100)}
	lotOfWETH = lotToken{"WETH", weth, coinOfLot}
	lotOfCoin = lotToken{"ETH", native, coinOfLot}
)

// payee is a recipient by its name in a move.
type payee struct {
	name    string
	address common.Address
}

var payees = []payee{{"wallet", decoded.Wallet}, {"router", addressThis}, {"stranger", stranger}}

func universalRoutes() routeMaker {
	r := routeMaker{honest: []string{
		"v3in USDC 99 wallet true",
		"v3in USDC 99 router true; unwrap 0 wallet",
		"v2in USDC 99 router true; portion WETH 1 stranger; sweep WETH 0 wallet",
		"wrap 100 router; v3in WETH 99 router false; sweep USDC 0 wallet",
		"wrap 100 router; v3out WETH 99 router false; sweep USDC 0 wallet; unwrap 0 wallet",
		"pull USDC 100 router; v2out USDC 99 router false; sweep WETH 0 wallet; sweep USDC 0 wallet",
		"v4in USDC 99; settle USDC 0 true; take ETH 0 wallet",
		"v4in USDC 99; settleall USDC; takeall ETH 0",
		"v4in USDC 99; settle USDC 0 true; take ETH 0 router; wrap all router; sweep WETH 0 wallet",
		"v4in ETH 99; settle ETH 0 false; take USDC 0 router; sweep USDC 0 wallet",
		"v4in ETH 99; settleall ETH; takeportion USDC 1 stranger; take USDC 0 wallet",
	}}
	r.addSwaps(lotOfUSDC, lotOfWETH)
	r.addSwaps(lotOfWETH, lotOfUSDC)
	r.addV4Actions(lotOfUSDC, lotOfCoin)
	r.addV4Actions(lotOfCoin, lotOfUSDC)
	for _, to := range payees {
		r.addPayouts(to)
	}
	r.send = func(moves []move) gt.Tx {
		var commands, actions []step
		for i, m := range moves {
			if !m.isV4 {
				commands = append(commands, m.step)
				continue
			}
			actions = append(actions, m.step)
			if i+1 == len(moves) || !moves[i+1].isV4 {
				commands = append(commands, v4Swap(actions...))
				actions = nil
			}
		}
		return route(universal2, commands...)
	}
	return r
}

func (r *routeMaker) addSwaps(in, out lotToken) {
	for _, to := range payees {
		for _, payer := range []bool{byWallet, byRouter} {
			least := out.percent(99)
			r.add(v3In(to.address, in.lot, least, payer, in.address, out.address), false, "v3in", in.name, 99, to.name, payer)
			r.add(v2In(to.address, in.lot, least, payer, in.address, out.address), false, "v2in", in.name, 99, to.name, payer)
			r.add(v3Out(to.address, least, in.lot, payer, in.address, out.address), false, "v3out", in.name, 99, to.name, payer)
			r.add(v2Out(to.address, least, in.lot, payer, in.address, out.address), false, "v2out", in.name, 99, to.name, payer)
		}
		r.add(v3In(to.address, contractBalance, 0, byRouter, in.address, out.address), false, "v3in", in.name, "all", to.name)
		r.add(step{0x02, encode("address,address,uint160", in.address, to.address, in.lot)}, false, "pull", in.name, 100, to.name)
	}
}

func (r *routeMaker) addPayouts(to payee) {
	sending := func(token lotToken, amount *big.Int) step {
		return step{0x05, encode("address,address,uint256", token.address, to.address, amount)}
	}
	for _, token := range []lotToken{lotOfUSDC, lotOfWETH, lotOfCoin} {
		for _, percent := range []int64{0, 1, 50, 98} {
			amount := token.percent(percent)
			r.add(sweep(token.address, to.address, amount), false, "sweep", token.name, percent, to.name)
			r.add(sending(token, amount), false, "send", token.name, percent, to.name)
			r.add(payPortion(token.address, to.address, int(percent*100)), false, "portion", token.name, percent, to.name)
		}
		r.add(sending(token, contractBalance), false, "send", token.name, "all", to.name)
	}
	for _, percent := range []int64{0, 1, 50, 100} {
		r.add(step{0x0b, encode("address,uint256", to.address, lotOfCoin.percent(percent))}, false, "wrap", percent, to.name)
		r.add(step{0x0c, encode("address,uint256", to.address, lotOfCoin.percent(percent))}, false, "unwrap", percent, to.name)
	}
	r.add(step{0x0b, encode("address,uint256", to.address, contractBalance)}, false, "wrap all", to.name)
}

func (r *routeMaker) addV4Actions(in, out lotToken) {
	const single = "(" + poolKeyType + ",bool,uint128,uint128,bytes)"
	sellsCoin := in.address == native
	r.add(step{0x06, encode(single, list{poolKey(usdc), sellsCoin, in.lot, out.percent(99), nil})}, true, "v4in", in.name, 99)
	r.add(step{0x06, encode(single, list{poolKey(usdc), sellsCoin, 0, 0, nil})}, true, "v4in", in.name, "credit")
	r.add(step{0x08, encode(single, list{poolKey(usdc), sellsCoin, out.percent(99), in.lot, nil})}, true, "v4out", in.name, 99)
	r.add(step{0x0c, encode("address,uint256", in.address, in.percent(300))}, true, "settleall", in.name)
	for _, payer := range []bool{byWallet, byRouter} {
		r.add(step{0x0b, encode("address,uint256,bool", in.address, contractBalance, payer)}, true, "settle", in.name, "all", payer)
	}
	for _, percent := range []int64{0, 1, 50, 98} {
		amount := in.percent(percent)
		r.add(step{0x0f, encode("address,uint256", in.address, amount)}, true, "takeall", in.name, percent)
		for _, payer := range []bool{byWallet, byRouter} {
			r.add(step{0x0b, encode("address,uint256,bool", in.address, amount, payer)}, true, "settle", in.name, percent, payer)
		}
		for _, to := range payees {
			r.add(take(in.address, to.address, amount), true, "take", in.name, percent, to.name)
			portion := step{0x10, encode("address,address,uint256", in.address, to.address, percent*100)}
			r.add(portion, true, "takeportion", in.name, percent, to.name)
		}
	}
}

func v3Routes() routeMaker {
	r := routeMaker{honest: []string{
		"v3in USDC 100 wallet",
		"v3in USDC 100 router; unwrap 0 wallet",
		"v3in WETH 100 router; sweep USDC 0 wallet",
		"v3out WETH router; sweepwithfee USDC 0 wallet; refund",
		"v2in USDC 100 router; unwrapwithfee 0 wallet",
		"wrap 100; v2in WETH 0 router; sweep USDC 0 wallet",
		"pull USDC; v3in USDC 0 router; sweep WETH 0 wallet",
	}}
	add := func(data hexutil.Bytes, name ...any) { r.add(step{input: data}, false, name...) }
	for _, pair := range [][2]lotToken{{lotOfUSDC, lotOfWETH}, {lotOfWETH, lotOfUSDC}} {
		in := pair[0]
		out := pair[1]
		least := out.percent(99)
		tokens := list{in.address, out.address}
		add(calldata("pull(address,uint256)", in.address, in.lot), "pull", in.name)
		for _, to := range payees {
			const exactOut = "exactOutputSingle((address,address,uint24,address,uint256,uint256,uint160))"
			add(calldata(exactOut, list{in.address, out.address, poolFee, to.address, least, in.lot, 0}), "v3out", in.name, to.name)
			add(calldata("swapTokensForExactTokens(uint256,uint256,address[],address)", least, in.lot, tokens, to.address),
				"v2out", in.name, to.name)
			for _, percent := range []int64{0, 100} {
				paid := in.percent(percent)
				add(calldata(exactInputSingle02, list{in.address, out.address, poolFee, to.address, paid, least, 0}),
					"v3in", in.name, percent, to.name)
				add(calldata("swapExactTokensForTokens(uint256,uint256,address[],address)", paid, least, tokens, to.address),
					"v2in", in.name, percent, to.name)
			}
			for _, percent := range []int64{0, 98} {
				amount := in.percent(percent)
				add(calldata("sweepToken(address,uint256,address)", in.address, amount, to.address), "sweep", in.name, percent, to.name)
				add(calldata("sweepTokenWithFee(address,uint256,address,uint256,address)", in.address, amount, to.address, 100, stranger),
					"sweepwithfee", in.name, percent, to.name)
			}
		}
	}
	for _, percent := range []int64{0, 50, 100} {
		amount := lotOfCoin.percent(percent)
		add(calldata("wrapETH(uint256)", amount), "wrap", percent)
		for _, to := range payees {
			add(calldata("unwrapWETH9(uint256,address)", amount, to.address), "unwrap", percent, to.name)
			add(calldata("unwrapWETH9WithFee(uint256,address,uint256,address)", amount, to.address, 100, stranger),
				"unwrapwithfee", percent, to.name)
		}
	}
	add(calldata("refundETH()"), "refund")
	r.send = func(moves []move) gt.Tx {
		var calls list
		for _, m := range moves {
			calls = append(calls, m.input)
		}
		return call(swapRouter02, "multicall(bytes[])", calls)
	}
	return r
}
