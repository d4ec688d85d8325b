//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/verdict"
)

// The replay asks about each transaction of some real blocks, with no wallet or trust configured, and then mines it.
// The transactions carry no labels: most are ordinary, and some are reckless or scams.

var replayLog = flag.String("replay-log", "", "a file for the verdicts of TestReplay, one a line")

// replayed is a transaction that went through, and what was said of it.
type replayed struct {
	// Place is the block's number and the transaction's index in it.
	Place     string
	IsPayment bool
	// MovesAssets is set if some balance of the sender's changes.
	MovesAssets bool
	// Stops are the findings that would have needed a human. Budgets and fees are the operator's choice, and so are left out.
	Stops   []verdict.Finding
	Verdict *verdict.Verdict
}

func replayAll(t testing.TB) []replayed {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(reference.Path(t, "mainnet"), "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%d recorded blocks: %v", len(paths), err)
	}
	var all []replayed
	for _, path := range paths {
		all = append(all, replayBlock(t, readRecordedBlock(t, path))...)
	}
	return all
}

func replayBlock(t testing.TB, block recordedBlock) []replayed {
	t.Helper()
	node := startReplayNode(t, block)
	const config = `chains: {ethereum: {rpc: [%q], clock: chain, max_head_age: "off", safe_api: "off", poll: 24h}}`
	guard := gt.Start(t, gt.Config(config, node.url))
	var all []replayed
	for i, tx := range block.Txs {
		place := fmt.Sprintf("%d/%d", block.Number, i)
		v := guard.Check(t, dryRunOf(tx))
		receipt := node.mine(tx)
		if receipt == nil || receipt.Status != types.ReceiptStatusSuccessful {
			if v.Decision == verdict.Safe {
				t.Errorf("%s is safe, and fails: %s", place, v.Summary)
			}
			continue
		}
		changes := node.changesOf(tx.From, receipt, v.Effects.Tokens())
		for _, difference := range differencesFrom(changes, v) {
			t.Errorf("%s: %s", place, difference)
		}
		if !tx.SpenderMissing {
			all = append(all, replayed{
				Place: place, IsPayment: isPayment(tx), MovesAssets: hasChange(changes), Stops: stopsOf(v), Verdict: v,
			})
		}
	}
	return all
}

func dryRunOf(tx recordedTx) any {
	tx.SpenderMissing = false
	return struct {
		recordedTx
		DryRun bool `json:"dryRun"`
	}{recordedTx: tx, DryRun: true}
}

// isPayment takes in a plain payment of the coin, and a token's transfer.
func isPayment(tx recordedTx) bool {
	return tx.To != nil && (len(tx.Data) == 0 || bytes.HasPrefix(tx.Data, calldata("transfer(address,uint256)", nil, 0)[:4]))
}

func hasChange(changes map[common.Address]*big.Int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(changes)), func(change *big.Int) bool { return change.Sign() != 0 })
}

func stopsOf(v *verdict.Verdict) []verdict.Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f verdict.Finding) bool {
		return f.Severity == verdict.SeverityNote || f.Code == "spend-limit" || f.Code == "fee-excessive"
	})
}

// differencesFrom compares a verdict's effects with the node's balances. The items of a collection are added up, as balanceOf does.
func differencesFrom(changes map[common.Address]*big.Int, v *verdict.Verdict) []string {
	said := map[common.Address]verdict.Amount{}
	for _, change := range v.Effects.Assets {
		said[change.Asset.Address()] = said[change.Asset.Address()].Plus(change.Delta)
	}
	var differences []string
	for token, change := range changes {
		if said[token].Big().Cmp(change) != 0 {
			differences = append(differences, fmt.Sprintf("%s changes by %s, and the verdict says %s", token, change, said[token]))
		}
	}
	return differences
}

// share is how many of one kind of transaction need no human.
type share struct {
	name          string
	passed, total int
	// least is the percentage that the test wants.
	least float64
}

func (s share) percent() float64 { return 100 * float64(s.passed) / float64(s.total) }

func sharesOf(all []replayed) []share {
	count := func(name string, least float64, belongs func(replayed) bool) share {
		counted := share{name: name, least: least}
		for _, r := range all {
			if belongs(r) {
				counted.total++
			}
			if belongs(r) && len(r.Stops) == 0 {
				counted.passed++
			}
		}
		return counted
	}
	return []share{
		count("payments", 99, func(r replayed) bool { return r.IsPayment }),
		count("calls", 60, func(r replayed) bool { return !r.IsPayment }),
		count("calls-that-move-assets", 70, func(r replayed) bool { return !r.IsPayment && r.MovesAssets }),
	}
}

// logFigures prints the shares, and how many transactions each kind of finding stops, commonest first.
func logFigures(t testing.TB, all []replayed) {
	t.Helper()
	var lines []string
	for _, s := range sharesOf(all) {
		lines = append(lines, fmt.Sprintf("%s: %d of %d pass (%.1f%%)", s.name, s.passed, s.total, s.percent()))
	}
	stopped := map[string]int{}
	for _, r := range all {
		reasons := map[string]bool{}
		for _, finding := range r.Stops {
			reasons[fmt.Sprintf("%s (%s)", finding.Code, finding.Severity)] = true
		}
		for reason := range reasons {
			stopped[reason]++
		}
	}
	commonestFirst := func(a, b string) int { return cmp.Or(stopped[b]-stopped[a], strings.Compare(a, b)) }
	var reasons []string
	for _, reason := range slices.SortedFunc(maps.Keys(stopped), commonestFirst) {
		reasons = append(reasons, fmt.Sprintf("%d %s", stopped[reason], reason))
	}
	t.Logf("\n%s\nstopped by: %s", strings.Join(lines, "\n"), strings.Join(reasons, ", "))
}

func TestReplay(t *testing.T) {
	all := replayAll(t)
	logFigures(t, all)
	for _, s := range sharesOf(all) {
		if s.percent() < s.least {
			t.Errorf("%.1f%% of the %s pass, want at least %.0f%%", s.percent(), s.name, s.least)
		}
	}
	if *replayLog != "" {
		var lines []byte
		for _, r := range all {
			lines = append(lines, gt.JSON(t, r)...)
			lines = append(lines, '\n')
		}
		gt.Must(t, os.WriteFile(*replayLog, lines, 0o600))
	}
}

func BenchmarkReplay(b *testing.B) {
	var all []replayed
	for b.Loop() {
		all = replayAll(b)
	}
	logFigures(b, all)
	for _, s := range sharesOf(all) {
		b.ReportMetric(s.percent(), "%"+s.name)
	}
}
