package blocks

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// These are the events to look for, grouped by which topic names the owner or sender.
var (
	ownerFirst = topics(
		"Transfer(address,address,uint256)",
		"Approval(address,address,uint256)",
		"ApprovalForAll(address,address,bool)",
		"Approval(address,address,address,uint160,uint48)", // Permit2's
		"Permit(address,address,address,uint160,uint48,uint48)",
		"AuthorizationCanceled(address,bytes32)", // EIP-3009's
	)
	ownerSecond = topics(
		"TransferSingle(address,address,address,uint256,uint256)",
		"TransferBatch(address,address,address,uint256[],uint256[])",
		"UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)",
	)
)

func topics(signatures ...string) (hashes []common.Hash) {
	for _, signature := range signatures {
		hashes = append(hashes, crypto.Keccak256Hash([]byte(signature)))
	}
	return hashes
}

func filtersFor(watched []common.Address) []chain.LogFilter {
	var owners []common.Hash
	for _, address := range watched {
		owners = append(owners, common.BytesToHash(address[:]))
	}
	return []chain.LogFilter{
		{Addresses: watched},
		{Topics: [][]common.Hash{ownerFirst, owners}},
		{Topics: [][]common.Hash{ownerSecond, nil, owners}},
	}
}

// withArrivals also asks for transfers to the addresses. They name the recipient second, so they cost no call of their own.
func withArrivals(filters []chain.LogFilter) []chain.LogFilter {
	second := &filters[len(filters)-1]
	second.Topics[0] = append(slices.Clone(ownerSecond), chain.TransferTopic)
	return filters
}

func matchesAny(filters []chain.LogFilter, log chain.Log) bool {
	return slices.ContainsFunc(filters, func(filter chain.LogFilter) bool { return filter.Matches(log) })
}
