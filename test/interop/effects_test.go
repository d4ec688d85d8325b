//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a anvil) balances() map[verdict.Asset]*big.Int {
	balances := map[verdict.Asset]*big.Int{verdict.Native: a.number("balance", wallet)}
	for _, token := range []common.Address{usdc, dai, wrapped} {
		balances[verdict.Asset(token)] = a.number("call", token, "balanceOf(address)", wallet)
	}
	return balances
}

// confirm sends what a verdict judged, and holds its effects to what the chain then shows.
func (a anvil) confirm(v *verdict.Verdict, sendArgs ...any) {
	a.t.Helper()
	before := a.balances()
	r := a.send(append(sendArgs, "--priority-gas-price", 1, "--gas-price", "5gwei")...)
	paid := new(big.Int).Mul(r.EffectiveGasPrice.ToInt(), new(big.Int).SetUint64(uint64(r.GasUsed)))
	if fee := v.Effects.Fee; fee.Gas != uint64(r.GasUsed) || fee.Total.Big().Cmp(paid) != 0 {
		a.t.Errorf("%s: fee = %d gas for %s, but it took %d for %s", v.Summary, fee.Gas, fee.Total, r.GasUsed, paid)
	}
	before[verdict.Native].Sub(before[verdict.Native], paid)
	a.compare(v, before)
}

func (a anvil) compare(v *verdict.Verdict, expected map[verdict.Asset]*big.Int) {
	a.t.Helper()
	for _, change := range v.Effects.Assets {
		expected[change.Asset].Add(expected[change.Asset], change.Delta.Big())
	}
	for asset, got := range a.balances() {
		if got.Cmp(expected[asset]) != 0 {
			a.t.Errorf("%s: the wallet has %s of %s, but the verdict leads to %s", v.Summary, got, asset.Address(), expected[asset])
		}
	}
	for _, approval := range v.Effects.Approvals {
		if approval.Kind != verdict.Allowance {
			continue
		}
		got := a.number("call", approval.Asset.Address(), "allowance(address,address)", wallet, approval.Spender)
		if got.Cmp(approval.Amount.Big()) != 0 {
			a.t.Errorf("%s: the allowance is %s, but the verdict says %s", v.Summary, got, approval.Amount)
		}
	}
}

