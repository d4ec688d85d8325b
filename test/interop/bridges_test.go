//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// answering gives a contract code that returns one address for any call.
func (m *mainnet) answering(contract, answer common.Address) {
	m.rpc(nil, "anvil_setCode", contract, "0x73"+common.Bytes2Hex(answer[:])+"5f5260205ff3")
}

// answeringForNow makes a contract a stub that takes any call, until the test ends.
func (m *mainnet) answeringForNow(contract common.Address) {
	var code string
	m.rpc(&code, "eth_getCode", contract, "latest")
	m.answering(contract, common.Address{})
	m.t.Cleanup(func() { gt.Must(m.t, shared.eth.Client().Call(nil, "anvil_setCode", contract, code)) })
}

// The bridge here is our imitation, at the address of Optimism's.
func TestABridgeMustPayTheWallet(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.newWallet()
	s := m.newSafe(safe141)
	deposit := func(to common.Address) gt.Tx {
		return call(opBridge, "depositETHTo(address,uint32,bytes)", to, 200_000, nil).Paying(milliether(10))
	}
	gt.Expect(t, m.check(w.propose(deposit(w.Address))), verdict.Safe)
	m.expectFinding(m.check(w.propose(deposit(common.Address{0x55}))), verdict.Reject, "foreign-recipient")
	m.expectFinding(m.check(s.propose(deposit(s.address))), verdict.Review, "recipient-wrong-chain")
	gt.Expect(t, m.check(s.propose(deposit(w.Address))), verdict.Safe)

	inbox := common.HexToAddress("0x4Dbd4fc535Ac27206064B68FfCf827b0A60BAB3f")
	m.answering(inbox, common.Address{})
	toItself := call(inbox, "depositEth()").Paying(milliether(10))
	gt.Expect(t, m.check(w.propose(toItself)), verdict.Safe)
	// Arbitrum pays a contract's deposit to an alias of its address.
	m.expectFinding(m.check(s.propose(toItself)), verdict.Reject, "foreign-recipient")
}

// The portal here is a stub that keeps the coin. Optimism is never asked, so an empty node stands in for it.
func TestASafesDepositThatMayFailOnTheRollupIsLoss(t *testing.T) {
	rollup := gt.StartNode(t, devnet.Options{ChainID: 10})
	m := onMainnet(t)
	m.deployFeeds()
	portal := common.HexToAddress("0xbEb5Fc579115071764c7423A4f12eDde41f106Ed")
	m.answeringForNow(portal)
	w := m.limitedWallet(object{"per_day": 30})
	s := m.newSafe(safe141)
	m.limitDollars(s.address, object{"per_day": 30})
	m.safes[0]["chains"] = list{"ethereum", "optimism"}
	entry := fmt.Sprintf(`chains: {optimism: {rpc: [%q], max_head_age: "off", safe_api: "off", %s}, `, rollup.URL, neverPolls)
	m.guard = gt.Start(t, strings.Replace(m.configText(shared.url, neverPolls), "chains: {", entry, 1))
	deposit := func(to common.Address, gas int, tag []byte) gt.Tx {
		return call(portal, "depositTransaction(address,uint256,uint64,bool,bytes)", to, ether(1), gas, false, tag).Paying(ether(1))
	}

	m.expectOverLimit(s.propose(deposit(s.address, 21_000, nil)), verdict.Review, "over its limit of $30")
	m.expectOverLimit(s.propose(deposit(s.address, 100_000, []byte{1})), verdict.Review, "over its limit of $30")
	m.allowed(s.propose(deposit(s.address, 100_000, nil)))
	m.allowed(w.propose(deposit(w.Address, 21_040, []byte{1})))
}

// The contracts here are stubs, since only what decoding asks the chain is tested.
func TestAggregatorsAreReadWithTheChainsHelp(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	holder := common.HexToAddress("0x0000000000001fF3684f28c67538d4D072C22734")
	settler := common.Address{0x77}
	m.answering(holder, common.Address{})
	m.answering(common.HexToAddress("0x00000000000004533Fe15556B1E086BB1A72cEae"), settler)
	swap := calldata("execute((address,address,uint256),bytes[],bytes32)", list{w.Address, dai, 1}, list{}, common.Hash{})
	for target, want := range map[common.Address]verdict.Trust{settler: verdict.TrustBuiltin, {0x55}: verdict.TrustNone} {
		v := m.check(w.propose(call(holder, "exec(address,address,uint256,address,bytes)", target, usdc, dollars(1), target, swap)))
		if v.Calls[0].Trust != want {
			t.Errorf("a swap at %s has the trust %s, want %s", target, v.Calls[0].Trust, want)
		}
	}

	router := common.HexToAddress("0x111111125421cA6dc452d289314280a0f8842A65")
	pool := common.Address{0x66}
	m.answering(router, common.Address{})
	m.answering(pool, usdc)
	const uniswapV3Bit = 253
	v3Pool := pool.Big().SetBit(pool.Big(), uniswapV3Bit, 1)
	v := m.check(w.propose(call(router, "unoswap(uint256,uint256,uint256,uint256)", dai.Big(), dollars(100), 1, v3Pool)))
	if !strings.HasPrefix(v.Summary, "Swap 100 USDC") {
		t.Errorf("a swap that names DAI at a pool that takes USDC reads %q", v.Summary)
	}
}
