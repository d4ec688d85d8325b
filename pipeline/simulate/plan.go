package simulate

import (
	"context"
	"fmt"
	"maps"
	"math"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/sourcegraph/conc/pool"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// plan is the transactions that stand for a request, to be run in order on one state.
type plan struct {
	steps     []step
	overrides chain.Overrides
	prices    prices
	notes     []string // where the plan departs from the chain
	early     bool     // it runs ahead of its turn

	gasCeiling uint64 // the most gas that a step names, where the node runs it
}

type step struct {
	chain.CallArgs
	label    string // for a failure, where there are several steps
	optional bool   // its failure is passed over
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *plan) override(address common.Address, change func(*chain.Override)) {
	overrides := chain.Overrides{} // a copy, since plans that are derived share the old one
	maps.Copy(overrides, p.overrides)
	override := overrides[address]
	override.StateDiff = map[common.Hash]common.Hash{}
	maps.Copy(override.StateDiff, overrides[address].StateDiff)
	change(&override)
	overrides[address], p.overrides = override, overrides
}

func (p *plan) setSlot(address common.Address, key, value common.Hash) {
	p.override(address, func(o *chain.Override) { o.StateDiff[key] = value })
}

func (s *simulation) gasCap() uint64 { return s.state.Network.GasCap(s.state.Head) }

func (s *simulation) step(from common.Address, call verdict.BatchCall) step {
	return step{CallArgs: chain.CallArgs{From: from, To: call.To, Value: (*hexutil.Big)(call.Value.Big()), Data: call.Data, Gas: hexutil.Uint64(s.gasCap())}}
}

func refused(format string, args ...any) *job.Simulation {
	return &job.Simulation{Revert: fmt.Sprintf(format, args...)}
}

// makePlan returns a result at once for a request that could not even start.
func (s *simulation) makePlan(ctx context.Context) (*job.Simulation, error) {
	switch s.subject.Kind {
	case verdict.SafeExecution:
		return s.planSafe(ctx)
	case verdict.UserOp:
		return s.planUserOp(ctx)
	case verdict.Batch:
		s.planCalls(s.wallet, s.subject.Calls)
		return nil, nil
	case verdict.TypedData:
		s.plan.note("the calls in the message were run as if %s made them", s.job.Meaning.Typed.Account)
		s.planCalls(s.job.Meaning.Typed.Account, s.wrappedCalls())
		return nil, nil
	default:
		return s.planTransaction(), nil
	}
}

func (s *simulation) planCalls(from common.Address, calls []verdict.BatchCall) {
	for i, call := range calls {
		next := s.step(from, call)
		next.label = fmt.Sprintf("call %d", i+1)
		s.plan.steps = append(s.plan.steps, next)
	}
}

func (s *simulation) planTransaction() *job.Simulation {
	tx, network := s.subject.Tx, s.state.Network
	switch {
	case tx.Value.Big().Cmp(s.sender.Balance) > 0:
		return &job.Simulation{Shortfall: &job.Shortfall{Token: network.NativeToken(), Has: verdict.NewAmount(s.sender.Balance), Needs: tx.Value}}
	case tx.Nonce != nil && *tx.Nonce < s.sender.Nonce:
		return refused("nonce %d is already used; the wallet's next is %d", *tx.Nonce, s.sender.Nonce)
	case tx.Gas != nil && *tx.Gas > s.gasCap() && !network.Stack.LimitHasL1Gas:
		return refused("its gas limit is over the chain's cap of %d", s.gasCap())
	case tx.Nonce != nil && *tx.Nonce == math.MaxUint64:
		return refused("its nonce is past the last that an account can use")
	case tx.Gas != nil && *tx.Gas == 0:
		return refused("its gas limit is 0")
	case len(tx.BlobHashes) > 0 && !network.Stack.HasEthereumFees:
		return refused("%s takes no blob transactions", network.Name)
	}
	only, nonce := s.step(s.wallet, tx.BatchCall), s.sender.Nonce
	if only.AccessList = tx.AccessList; len(tx.BlobHashes) > 0 {
		only.BlobHashes = tx.BlobHashes
	}
	if tx.Gas != nil && !s.state.Network.Stack.CountsOwnGas {
		only.Gas = hexutil.Uint64(*tx.Gas)
	}
	if tx.Nonce != nil && *tx.Nonce > nonce {
		s.plan.note("nonce %d ran without the transactions before it, from nonce %d on", *tx.Nonce, nonce)
		nonce, s.plan.early = *tx.Nonce, true
		s.plan.override(s.wallet, func(o *chain.Override) { o.Nonce = new(hexutil.Uint64(nonce)) })
	}
	for _, authorization := range tx.AuthorizationList {
		// One that is not signed yet is passed over by the EVM, at its cost in gas, and applied here.
		only.Authorizations = append(only.Authorizations, request.SetCode(authorization))
		if authorization.Signer == nil && s.delegate(authorization, nonce+1) {
			nonce++
		}
	}
	s.plan.steps = []step{only}
	return nil
}

// delegate gives the wallet a contract's code, if the chain would.
func (s *simulation) delegate(authorization verdict.Authorization, nonce uint64) bool {
	if authorization.Nonce != nonce || authorization.ChainID != 0 && authorization.ChainID != s.subject.ChainID {
		s.plan.note("the authorisation for %s was passed over: it is not for nonce %d on this chain", authorization.Address, nonce)
		return false
	}
	code := hexutil.Bytes{}
	if authorization.Address != (common.Address{}) {
		code = types.AddressToEIP7702Delegation(authorization.Address)
	}
	s.plan.override(s.wallet, func(o *chain.Override) { o.Code = &code })
	s.plan.note("the authorisation for %s was taken as signed", authorization.Address)
	return true
}

// prepare asks the node, all at once, for the prices and the accounts that the run starts from.
func (s *simulation) prepare(ctx context.Context) error {
	var found prices
	group := pool.New().WithErrors().WithFirstError()
	if s.state.Network.Stack.CountsOwnGas && s.subject.Kind == verdict.Transaction {
		group.Go(func() (err error) {
			s.nodeGas, err = askGas(ctx, s.state, s.plan, s.subject.Gas)
			return err
		})
	}
	group.Go(func() (err error) {
		found, err = pricesOf(ctx, s.state, s.subject)
		return err
	})
	var reads chain.Reads
	for _, next := range s.plan.steps {
		if reads.Accounts = append(reads.Accounts, next.From); next.To != nil {
			reads.Accounts = append(reads.Accounts, *next.To)
		}
	}
	group.Go(func() error {
		_, err := s.state.Read(ctx, reads)
		return err
	})
	err := group.Wait()
	s.plan.prices = found
	return err
}
