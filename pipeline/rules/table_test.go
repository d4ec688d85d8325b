package rules

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/test/recorded"
	"github.com/clearwatch/clearwatch/verdict"
)

// row is one case of a rule. Take what it wants from docs/reference/findings.md, and never from what the rule gives.
type row struct {
	name string
	// job names a file in testdata/jobs.
	job string
	// change sets what the recording lacks or has otherwise, such as the policy or the past. It may be nil.
	change change
	// want is all that the rule must give. A row that wants nothing is a near miss, and should differ from a hit in one thing.
	want grades
}

// tables has the rows of each rule, by the name of its function.
var tables = map[string][]row{}

// addTable gives a rule its table. Call it from an init function in the test file beside the rule's, so that no list has to name it.
func addTable(check func(Input) findings, rows []row) {
	name := ruleName(check)
	tables[name] = append(tables[name], rows...)
}

// ruleName stands in for a function, since functions cannot be compared.
func ruleName(check func(Input) findings) string {
	qualified := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
	return strings.TrimPrefix(path.Ext(qualified), ".")
}

// TestRules runs each table against its one rule. To run one table, use -run TestRules/riskyGrants.
func TestRules(t *testing.T) {
	for _, r := range all {
		name := ruleName(r.check)
		t.Run(name, func(t *testing.T) { runRows(t, r.check, tables[name]) })
	}
}

// TestEveryRuleHasATable keeps a new rule, or a new code of an old one, from coming without its rows.
// TestRules holds a rule to what its rows want, so a code that it gives and does not list fails there or here.
func TestEveryRuleHasATable(t *testing.T) {
	var listed []string
	for _, r := range all {
		name := ruleName(r.check)
		listed = append(listed, name)
		for _, gap := range gapsIn(tables[name], r.gives) {
			t.Errorf("the rule %s %s", name, gap)
		}
	}
	for name := range tables {
		if !slices.Contains(listed, name) {
			t.Errorf("%s has a table, but is not in the list of all rules, and so never runs", name)
		}
	}
}

func gapsIn(rows []row, gives []code) []string {
	if len(rows) == 0 {
		return []string{"has no table; give it one with addTable, in the test file beside its own"}
	}
	var gaps []string
	if !slices.ContainsFunc(rows, func(r row) bool { return len(r.want) == 0 }) {
		gaps = append(gaps, "has no near miss; add a row that differs from a hit in one thing, and wants nothing")
	}
	var wanted []code
	for _, r := range rows {
		for _, g := range r.want {
			wanted = append(wanted, g.code)
		}
	}
	for _, c := range gives {
		if !slices.Contains(wanted, c) {
			gaps = append(gaps, "has no row that wants "+string(c))
		}
	}
	for _, name := range namesOf(wanted) {
		if !slices.Contains(gives, code(name)) {
			gaps = append(gaps, "gives "+name+", which its entry in the list of all rules lacks")
		}
	}
	return gaps
}

func runRows(t *testing.T, check func(Input) findings, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			found := check(inputFor(t, r.job, r.change))
			if got := gradesOf(found); !slices.Equal(got, r.want.sorted()) {
				t.Errorf("%s.json gives %v, want %v\n%+v", r.job, got, r.want, found)
			}
			expectFitForAgents(t, found)
		})
	}
}

// inputFor returns a recorded job as the sign stage would give it to the rules, with an empty store, and then changed.
func inputFor(t *testing.T, jobName string, change change) Input {
	t.Helper()
	recording, err := recorded.Load(jobName)
	if err != nil {
		t.Fatal(err)
	}
	in := Input{Facts: recording.Facts(), Now: recording.Now}
	in.Digest, err = request.Digest(in.Subject, in.Versions)
	if err != nil {
		t.Fatal(err)
	}
	if change != nil {
		change(&in)
	}
	return in
}

// grade is a finding without its message.
type grade struct {
	severity verdict.Severity
	code     code
}

// grades is a set: it does not say how often, or in which order, a rule gives each.
type grades []grade

func note(c code) grades   { return grades{{severity: verdict.SeverityNote, code: c}} }
func review(c code) grades { return grades{{severity: verdict.SeverityReview, code: c}} }
func reject(c code) grades { return grades{{severity: verdict.SeverityReject, code: c}} }

func (gs grades) and(more grades) grades { return slices.Concat(gs, more) }

func gradesOf(found findings) grades {
	var gs grades
	for _, finding := range found {
		gs = append(gs, grade{severity: finding.Severity, code: code(finding.Code)})
	}
	return gs.sorted()
}

func (g grade) String() string { return string(g.severity) + " " + string(g.code) }

func (gs grades) sorted() grades {
	byText := func(a, b grade) int { return strings.Compare(a.String(), b.String()) }
	return slices.Compact(slices.SortedFunc(slices.Values(gs), byText))
}

func (gs grades) findings() findings {
	var found findings
	for _, g := range gs {
		found = append(found, g.code.with(g.severity, "It was found."))
	}
	return found
}
