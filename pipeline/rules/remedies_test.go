package rules

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/test/wording"
	"github.com/clearwatch/clearwatch/verdict"
)

// expectFitForAgents is run on every row of every rule's table.
func expectFitForAgents(t *testing.T, found findings) {
	t.Helper()
	for _, finding := range found {
		wording.ExpectFitForAgents(t, finding.Message)
		if finding.Remedy.Kind != "" && finding.Remedy.Words() == "" {
			t.Errorf("the remedy %s has no words for the operator", finding.Remedy.Kind)
		}
	}
}

func TestNoRecordedJobTellsAnAgentToActAsTheOperator(t *testing.T) {
	files, err := filepath.Glob("../../testdata/jobs/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("%d recorded jobs: %v", len(files), err)
	}
	remedies := 0
	for _, file := range files {
		in := inputFor(t, strings.TrimSuffix(filepath.Base(file), ".json"), nil)
		found := Apply(in)
		expectFitForAgents(t, found)
		v := &verdict.Verdict{Source: in.Source, Wallet: in.Wallet(), Decision: verdict.Decide(found), Findings: found}
		wording.ExpectFitForAgents(t, verdict.Advice(v))
		for _, finding := range found {
			if finding.Remedy.Words() != "" {
				remedies++
			}
		}
	}
	if remedies == 0 {
		t.Error("no finding has a remedy for the operator")
	}
}
