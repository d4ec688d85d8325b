// Package cctp reads Circle's Cross-Chain Transfer Protocol, which burns USDC on one chain and mints it on another.
package cctp

import (
	"bytes"
	"embed"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

// Protocol is CCTP.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "cctp-token-messenger-v2", Name: "Circle CCTP", Can: protocol.Bridge,
		Addresses:  protocol.OnMainnets("0x28b5a0e9C621a5BadaA536219b3a228C8168cf5d"),
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "cctp-token-messenger"), Read: readBurn}},
	}},
	Hints: []protocol.Hint{{
		Functions: []string{
			"depositForBurn(uint256,uint32,bytes32 credited,address)",
			"depositForBurn(uint256,uint32,bytes32 credited,address,bytes32,uint256,uint32)",
		},
		Read: protocol.Credits,
	}},
}

// chainOfDomain has the chain ids of CCTP's own numbers for chains.
var chainOfDomain = map[uint64]uint64{
	0:  protocol.Ethereum,
	2:  protocol.Optimism,
	3:  protocol.Arbitrum,
	6:  protocol.Base,
	15: protocol.Monad,
}

func readBurn(c *protocol.Call, _ string) {
	burnt := c.Arg("burnToken").Address()
	chainID := chainOfDomain[c.Arg("destinationDomain").Big().Uint64()]
	transfer := protocol.BridgeTransfer{
		Gives:   c.Pays(c.Token(burnt), c.Amount("amount")),
		ChainID: protocol.Destination(verdict.AmountOf(chainID), c.Arg("mintRecipient")),
		To:      c.Arg("mintRecipient").Address(),
		Least:   c.Amount("amount").Minus(c.Amount("maxFee")).Max(verdict.Amount{}),
	}
	// If a caller is named, nobody else can have the USDC minted, and nothing makes that caller do so.
	caller := c.Arg("destinationCaller")
	if caller.Bool() && !bytes.Equal(caller.Bytes(), c.Arg("mintRecipient").Bytes()) {
		c.Show("Can be completed only by", caller.String())
	} else {
		transfer.Output = protocol.ListedOn(transfer.ChainID, c.Network.Canonical(burnt).Symbol)
	}
	c.Bridge(transfer)
}
