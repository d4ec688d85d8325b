package chain

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

// blockFields are the members of a block, as nodes report it, up to and with Osaka and on every built-in chain.
var blockFields = []string{
	"hash", "parentHash", "sha3Uncles", "miner", "stateRoot", "transactionsRoot", "receiptsRoot", "logsBloom", "difficulty", "number",
	"gasLimit", "gasUsed", "timestamp", "extraData", "mixHash", "nonce", "baseFeePerGas", "withdrawalsRoot", "blobGasUsed",
	"excessBlobGas", "parentBeaconBlockRoot", "requestsHash", "size", "totalDifficulty", "transactions", "uncles", "withdrawals",
	"author",                                 // Nethermind's
	"l1BlockNumber", "sendCount", "sendRoot", // Arbitrum's
	"timestampMs", // Base's
}

var amsterdamFields = []string{"slotNumber", "blockAccessListHash"}

// unknownFields names the fields that show a head to be from a fork whose rules
// we lack. There are none where the operator has said which rules hold.
func (n *Network) unknownFields(head *Header, text json.RawMessage) string {
	var fields map[string]json.RawMessage
	if n.Fork != "" || json.Unmarshal(text, &fields) != nil {
		return ""
	}
	runsAmsterdam := n.Rules(head).AmsterdamTime != nil
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return string(value) == "null" || slices.Contains(blockFields, name) || runsAmsterdam && slices.Contains(amsterdamFields, name)
	})
	if len(fields) == 0 {
		return ""
	}
	// Providers add notes of their own. Unlike a fork's fields, those are no part of the block's hash.
	var known types.Header
	if json.Unmarshal(text, &known) == nil {
		if !runsAmsterdam {
			known.SlotNumber, known.BlockAccessListHash = nil, nil
		}
		if known.Hash() == head.Hash {
			return ""
		}
	}
	return verdict.Quote(strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
}
