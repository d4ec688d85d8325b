package simulate

import (
	"context"
	"fmt"
	"math"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/sourcegraph/conc/pool"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// sender is the wallet's account, with its nonce.
type sender struct {
	chain.Account
	Nonce uint64
}

func readSender(ctx context.Context, f *facts) (sender, error) {
	wallet := []common.Address{f.wallet}
	values, err := f.state.Read(ctx, chain.Reads{Accounts: wallet, Nonces: wallet})
	return sender{Account: values.Accounts[f.wallet], Nonce: values.Nonces[f.wallet]}, err
}

// planner builds the plan for a subject.
type planner struct {
	*facts
	sender sender // as it is after whatever runs ahead
	plan   plan
}

// refused returns the result of a request that could not even start.
func refused(format string, args ...any) *job.Simulation {
	return &job.Simulation{Revert: fmt.Sprintf(format, args...)}
}

// makePlan adds the subject's steps. It returns a result only for a request that could not even start.
func (p *planner) makePlan(ctx context.Context) (refusal *job.Simulation, err error) {
	switch p.subject.Kind {
	case verdict.SafeExecution:
		return p.planSafe(ctx)
	case verdict.UserOp:
		return p.planUserOp(ctx)
	case verdict.Batch:
		return p.planBatch(), nil
	case verdict.TypedData:
		caller := p.job.Meaning.Typed.Account
		p.plan.note("the calls in the message were run as if %s made them", caller)
		p.planCalls(caller, p.wrappedCalls())
		return nil, nil
	default:
		return p.planTransaction(ctx)
	}
}

func (p *planner) planCalls(from common.Address, calls []verdict.BatchCall) {
	for i, call := range calls {
		next := newStep(from, call, p.gasCap())
		next.label = fmt.Sprintf("call %d", i+1)
		p.plan.steps = append(p.plan.steps, next)
	}
}

// planBatch runs each call with the nonce and the gas that it names, if it is a transaction of its own.
func (p *planner) planBatch() (refusal *job.Simulation) {
	p.planCalls(p.wallet, p.subject.Calls)
	for i, options := range p.subject.CallOptions {
		if refusal := p.checkNonceAndGas(options.Nonce, options.Gas); refusal != nil {
			refusal.Revert = fmt.Sprintf("call %d: %s", i+1, refusal.Revert)
			return refusal
		}
		p.limitGas(&p.plan.steps[i], options.Gas)
	}
	p.planNonce(p.subject.OptionsOf(0).Nonce)
	return nil
}

func (p *planner) limitGas(next *step, limit *uint64) {
	if limit == nil {
		return
	}
	if p.state.Network.Stack.CountsOwnGas {
		next.signedGas = *limit
		return
	}
	next.Gas = hexutil.Uint64(*limit)
}

// planNonce starts the plan at the nonce that a request names, and returns the one at which it starts.
func (p *planner) planNonce(named *uint64) uint64 {
	if named == nil || *named <= p.sender.Nonce {
		return p.sender.Nonce
	}
	p.plan.note("nonce %d ran without the transactions before it, from nonce %d on", *named, p.sender.Nonce)
	p.plan.isAheadOfTurn = true
	p.plan.override(p.wallet, func(o *chain.Override) { o.Nonce = new(hexutil.Uint64(*named)) })
	return *named
}

func (p *planner) planTransaction(ctx context.Context) (*job.Simulation, error) {
	if refusal := p.checkTransaction(); refusal != nil {
		return refusal, nil
	}
	tx := p.subject.Tx
	only := p.transactionStep()
	p.limitGas(&only, tx.Gas)
	nonce := p.planNonce(tx.Nonce)
	var err error
	only.Authorizations, err = p.planAuthorizations(ctx, nonce+1)
	p.plan.steps = []step{only}
	return nil, err
}

// transactionStep returns the subject, which must be a transaction, without its gas limit and its authorisations.
func (f *facts) transactionStep() step {
	tx := f.subject.Tx
	only := newStep(f.wallet, tx.BatchCall, f.gasCap())
	only.AccessList = tx.AccessList
	if len(tx.BlobHashes) > 0 {
		only.BlobHashes = tx.BlobHashes
	}
	return only
}

// checkTransaction returns a refusal for a transaction that the chain would not take.
func (p *planner) checkTransaction() *job.Simulation {
	tx := p.subject.Tx
	network := p.state.Network
	switch {
	case tx.Value.Big().Cmp(p.sender.Balance) > 0:
		shortfall := &job.Shortfall{Token: network.NativeToken(), Has: verdict.NewAmount(p.sender.Balance), Needs: tx.Value}
		return &job.Simulation{Shortfall: shortfall}
	case len(tx.BlobHashes) > 0 && !network.Stack.HasEthereumFees:
		return refused("%s takes no blob transactions", network.Name)
	}
	return p.checkNonceAndGas(tx.Nonce, tx.Gas)
}

// checkNonceAndGas takes nil for one that is left to the wallet.
func (p *planner) checkNonceAndGas(nonce, gas *uint64) *job.Simulation {
	switch {
	case nonce != nil && *nonce < p.sender.Nonce:
		return refused("nonce %d is already used; the wallet's next is %d", *nonce, p.sender.Nonce)
	case gas != nil && *gas > p.gasCap() && !p.state.Network.Stack.LimitHasL1Gas:
		return refused("its gas limit is over the chain's cap of %d", p.gasCap())
	case nonce != nil && *nonce == math.MaxUint64:
		return refused("its nonce is past the last that an account can use")
	case gas != nil && *gas == 0:
		return refused("its gas limit is 0, and a signed limit of 0 cannot run, so leave gas out for the wallet to estimate")
	}
	return nil
}

// prepare asks the node, all at once, for the prices and the accounts that the run starts from.
func (p *planner) prepare(ctx context.Context) error {
	var (
		gas    *nodeGas
		l1Gas  []uint64
		quoted prices
		reads  chain.Reads
	)
	for _, next := range p.plan.steps {
		reads.Accounts = append(reads.Accounts, next.From)
		reads.Nonces = append(reads.Nonces, next.From)
		if next.To != nil {
			reads.Accounts = append(reads.Accounts, *next.To)
		}
	}
	group := pool.New().WithErrors().WithFirstError()
	if p.needsNodeGas() {
		group.Go(func() (err error) {
			gas, err = askGas(ctx, p.state, p.plan, p.subject.Gas)
			return err
		})
	}
	if p.state.Network.Stack.LimitHasL1Gas && p.subject.Kind == verdict.Batch {
		group.Go(func() (err error) {
			l1Gas, err = askL1Gas(ctx, p.state, p.plan.steps)
			return err
		})
	}
	group.Go(func() (err error) {
		quoted, err = askPrices(ctx, p.state, p.subject)
		return err
	})
	group.Go(func() error { return p.state.Load(ctx, reads) })
	err := group.Wait()
	p.plan.nodeGas = gas
	p.plan.l1Gas = l1Gas
	p.plan.prices = quoted
	return err
}
