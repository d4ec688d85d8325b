package mcp

import (
	"testing"

	json "github.com/go-json-experiment/json/v1"
)

func TestKYAOSToolsStaySmall(t *testing.T) {
	var size int
	for _, tool := range kyaosTools {
		text, err := json.Marshal(tool.definition())
		if err != nil {
			t.Fatal(err)
		}
		size += len(text) + 1
	}
	t.Logf("%d bytes", size)
	if size > 1900 {
		t.Errorf("they take %d bytes of the tool list", size)
	}
}
