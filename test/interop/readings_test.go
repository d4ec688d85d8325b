//go:build interop

package interop

import (
	"flag"
	"fmt"
	"maps"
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
	m.readings++
	if m.readings > 1 || section == "" {
		section = strings.TrimSpace(fmt.Sprint(section, " ", m.readings))
	}
	path := filepath.Join("testdata", strings.TrimPrefix(test, "Test")+".txt")
	// A missing file has no sections.
	content, _ := os.ReadFile(path)
	archive := txtar.Parse(content)
	i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == section })
	if i < 0 {
		i = len(archive.Files)
		archive.Files = append(archive.Files, txtar.File{Name: section})
	}
	got := m.reading(v)
	want := string(archive.Files[i].Data)
	if got == want {
		return
	}
	if !*update {
		m.t.Errorf("the verdict reads\n%s\nbut %s has this (-update rewrites it)\n%s", got, path, want)
		return
	}
	archive.Files[i].Data = []byte(got)
	slices.SortFunc(archive.Files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
	gt.Must(m.t, os.WriteFile(path, txtar.Format(archive), 0o600))
}
