//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each trade here would be credited with more than it is sure to bring, or has brought.

// newPair returns a wallet with a usd limit, and another of the operator's. What one pays the other is no loss.
func (m *mainnet) newPair(perDay int) (trader, sibling eoa) {
	trader = m.limitedWallet(object{"per_day": perDay})
	sibling = m.newWallet()
	return trader, sibling
}

// Each swap gives 2,570 USDC for at least $2,544.30. The pool's fee alone is $7.71, so $25 more do not fit a limit of $30.
func TestASwapIsCreditedWithNothingThatArrivesBesideIt(t *testing.T) {
	m := onMainnet(t)
	m.run("coin in its block", func(m *mainnet) {
		w, sibling := m.newPair(30)
		m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, universal2, maxUint160, never))
		watch := m.startWatching(overWebSocket)
		swap := route(universal2, v3In(addressThis, dollars(2570), milliether(990), byWallet, usdc, weth), unwrap(milliether(990)))
		topUp := gt.Tx{To: w.Address, Value: milliether(100)}
		m.allowed(w.propose(swap))
		m.allowed(sibling.propose(topUp))
		m.inOneBlock(func() {
			m.post(w.Account, swap)
			m.post(sibling.Account, topUp)
		})
		watch.catchUp()
		m.expectOverLimit(w.proposePaying(dollars(25)), verdict.Review, "within 24 hours")
	})
	m.run("a token in its transaction", func(m *mainnet) {
		m.deployFeeds()
		s := m.newSafe(safe141)
		sibling := m.newWallet()
		m.limitDollars(s.address, object{"per_day": 30})
		m.send(sibling.Account, approve(weth, s.address, abi.MaxUint256))
		s.propose(approve(usdc, swapRouter02, abi.MaxUint256)).execute()
		watch := m.startWatching(overWebSocket)
		batch := s.propose(
			call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, s.address, dollars(2570), milliether(990), 0}),
			call(weth, "transferFrom(address,address,uint256)", sibling.Address, s.address, milliether(100)))
		m.allowed(batch)
		batch.execute()
		watch.catchUp()
		m.expectOverLimit(s.propose(transfer(usdc, friend, dollars(25))), verdict.Review, "within 24 hours")
	})
}

// The solver also delivers something that the wallet is owed anyway, as a bridge's relayer could.
func TestAFillIsCreditedWithNothingThatArrivesBesideIt(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.limitedWallet(object{"per_day": 50})
	m.send(w.Account, approve(usdc, cowRelayer, abi.MaxUint256))
	m.send(relayer, transfer(weth, cow, ether(2)))
	watch := m.startWatching(overWebSocket)
	order := cowOrder{owner: w.Address, sold: dollars(2570), bought: milliether(995), validTo: m.after(30 * time.Minute)}
	signing := w.proposeSigning(order.typedData(), nil)
	m.allowed(signing)
	m.send(relayer, order.settle(order.sold, sign(w.Account, signing.digest), transfer(weth, w.Address, ether(1))))
	watch.catchUp()
	m.expectOverLimit(w.proposePaying(dollars(38)), verdict.Review, "$50.85")
}

// Whoever holds an order can wait until its price has become a bad one.
func TestALongLivedOrderBringsNothingBack(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.limitedWallet(object{"per_day": 50})
	validFor := func(d time.Duration) proposal {
		order := cowOrder{owner: w.Address, sold: dollars(2570), bought: milliether(995), validTo: m.after(d)}
		return w.proposeSigning(order.typedData(), nil)
	}
	m.expectOverLimit(validFor(25*time.Hour), verdict.Review, "$2570.00")
	m.allowed(validFor(23 * time.Hour))
}

// Permit2 only hashes a witness, so its spender can take the tokens and pay none of the outputs.
func TestAWitnessBringsNothingBack(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.limitedWallet(object{"per_day": 50})
	m.trust("Friend", friend)
	m.send(w.Account, approve(usdc, permit2, abi.MaxUint256))
	message := permit2TransferMessage(friend, dollars(257_000), 0, m.after(30*time.Minute))
	message["witness"] = object{"outputs": list{object{"token": weth, "amount": ether(100).String(), "recipient": w.Address}}}
	order := typedData(permit2Domain, message,
		"PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,Order witness)",
		tokenPermissionsStruct, "Order(Output[] outputs)", "Output(address token,uint256 amount,address recipient)")
	m.expectOverLimit(w.proposeSigning(order, nil), verdict.Review, "$257000.00")
}

