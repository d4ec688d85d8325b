package verdict

import (
	"github.com/ethereum/go-ethereum/common"
)

// Evidence records what a verdict rests on.
type Evidence struct {
	Block       *BlockRef    `json:"block"`  // nil when no block could be read
	Engine      Engine       `json:"engine"` // what ran the simulation; empty when none ran
	Overrides   []string     `json:"overrides"`
	Accounts    []Account    `json:"accounts"`
	Descriptors []Descriptor `json:"descriptors"`
	Prices      []Price      `json:"prices,omitempty"`
	PolicyHash  string       `json:"policyHash"`
	Version     string       `json:"version"`
}

// Engine is what found a verdict's effects.
type Engine string

// The engines.
const (
	// LocalEngine is geth's EVM, in this process.
	LocalEngine Engine = "local"
	// SimulateV1Engine and TraceCallEngine are the node's own methods, for code that only it can run.
	SimulateV1Engine Engine = "eth_simulateV1"
	TraceCallEngine  Engine = "debug_traceCall"
	// SignatureEngine runs nothing, and takes a signature to be used to the full.
	SignatureEngine Engine = "signature"
	// ReceiptEngine reads what a mined transaction did.
	ReceiptEngine Engine = "receipt"
)

// BlockRef names the one block whose state a verdict read.
type BlockRef struct {
	Number uint64      `json:"number"`
	Hash   common.Hash `json:"hash"`
}
