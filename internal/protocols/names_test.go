package protocols

import (
	"os"
	"slices"
	"testing"
)

// A protocol with no name could be used by a wallet whose config leaves it out.
func TestEveryOptionalProtocolIsNamedAfterItsFolder(t *testing.T) {
	notOptional := []string{"accounts", "multicall", "ownership", "permit2", "protocol", "safes", "tokens", "x402"}
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(notOptional, entry.Name()) {
			folders = append(folders, entry.Name())
		}
	}
	if !slices.Equal(Names(), folders) {
		t.Errorf("the names are %v, and the folders %v; list each in protocols.go as optional(NAME, NAME.Protocol)", Names(), folders)
	}
}
