package chain

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// Fork is a version of the EVM's rules.
type Fork string

// The forks that a chain can be held to.
const (
	Cancun    Fork = "cancun"
	Prague    Fork = "prague"
	Osaka     Fork = "osaka"
	Amsterdam Fork = "amsterdam"
)

// Forks lists the forks that a chain can be held to, oldest first.
var Forks = []Fork{Cancun, Prague, Osaka, Amsterdam}

// activationTime returns the time at which the rules of another fork start, as go-ethereum
// takes it: zero if this fork includes them, and nil if it does not.
func (f Fork) activationTime(other Fork) *uint64 {
	if slices.Index(Forks, f) < slices.Index(Forks, other) {
		return nil
	}
	return new(uint64)
}

// forkAfter returns the fork that is in force for the block after head.
func (n *Network) forkAfter(head *Header) Fork {
	if n.Fork != "" {
		return n.Fork
	}
	// Amsterdam adds slotNumber to the header. Going by that, not by a date,
	// is also right for a local copy of a chain, and on the day a chain forks.
	if n.Stack.HasEthereumForks && head.SlotNumber != nil {
		return Amsterdam
	}
	return Osaka
}

// Rules returns the EVM rules for the block after head.
func (n *Network) Rules(head *Header) *params.ChainConfig {
	fork := n.forkAfter(head)
	rules := *params.AllDevChainProtocolChanges
	rules.ChainID = new(big.Int).SetUint64(n.ID)
	rules.PragueTime = fork.activationTime(Prague)
	rules.OsakaTime = fork.activationTime(Osaka)
	rules.AmsterdamTime = fork.activationTime(Amsterdam)
	rules.BogotaTime = nil

	isMainnet := n.ID == params.MainnetChainConfig.ChainID.Uint64()
	isSepolia := n.ID == params.SepoliaChainConfig.ChainID.Uint64()
	if isMainnet || isSepolia {
		rules.BlobScheduleConfig = params.MainnetChainConfig.BlobScheduleConfig
		rules.BPO2Time = fork.activationTime(Osaka)
	}
	return &rules
}

// blockFields are the members of a block, as nodes report it, up to and including Osaka and on every built-in chain.
var blockFields = []string{
	"hash", "parentHash", "sha3Uncles", "miner", "stateRoot", "transactionsRoot", "receiptsRoot", "logsBloom", "difficulty", "number",
	"gasLimit", "gasUsed", "timestamp", "extraData", "mixHash", "nonce", "baseFeePerGas", "withdrawalsRoot", "blobGasUsed",
	"excessBlobGas", "parentBeaconBlockRoot", "requestsHash", "size", "totalDifficulty", "transactions", "uncles", "withdrawals",
	// Nethermind adds this one.
	"author",
	// Arbitrum adds these.
	"l1BlockNumber", "sendCount", "sendRoot",
	// Base adds this one.
	"timestampMs",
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
		isKnown := slices.Contains(blockFields, name) || (runsAmsterdam && slices.Contains(amsterdamFields, name))
		return isKnown || string(value) == "null"
	})
	// Providers add notes of their own. Unlike a fork's fields, those are no part of the block's hash.
	if len(fields) == 0 || knownFieldsHashTo(head.Hash, text, runsAmsterdam) {
		return ""
	}
	names := slices.Sorted(maps.Keys(fields))
	return verdict.Quote(strings.Join(names, ", "))
}

// knownFieldsHashTo reports whether the fields of a header that we know are enough to give its hash.
func knownFieldsHashTo(hash common.Hash, text json.RawMessage, runsAmsterdam bool) bool {
	var known types.Header
	if json.Unmarshal(text, &known) != nil {
		return false
	}
	if !runsAmsterdam {
		known.SlotNumber = nil
		known.BlockAccessListHash = nil
	}
	return known.Hash() == hash
}
