//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// holding is a balance, or with a kind, what a spender may take.
type holding struct {
	asset   common.Address
	kind    verdict.ApprovalKind
	spender common.Address
}

// holdings reads an account's balances, and its allowances to every likely spender.
func (m *mainnet) holdings(owner common.Address) map[holding]*big.Int {
	m.t.Helper()
	var keys []holding
	var calls list
	ask := func(key holding, tx gt.Tx) {
		keys = append(keys, key)
		calls = append(calls, list{tx.To, tx.Data})
	}
	ask(holding{}, call(multicall3, "getEthBalance(address)", owner))
	for _, e := range entryPoints {
		ask(holding{asset: e.address}, call(e.address, "balanceOf(address)", owner))
	}
	spenders := []common.Address{
		permit2, v2Router, swapRouter, swapRouter02, universal1, universal2, universal21,
		vault, multicall3, friend, stranger, relayer.Address,
	}
	for _, token := range []common.Address{usdc, dai, weth, vault} {
		ask(holding{asset: token}, call(token, "balanceOf(address)", owner))
		for _, spender := range spenders {
			ask(holding{token, verdict.Allowance, spender}, call(token, "allowance(address,address)", owner, spender))
			inPermit2 := call(permit2, "allowance(address,address,address)", owner, token, spender)
			ask(holding{token, verdict.Permit2Allowance, spender}, inPermit2)
		}
	}
	// The answer is a block number, an offset and a length, and then each result's offset from there.
	results := m.read(call(multicall3, "aggregate((address,bytes)[])", calls))[3:]
	held := map[holding]*big.Int{}
	for i, key := range keys {
		held[key] = results[results[i].Big().Int64()/32+1].Big()
	}
	return held
}

// confirm executes a proposal, and holds the verdict's effects to what the chain
// then shows. Only an allowance that falls may go unmentioned.
func (m *mainnet) confirm(v *verdict.Verdict, p proposal) {
	m.t.Helper()
	accounts := append([]verdict.AccountChanges{{Account: p.wallet, Changes: v.Effects.Changes}}, v.Effects.Others...)
	var before []map[holding]*big.Int
	for _, effects := range accounts {
		before = append(before, m.holdings(effects.Account))
	}
	fee := p.execute()
	before[0][holding{}].Sub(before[0][holding{}], fee)

	for i, effects := range accounts {
		m.expectEffects(effects, before[i])
	}
}

// expectEffects compares what a verdict says of one account with how its holdings have changed.
func (m *mainnet) expectEffects(effects verdict.AccountChanges, before map[holding]*big.Int) {
	m.t.Helper()
	deltas := map[holding]*big.Int{}
	approvals := map[holding]verdict.Approval{}
	for _, change := range effects.Assets {
		deltas[holding{asset: change.Asset.Address()}] = change.Delta.Big()
	}
	for _, approval := range effects.Approvals {
		approvals[holding{approval.Asset.Address(), approval.Kind, approval.Spender}] = approval
	}
	for key, now := range m.holdings(effects.Account) {
		isDeposit := slices.ContainsFunc(entryPoints, func(e entryPoint) bool { return e.address == key.asset })
		if isDeposit && deltas[key] == nil {
			// An operation's own verdict counts its deposit among the fees.
			continue
		}
		was := before[key]
		change := new(big.Int).Sub(now, was)
		stated := integer(deltas[key])
		approval, mentioned := approvals[key]
		switch {
		case key.kind == "" && new(big.Int).Sub(change, stated).CmpAbs(big.NewInt(m.slack)) > 0:
			m.errorf("%s's balance of %s changed by %s, but the verdict says %s", effects.Account, key.asset, change, stated)
		case mentioned && (approval.Previous.Big().Cmp(was) != 0 || approval.Amount.Big().Cmp(now) != 0):
			m.errorf("%s's %v went from %s to %s, but the verdict says from %s to %s",
				effects.Account, key, was, now, approval.Previous, approval.Amount)
		case key.kind != "" && !mentioned && change.Sign() > 0:
			m.errorf("%s's %v rose to %s, which the verdict leaves out", effects.Account, key, now)
		}
		delete(deltas, key)
		delete(approvals, key)
	}
	if len(deltas)+len(approvals) > 0 {
		m.errorf("the verdict has effects on %s that were not looked for: %v %v", effects.Account, deltas, approvals)
	}
}

func (h holding) String() string { return fmt.Sprintf("%s of %s for %s", h.kind, h.asset, h.spender) }