func TestEffectsEqualTheChain(t *testing.T) {
	foundryNode := startAnvil(t)
	router := foundryNode.deployUniswapV3().router
	node := relay.Start(t, foundryNode.url)
	in := install(t, gt.LocalConfig(node.URL)+fmt.Sprintf("trusted: [{name: Uniswap, address: %s}]", router))

	const approve = "approve(address,uint256)"
	day := []struct {
		tx                gt.Tx
		assets, approvals int
	}{
		{gt.Tx{To: friend, Value: ether(1)}, 1, 0},
		{gt.Call(usdc, "transfer(address,uint256)", friend, dollars(25)), 1, 0},
		{gt.Call(wrapped, "deposit()").Paying(ether(2)), 2, 0},
		{gt.Call(wrapped, "withdraw(uint256)", ether(1)), 2, 0},
		{gt.Call(usdc, approve, router, dollars(1000)), 0, 1},
		{gt.Tx{To: router, Data: foundryNode.exactInput(v3Path(usdc, wrapped, dai), dollars(1000), ether(950))}, 2, 1},
		{gt.Tx{To: router, Data: foundryNode.exactInput(v3Path(wrapped, usdc), ether(1), dollars(2400)), Value: ether(1)}, 2, 0},
	}
	live := func(t *testing.T, check func(*testing.T, any) *verdict.Verdict) {
		a := anvil{t, foundryNode.url}
		for _, step := range day {
			step.tx.MaxPriorityFeePerGas = 1
			v := check(t, step.tx)
			if !v.Authorises || len(v.Effects.Assets) != step.assets || len(v.Effects.Approvals) != step.approvals {
				t.Fatalf("%s: %+v with effects %+v", v.Summary, v.Findings, v.Effects)
			}
			a.confirm(v, step.tx.To, step.tx.Data, "--value", v.Subject.Value)
		}
		toAKey := check(t, gt.Call(usdc, approve, friend, abi.MaxUint256))
		gt.Expect(t, toAKey, verdict.Reject, "approval-to-eoa", "approval-unlimited", "spend-limit")
		gt.Expect(t, check(t, gt.Call(usdc, approve, dai, abi.MaxUint256)), verdict.Review, "approval-unlimited", "spend-limit")
		greedy := check(t, gt.Tx{To: router, Data: a.exactInput(v3Path(wrapped, usdc), ether(1), dollars(2600)), Value: ether(1)})
		gt.Expect(t, greedy, verdict.Reject, "would-revert")
		if !strings.Contains(greedy.Effects.Revert, `"Too little received"`) {
			t.Errorf("revert = %s", greedy.Effects.Revert)
		}
	}

	t.Run("clearwatch check", func(t *testing.T) { live(t, in.check) })
	t.Run("MCP over stdio, by access list", func(t *testing.T) {
		node.Without("debug_traceCall")
		agent := in.agent(t, "stdio", binary, "mcp")
		live(t, agent.check)
		agent.quit(t)
	})
	t.Run("MCP over HTTP, with no prefetch", func(t *testing.T) {
		node.Without("debug_traceCall", "eth_createAccessList")
		_, url, token := in.run(t)
		agent := in.agent(t, "http", url+"/mcp", token)
		live(t, agent.check)

		var answer struct {
			Items []struct{ ID string }
			Valid bool
			Error string
		}
		agent.call(t, "list_verdicts", `{"finding":"would-revert"}`, &answer)
		agent.call(t, "verify_proof", map[string]any{"proof": agent.check(t, day[0].tx).Proof}, &answer)
		agent.call(t, "get_status", "{}", &answer)
		agent.call(t, "clear_sign_payload", `{"to":"<é\u2028>","value":1e21}`, &answer)
		if len(answer.Items) != 3 || !answer.Valid || !strings.HasPrefix(answer.Error, "to: ") {
			t.Errorf("the other tools gave %+v", answer)
		}
		agent.quit(t)
	})
}

func TestHandOverToAnvil(t *testing.T) {
	a := startAnvil(t)
	// On Monad this is the staking precompile. Here it holds a wrapped coin.
	token := common.Address{18: 0x10}
	a.place(token, devnet.Code("Wrapped"))
	a.send(token, "deposit()", "--value", ether(3))
	for engine, lacks := range map[string][]string{"eth_simulateV1": nil, "debug_traceCall": {"eth_simulateV1"}} {
		node := relay.Start(t, a.url)
		node.Without(lacks...)
		const config = "chains: {local: {id: 1337, stack: monad, rpc: %q, wrapped: %s}}\nwallets: [{address: %s}]"
		in := install(t, gt.Config(config, node.URL, token, wallet))
		v := in.check(t, gt.Call(token, "withdraw(uint256)", ether(3)))
		changes := strings.Join(gt.Changes(v), ", ")
		if !v.Authorises || string(v.Evidence.Engine) != engine || changes != "3 ETH, -3 WETH" {
			t.Errorf("%s gives %q and %+v, want %s", v.Evidence.Engine, changes, v.Findings, engine)
		}
	}
}

// The docs tell an agent how to compute a digest. This does it with cast.
func TestDigest(t *testing.T) {
	a := startAnvil(t)
	tx := gt.Tx{To: usdc, Value: big.NewInt(256), Data: []byte{1, 2}, Nonce: new(uint64(200))}
	v := install(t, gt.LocalConfig(a.url)).check(t, tx)
	want := a.cast("keccak", a.cast("to-rlp", fmt.Sprintf(`["0x0539",%q,%q,"0x0100","0x0102",[],["0xc8"]]`, wallet, usdc)))
	if v.Digest.Hex() != want {
		t.Errorf("digest = %s, want %s", v.Digest, want)
	}
}
