package simulate

import (
	"context"
	"maps"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/rawdb"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/triedb"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// noDatabase stands where geth wants a database. All state comes from the
// reader, and none is ever committed.
var noDatabase = state.NewDatabase(triedb.NewDatabase(rawdb.NewMemoryDatabase(), nil), nil)

// jumpDests keeps the analysis of each contract's code, by its hash, from one run to the next.
var jumpDests = core.NewJumpDestCache()

// local is the engine that runs geth's EVM in this process, free of charge.
type local struct {
	facts *facts
	meter *meter
	plan  plan
	// followsRun is set if the plan derives from one that has been run, so that the node's trace would bring little.
	followsRun bool
	rules      *params.ChainConfig
	block      vm.BlockContext
	// precompiles take the place of the chain's at their addresses.
	precompiles vm.PrecompiledContracts

	reader *reader
	// after is the state that the run leaves.
	after *state.StateDB
}

func newLocal(f *facts, meter *meter, p plan, block vm.BlockContext) *local {
	return &local{facts: f, meter: meter, plan: p, rules: f.state.Network.Rules(f.state.Head), block: block}
}

func (l *local) name() verdict.Engine { return verdict.LocalEngine }

// startingState returns the chain's state with the plan's overrides.
func (l *local) startingState() (*state.StateDB, error) {
	db, err := state.NewWithReader(types.EmptyRootHash, noDatabase, l.reader)
	if err != nil {
		return nil, err
	}
	for address, override := range l.plan.overrides {
		if override.Balance != nil {
			db.SetBalance(address, uint256.MustFromBig(override.Balance.ToInt()), tracing.BalanceChangeUnspecified)
		}
		if override.Nonce != nil {
			db.SetNonce(address, uint64(*override.Nonce), tracing.NonceChangeUnspecified)
		}
		if override.Code != nil {
			db.SetCode(address, *override.Code, tracing.CodeChangeUnspecified)
		}
		for key, value := range override.StateDiff {
			db.SetState(address, key, value)
		}
	}
	db.Finalise(l.rules.Rules(l.block.BlockNumber, true, l.block.Time))
	return db, nil
}

func (l *local) run(ctx context.Context) (*run, error) {
	l.reader = newReader(ctx, l.facts.state, l.meter)
	if !l.followsRun {
		l.reader.prefetch = func() { prefetch(ctx, l.facts, l.plan) }
	}
	l.reader.lookAhead = func() chain.Reads { return l.scoutSteps(ctx) }
	// The node's trace of the steps would not bring what the queries after the run miss.
	defer func() { l.reader.prefetch = nil }()
	db, err := l.startingState()
	if err != nil {
		return nil, err
	}
	l.after = db
	t := l.newTracer(db)
	t.run = &run{preimages: map[common.Hash][]byte{}}
	t.watch = newStorageWatch(l.facts)
	t.originalValues = map[chain.Slot]common.Hash{}
	err = l.withEVM(ctx, t, func() { t.runSteps(l.plan.steps) })
	return t.run, err
}

func (l *local) newTracer(db *state.StateDB) *tracer {
	return &tracer{facts: l.facts, reader: l.reader, db: db, gasPrice: l.plan.prices.shown}
}

func (l *local) compare(ctx context.Context, queries []chain.Query) (comparison, error) {
	l.reader.lookAhead = func() chain.Reads { return l.scoutQueries(ctx, queries, nil) }
	start, err := l.startingState()
	if err != nil {
		return comparison{}, err
	}
	before, err := l.ask(ctx, start, queries)
	if err != nil {
		return comparison{}, err
	}
	after, err := l.ask(ctx, l.after, queries)
	if err != nil {
		return comparison{}, err
	}
	return comparison{before: before, after: after}, nil
}

func (l *local) ask(ctx context.Context, db *state.StateDB, queries []chain.Query) (map[chain.Query]chain.Answer, error) {
	answers := map[chain.Query]chain.Answer{}
	t := l.newTracer(db)
	err := l.withEVM(ctx, t, func() {
		evm := t.evm
		evm.SetTxContext(vm.TxContext{Origin: chain.QuerySender, GasPrice: new(uint256.Int)})
		for _, query := range queries {
			if evm.Cancelled() {
				return
			}
			// Prepare also clears transient storage.
			db.Prepare(evm.GetRules(), chain.QuerySender, evm.Context.Coinbase, &query.To, nil, nil)
			output, _, err := evm.StaticCall(chain.QuerySender, query.To, query.Args().Data, vm.NewGasBudget(chain.QueryGas, 0))
			answers[query] = query.Answer(output, err == nil)
		}
	})
	return answers, err
}

// withEVM gives the tracer an EVM for as long as work runs. To geth, a failed read is
// an empty account and a cancelled run is a success, so both are turned into errors here.
func (l *local) withEVM(ctx context.Context, t *tracer, work func()) error {
	block := l.block
	block.GetHash = l.reader.blockHash
	hooks := t.hooks()
	db := lazyNonces{StateDB: state.NewHookedState(t.db, hooks), reader: l.reader}
	t.evm = vm.NewEVM(block, db, l.rules, vm.Config{Tracer: hooks, NoBaseFee: true})
	defer t.evm.Release()
	t.evm.SetJumpDestCache(jumpDests)
	t.evm.SetPrecompiles(l.activePrecompiles(t.evm.GetRules()))
	l.reader.onFailure = t.evm.Cancel
	stopWatching := context.AfterFunc(ctx, t.evm.Cancel)
	defer stopWatching()

	defer l.meter.endTurn()
	l.reader.takeTurn()
	if l.reader.err == nil {
		work()
	}
	switch {
	case l.reader.err != nil:
		return l.reader.err
	case t.db.Error() != nil:
		return t.db.Error()
	case t.evm.Cancelled():
		return errOutOfTime
	}
	return nil
}

func (l *local) activePrecompiles(rules params.Rules) vm.PrecompiledContracts {
	active := vm.ActivePrecompiledContracts(rules)
	if own, isActive := active[pointEvaluationAddress]; isActive {
		active[pointEvaluationAddress] = nodePointEvaluation{PrecompiledContract: own, reader: l.reader}
	}
	maps.Copy(active, l.precompiles)
	return active
}

// runSteps applies the steps in order until one fails. If none does, it adds what they wrote to the run.
func (t *tracer) runSteps(steps []step) {
	for i, next := range steps {
		// The state keeps logs by transaction hash, so each step needs one of its own.
		txHash := common.BigToHash(big.NewInt(int64(i)))
		t.db.SetTxContext(txHash, i, uint32(i+1))
		top, gasPeak := t.applyStep(next)
		t.db.Finalise(t.evm.GetRules())
		for _, log := range t.db.GetLogs(txHash) {
			top.Logs = append(top.Logs, eventLogOf(log))
		}
		if t.evm.Cancelled() {
			return
		}
		t.run.addStep(next, top, gasPeak)
		if t.run.failure != "" {
			return
		}
	}
	for slot, before := range t.originalValues {
		after := t.db.GetState(slot.Address, slot.Key)
		t.run.addWrite(slot.Address, slot.Key, write{before: before, after: after})
	}
}

// applyStep runs one step, and returns its frame and the most gas that it had in use.
func (t *tracer) applyStep(next step) (*frame, uint64) {
	root := &frame{}
	t.stack = []*frame{root}
	outcome, invalid := core.ApplyMessage(t.evm, next.message(), nil)
	if invalid != nil {
		return &frame{Error: invalid.Error()}, 0
	}
	top := root.Calls[0]
	top.GasUsed = hexutil.Uint64(outcome.UsedGas)
	top.Output = outcome.ReturnData
	return top, outcome.MaxUsedGas
}

// message returns the step as geth runs it, free of charge.
func (s step) message() *core.Message {
	free := new(uint256.Int)
	message := &core.Message{
		From:                  s.From,
		To:                    s.To,
		Value:                 uint256.MustFromBig(s.Value.ToInt()),
		Data:                  s.Data,
		GasLimit:              uint64(s.Gas),
		AccessList:            s.AccessList,
		SetCodeAuthorizations: s.Authorizations,
		GasPrice:              free,
		GasFeeCap:             free,
		GasTipCap:             free,
	}
	if s.BlobHashes != nil {
		message.BlobHashes = s.BlobHashes
		message.BlobGasFeeCap = free
	}
	return message.SkipNonceCheck().SkipEOACheck().SkipGasLimitCapCheck()
}
