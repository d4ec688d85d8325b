package builtin

import (
	"testing"

	"github.com/clearwatch/clearwatch/metadata"
)

func TestLintClean(t *testing.T) {
	for _, problem := range metadata.Lint(Files, ".") {
		t.Error(problem)
	}
}
