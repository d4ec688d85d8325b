//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// startGuardDescribing starts a guard that believes a descriptor of a contract's function, as it would an attested one by default.
func (m *mainnet) startGuardDescribing(contract common.Address, function string, shownArguments ...string) {
	var fields list
	for _, argument := range shownArguments {
		fields = append(fields, object{"path": argument, "label": argument, "format": "raw"})
	}
	descriptor := object{
		"context": object{"contract": object{"deployments": list{object{"chainId": 1, "address": contract}}}},
		"display": object{"formats": object{function: object{"intent": "Act", "fields": fields}}},
	}
	dir := m.t.TempDir()
	gt.Must(m.t, os.WriteFile(filepath.Join(dir, "contract.json"), must(json.Marshal(descriptor)), 0o600))
	m.policy = object{"min_trust": "local"}
	withFolder := fmt.Sprintf(`registry: "off", dirs: [%q]`, dir)
	m.guard = gt.Start(m.t, strings.Replace(m.configText(shared.url, neverPolls), `registry: "off"`, withFolder, 1))
}

func TestADescriptorBoundsNoBuiltInSpender(t *testing.T) {
	fill := call(spokePool, "fillIfOpen(address,uint256)", usdc, dollars(10_000))
	start := func(m *mainnet) eoa {
		m.answeringForNow(spokePool)
		m.construct(spokePool, shared.ours["OrderPool"])
		m.send(relayer, call(spokePool, "setOpen(bool)", false))
		w := m.newCappedWallet(200)
		m.startGuardDescribing(spokePool, "fillIfOpen(address token,uint256 amount)", "token", "amount")
		return w
	}
	lossBy := func(w eoa, p proposal) *big.Int {
		before := w.m.held(usdc, w.Address)
		w.m.send(relayer, call(spokePool, "setOpen(bool)", true))
		p.execute()
		return before.Sub(before, w.m.held(usdc, w.Address))
	}
	m := onMainnet(t)
	m.run("an allowance that is given later", func(m *mainnet) {
		w := start(m)
		filling := w.propose(fill)
		v := m.check(filling)
		m.send(w.Account, approve(usdc, spokePool, abi.MaxUint256))
		m.expectLossStopped(v, lossBy(w, filling))
	})
	m.run("beside a call that poses as the spender", func(m *mainnet) {
		w := start(m)
		m.send(w.Account, approve(usdc, spokePool, abi.MaxUint256))
		filling := w.propose(posingAs(spokePool), fill)
		v := m.check(filling)
		m.expectLossStopped(v, lossBy(w, filling))
	})
}

// Whoever holds the signature opens the order first, so that the spender draws before its allowance is taken back.
func TestAnAllowanceThatIsTakenBackAtOnceCounts(t *testing.T) {
	m := onMainnet(t)
	for name, token := range map[string]common.Address{"of the asset": usdc, "of a vault's shares": vault} {
		m.run(name, func(m *mainnet) {
			pool := m.newContract("OrderPool")
			s := m.newSafe(safe141)
			s.propose(approve(usdc, vault, dollars(50_000)), call(vault, "deposit(uint256,address)", dollars(50_000), s.address)).execute()
			m.safes[len(m.safes)-1]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
			amount := dollars(10_000)
			v := m.check(s.propose(approve(token, pool, amount), call(pool, "fillIfOpen(address,uint256)", token, amount),
				approve(token, pool, common.Big0)))
			m.expectFinding(v, verdict.Reject, "spend-limit")
		})
	}
}
