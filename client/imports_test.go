package client_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A program that holds a key links all of this, and whoever audits it has to trust all of it.
func TestTheClientLinksLittle(t *testing.T) {
	t.Parallel()
	const ours = "github.com/clearwatch/clearwatch/"
	allowed := []string{ours + "client", ours + "proof", ours + "verdict", ours + "verdict/digest"}
	heavy := regexp.MustCompile(`bbolt|pebble|leveldb|nats|mcp|a2a|go-ethereum/(core/vm|core/state|ethdb|rpc|node|p2p|accounts/keystore)`)
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
	linked := strings.Fields(string(must(list.Output())))
	if !slices.Contains(linked, ours+"proof") {
		t.Fatalf("go list gave %q", linked)
	}
	for _, name := range linked {
		if heavy.MatchString(name) || strings.HasPrefix(name, ours) && !slices.Contains(allowed, name) {
			t.Errorf("the client links %s", name)
		}
	}
}