// For the coin, LI.FI deposits the wrapped coin whichever input the call names. The diamond here is a stub that keeps the coin.
func TestABridgesOutputGoesByWhatIsDeposited(t *testing.T) {
	const viaAcross = "startBridgeTokensViaAcrossV4((bytes32,string,string,address,address,address,uint256,uint256,bool,bool)," +
		"(bytes32,bytes32,bytes32,bytes32,uint256,uint128,bytes32,uint32,uint32,uint32,bytes))"
	m := onMainnet(t)
	diamond := common.HexToAddress("0x1231DEB6f5749EF6cE6943a275A1D3E7486F4EaE")
	m.answeringForNow(diamond)
	w := m.limitedWallet(object{"per_day": 30})
	var none common.Hash
	me := common.BytesToHash(w.Address[:])
	deposit := func(input common.Address, least any) proposal {
		logged := list{none, "across", "", nil, nil, w.Address, ether(1), 8453, false, false}
		terms := list{me, me, common.BytesToHash(input[:]), none, least, 0, none, 0, 0, 0, nil}
		return w.propose(call(diamond, viaAcross, logged, terms).Paying(ether(1)))
	}
	m.expectFinding(m.check(deposit(usdc, dollars(2565))), verdict.Reject, "swap-bad-price")
	m.allowed(deposit(weth, milliether(999)))
}

// The router is paid the maximum in advance, and gives back what the swap has not used.
func TestChangeHidesNoSlippage(t *testing.T) {
	m := onMainnet(t)
	m.construct(swapProxy, shared.ours["SwapProxy"])
	w := m.newWallet()
	m.send(w.Account, approve(usdc, swapProxy, abi.MaxUint256))
	payingAtMost := func(most int64) proposal {
		commands := plan([]step{v3Out(w.Address, milliether(100), dollars(most), byRouter, usdc, weth), sweep(usdc, w.Address, 0)})
		const execute = "execute(address,address,uint256,bytes,bytes[],uint256)"
		return w.propose(call(swapProxy, execute, universal2, usdc, dollars(most), commands[0], commands[1], never))
	}
	m.expectFinding(m.check(payingAtMost(500)), verdict.Reject, "swap-wide-slippage")
	m.allowed(payingAtMost(262))
}

// A swap with a price limit can pay less than it names. What the Safe takes out of an escrow beside it was not bought.
func TestOnlyWhatASwapPaidCountsAsBought(t *testing.T) {
	const exactOutSingle = "exactOutputSingle((address,address,uint24,address,uint256,uint256,uint160))"
	m := onMainnet(t)
	m.deployFeeds()
	token := m.newContract("VotesToken")
	escrow := m.newContract("Escrow")
	m.trust("Escrow", escrow)
	m.trust("Friend", friend)
	s := m.newSafe(safe141)
	m.send(relayer, mintTo(token, s.address, dollars(1000)), mintTo(token, relayer.Address, dollars(100_000)))
	s.propose(approve(usdc, swapRouter02, abi.MaxUint256), approve(token, escrow, dollars(1000)),
		call(escrow, "lock(address,uint256)", token, dollars(1000))).execute()

	// The pool prices one base unit of either token at one of the other, and the limit lets that move by a tenth.
	pair := []common.Address{usdc, token}
	priceLimit := sqrtPrice(big.NewInt(100), big.NewInt(90))
	if token.Cmp(usdc) < 0 {
		slices.Reverse(pair)
		priceLimit = sqrtPrice(big.NewInt(90), big.NewInt(100))
	}
	m.send(relayer, approve(token, v3Positions, abi.MaxUint256),
		call(v3Positions, createPool, pair[0], pair[1], poolFee, sqrtPrice(common.Big1, common.Big1)))
	adding := func(amount *big.Int) gt.Tx {
		terms := list{pair[0], pair[1], poolFee, -887_220, 887_220, amount, amount, 0, 0, relayer.Address, never}
		return call(v3Positions, mintPosition, terms)
	}
	m.send(relayer, adding(dollars(1)))
	position := m.read(adding(dollars(90_000)))
	m.send(relayer, adding(dollars(90_000)))

	watch := m.startWatching(overWebSocket)
	batch := s.propose(call(escrow, "release(address,address,uint256)", token, s.address, dollars(1000)),
		call(swapRouter02, exactOutSingle, list{usdc, token, poolFee, s.address, dollars(1000), dollars(1020), priceLimit}))
	m.allowed(batch)
	m.send(relayer, call(v3Positions, decreaseLiquidity, list{position[0].Big(), position[1].Big(), 0, 0, never}))
	batch.execute()
	watch.catchUp()
	if held := m.held(token, s.address); held.Cmp(dollars(1001)) > 0 {
		t.Fatalf("the swap paid in full, and the Safe has %s", held)
	}
	m.expectOverLimit(s.propose(transfer(token, friend, dollars(1000))), verdict.Review, "default budget")
	m.allowed(s.propose(transfer(token, friend, dollars(250))))
}
