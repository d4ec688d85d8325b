package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// frameType is the name of the instruction that began a frame.
type frameType string

const (
	callFrame         frameType = "CALL"
	staticCallFrame   frameType = "STATICCALL"
	delegateCallFrame frameType = "DELEGATECALL"
	callCodeFrame     frameType = "CALLCODE"
	createFrame       frameType = "CREATE"
	create2Frame      frameType = "CREATE2"
)

// frame is a call and the calls that it made, in the shape of geth's callTracer.
type frame struct {
	Type    frameType      `json:"type"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	Value   *hexutil.Big   `json:"value"`
	GasUsed hexutil.Uint64 `json:"gasUsed"`
	Input   hexutil.Bytes  `json:"input"`
	Output  hexutil.Bytes  `json:"output"`
	Error   string         `json:"error"`
	Logs    []eventLog     `json:"logs"`
	Calls   []*frame       `json:"calls"`

	// The local engine keeps all of a step's Logs in its first frame, in their true order, and each frame's own here.
	emitted []eventLog
	isLocal bool
	// gasPeak is the gas before refunds. Only the first frame of a step has it.
	gasPeak uint64
	// storage is kept only if some call needs a bound.
	storage storageUse

	// payments has the coin that moved under a step, where the engine sees no inner calls.
	payments []verdict.Transfer
}

// ownLogs returns the logs that the frame itself emitted, as far as the engine can tell.
func (f *frame) ownLogs() []eventLog {
	if f.isLocal {
		return f.emitted
	}
	return f.Logs
}

func (f *frame) failed() bool { return f.Error != "" }

// mayHaveEffects is false for a frame that was undone, or could only read.
func (f *frame) mayHaveEffects() bool { return !f.failed() && f.Type != staticCallFrame }

// isDelegatecall reports whether the frame runs another account's code in its caller's account. A CALLCODE does that too.
func (f *frame) isDelegatecall() bool { return f.Type == delegateCallFrame || f.Type == callCodeFrame }

func (f *frame) creates() bool { return f.Type == createFrame || f.Type == create2Frame }

func (f *frame) hasValue() bool { return f.Value != nil && f.Value.ToInt().Sign() > 0 }

// pays reports whether the frame moves coin. A delegatecall shows a value, but that stays in its caller's account.
func (f *frame) pays() bool { return f.hasValue() && !f.isDelegatecall() }

// callsAnyOf reports whether the frame's input starts with one of the selectors.
func (f *frame) callsAnyOf(selectors [][]byte) bool { return startsWithAny(f.Input, selectors) }

func startsWithAny(input []byte, selectors [][]byte) bool {
	return slices.ContainsFunc(selectors, func(selector []byte) bool { return bytes.HasPrefix(input, selector) })
}
