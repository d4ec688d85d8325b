package simulate

import (
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// errNeedsNode reports a run whose outcome in our EVM would mean nothing.
var errNeedsNode = errors.New("only the chain's node can run it")

// engine runs one plan. Fees are worked out apart, so that they never mix with the effects.
type engine interface {
	name() verdict.Engine
	run(context.Context) (*run, error)
	// compare puts queries to contracts, before and after the run.
	compare(context.Context, []chain.Query) (comparison, error)
}

// engineMaker makes an engine that runs a plan in the given block.
type engineMaker func(plan, vm.BlockContext) engine

type comparison struct{ before, after map[chain.Query]chain.Answer }

// run is what a plan did, without whatever it undid.
type run struct {
	failure string   // empty when it succeeded
	frames  []*frame // one for each step that ran
	gasUsed uint64
	gasPeak uint64 // before refunds, so the least gas limit that could do

	calls    []*frame // that may have changed something, in order
	logs     []eventLog
	payments []verdict.Transfer // of the coin

	// Not every engine can tell these.
	writes    map[common.Address]map[common.Hash]write
	preimages map[common.Hash][]byte
	// named has the contracts that are known to have run, where the engine sees no inner calls.
	named []common.Address
	// sensitive is set if untrusted code looked at its block or gas, or a call ran out of gas.
	sensitive bool
	// readsTime is set if untrusted code looked at its block's time.
	readsTime bool
}

type write struct{ before, after common.Hash }

type eventLog chain.Log

// frame is a call and the calls that it made, in the shape of geth's callTracer.
type frame struct {
	Type    string         `json:"type"`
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

// borrows reports whether the frame runs another account's code in its caller's account.
func (f *frame) borrows() bool { return f.Type == "DELEGATECALL" || f.Type == "CALLCODE" }

func (f *frame) creates() bool { return f.Type == "CREATE" || f.Type == "CREATE2" }

// finish takes in one step, and reports whether the plan goes on.
func (r *run) finish(of step, top *frame, gasPeak uint64) bool {
	r.frames = append(r.frames, top)
	switch {
	case top.Error == "":
		r.gasUsed, r.gasPeak = r.gasUsed+uint64(top.GasUsed), r.gasPeak+max(gasPeak, uint64(top.GasUsed))
		r.add(top)
	case of.optional:
	case of.label != "":
		r.failure = "in " + of.label + ", " + top.explain()
	default:
		r.failure = top.explain()
	}
	return r.failure == ""
}

func (r *run) add(f *frame) {
	if f.Error != "" || f.Type == "STATICCALL" {
		return
	}
	r.calls = append(r.calls, f)
	if !f.borrows() && f.Value != nil && f.Value.ToInt().Sign() > 0 {
		r.pay(f.From, f.To, f.Value.ToInt())
	}
	r.logs = append(r.logs, f.Logs...)
	for _, inner := range f.Calls {
		r.add(inner)
	}
}

func (r *run) pay(from, to common.Address, amount *big.Int) {
	r.payments = append(r.payments, verdict.Transfer{From: from, To: to, Amount: verdict.NewAmount(amount)})
}

func (r *run) coinChange(holder common.Address) verdict.Amount {
	return netOf(r.payments, holder, verdict.Token{})
}

func (r *run) wrote(address common.Address, key common.Hash, w write) {
	if r.writes == nil {
		r.writes = map[common.Address]map[common.Hash]write{}
	}
	if r.writes[address] == nil {
		r.writes[address] = map[common.Hash]write{}
	}
	if earlier, ok := r.writes[address][key]; ok {
		w.before = earlier.before
	}
	if r.writes[address][key] = w; w.before == w.after {
		delete(r.writes[address], key)
	}
}
