package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
)

// PolicyKeys are the top-level keys that the policy is read from.
var PolicyKeys = []string{"wallets", "safes", "trusted", "trusted_messages", "blocked", "policy"}

// Written has the value of each top-level key of a file, without its comments and layout.
type Written map[string]any

// Differences lists the keys whose values differ from another file's.
func (w Written) Differences(other Written) []string {
	both := Written{}
	maps.Copy(both, w)
	maps.Copy(both, other)
	isSame := func(key string) bool { return reflect.DeepEqual(w[key], other[key]) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), isSame)
}

// PolicyOn reads the file's policy for other chains than its own. A daemon keeps its chains until it restarts,
// and a policy that was read for fewer would leave the rest with no limits.
func (c *Config) PolicyOn(chains chain.Networks) (*policy.Policy, error) {
	return c.file.policy(chains)
}
