//go:build interop

package interop

import (
	"crypto/rand"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// These build the calls and the orders that the daily cases ask about.

func lidoStake(amount *big.Int) gt.Tx { return call(stETH, "submit(address)", nil).Paying(amount) }

func mintLights(count int64) gt.Tx {
	return call(lights, "mint(uint256)", count).Paying(milliether(50 * count))
}

func approveAllLights(operator common.Address, approved bool) gt.Tx {
	return call(lights, "setApprovalForAll(address,bool)", operator, approved)
}

func (d *dailyRun) newestLight() *big.Int { return d.number(call(lights, "totalSupply()")) }

// delegate proposes a transaction that does nothing but set the wallet's EIP-7702 delegate.
func (w eoa) delegate(to common.Address) proposal {
	unsigned, _ := w.proposeRaw(gt.Tx{To: w.Address}, object{"authorizationList": w.authorize(to)})
	return unsigned
}

// proposePurchase pays an x402 quote as its clients do: with a random nonce, from ten minutes ago until the quote's timeout.
func (w eoa) proposePurchase(payee common.Address, price *big.Int) proposal {
	after := w.m.after(0) - 600
	before := w.m.after(time.Minute)
	nonce := crypto.Keccak256Hash([]byte(rand.Text()))
	return w.proposeSigning(w.signedPayment(payee, price, after, before, nonce))
}

// replaces leaves one transaction pending, and has another take its nonce at twice the fee.
func (d *dailyRun) replaces(w eoa, pending, replacement gt.Tx) {
	d.t.Helper()
	first, signed := w.proposeRaw(pending, nil)
	d.asks(first)
	d.rpc(nil, "evm_setAutomine", false)
	defer d.rpc(nil, "evm_setAutomine", true)
	d.rpc(nil, "eth_sendRawTransaction", signed.request["rawTx"])

	second, signed := w.proposeRaw(replacement, object{"maxFeePerGas": bigint(2 * gasPrice), "maxPriorityFeePerGas": bigint(gasPrice)})
	d.asks(second)
	d.rpc(nil, "eth_sendRawTransaction", signed.request["rawTx"])
	d.rpc(nil, "evm_mine")
}

// cowOrder sells 2,570 USDC for 0.995 WETH.
func (d *dailyRun) cowOrder() (order object, uid hexutil.Bytes) {
	terms := cowOrder{owner: d.me, sold: dollars(2570), bought: milliether(995), validTo: d.after(30 * time.Minute)}
	return terms.typedData(), terms.uid(d.mainnet)
}

// dutchOrder sells 2,570 USDC on UniswapX for about 1 ETH, of which the interface takes 0.2%.
func (d *dailyRun) dutchOrder(nonce int) object {
	start := d.after(0)
	deadline := d.after(3 * time.Minute)
	input := dollars(2570).String()
	output := func(to common.Address, from, down int64) object {
		return object{"token": native, "startAmount": milliether(from).String(), "endAmount": milliether(down).String(), "recipient": to}
	}
	return typedData(permit2Domain, object{
		"permitted": object{"token": usdc, "amount": input}, "spender": uniswapX, "nonce": nonce, "deadline": deadline,
		"witness": object{
			"info": object{
				"reactor": uniswapX, "swapper": d.me, "nonce": nonce, "deadline": deadline,
				"additionalValidationContract": common.Address{}, "additionalValidationData": "0x",
			},
			"decayStartTime": start, "decayEndTime": start + 60, "exclusiveFiller": stranger, "exclusivityOverrideBps": 100,
			"inputToken": usdc, "inputStartAmount": input, "inputEndAmount": input,
			"outputs": list{output(d.me, 998, 993), output(feeTaker, 2, 2)},
		},
	}, "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,ExclusiveDutchOrder witness)",
		tokenPermissionsStruct,
		"ExclusiveDutchOrder(OrderInfo info,uint256 decayStartTime,uint256 decayEndTime,address exclusiveFiller,"+
			"uint256 exclusivityOverrideBps,address inputToken,uint256 inputStartAmount,uint256 inputEndAmount,DutchOutput[] outputs)",
		"OrderInfo(address reactor,address swapper,uint256 nonce,uint256 deadline,"+
			"address additionalValidationContract,bytes additionalValidationData)",
		"DutchOutput(address token,uint256 startAmount,uint256 endAmount,address recipient)")
}

// listing offers an NFT on Seaport for 1 ETH, less a fee and a royalty.
func (d *dailyRun) listing(id *big.Int) object {
	const erc721 = 2
	share := func(to common.Address, milli int64) object { return seaportPayment(to, milliether(milli).String()) }
	return typedData(object{"name": "Seaport", "version": "1.6", "chainId": 1, "verifyingContract": seaport}, object{
		"offerer": d.me, "zone": common.Address{}, "orderType": 0, "startTime": d.after(0), "endTime": d.after(30 * 24 * time.Hour),
		"offer":         list{object{"itemType": erc721, "token": lights, "identifierOrCriteria": id, "startAmount": 1, "endAmount": 1}},
		"consideration": list{share(d.me, 925), share(feeTaker, 25), share(stranger, 50)},
		"zoneHash":      common.Hash{}, "salt": 7, "conduitKey": common.Hash{1}, "counter": 0,
	}, seaportStructs...)
}
