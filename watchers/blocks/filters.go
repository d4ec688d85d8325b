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

// filtersFor selects the logs that call for a verdict.
func filtersFor(watched []common.Address) []chain.LogFilter {
	return filtersNaming(watched, ownerSecond)
}

// filtersWithArrivals also selects transfers to the addresses. They name the recipient second, so they cost no call of their own.
func filtersWithArrivals(watched []common.Address) []chain.LogFilter {
	return filtersNaming(watched, append(slices.Clone(ownerSecond), chain.TransferTopic))
}

// filtersNaming selects what the addresses emit, the events of ownerFirst, and the given events that name an address second.
func filtersNaming(watched []common.Address, namedSecond []common.Hash) []chain.LogFilter {
	var filters []chain.LogFilter
	for some := range slices.Chunk(watched, chain.MaxFilterAddresses) {
		owners := chain.AddressTopics(some)
		filters = append(filters,
			chain.LogFilter{Addresses: some},
			chain.LogFilter{Topics: [][]common.Hash{ownerFirst, owners}},
			chain.LogFilter{Topics: [][]common.Hash{namedSecond, nil, owners}},
		)
	}
	return filters
}

func matchesAny(filters []chain.LogFilter, log chain.Log) bool {
	return slices.ContainsFunc(filters, func(filter chain.LogFilter) bool { return filter.Matches(log) })
}
