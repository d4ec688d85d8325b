package chain

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"
)

// Stack is a family of node software. It says how its chains differ from one another in fees, gas, blocks and native code.
// No other code asks which stack a chain has: it reads one of these fields.
type Stack struct {
	Name  string // what the config calls it
	Title string // what a sentence calls it

	// HasEthereumFees is set if the base fee follows Ethereum's formula, and blobs are taken.
	HasEthereumFees bool
	// BillsGasLimit is set if a transaction pays for all the gas that it names, used or not.
	BillsGasLimit bool
	// FeeOracle is the contract that tells what is charged beside gas, or zero if nothing is.
	FeeOracle common.Address
	// ReserveCoins is the balance, in whole coins, below which a key may not spend, or zero.
	ReserveCoins int64

	// GasCap is the most gas that one transaction may name, or zero for Ethereum's rule.
	GasCap uint64
	// CountsOwnGas is set if gas differs from Ethereum's, so that only the node can count it.
	CountsOwnGas bool
	// LimitHasL1Gas is set if a gas limit also pays for L1 data, and so may be over GasCap.
	LimitHasL1Gas bool
	// OrdinaryGas is the most gas that a call can name and still be served with the node's ordinary calls, or zero.
	OrdinaryGas uint64

	// HasEthereumForks is set if a header's fields show which of Ethereum's forks is in force.
	HasEthereumForks bool
	// HasSlowBlocks is set if blocks are few and large.
	HasSlowBlocks bool
	// ShowsL1Blocks is set if contracts are shown the numbers of L1 blocks, made-up block hashes and no randomness.
	ShowsL1Blocks bool

	// NativeCode is where the node runs code of its own, about which a run in geth's EVM says nothing.
	NativeCode []AddressRange

	Pending PendingSource
}

// PendingSource is where a transaction can be seen before it is in a block.
type PendingSource int

// The sources of pending transactions.
const (
	// PublicMempool shows a transaction before it is ordered.
	PublicMempool PendingSource = iota
	// PendingBlock is the block that a sequencer is still filling.
	PendingBlock
	// SequencerFeed is Arbitrum's stream of what has been ordered.
	SequencerFeed
	// ProposedBlocks are the first place where a transaction shows, since each leader has a pool of its own.
	ProposedBlocks
	// SealedBlocks are the first place where a transaction shows, since the sequencer's pool is private.
	SealedBlocks
)

// The stacks that clearwatch can simulate.
var (
	Ethereum = Stack{
		Name:             "ethereum",
		Title:            "Ethereum",
		HasEthereumFees:  true,
		HasEthereumForks: true,
		HasSlowBlocks:    true,
		Pending:          PublicMempool,
	}
	Optimism = Stack{
		Name:      "optimism",
		Title:     "Optimism",
		FeeOracle: common.HexToAddress("0x420000000000000000000000000000000000000F"),
		Pending:   PendingBlock,
	}
	Arbitrum = Stack{
		Name:          "arbitrum",
		Title:         "Arbitrum",
		GasCap:        32_000_000,
		CountsOwnGas:  true,
		LimitHasL1Gas: true,
		ShowsL1Blocks: true,
		// These are the precompiles of ArbOS, with room for those to come.
		NativeCode: []AddressRange{addressRange("0x64", "0xff")},
		Pending:    SequencerFeed,
	}
	Monad = Stack{
		Name:          "monad",
		Title:         "Monad",
		BillsGasLimit: true,
		ReserveCoins:  10,
		GasCap:        30_000_000,
		CountsOwnGas:  true,
		OrdinaryGas:   8_100_000,
		NativeCode:    []AddressRange{addressRange("0x1000", "0x1001")},
		Pending:       ProposedBlocks,
	}

	// Base is the OP Stack with native B20 tokens, their factory and its two registries.
	Base = Stack{
		Name:      Optimism.Name,
		Title:     "Base",
		FeeOracle: Optimism.FeeOracle,
		NativeCode: []AddressRange{
			addressRange("0xb200000000000000000000000000000000000000", "0xb2000000000000000000ffffffffffffffffffff"),
			addressRange("0xB20f000000000000000000000000000000000000", "0xB20f000000000000000000000000000000000000"),
			addressRange("0x8453000000000000000000000000000000000001", "0x8453000000000000000000000000000000000002"),
		},
		Pending: SealedBlocks,
	}
)

// Stacks lists the stacks that a config can name.
var Stacks = []Stack{Ethereum, Optimism, Arbitrum, Monad}

// StackNamed returns the stack that a config names.
func StackNamed(name string) (Stack, bool) {
	i := slices.IndexFunc(Stacks, func(stack Stack) bool { return stack.Name == name })
	if i < 0 {
		return Stack{}, false
	}
	return Stacks[i], true
}

// CallGas is the gas of a call that may need much, and that any node of the stack serves.
func (s Stack) CallGas() uint64 { return cmp.Or(s.OrdinaryGas, params.MaxTxGas) }

func (s Stack) String() string { return s.Name }

// AddressRange is the addresses from First up to and including Last.
type AddressRange struct{ First, Last common.Address }

func addressRange(first, last string) AddressRange {
	return AddressRange{First: common.HexToAddress(first), Last: common.HexToAddress(last)}
}

// Has reports whether an address lies in the range.
func (r AddressRange) Has(address common.Address) bool {
	return r.First.Cmp(address) <= 0 && address.Cmp(r.Last) <= 0
}
