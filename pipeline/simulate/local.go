package simulate

import (
	"context"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/consensus/misc/eip4844"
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
	sim   *simulation
	plan  plan
	rules *params.ChainConfig
	block vm.BlockContext

	reader *reader
	after  *state.StateDB
}

func (s *simulation) local(p plan, block vm.BlockContext) engine {
	l := s.newLocal(p)
	l.block = block
	return l
}

func (s *simulation) newLocal(p plan) *local {
	l := &local{sim: s, plan: p, rules: s.state.Network.Rules(s.state.Head)}
	l.block = nextBlock(s.state, p.prices.base, s.now)
	return l
}

func (l *local) name() verdict.Engine { return verdict.LocalEngine }

// before returns the state that the plan starts from.
func (l *local) before() (*state.StateDB, error) {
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
	l.reader = newReader(ctx, l.sim.state, l.sim.meter)
	l.reader.prefetch = func() { l.sim.prefetch(ctx) }
	defer func() { l.reader.prefetch = nil }() // it would not bring what the queries after the run miss
	db, err := l.before()
	if err != nil {
		return nil, err
	}
	l.after = db
	r := &run{preimages: map[common.Hash][]byte{}}
	t := &tracer{local: l, db: db, run: r, slots: map[chain.Slot]common.Hash{}}
	err = l.execute(ctx, t, func(evm *vm.EVM) {
		for i, next := range l.plan.steps {
			id := common.BigToHash(big.NewInt(int64(i)))
			db.SetTxContext(id, i, uint32(i+1))
			top, peak := t.apply(evm, next)
			db.Finalise(evm.GetRules())
			for _, log := range db.GetLogs(id) {
				top.Logs = append(top.Logs, eventLog{Address: log.Address, Topics: log.Topics, Data: log.Data})
			}
			if evm.Cancelled() || !r.finish(next, top, peak) {
				return
			}
		}
		for slot, before := range t.slots {
			r.wrote(slot.Address, slot.Key, write{before, db.GetState(slot.Address, slot.Key)})
		}
	})
	return r, err
}

// apply runs one step, and returns its frame and the most gas that it had in use.
func (t *tracer) apply(evm *vm.EVM, next step) (*frame, uint64) {
	free := new(uint256.Int)
	message := &core.Message{
		From: next.From, To: next.To, Value: uint256.MustFromBig(next.Value.ToInt()), Data: next.Data, GasLimit: uint64(next.Gas),
		AccessList: next.AccessList, SetCodeAuthorizations: next.Authorizations, GasPrice: free, GasFeeCap: free, GasTipCap: free,
	}
	if next.BlobHashes != nil {
		message.BlobHashes, message.BlobGasFeeCap = next.BlobHashes, free
	}
	root := &frame{}
	t.stack = []*frame{root}
	outcome, invalid := core.ApplyMessage(evm, message.SkipNonceCheck().SkipEOACheck().SkipGasLimitCapCheck(), nil)
	if invalid != nil {
		return &frame{Error: invalid.Error()}, 0
	}
	top := root.Calls[0]
	top.GasUsed, top.Output = hexutil.Uint64(outcome.UsedGas), outcome.ReturnData
	return top, outcome.MaxUsedGas
}

func (l *local) compare(ctx context.Context, queries []chain.Query) (c comparison, err error) {
	before, err := l.before()
	if err != nil {
		return c, err
	}
	if c.before, err = l.ask(ctx, before, queries); err != nil {
		return c, err
	}
	c.after, err = l.ask(ctx, l.after, queries)
	return c, err
}

func (l *local) ask(ctx context.Context, db *state.StateDB, queries []chain.Query) (map[chain.Query]chain.Answer, error) {
	answers := map[chain.Query]chain.Answer{}
	err := l.execute(ctx, &tracer{local: l, db: db}, func(evm *vm.EVM) {
		evm.SetTxContext(vm.TxContext{Origin: chain.Asker, GasPrice: new(uint256.Int)})
		for _, query := range queries {
			if evm.Cancelled() {
				return
			}
			db.Prepare(evm.GetRules(), chain.Asker, evm.Context.Coinbase, &query.To, nil, nil) // also clears transient storage
			output, _, err := evm.StaticCall(chain.Asker, query.To, query.Args().Data, vm.NewGasBudget(chain.QueryGas, 0))
			answers[query] = query.Answer(output, err == nil)
		}
	})
	return answers, err
}

// execute gives work an EVM. To geth, a failed read is an empty account and a
// cancelled run is a success, so both are turned into errors here.
func (l *local) execute(ctx context.Context, t *tracer, work func(*vm.EVM)) error {
	block, hooks := l.block, t.hooks()
	block.GetHash = l.reader.blockHash
	t.evm = vm.NewEVM(block, state.NewHookedState(t.db, hooks), l.rules, vm.Config{Tracer: hooks, NoBaseFee: true})
	defer t.evm.Release()
	t.evm.SetJumpDestCache(jumpDests)
	l.reader.onFailure = t.evm.Cancel
	defer context.AfterFunc(ctx, t.evm.Cancel)()

	defer l.reader.meter.endTurn()
	l.reader.takeTurn()
	if l.reader.err == nil {
		work(t.evm)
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

// nextBlock is the block that a transaction would land in if it were sent now.
func nextBlock(at *chain.State, baseFee *big.Int, now time.Time) vm.BlockContext {
	head := at.Head
	block := vm.BlockContext{
		CanTransfer: core.CanTransfer, Transfer: core.Transfer,
		Coinbase: head.Coinbase, GasLimit: uint64(head.GasLimit), Random: &head.Random, Difficulty: new(big.Int),
		BlockNumber: new(big.Int).SetUint64(uint64(head.Number) + 1), Time: max(uint64(head.Time)+1, uint64(max(now.Unix(), 0))),
		BaseFee: baseFee, BlobBaseFee: blobPrice(at), CostPerStateByte: params.CostPerStateByte,
	}
	if head.SlotNumber != nil {
		block.SlotNum = uint64(*head.SlotNumber) + 1
	}
	if at.Network.Stack.ShowsL1Blocks {
		block.Random = new(common.BigToHash(common.Big1))
		if head.L1BlockNumber != nil {
			block.BlockNumber.SetUint64(uint64(*head.L1BlockNumber))
		}
	}
	return block
}

func blobPrice(at *chain.State) *big.Int {
	const plausibleExcess = 1 << 32 // the formula's running time grows with it
	excess := (*uint64)(at.Head.ExcessBlobGas)
	if !at.Network.Stack.HasEthereumFees || excess == nil || *excess >= plausibleExcess {
		return big.NewInt(params.BlobTxMinBlobGasprice)
	}
	return eip4844.CalcBlobFee(at.Network.Rules(at.Head), &types.Header{Time: uint64(at.Head.Time), ExcessBlobGas: excess})
}
