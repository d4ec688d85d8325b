//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// trust lists an address as trusted.
func (m *mainnet) trust(name string, address common.Address) { m.configure(&m.trusted, name, address) }

// trustDelegate lists an address as trusted, and as code that a wallet may run.
func (m *mainnet) trustDelegate(name string, address common.Address) {
	m.trust(name, address)
	m.trusted[len(m.trusted)-1]["delegate"] = true
}

func (m *mainnet) configure(section *[]object, name string, address common.Address) {
	if m.guard != nil {
		m.t.Fatalf("%s comes too late: the guard has started", name)
	}
	if slices.ContainsFunc(*section, func(entry object) bool { return entry["name"] == name }) {
		name += fmt.Sprint(len(*section) + 1)
	}
	*section = append(*section, object{"name": name, "address": address})
}

// neverPolls keeps a test about asking apart from the watchers, which would book its set-up.
const neverPolls = "poll: 24h"

func (m *mainnet) startGuard(node, chainKeys string) {
	m.guard = gt.Start(m.t, m.configText(node, chainKeys))
}

// configText takes further keys of the chain's entry.
func (m *mainnet) configText(node, chainKeys string) string {
	var config strings.Builder
	fmt.Fprintf(&config, `chains: {ethereum: {rpc: [%q], max_head_age: "off", safe_api: "off", %s}}`, node, chainKeys)
	for key, entries := range map[string][]object{"wallets": m.wallets, "safes": m.safes, "trusted": m.trusted} {
		if entries != nil {
			fmt.Fprintf(&config, "\n%s: %s", key, gt.JSON(m.t, entries))
		}
	}
	if m.policy != nil {
		fmt.Fprintf(&config, "\npolicy: %s", gt.JSON(m.t, m.policy))
	}
	if m.blocked != nil {
		fmt.Fprintf(&config, "\nblocked: %s", gt.JSON(m.t, m.blocked))
	}
	if m.hasGate {
		config.WriteString("\ngate: {enabled: true, hold: off}")
	}
	return gt.Config("%s", config.String())
}

// check asks for a verdict, and holds it to the proposal's wallet and digest.
// The first check starts the guard.
func (m *mainnet) check(p proposal) *verdict.Verdict {
	m.t.Helper()
	if m.guard == nil {
		m.startGuard(shared.url, neverPolls)
	}
	v := m.guard.Check(m.t, p.request)
	if v.Wallet == nil || *v.Wallet != p.wallet {
		m.t.Errorf("%s: wallet = %v, want %s", v.Summary, v.Wallet, p.wallet)
	}
	if p.digest != (common.Hash{}) && v.Digest != p.digest {
		m.t.Errorf("%s: digest = %s, want %s", v.Summary, v.Digest, p.digest)
	}
	return v
}

// passes wants a proposal to be safe, to read as expected, and to do what the verdict says.
func (m *mainnet) passes(p proposal) *verdict.Verdict {
	m.t.Helper()
	v := m.check(p)
	m.expectSafe(v)
	m.expectReading(v)
	m.confirm(v, p)
	return v
}

// flags is passes for a proposal that can be executed, but should not be.
func (m *mainnet) flags(p proposal, decision verdict.Decision, code string) {
	m.t.Helper()
	v := m.check(p)
	m.expectFinding(v, decision, code)
	m.expectReading(v)
	m.confirm(v, p)
}

func (m *mainnet) expectSafe(v *verdict.Verdict) {
	m.t.Helper()
	if v.Decision != verdict.Safe || !v.Authorises {
		m.t.Errorf("%s: got %s %+v, want safe", v.Summary, v.Decision, v.Findings)
	}
}

// expectFinding wants a decision, and a finding among others. It returns the finding's message.
func (m *mainnet) expectFinding(v *verdict.Verdict, decision verdict.Decision, code string) string {
	m.t.Helper()
	i := slices.IndexFunc(v.Findings, func(f verdict.Finding) bool { return f.Code == code })
	if i < 0 || v.Decision != decision {
		m.t.Errorf("%s: got %s %+v, want %s with %s", v.Summary, v.Decision, v.Findings, decision, code)
		return ""
	}
	return v.Findings[i].Message
}
