package chain

import "github.com/ethereum/go-ethereum/common"

// MaxFilterAddresses is the most addresses that geth takes in a log filter, as emitters or as the values of one topic.
const MaxFilterAddresses = 1000

// AddressTopics returns the topics by which events name the addresses.
func AddressTopics(addresses []common.Address) []common.Hash {
	topics := make([]common.Hash, len(addresses))
	for i, address := range addresses {
		topics[i] = common.BytesToHash(address[:])
	}
	return topics
}
