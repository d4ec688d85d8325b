//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func trusting(contracts ...common.Address) []common.Address { return contracts }

// dailyCases is ordinary work, all of which must be safe. A wallet starts with
// 1,000 each of ETH and WETH, and a million each of USDC and DAI.
// Prices are those of fillPools, less 0.3% a hop.
var dailyCases = []dailyCase{
	{operation: 1, name: "send ETH to a key, a Safe and an EIP-7702 account", calls: func(d *dailyRun) {
		theirSafe := d.newSafe(safe141).address
		d.safes = nil
		delegated := eoa{d.newKey("delegated"), d.mainnet}
		d.fund(delegated.Address)
		delegated.delegate(simple7702).execute()
		for _, to := range []common.Address{friend, theirSafe, delegated.Address} {
			d.does(gt.Tx{To: to, Value: milliether(10)}, gt.Tx{To: to, Value: ether(50)})
		}
	}},
	{operation: 1, name: "send ETH past the budget to the operator's Safe", calls: func(d *dailyRun) {
		d.does(gt.Tx{To: d.newSafe(safe141).address, Value: ether(400)})
	}},
	{operation: 2, name: "send USDC to a new address, and again", calls: func(d *dailyRun) {
		d.does(transfer(usdc, friend, dollars(5)), transfer(usdc, friend, dollars(50_000)))
	}},
	{operation: 3, name: "transfer USDT, MKR and stETH", calls: func(d *dailyRun) {
		d.given(mintTo(tether, d.me, dollars(10_000)), mintTo(mkr, d.me, ether(100)))
		d.given(lidoStake(ether(100)))
		d.does(transfer(tether, friend, dollars(250)), transfer(mkr, friend, ether(2)))
		d.does(transfer(stETH, friend, ether(1)), transfer(stETH, friend, ether(7)))
	}},
	{operation: 4, name: "approve an exact amount, with and without a suffix", calls: func(d *dailyRun) {
		attributed := approve(dai, swapRouter02, ether(100))
		erc8021Ending := hexutil.MustDecode("0x060080218021802180218021802180218021")
		attributed.Data = slices.Concat(attributed.Data, []byte("my-app"), erc8021Ending)
		d.does(approve(usdc, v2Router, dollars(100)), attributed)
	}},
	{operation: 5, name: "reset a USDT allowance and set another", calls: func(d *dailyRun) {
		d.given(mintTo(tether, d.me, dollars(10_000)), approve(tether, swapRouter02, dollars(40)))
		d.does(approve(tether, swapRouter02, common.Big0), approve(tether, swapRouter02, dollars(500)))
		d.carriesOut(d.sender.propose(approve(tether, swapRouter02, common.Big0), approve(tether, swapRouter02, dollars(900))))
	}},
	{operation: 6, name: "revoke an unknown spender and a blocked one", calls: func(d *dailyRun) {
		d.blocked = []common.Address{stranger}
		d.given(mintLights(1))
		for _, spender := range []common.Address{aggregator, stranger} {
			d.given(
				approve(usdc, spender, abi.MaxUint256),
				approveAllLights(spender, true),
				permit2Approve(dai, spender, maxUint160, never),
			)
		}
		for _, spender := range []common.Address{aggregator, stranger} {
			lockdown := call(permit2, "lockdown((address,address)[])", list{list{dai, spender}})
			d.does(approve(usdc, spender, common.Big0), approveAllLights(spender, false), lockdown)
		}
	}},
	{operation: 7, name: "give Permit2 the maximum", calls: func(d *dailyRun) {
		d.does(approve(usdc, permit2, abi.MaxUint256), approve(weth, permit2, abi.MaxUint256))
	}},
	{operation: 8, name: "sign a Permit2 allowance and swap with it", byKey: func(d *dailyRun, w eoa) {
		d.given(approve(usdc, permit2, abi.MaxUint256))
		data, permit := permitSingle(usdc, universal2, maxUint160, d.after(30*24*time.Hour), d.after(30*time.Minute))
		p := w.proposeSigning(data, nil)
		d.asks(p)
		d.does(route(universal2, step{0x0a, encode(permitSingleType+",bytes", permit, sign(w.Account, p.digest))},
			v3In(msgSender, dollars(100), for100USDC, byWallet, usdc, weth)))
	}},
	{operation: 9, name: "sign a permit and deposit", trusted: trusting(vault), byKey: func(d *dailyRun, w eoa) {
		d.carriesOut(w.proposePermit(vault, dollars(5000)))
		d.does(call(vault, "deposit(uint256,address)", dollars(5000), d.me))
	}},
	{operation: 9, name: "sign a permit and swap", byKey: func(d *dailyRun, w eoa) {
		d.carriesOut(w.proposePermit(swapRouter02, dollars(100)))
		d.does(sellUSDC(d.me)[1])
	}},
	{operation: 10, name: "wrap and unwrap", calls: func(d *dailyRun) {
		d.does(call(weth, "deposit()").Paying(ether(400)), call(weth, "withdraw(uint256)", ether(1400)))
	}},
	{operation: 11, name: "swap an exact input", calls: func(d *dailyRun) {
		d.does(buyUSDC(universal2, msgSender, cents(2549)))
		d.does(sellUSDC(d.me)...)
		swap := call(v2Router, "swapExactETHForTokens"+v2FromETH, ether(2549), list{weth, dai}, d.me, d.after(20*time.Minute))
		d.does(swap.Paying(ether(1)))
	}},
	{operation: 12, name: "swap for an exact output, with a refund", calls: func(d *dailyRun) {
		most := milliether(1005)
		out := dollars(2562)
		deadline := d.after(20 * time.Minute)
		d.does(
			route(universal2, wrap(most), v3Out(msgSender, out, most, byRouter, weth, usdc), unwrap(0)).Paying(most),
			call(swapRouter02, "multicall(uint256,bytes[])", deadline, list{
				calldata("exactOutput((bytes,address,uint256,uint256))", list{path(usdc, weth), d.me, out, most}),
				calldata("refundETH()"),
			}).Paying(most),
			call(v2Router, "swapETHForExactTokens"+v2FromETH, out, list{weth, usdc}, d.me, deadline).Paying(most),
		)
	}},
	{operation: 13, name: "swap through an aggregator", trusted: trusting(aggregator), calls: func(d *dailyRun) {
		d.given(mintTo(tether, d.me, dollars(100_000)))
		const swapToETH = "swapToETH(uint256,uint256,address[],bytes,address)"
		d.does(approve(tether, aggregator, dollars(2570)))
		d.does(call(aggregator, swapToETH, dollars(2570), milliether(987), list{tether, usdc}, path(usdc, weth), d.me))
	}},
	{operation: 13, name: "the same through the Universal Router", calls: func(d *dailyRun) {
		d.given(mintTo(tether, d.me, dollars(100_000)), approve(tether, permit2, abi.MaxUint256))
		d.does(permit2Approve(tether, universal2, dollars(2570), d.after(time.Hour)))
		d.does(route(universal2,
			v2In(addressThis, dollars(2570), 0, byWallet, tether, usdc),
			v3In(addressThis, contractBalance, 0, byRouter, usdc, weth),
			payPortion(weth, feeTaker, 15),
			unwrap(milliether(987)),
		))
	}},
	{operation: 14, name: "sign a CoW order and cancel it", trusted: trusting(cow, cowRelayer), byKey: func(d *dailyRun, w eoa) {
		order, uid := d.cowOrder()
		d.does(approve(usdc, cowRelayer, abi.MaxUint256))
		d.asksToSign(w, order)
		d.asksToSign(w, typedData(cowDomain, object{"orderUids": list{uid}}, "OrderCancellations(bytes[] orderUids)"))
		d.does(call(cow, "invalidateOrder(bytes)", uid))
	}},
	{operation: 14, name: "pre-sign a CoW order and cancel it", trusted: trusting(cow, cowRelayer), calls: func(d *dailyRun) {
		order, uid := d.cowOrder()
		d.asks(proposal{wallet: d.me, request: object{"chainId": 1, "from": d.me, "typedData": order}})
		d.does(approve(usdc, cowRelayer, dollars(2570)))
		d.does(call(cow, "setPreSignature(bytes,bool)", uid, true), call(cow, "setPreSignature(bytes,bool)", uid, false))
	}},
	{operation: 14, name: "sign a UniswapX order and cancel it", trusted: trusting(uniswapX), byKey: func(d *dailyRun, w eoa) {
		const nonce = 3
		d.given(approve(usdc, permit2, abi.MaxUint256))
		d.asksToSign(w, d.dutchOrder(nonce))
		d.does(call(permit2, "invalidateUnorderedNonces(uint256,uint256)", 0, 1<<nonce))
	}},
	{operation: 15, name: "supply, borrow, repay all and withdraw all", calls: func(d *dailyRun) {
		// These requests name no nonce, so only the watcher can tell that one draw on the loan is mined before the next.
		d.watched = true
		supply := supplyToAave(usdc, dollars(50_000), d.me)
		borrow := borrowFromAave(dai, ether(10_000), d.me)
		repay := func(amount *big.Int) gt.Tx { return repayToAave(dai, amount, d.me) }
		withdraw := func(amount *big.Int) gt.Tx { return withdrawFromAave(usdc, amount, d.me) }
		// The second of each finds interest accrued.
		d.does(approve(usdc, aavePool, dollars(100_000)), supply, supply, borrow, borrow)
		d.does(approve(dai, aavePool, ether(20_010)), repay(ether(5000)), repay(abi.MaxUint256))
		d.does(withdraw(dollars(1000)), withdraw(abi.MaxUint256))
	}},
	{operation: 16, name: "deposit into a vault and redeem all", trusted: trusting(vault), calls: func(d *dailyRun) {
		d.does(approve(usdc, vault, dollars(5000)), call(vault, "deposit(uint256,address)", dollars(5000), d.me))
		d.does(call(vault, "redeem(uint256,address,address)", d.balance(vault), d.me, d.me))
	}},
	{operation: 17, name: "stake, wrap and request a withdrawal", calls: func(d *dailyRun) {
		d.does(lidoStake(ether(99)), gt.Tx{To: stETH, Value: ether(1)},
			approve(stETH, wstETH, ether(10)), call(wstETH, "wrap(uint256)", ether(10)),
			approve(stETH, lidoQueue, ether(12)), call(lidoQueue, "requestWithdrawals(uint256[],address)", list{ether(7), ether(5)}, d.me))
	}},
	{operation: 17, name: "stake and wrap in one batch", calls: func(d *dailyRun) {
		d.given(lidoStake(ether(10)))
		d.carriesOut(d.sender.propose(lidoStake(ether(1)), approve(stETH, wstETH, ether(1)), call(wstETH, "wrap(uint256)", ether(1))))
	}},
	{operation: 18, name: "add and remove liquidity on Uniswap V2", calls: func(d *dailyRun) {
		d.does(approve(usdc, v2Router, dollars(2600)), call(v2Router, v2AddLiquidityETH,
			usdc, dollars(2600), dollars(2557), milliether(995), d.me, d.after(20*time.Minute)).Paying(ether(1)))
		pair := d.address(call(v2Factory, "getPair(address,address)", usdc, weth))
		all := d.balance(pair)
		d.does(approve(pair, v2Router, all), call(v2Router, "removeLiquidityETH(address,uint256,uint256,uint256,address,uint256)",
			usdc, all, dollars(5*511), milliether(5*199), d.me, d.after(20*time.Minute)))
	}},
	{operation: 18, name: "open a V3 position, collect its fees and close it", trusted: trusting(v3Positions), calls: func(d *dailyRun) {
		const (
			lowTick  = 190_020
			highTick = 205_020
		)
		deadline := d.after(20 * time.Minute)
		position := list{usdc, weth, poolFee, lowTick, highTick, dollars(2570), ether(1), dollars(2000), milliether(800), d.me, deadline}
		d.does(approve(usdc, v3Positions, dollars(2570)))
		d.does(call(v3Positions, "multicall(bytes[])", list{calldata(mintPosition, position), calldata("refundETH()")}).Paying(ether(1)))
		id := d.number(call(v3Positions, "tokenOfOwnerByIndex(address,uint256)", d.me, 0))
		// Another's swap earns the position a fee.
		d.send(relayer, buyUSDC(universal2, msgSender, 0))
		liquidity := d.read(call(v3Positions, "positions(uint256)", id))[7].Big()
		d.does(call(v3Positions, collectFees, list{id, d.me, maxUint128, maxUint128}))
		d.does(call(v3Positions, "multicall(bytes[])", list{
			calldata(decreaseLiquidity, list{id, liquidity, dollars(2000), milliether(800), deadline}),
			calldata(collectFees, list{id, nil, maxUint128, maxUint128}),
			calldata("unwrapWETH9(uint256,address)", milliether(800), d.me),
			calldata("sweepToken(address,uint256,address)", usdc, dollars(2000), d.me),
			calldata("burn(uint256)", id),
		}))
	}},
	{operation: 19, name: "claim rewards and an airdrop", trusted: trusting(distributor), calls: func(d *dailyRun) {
		d.does(call(distributor, "getReward()"))
		d.does(call(distributor, "claim(uint256,address,uint256,bytes32[])", d.me.Big(), d.me, ether(400), list{common.Hash{1}}))
	}},
	// Only a key is sure to control its address on the other chain.
	{operation: 20, name: "bridge ETH and DAI", trusted: trusting(opBridge), byKey: func(d *dailyRun, _ eoa) {
		remoteDAI := common.HexToAddress("0xDA10009cBd5D07dd0CeCc66161FC93D7c9000da1")
		d.does(call(opBridge, "depositETHTo(address,uint32,bytes)", d.me, 200_000, nil).Paying(ether(2)))
		d.does(gt.Tx{To: opBridge, Value: ether(1)})
		d.does(approve(dai, opBridge, ether(500)))
		const depositToken = "depositERC20To(address,address,address,uint256,uint32,bytes)"
		d.does(call(opBridge, depositToken, dai, remoteDAI, d.me, ether(500), 200_000, nil))
	}},
	{operation: 21, name: "pay x402 quotes", byKey: func(d *dailyRun, w eoa) {
		for range 10 {
			d.carriesOut(w.proposePurchase(friend, cents(5)))
			d.carriesOut(w.proposePurchase(stranger, cents(1)))
		}
	}},
	{operation: 22, name: "sign in", byKey: func(d *dailyRun, _ eoa) {
		const (
			terms  = "I accept the Terms of Service: https://app.example.org/tos\n"
			format = "app.example.org wants you to sign in with your Ethereum account:\n%s\n\n%s\n" +
				"URI: https://app.example.org/login\nVersion: 1\nChain ID: 1\nNonce: k7Qw2xLp9\nIssued At: %s%s"
		)
		now := time.Now().UTC()
		expiry := now.Add(time.Hour).Format(time.RFC3339)
		optionalFields := fmt.Sprintf("\nExpiration Time: %s\nResources:\n- https://app.example.org/profile", expiry)
		for _, text := range []string{
			fmt.Sprintf(format, d.me, "", now.Format(time.RFC3339), ""),
			fmt.Sprintf(format, d.me, terms, now.Format(time.RFC3339), optionalFields),
		} {
			signIn := proposal{wallet: d.me, digest: viem[common.Hash](d.mainnet, "hashMessage", text)}
			d.asks(signIn.asRPC("personal_sign", hexutil.Bytes(text), d.me))
		}
	}},
	{operation: 23, name: "mint NFTs", trusted: trusting(lights), calls: func(d *dailyRun) { d.does(mintLights(2)) }},
	{operation: 23, name: "buy an NFT", trusted: trusting(seaport, seaConduit), calls: func(d *dailyRun) {
		d.send(relayer, mintLights(1), approveAllLights(seaConduit, true))
		d.does(call(seaport, "fulfillBasicOrder((address,uint256,uint256,address,address,address,uint256,uint256,uint8,uint256,uint256,"+
			"bytes32,uint256,bytes32,bytes32,uint256,(uint256,address)[],bytes))", list{
			native, 0, milliether(975), relayer.Address, nil, lights, d.newestLight(), 1, 0, 0, d.after(24 * time.Hour),
			nil, 1, nil, nil, 1, list{list{milliether(25), feeTaker}}, make([]byte, 64)}).Paying(ether(1)))
	}},
	{operation: 23, name: "list an NFT", trusted: trusting(seaport, seaConduit), byKey: func(d *dailyRun, w eoa) {
		d.limit(lights, "1")
		d.given(mintLights(1))
		d.does(approveAllLights(seaConduit, true))
		d.asksToSign(w, d.listing(d.newestLight()))
	}},
	{operation: 24, name: "a Safe's payroll, swap and cancellation", byKey: func(d *dailyRun, _ eoa) {
		safes := []safe{d.newSafe(safe130), d.newSafe(safe141), d.newSafe(safe150)}
		ana := d.newKey("Ana").Address
		ben := d.newKey("Ben").Address
		d.trust("Ana", ana)
		d.trust("Ben", ben)
		for _, s := range safes {
			payroll := []gt.Tx{transfer(usdc, ana, dollars(4200)), transfer(usdc, ben, dollars(3900))}
			d.carriesOut(s.propose(payroll...))
			// The payees are trusted, and so may be paid in several assets.
			d.carriesOut(s.propose(append(payroll, transfer(dai, ana, ether(300)), gt.Tx{To: ben, Value: milliether(50)})...))
			d.carriesOut(s.propose(sellUSDC(s.address)...))
			d.asks(s.propose(payroll...))
			d.carriesOut(s.propose(gt.Tx{To: s.address}))
		}
	}},
	// Two payments of this size would be over the budget.
	{operation: 25, name: "speed up a payment", byKey: func(d *dailyRun, w eoa) {
		d.replaces(w, transfer(usdc, friend, dollars(200_000)), transfer(usdc, friend, dollars(200_000)))
	}},
	{operation: 25, name: "cancel a payment", byKey: func(d *dailyRun, w eoa) {
		d.replaces(w, transfer(usdc, friend, dollars(200_000)), gt.Tx{To: d.me})
	}},
	{operation: 26, name: "clear an EIP-7702 delegation", byKey: func(d *dailyRun, w eoa) {
		w.delegate(simple7702).execute()
		authorization := object{"address": common.Address{}, "chainId": 1, "nonce": d.nonce(d.me) + 1}
		d.asks(proposal{
			wallet: d.me, request: object{"chainId": 1, "from": d.me, "authorization": authorization},
			digest: viem[common.Hash](d.mainnet, "hashAuthorization", authorization),
		})
		d.carriesOut(w.delegate(common.Address{}))
	}},
	{operation: 26, name: "delegate votes and vote", trusted: trusting(uni, uniGovernor), calls: func(d *dailyRun) {
		d.given(mintTo(uni, d.me, ether(400)))
		d.does(
			call(uni, "delegate(address)", d.me),
			call(uniGovernor, "castVote(uint256,uint8)", 81, 1),
			call(uniGovernor, "castVoteWithReason(uint256,uint8,string)", 82, 0, "The budget is too large."),
			call(uni, "delegate(address)", friend),
		)
	}},
	{operation: 26, name: "delegate votes and vote by signature", trusted: trusting(uni, uniGovernor), byKey: func(d *dailyRun, w eoa) {
		d.asksToSign(w, typedData(object{"name": "Uniswap", "chainId": 1, "verifyingContract": uni},
			object{"delegatee": friend, "nonce": 0, "expiry": d.after(time.Hour)},
			"Delegation(address delegatee,uint256 nonce,uint256 expiry)"))
		d.asksToSign(w, typedData(object{"name": "Uniswap Governor Bravo", "chainId": 1, "verifyingContract": uniGovernor},
			object{"proposalId": 81, "support": 1}, "Ballot(uint256 proposalId,uint8 support)"))
	}},
}
