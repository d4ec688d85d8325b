package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
)

// checkBundler says nothing about a chain that has none.
func (c *checker) checkBundler(ctx context.Context, network *chain.Network) []Check {
	const name = "bundler"
	if network.Bundler == "" || c.Worker {
		return nil
	}
	key := network.BundlerKey()
	var entryPoints []common.Address
	err := chain.NewBundler(network).Try(ctx, &chain.Call{Method: "eth_supportedEntryPoints", Result: &entryPoints})
	if errors.Is(err, chain.ErrWrongChain) {
		return problem(Failed, name, err.Error(), fmt.Sprintf("set %s to a bundler of chain %d", key, network.ID))
	}
	if err != nil {
		return problem(Failed, name, err.Error(), "check the bundler, and the URL and key in "+key)
	}
	var known []string
	for _, address := range entryPoints {
		if userop.IsEntryPoint(network, address) {
			known = append(known, string(userop.Release(userop.VersionAt(network, address))))
		}
	}
	switch {
	case known == nil:
		return problem(Failed, name, "it serves no EntryPoint that clearwatch knows",
			"use another bundler, or give its EntryPoint's address under chains."+network.Name+".contracts")
	case !c.Config.Gate:
		return problem(Warning, name, "it works, but only the gate uses it, and that is off", "set gate: {enabled: true}")
	default:
		return result(OK, name, "chain %d, with EntryPoint %s", network.ID, strings.Join(known, ", "))
	}
}
