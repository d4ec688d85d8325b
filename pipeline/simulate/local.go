package simulate

import (
	"context"
	"fmt"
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

	"github.com/clearwatch/clearwatch/chain"
)

// noDatabase stands where geth wants a database. All state comes from the
// reader, and none is ever committed.
var noDatabase = state.NewDatabase(triedb.NewDatabase(rawdb.NewMemoryDatabase(), nil), nil)

// local is the engine that runs geth's EVM in this process.
type local struct {
	state  *chain.State
	tx     chain.CallArgs
	prices prices
	rules  *params.ChainConfig
	time   uint64

	reader *reader
	after  *state.StateDB
}

func newLocal(s *chain.State, tx chain.CallArgs, p prices) *local {
	return &local{state: s, tx: tx, prices: p, rules: s.Network.Rules(s.Head), time: nextTime(s.Head)}
}

func (l *local) name() string { return "local" }

func (l *local) run(ctx context.Context) (*run, error) {
	l.reader = newReader(ctx, l.state)
	db, err := state.NewWithReader(types.EmptyRootHash, noDatabase, l.reader)
	if err != nil {
		return nil, err
	}
	free := new(uint256.Int)
	message := &core.Message{
		From: l.tx.From, To: &l.tx.To, Value: uint256.MustFromBig(l.tx.Value.ToInt()), Data: l.tx.Data,
		GasLimit: uint64(l.tx.Gas), AccessList: l.tx.AccessList, GasPrice: free, GasFeeCap: free, GasTipCap: free,
	}
	var (
		outcome *core.ExecutionResult
		invalid error
	)
	calls, err := l.execute(ctx, db, func(evm *vm.EVM) {
		outcome, invalid = core.ApplyMessage(evm, message.SkipNonceCheck().SkipEOACheck().SkipGasLimitCapCheck(), nil)
		db.Finalise(evm.GetRules())
	})
	switch {
	case err != nil:
		return nil, err
	case invalid != nil:
		return &run{failure: "no node would accept it: " + invalid.Error()}, nil //nolint:nilerr // the failure is the answer
	case outcome.Failed():
		return &run{failure: explain(outcome.Revert(), outcome.Err.Error())}, nil
	}
	l.after = db
	r := &run{output: outcome.ReturnData, gasUsed: outcome.UsedGas, gasPeak: outcome.MaxUsedGas}
	for _, call := range calls {
		r.add(call)
	}
	for _, log := range db.Logs() {
		r.logs = append(r.logs, eventLog{log.Address, log.Topics, log.Data})
	}
	return r, nil
}

func (l *local) compare(ctx context.Context, queries []chain.Query) (c comparison, err error) {
	before, err := state.NewWithReader(types.EmptyRootHash, noDatabase, l.reader)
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
	_, err := l.execute(ctx, db, func(evm *vm.EVM) {
		evm.SetTxContext(vm.TxContext{Origin: chain.Asker})
		for _, query := range queries {
			if evm.Cancelled() {
				return
			}
			db.Prepare(evm.GetRules(), chain.Asker, evm.Context.Coinbase, &query.To, nil, nil) // also clears transient storage
			output, _, err := evm.StaticCall(chain.Asker, query.To, query.Args().Data, vm.NewGasBudget(chain.QueryGas, 0))
			answers[query] = chain.NewAnswer(output, err == nil)
		}
	})
	return answers, err
}

// execute gives work an EVM, and returns the calls that it made. To geth, a
// failed read is an empty account and a cancelled run is a success, so both are
// turned into errors here.
func (l *local) execute(ctx context.Context, db *state.StateDB, work func(*vm.EVM)) ([]*frame, error) {
	var evm *vm.EVM
	stack := []*frame{{}}
	hooks := &tracing.Hooks{
		OnEnter: func(depth int, op byte, from, to common.Address, _ []byte, _ uint64, value *big.Int) {
			if depth == 0 {
				// Gas is free in this run, but code that looks must see a real price.
				evm.GasPrice = uint256.MustFromBig(l.prices.expected)
			}
			if vm.OpCode(op) != vm.SELFDESTRUCT && l.reachesNative(db, to) {
				l.reader.fail(fmt.Errorf("it reaches %s, so %w", to, errNeedsNode))
			}
			f := &frame{Type: vm.OpCode(op).String(), From: from, To: to}
			if value != nil {
				f.Value = (*hexutil.Big)(new(big.Int).Set(value))
			}
			parent := stack[len(stack)-1]
			parent.Calls, stack = append(parent.Calls, f), append(stack, f)
		},
		OnExit: func(_ int, _ []byte, _ uint64, _ error, reverted bool) {
			if reverted {
				stack[len(stack)-1].Error = "reverted"
			}
			stack = stack[:len(stack)-1]
		},
	}
	evm = vm.NewEVM(l.nextBlock(), db, l.rules, vm.Config{Tracer: hooks, NoBaseFee: true})
	l.reader.onFailure = evm.Cancel
	defer context.AfterFunc(ctx, evm.Cancel)()

	work(evm)
	switch {
	case l.reader.err != nil:
		return nil, l.reader.err
	case db.Error() != nil:
		return nil, db.Error()
	case evm.Cancelled():
		return nil, errOutOfTime
	}
	return stack[0].Calls, nil
}

func (l *local) reachesNative(db *state.StateDB, address common.Address) bool {
	code := db.GetCode(address)
	if delegate, ok := types.ParseDelegation(code); ok {
		address, code = delegate, db.GetCode(delegate)
	}
	return l.state.Network.IsNative(address, code)
}

// nextBlock is the block that the transaction would land in if it were sent now.
func (l *local) nextBlock() vm.BlockContext {
	head := l.state.Head
	block := vm.BlockContext{
		CanTransfer: core.CanTransfer, Transfer: core.Transfer, GetHash: l.reader.blockHash,
		Coinbase: head.Coinbase, GasLimit: uint64(head.GasLimit), Random: &head.Random, Difficulty: new(big.Int),
		BlockNumber: new(big.Int).SetUint64(uint64(head.Number) + 1), Time: l.time,
		BaseFee: l.prices.base, BlobBaseFee: big.NewInt(params.BlobTxMinBlobGasprice), CostPerStateByte: params.CostPerStateByte,
	}
	if head.SlotNumber != nil {
		block.SlotNum = uint64(*head.SlotNumber) + 1
	}
	switch l.state.Network.Stack {
	case chain.Ethereum:
		const plausibleExcess = 1 << 32 // the formula's running time grows with it
		if excess := (*uint64)(head.ExcessBlobGas); excess != nil && *excess < plausibleExcess {
			block.BlobBaseFee = eip4844.CalcBlobFee(l.rules, &types.Header{Time: block.Time, ExcessBlobGas: excess})
		}
	case chain.Arbitrum:
		block.Random = new(common.BigToHash(common.Big1))
		if head.L1BlockNumber != nil {
			block.BlockNumber.SetUint64(uint64(*head.L1BlockNumber))
		}
	}
	return block
}

// nextTime is the earliest time that the next block can have.
func nextTime(head *chain.Header) uint64 {
	return max(uint64(head.Time)+1, uint64(time.Now().Unix()))
}
