//go:build interop

package interop

import (
	"math/big"
	"net/url"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// spendingDay is a key, a Safe and a smart account, with the watchers on.
type spendingDay struct {
	*mainnet
	key      eoa
	treasury safe
	account  smartAccount
	watch    watch
}

func TestSpendingEqualsTheChangeInBalances(t *testing.T) {
	for name, chainKeys := range map[string]string{"with traces": "poll: 50ms", "without traces": "poll: 50ms, trace_blocks: false"} {
		onMainnet(t).run(name, func(m *mainnet) {
			m.deployFeeds()
			d := spendingDay{mainnet: m, key: m.newWallet(), treasury: m.newSafe(safe141), account: m.newSmartAccount(entryPoint07)}
			wallets := []common.Address{d.key.Address, d.treasury.address, d.account.address}
			d.watch = m.watchThrough(betweenBlocks(m.t), chainKeys)
			before := d.balancesOf(wallets)

			failedFee := d.work()

			spending := fetch[verdict.Spending](d.watch, "/v1/spending", nil)
			for _, row := range spending.Items {
				m.t.Logf("%s %s %s: %s out, %s fees, %s in %s",
					row.Day, row.WalletName, m.nameOrAddress(row.Counterparty), row.Out, row.Fees, row.In, row.Unit)
			}
			gt.ExpectSpendingToEqual(m.t, spending, before, d.balancesOf(wallets))
			d.expectParts(failedFee)
		})
	}
}

func (m *mainnet) nameOrAddress(address *common.Address) string {
	if address == nil {
		return "-"
	}
	return verdict.Named(m.names[*address], *address)
}

func (d spendingDay) balancesOf(wallets []common.Address) gt.Balances {
	return gt.ReadBalances(d.t, shared.eth, wallets, usdc, dai, weth)
}

func (d spendingDay) carryOut(p proposal) {
	d.t.Helper()
	d.allowed(p)
	p.execute()
	d.watch.catchUp()
}

// work returns the fee of the transaction that failed.
func (d spendingDay) work() (failedFee *big.Int) {
	d.carryOut(d.key.propose(transfer(usdc, friend, dollars(25))))
	d.carryOut(d.key.propose(gt.Tx{To: friend, Value: milliether(100)}))
	_, settle := d.key.purchase(friend, cents(5), 1)
	d.send(relayer, settle)

	d.carryOut(d.key.propose(approve(usdc, swapRouter02, dollars(200))))
	d.carryOut(d.key.propose(sellUSDC(d.key.Address)[1]))
	d.carryOut(d.key.propose(call(swapRouter02, "multicall(uint256,bytes[])", never, list{
		calldata(exactInputSingle02, list{usdc, weth, poolFee, addressThis, dollars(100), for100USDC, 0}),
		calldata("unwrapWETH9(uint256,address)", for100USDC, d.key.Address),
	})))
	d.carryOut(d.key.propose(call(weth, "deposit()").Paying(ether(2))))
	d.carryOut(d.key.propose(call(weth, "withdraw(uint256)", ether(1))))

	d.carryOut(d.treasury.propose(gt.Tx{To: friend, Value: milliether(300)}))
	d.carryOut(d.treasury.propose(transfer(dai, d.key.Address, ether(40)), gt.Tx{To: d.key.Address, Value: ether(3)}))
	d.carryOut(d.account.propose(transfer(usdc, friend, dollars(30))))
	d.carryOut(d.account.propose(gt.Tx{To: friend, Value: milliether(200)}))

	// Strangers pay directly, from inside a call, and several times in one block.
	d.send(relayer, gt.Tx{To: d.key.Address, Value: ether(5)}, mintTo(usdc, relayer.Address, dollars(100)))
	d.watch.catchUp()
	d.send(relayer, call(multicall3, "aggregate3Value((address,bool,uint256,bytes)[])", list{
		list{d.key.Address, false, ether(7), hexutil.Bytes{}},
		list{d.account.address, false, ether(1), hexutil.Bytes{}},
	}).Paying(ether(8)))
	d.inOneBlock(func() {
		d.post(relayer, transfer(usdc, d.key.Address, dollars(11)), transfer(usdc, d.treasury.address, dollars(13)),
			gt.Tx{To: d.treasury.address, Value: ether(4)})
	})
	d.watch.catchUp()

	// Nobody asks about the rest, which happens at a higher price.
	d.setFeed(ethFeed, 3000_00, 0)
	d.send(d.key.Account, gt.Tx{To: stranger, Value: milliether(10)})
	failedFee = d.failToPay()
	d.watch.catchUp()
	return failedFee
}

func (d spendingDay) failToPay() *big.Int {
	mining.Lock()
	defer mining.Unlock()
	tooMuch := transfer(usdc, friend, dollars(1e9))
	hash := d.postSigned(d.key.Account, &types.LegacyTx{
		Nonce: d.nonce(d.key.Address), To: &usdc, Data: tooMuch.Data, Gas: 1e6, GasPrice: big.NewInt(gasPrice),
	})
	receipt := awaitReceipt(d.t, shared.eth, hash)
	if receipt.Status != types.ReceiptStatusFailed {
		d.t.Fatal("the payment did not fail")
	}
	return new(big.Int).SetUint64(receipt.GasUsed * gasPrice)
}

// expectParts checks who got what, who asked, and the dollars, which the sums alone would not show.
func (d spendingDay) expectParts(failedFee *big.Int) {
	type part struct {
		wallet, counterparty common.Address
		agent, unit          string
	}
	got := map[part]verdict.SpendingRow{}
	query := url.Values{"by": {"wallet,agent,counterparty"}, "since": {time.Unix(0, 0).UTC().Format(time.DateOnly)}}
	for _, row := range fetch[verdict.Spending](d.watch, "/v1/spending", query).Items {
		key := part{wallet: *row.Wallet, agent: row.Agent, unit: row.Unit}
		if row.Counterparty != nil {
			key.counterparty = *row.Counterparty
		}
		got[key] = row
	}
	for key, want := range map[part][4]verdict.DecimalAmount{
		{d.key.Address, friend, "agent", "USDC"}:            {"25.05", "25.05", "0", "0"},
		{d.key.Address, friend, "agent", "ETH"}:             {"0.1", "257", "0", "0"},
		{d.key.Address, stranger, "", "ETH"}:                {"0.01", "30", "0", "0"},
		{d.key.Address, relayer.Address, "", "ETH"}:         {"0", "0", "5", "12850"},
		{d.key.Address, relayer.Address, "", "USDC"}:        {"0", "0", "11", "11"},
		{d.key.Address, weth, "agent", "WETH"}:              {"1", "2570", "2", "5140"},
		{d.key.Address, d.treasury.address, "", "DAI"}:      {"0", "0", "40", "40"},
		{d.treasury.address, friend, "agent", "ETH"}:        {"0.3", "771", "0", "0"},
		{d.treasury.address, d.key.Address, "agent", "ETH"}: {"3", "7710", "0", "0"},
		{d.treasury.address, relayer.Address, "", "ETH"}:    {"0", "0", "4", "10280"},
		{d.account.address, friend, "agent", "USDC"}:        {"30", "30", "0", "0"},
		{d.account.address, friend, "agent", "ETH"}:         {"0.2", "514", "0", "0"},
	} {
		row := got[key]
		if sums := [4]verdict.DecimalAmount{row.Out, row.OutUSD, row.In, row.InUSD}; sums != want {
			d.t.Errorf("%s with %s, %+v: out and in are %v, want %v", d.names[key.wallet], d.names[key.counterparty], key, sums, want)
		}
	}
	uncheckedFees := new(big.Int).Add(failedFee, big.NewInt(21_000*gasPrice))
	if fees := got[part{wallet: d.key.Address, unit: "ETH"}].Fees; string(fees) != verdict.NewAmount(uncheckedFees).Scaled(18) {
		d.t.Errorf("the fees that nobody asked about are %s ETH, want %s wei", fees, uncheckedFees)
	}
	if fees := got[part{wallet: d.account.address, agent: "agent", unit: "ETH"}].Fees; fees.Float() <= 0 {
		d.t.Errorf("the operations' fees are %q", fees)
	}
}
