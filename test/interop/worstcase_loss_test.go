//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each swap gives up to 100 USDC at a fair price. One that fits a limit of $30 has had its minimum counted.
func TestOnlyAMinimumThatIsCheckedComesBack(t *testing.T) {
	const (
		v4Single       = "(" + poolKeyType + ",bool,uint128,uint128,bytes)"
		exactOutSingle = "exactOutputSingle((address,address,uint24,address,uint256,uint256,uint160))"
	)
	v4In := step{0x06, encode(v4Single, list{poolKey(usdc), false, dollars(100), for100USDC, nil})}
	v4Out := step{0x08, encode(v4Single, list{poolKey(usdc), false, for100USDC, dollars(100), nil})}
	settle := step{0x0b, encode("address,uint256,bool", usdc, 0, byWallet)}
	take := step{0x0e, encode("address,address,uint256", native, msgSender, 0)}
	takeAtLeast := step{0x0f, encode("address,uint256", native, for100USDC)}
	exactOut := func(priceLimit any) gt.Tx {
		return call(swapRouter02, exactOutSingle, list{usdc, weth, poolFee, msgSender, for100USDC, dollars(100), priceLimit})
	}
	pull := step{0x02, encode("address,address,uint160", usdc, addressThis, dollars(100))}
	optional := subPlan(v3In(msgSender, dollars(100), for100USDC, byRouter, usdc, weth))
	optional.code |= mayFail

	for name, tc := range map[string]struct {
		tx        gt.Tx
		isChecked bool
	}{
		"V3 exact out":                    {tx: exactOut(0), isChecked: true},
		"V3 exact out with a price limit": {tx: exactOut(devnet.Units(1, 10))},
		"V4 exact in":                     {tx: route(universal2, v4Swap(v4In, settle, take)), isChecked: true},
		"V4 exact out":                    {tx: route(universal2, v4Swap(v4Out, settle, take))},
		"V4 exact out, taking a minimum":  {tx: route(universal2, v4Swap(v4Out, settle, takeAtLeast)), isChecked: true},
		"a swap that may fail":            {tx: route(universal2, pull, optional)},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.limitedWallet(object{"per_day": 30})
			m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, universal2, maxUint160, never))
			if tc.isChecked {
				m.allowed(w.propose(tc.tx))
			} else {
				m.expectOverLimit(w.propose(tc.tx), verdict.Review, "$100.00")
			}
		})
	}
}

// A receipt has a default budget of its own, so a deposit that kept its quarter would lose a second one there.
func TestADepositGivesUpItsDefaultBudget(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	w := m.limitedWallet(nil)
	m.trust("friend", friend)
	m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256))
	m.allowed(w.proposePaying(dollars(240_000)))
	deposit := w.propose(supplyToAave(usdc, dollars(760_000), w.Address))
	m.expectOverLimit(m.withNextNonce(deposit, 1), verdict.Review, "default budget")
}

// What has no price leaves under its default budget, while the priced collateral answers for the debt.
func TestALoanWithNoPriceIsNoWayAroundADollarLimit(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	unpriced := newAaveReserve("GHO", standIn("GHO"), 18, 1)
	m.rpc(nil, "anvil_setCode", unpriced.asset, hexutil.Bytes(must(shared.eth.CodeAt(t.Context(), dai, nil))))
	m.send(relayer, mintTo(unpriced.asset, relayer.Address, ether(1e8)))
	m.listAtAave(unpriced)

	w := m.limitedWallet(object{"per_day": 30})
	m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(100_000), w.Address))
	loan := w.propose(borrowFromAave(unpriced.asset, ether(50_000), w.Address))
	m.expectFinding(m.check(loan), verdict.Review, "price-unavailable")
}

// A deposit that nobody fills is refunded to its depositor. The pool here is a stub that keeps the coin.
func TestABridgeThatRefundsAnotherIsAllLost(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	const depositV3 = "depositV3(address,address,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)"
	pool := common.HexToAddress("0x5c7BCd6E7De5423a257D81B442095A1a6ced35C5")
	wethOnBase := common.HexToAddress("0x4200000000000000000000000000000000000006")
	m.answeringForNow(pool)

	w := m.limitedWallet(object{"per_day": 30})
	m.trust("friend", friend)
	deposit := func(depositor common.Address) proposal {
		tx := call(pool, depositV3, depositor, w.Address, weth, wethOnBase, ether(1), milliether(999), 8453, nil, 0, 0, 0, nil)
		return w.propose(tx.Paying(ether(1)))
	}
	m.expectOverLimit(deposit(friend), verdict.Review, "$2570.00")
	m.allowed(deposit(w.Address))
}
