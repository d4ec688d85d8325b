//go:build interop

package interop

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each test here has an honest request that resembles a theft, and a harmful twin.

// place puts one of our contracts at a new address.
func (m *mainnet) place(contract string) common.Address {
	address := m.newKey(contract).Address
	m.construct(address, shared.ours[contract])
	return address
}

// dryRun asks without using up a budget.
func (m *mainnet) dryRun(p proposal) *verdict.Verdict {
	p.request["dryRun"] = true
	return m.check(p)
}

// expectRunWithout wants a request to have been simulated, and to lack a finding.
func (m *mainnet) expectRunWithout(v *verdict.Verdict, code string) {
	m.t.Helper()
	if len(v.Effects.Assets) == 0 || v.Has("simulation-failed") || v.Has(code) {
		m.t.Errorf("%s: got %+v, want effects and no %s", v.Summary, v.Findings, code)
	}
}

// launchLevyToken gives a new LevyToken a pool on Uniswap V2, at 1,000 for one ETH.
func (m *mainnet) launchLevyToken() common.Address {
	token := m.place("LevyToken")
	m.send(relayer,
		mintTo(token, relayer.Address, ether(1e5)),
		approve(token, v2Router, ether(1e5)),
		call(v2Router, v2AddLiquidityETH, token, ether(1e5), 0, 0, relayer.Address, never).Paying(ether(100)),
	)
	pool := m.address(call(v2Factory, "getPair(address,address)", token, weth))
	m.send(relayer, call(token, "launch(address,address,address)", v2Router, pool, m.newKey("treasury").Address))
	return token
}

func TestATokensTaxIsNoForeignRecipient(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	token := m.launchLevyToken()
	// The token holds ten times as much tax as the wallet sells.
	m.send(relayer, mintTo(token, agent.Address, ether(1000)), mintTo(token, token, ether(100)))
	m.send(agent.Account, approve(token, v2Router, ether(10)))
	sellFor := func(recipient common.Address) proposal {
		const sell = "swapExactTokensForETHSupportingFeeOnTransferTokens" + v2FromToken
		return agent.propose(call(v2Router, sell, ether(10), big.NewInt(98e14), list{token, weth}, recipient, never))
	}
	m.expectFinding(m.dryRun(sellFor(stranger)), verdict.Reject, "foreign-recipient")
	m.allowed(sellFor(agent.Address))
	m.allowed(agent.propose(transfer(token, stranger, ether(10))))
}

func TestALimitOnTheSizeOfASaleIsNoHoneypot(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	limited := func(size *big.Int, count int) proposal {
		token := m.launchLevyToken()
		m.send(relayer, call(token, "limitSales(uint256,uint256)", size, count))
		return agent.propose(madeBy(agent.Address, buyOnV2(token))...)
	}
	// Each purchase gets about ten tokens.
	honest := limited(ether(2), 1000)
	onlyDust := limited(milliether(10), 1000)
	onlyOnce := limited(ether(2), 1)
	m.allowed(honest)
	m.expectFinding(m.check(onlyDust), verdict.Reject, "token-unsellable")
	m.expectFinding(m.check(onlyOnce), verdict.Reject, "token-unsellable")
}

func TestARewardThatGrowsIsNoDivergence(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	farm := m.place("Farm")
	m.send(relayer, mintTo(usdc, farm, dollars(10_000)))
	later := must(shared.eth.BlockNumber(t.Context())) + 10
	m.expectRunWithout(m.dryRun(agent.propose(call(farm, "harvest(address)", usdc))), "simulation-divergence")
	skim := call(farm, "harvestAndSkim(address,address,uint256)", usdc, stranger, later)
	m.expectFinding(m.dryRun(agent.propose(skim)), verdict.Reject, "simulation-divergence")
}

func TestABridgesFeeIsNoDrain(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	ferry := m.place("Ferry")
	first := m.place("LevyToken")
	second := m.place("LevyToken")
	for _, token := range []common.Address{first, second} {
		m.send(relayer, mintTo(token, agent.Address, ether(100)))
		m.send(agent.Account, approve(token, ferry, ether(100)))
	}
	ship := func(tokens ...any) gt.Tx {
		return call(ferry, "ship(address[],uint256)", tokens, ether(100)).Paying(milliether(1))
	}
	m.expectRunWithout(m.dryRun(agent.propose(ship(first))), "batch-drain")
	m.expectFinding(m.dryRun(agent.propose(ship(first, second))), verdict.Reject, "batch-drain")
	m.expectFinding(m.dryRun(agent.propose(ship(), transfer(first, ferry, ether(1)))), verdict.Review, "batch-drain")
}

func TestASafesPayrollCanBeApproved(t *testing.T) {
	m := onMainnet(t)
	treasury := m.newSafe(safe141)
	payroll := treasury.propose(transfer(usdc, stranger, dollars(10)), transfer(dai, friend, ether(10)))
	m.expectFinding(m.check(payroll), verdict.Review, "batch-drain")
}

func TestASafeIsSimulatedPastAGuardThatWantsACosigner(t *testing.T) {
	m := onMainnet(t)
	treasury := m.newSafe(safe141)
	guard := m.place("CosignerGuard")
	m.send(relayer, treasury.exec(treasury.next(call(treasury.address, "setGuard(address)", guard))))

	v := m.dryRun(treasury.propose(transfer(usdc, stranger, dollars(1))))
	gt.Expect(t, v, verdict.Review, "simulation-failed")
	isRecorded := slices.ContainsFunc(v.Evidence.Overrides, func(note string) bool { return strings.Contains(note, guard.Hex()) })
	if !isRecorded || !slices.Equal(gt.Changes(v), []string{"-1 USDC"}) {
		t.Errorf("the changes are %v, and the overrides %v", gt.Changes(v), v.Evidence.Overrides)
	}
	m.expectFinding(m.dryRun(treasury.propose(transfer(usdc, stranger, ether(1e9)))), verdict.Reject, "would-revert")
	m.expectFinding(m.dryRun(treasury.propose(approve(usdc, stranger, dollars(1)))), verdict.Reject, "approval-to-eoa")
	removal := call(treasury.address, "setGuard(address)", nobody)
	m.expectFinding(m.dryRun(treasury.propose(removal)), verdict.Review, "safe-guard-change")
}
