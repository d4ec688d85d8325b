//go:build interop

package interop

import (
	"flag"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/rogpeppe/go-internal/txtar"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var update = flag.Bool("update", false, "rewrite the expected readings in testdata")

// trust lists an address as trusted.
func (m *mainnet) trust(name string, address common.Address) { m.configure(&m.trusted, name, address) }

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
	config := fmt.Sprintf(`chains: {ethereum: {rpc: [%q], max_head_age: "off", safe_api: "off", %s}}`, node, chainKeys)
	for key, entries := range map[string][]object{"wallets": m.wallets, "safes": m.safes, "trusted": m.trusted} {
		if entries != nil {
			config += fmt.Sprintf("\n%s: %s", key, gt.JSON(m.t, entries))
		}
	}
	if m.policy != nil {
		config += fmt.Sprintf("\npolicy: %s", gt.JSON(m.t, m.policy))
	}
	if m.blocked != nil {
		config += fmt.Sprintf("\nblocked: %s", gt.JSON(m.t, m.blocked))
	}
	return gt.Config("%s", config)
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
	ask := func(key holding, tx gt.Tx) { keys, calls = append(keys, key), append(calls, list{tx.To, tx.Data}) }
	ask(holding{}, call(multicall3, "getEthBalance(address)", owner))
	for _, e := range entryPoints {
		ask(holding{asset: e.address}, call(e.address, "balanceOf(address)", owner))
	}
	for _, token := range []common.Address{usdc, dai, weth, vault} {
		ask(holding{asset: token}, call(token, "balanceOf(address)", owner))
		for _, spender := range []common.Address{permit2, v2Router, swapRouter, swapRouter02, universal1, universal2, vault, multicall3, friend, stranger, relayer.Address} {
			ask(holding{token, verdict.Allowance, spender}, call(token, "allowance(address,address)", owner, spender))
			ask(holding{token, verdict.Permit2Allowance, spender}, call(permit2, "allowance(address,address,address)", owner, token, spender))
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
		deltas, approvals := map[holding]*big.Int{}, map[holding]verdict.Approval{}
		for _, change := range effects.Assets {
			deltas[holding{asset: change.Asset.Address()}] = change.Delta.Big()
		}
		for _, approval := range effects.Approvals {
			approvals[holding{approval.Asset.Address(), approval.Kind, approval.Spender}] = approval
		}
		for key, now := range m.holdings(effects.Account) {
			was := before[i][key]
			change := new(big.Int).Sub(now, was)
			approval, mentioned := approvals[key]
			switch {
			case deltas[key] == nil && slices.ContainsFunc(entryPoints, func(e entryPoint) bool { return e.address == key.asset }):
				// An operation's own verdict counts its deposit among the fees.
			case key.kind == "" && new(big.Int).Sub(change, integer(deltas[key])).CmpAbs(big.NewInt(m.slack)) > 0:
				m.errorf("%s's balance of %s changed by %s, but the verdict says %s", effects.Account, key.asset, change, integer(deltas[key]))
			case mentioned && (approval.Previous.Big().Cmp(was) != 0 || approval.Amount.Big().Cmp(now) != 0):
				m.errorf("%s's %v went from %s to %s, but the verdict says from %s to %s", effects.Account, key, was, now, approval.Previous, approval.Amount)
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
}

func (h holding) String() string { return fmt.Sprintf("%s of %s for %s", h.kind, h.asset, h.spender) }

func (m *mainnet) errorf(format string, args ...any) {
	m.t.Helper()
	m.t.Error(m.withNames(fmt.Sprintf(format, args...)))
}

var (
	addressPattern = regexp.MustCompile(`0x[[:xdigit:]]{40}\b`)
	datePattern    = regexp.MustCompile(`\b20\d\d-\d\d-\d\d[ T][\d:]+( UTC|Z)?`)
)

func (m *mainnet) withNames(text string) string {
	names := maps.Clone(contractNames)
	maps.Copy(names, m.names)
	return addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		if name, ok := names[common.HexToAddress(address)]; ok {
			return "<" + name + ">"
		}
		return address
	})
}

// reading is what a verdict tells a reader, with names for the addresses and dates that change between runs.
func (m *mainnet) reading(v *verdict.Verdict) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", v.Decision, v.Summary)
	for _, finding := range v.Findings {
		fmt.Fprintf(&text, "! %s (%s)\n", finding.Code, finding.Severity)
	}
	var write func(calls []verdict.Call, indent string)
	write = func(calls []verdict.Call, indent string) {
		for _, c := range calls {
			name, _, _ := strings.Cut(c.Function, "(")
			how := "call"
			if c.Delegate {
				how = "delegatecall"
			}
			if c.To != nil {
				how += " " + c.To.Hex()
			}
			fmt.Fprintf(&text, "%s- %s [%s, %s]\n", indent, c.Intent, strings.TrimSpace(how+" "+name), c.Trust)
			for _, field := range c.Fields {
				fmt.Fprintf(&text, "%s  %s: %s\n", indent, field.Label, field.Value)
			}
			write(c.Calls, indent+"  ")
		}
	}
	write(v.Calls, "")
	return datePattern.ReplaceAllString(m.withNames(text.String()), "<date>")
}

// expectReading compares a verdict's reading with the test's section of testdata/<test>.txt.
func (m *mainnet) expectReading(v *verdict.Verdict) {
	m.t.Helper()
	test, section, _ := strings.Cut(m.t.Name(), "/")
	if m.readings++; m.readings > 1 || section == "" {
		section = strings.TrimSpace(fmt.Sprint(section, " ", m.readings))
	}
	path := filepath.Join("testdata", strings.TrimPrefix(test, "Test")+".txt")
	content, _ := os.ReadFile(path) // a missing file has no sections
	archive := txtar.Parse(content)
	i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == section })
	if i < 0 {
		i, archive.Files = len(archive.Files), append(archive.Files, txtar.File{Name: section})
	}
	switch got, want := m.reading(v), string(archive.Files[i].Data); {
	case got == want:
	case *update:
		archive.Files[i].Data = []byte(got)
		slices.SortFunc(archive.Files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
		gt.Must(m.t, os.WriteFile(path, txtar.Format(archive), 0o600))
	default:
		m.t.Errorf("the verdict reads\n%s\nbut %s has this (-update rewrites it)\n%s", got, path, want)
	}
}
