// Package bridges knows who is paid on the other chain. A simulation shows only what leaves this one.
package bridges

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// Protocol is the bridges of the OP Stack and of Arbitrum, Across and CCTP.
var Protocol = protocol.Protocol{
	Hints: []protocol.Hint{
		{Functions: opStack, Read: protocol.Credits},
		{Functions: arbitrum, Read: protocol.Credits},
		{Functions: across, Read: protocol.Credits},
		{Functions: cctp, Read: protocol.Credits},
	},
}

var (
	opStack = []string{
		"depositETHTo(address credited,uint32,bytes)",
		"bridgeETHTo(address credited,uint32,bytes)",
		"depositERC20To(address,address,address credited,uint256,uint32,bytes)",
		"bridgeERC20To(address,address,address credited,uint256,uint32,bytes)",
	}
	arbitrum = []string{
		"outboundTransfer(address,address credited,uint256,uint256,uint256,bytes)",
		"withdrawEth(address credited)",
	}
	across = []string{
		"depositV3(address,address credited,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)",
	}
	cctp = []string{
		"depositForBurn(uint256,uint32,bytes32 credited,address)",
		"depositForBurn(uint256,uint32,bytes32 credited,address,bytes32,uint256,uint32)",
	}
)
