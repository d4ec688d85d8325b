// Package accounts reads smart accounts: the EntryPoints of ERC-4337, the functions that tell
// an account to make calls, ERC-7579's modules and ERC-7710's delegations.
package accounts

import (
	"embed"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

//go:embed *.json
var files embed.FS

// Interface has the ways in which a smart account is told to make calls.
var Interface = protocol.Interface{Descriptor: protocol.MustLoad(files, "account"), Read: readExecution}

var entryPointInterface = protocol.Interface{Descriptor: protocol.MustLoad(files, "entrypoint"), Read: readEntryPoint}

// Protocol is smart accounts.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		entryPoint(userop.V06),
		entryPoint(userop.V07),
		entryPoint(userop.V08),
		entryPoint(userop.V09),
		{
			Role: "light-account", Name: "LightAccount", Can: chain.BehaveAsWritten,
			// The first has one owner, and the second several.
			Addresses: protocol.Addresses{protocol.EveryChain: {
				"0x8E8e658E22B12ada97B402fF0b044D6A325013C7", "0xd2c27F9eE8E4355f71915ffD5568cB3433b6823D",
			}},
			Interfaces:       []protocol.Interface{Interface},
			DescribesProxies: true,
		},
	},
	Messages: []protocol.Message{{
		Fits: protocol.HasShape("Delegation", "delegate", "caveats"),
		IsKnown: protocol.HasType("Delegation(address delegate,address delegator,bytes32 authority,Caveat[] caveats,uint256 salt)" +
			"Caveat(address enforcer,bytes terms)"),
		Read: func(s *protocol.Signed) { s.SetAuthority(s.Arg("delegate"), true) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"installModule(uint256,address party,bytes)"}, Read: protocol.HandsOverItself(verdict.Module)},
	},
}

func entryPoint(version chain.Role) protocol.Contract {
	release := userop.Release(version)
	return protocol.Contract{
		Role: version, Name: "EntryPoint " + string(release), Can: chain.BehaveAsWritten,
		Addresses:  protocol.Addresses{protocol.EveryChain: {digest.EntryPoints[release].Hex()}},
		Interfaces: []protocol.Interface{entryPointInterface},
	}
}

// IsAccount tells a smart account from any other contract with a function called execute.
func IsAccount(c *protocol.Call) bool {
	if c.To == c.Wallet || c.To == c.From || c.IsWallet(c.To) || userop.IsEntryPoint(c.Network, c.From) {
		return true
	}
	return c.Ask(c.To, "entryPoint()").Address() != common.Address{}
}
