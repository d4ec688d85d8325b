package wording

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// The text in these packages reaches agents, as findings, errors, tools' descriptions or the status.
var readByAgents = []string{
	"client", "daemon/a2a", "internal/jsonrpc", "internal/preflight", "internal/request", "internal/signer", "mcp",
	"metadata/attest/kaisign", "pipeline/decode", "pipeline/rules", "pipeline/simulate", "pipeline/verify", "watchers/gate",
}

// Tests reach each code of a finding, but not each message or error. So this reads them from the source.
func TestNoTextForAgentsTellsThemToActAsTheOperator(t *testing.T) {
	for _, folder := range readByAgents {
		files, err := filepath.Glob("../../" + folder + "/*.go")
		if err != nil || len(files) == 0 {
			t.Fatalf("%s has %d files: %v", folder, len(files), err)
		}
		for _, name := range files {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			for _, sentence := range sentencesIn(t, name) {
				ExpectFitForAgents(t, sentence)
			}
		}
	}
}

// sentencesIn returns a file's strings that have a space, which leaves out import paths and keys.
func sentencesIn(t *testing.T, name string) (sentences []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		literal, isLiteral := node.(*ast.BasicLit)
		if isLiteral && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") {
			sentences = append(sentences, literal.Value)
		}
	}
	return sentences
}

func TestWhatIsForTheOperatorIsFound(t *testing.T) {
	for text, want := range map[string]bool{
		"if you know it, add it to trusted":              true,
		"have the operator run `clearwatch approve 7`":   true,
		"the operator can approve it":                    true,
		"wait, or raise per_day under policy.fees":       true,
		"list only its own chains in the config":         true,
		"approve the contract that is meant to hold it":  false,
		"Nothing trusted describes the call":             false,
		"The operator has approved this request":         false,
		"it is needed unless only one is configured now": false,
	} {
		if got := forOperator.MatchString(text); got != want {
			t.Errorf("%q: found = %t", text, got)
		}
	}
}
