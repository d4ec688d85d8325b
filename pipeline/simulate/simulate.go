// Package simulate is the third stage. It runs a request on the pinned block,
// and reports what it does to the wallet.
//
// The run happens in go-ethereum's EVM, in this process. One that reaches code
// which only the chain's own node has is handed to that node. Logs only say
// where to look: every balance and allowance reported is what the contract
// answers before and after the run.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/errgroup"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stage is the simulate stage.
type Stage struct{ Chains chain.Clients }

// Run sets the job's simulation. With no block or no sender there is nothing to
// run, and the rules say so.
func (s Stage) Run(ctx context.Context, job *pipeline.Job) error {
	if job.Block == nil || job.Subject.From == nil {
		return nil
	}
	sim := &simulation{
		job: job, subject: job.Subject, wallet: *job.Subject.From,
		state: s.Chains[job.Subject.ChainID].At(job.Block),
	}
	result, err := sim.run(ctx)
	if err != nil {
		return err
	}
	for _, approval := range result.Approvals {
		account, err := sim.state.Account(ctx, approval.Spender)
		if err != nil {
			return err
		}
		job.Meet(sim.state.Network.Classify(approval.Spender, account))
	}
	job.Simulation = result
	return nil
}

// simulation is the work on one job.
type simulation struct {
	job     *pipeline.Job
	subject verdict.Subject
	wallet  common.Address
	state   *chain.State

	sender  chain.Account
	tx      chain.CallArgs
	prices  prices
	nodeGas *nodeGas // set on the chains whose gas only the node can count
}

func (s *simulation) run(ctx context.Context) (result *pipeline.Simulation, err error) {
	if s.sender, err = s.state.Account(ctx, s.wallet); err != nil {
		return nil, err
	}
	if result := s.refusal(); result != nil {
		return result, nil
	}
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	result, err = s.runOn(ctx, newLocal(s.state, s.tx, s.prices))
	if errors.Is(err, errNeedsNode) {
		result, err = s.handOver(ctx, err)
	}
	if err == nil && s.subject.Nonce != nil && *s.subject.Nonce > s.sender.Nonce {
		result.Overrides = append(result.Overrides,
			fmt.Sprintf("nonce %d ran as nonce %d, without the transactions before it", *s.subject.Nonce, s.sender.Nonce))
	}
	return result, err
}

// refusal returns the result of a transaction that no node would accept, or nil.
func (s *simulation) refusal() *pipeline.Simulation {
	var result pipeline.Simulation
	switch gasCap := s.state.Network.GasCap(s.state.Head); {
	case s.subject.Value.Big().Cmp(s.sender.Balance) > 0:
		result.Shortfall = &pipeline.Shortfall{Has: verdict.NewAmount(s.sender.Balance), Needs: s.subject.Value}
	case s.subject.Nonce != nil && *s.subject.Nonce < s.sender.Nonce:
		result.Revert = fmt.Sprintf("nonce %d is already used; the wallet's next is %d", *s.subject.Nonce, s.sender.Nonce)
	case s.subject.Gas != nil && *s.subject.Gas > gasCap && s.state.Network.Stack != chain.Arbitrum: // whose limit includes L1 gas
		result.Revert = fmt.Sprintf("its gas limit is over the chain's cap of %d", gasCap)
	case s.subject.Gas != nil && *s.subject.Gas == 0:
		result.Revert = "its gas limit is 0"
	default:
		return nil
	}
	return &result
}

// prepare asks the node, all at once, for what the run will need.
func (s *simulation) prepare(ctx context.Context) error {
	network := s.state.Network
	s.tx = chain.CallArgs{
		From: s.wallet, To: s.subject.To, Value: (*hexutil.Big)(s.subject.Value.Big()), Data: s.subject.Data,
		Gas: hexutil.Uint64(network.GasCap(s.state.Head)), AccessList: s.subject.AccessList,
	}
	var group errgroup.Group
	if network.Stack == chain.Arbitrum || network.Stack == chain.Monad {
		group.Go(func() (err error) {
			s.nodeGas, err = askGas(ctx, s.state, s.tx, s.subject.Gas)
			return err
		})
	} else if s.subject.Gas != nil {
		s.tx.Gas = hexutil.Uint64(*s.subject.Gas)
	}
	group.Go(func() (err error) {
		s.prices, err = pricesOf(ctx, s.state, s.subject)
		return err
	})
	if s.job.Accounts[s.subject.To].CodeHash != nil {
		s.state.Prefetch(ctx, s.tx)
	}
	return group.Wait()
}

// handOver runs the request on the node, by whichever method the node has.
func (s *simulation) handOver(ctx context.Context, why error) (*pipeline.Simulation, error) {
	result, err := s.runOn(ctx, &simulateV1{s.state, s.tx})
	if errors.Is(err, chain.ErrUnsupported) {
		result, err = s.runOn(ctx, &traceCall{state: s.state, tx: s.tx})
	}
	if errors.Is(err, chain.ErrUnsupported) {
		return nil, fmt.Errorf("%w, and no endpoint offers eth_simulateV1 or debug_traceCall", why)
	}
	return result, err
}

func (s *simulation) runOn(ctx context.Context, e engine) (*pipeline.Simulation, error) {
	run, err := e.run(ctx)
	if err != nil {
		return nil, err
	}
	result := &pipeline.Simulation{Engine: e.name(), Ran: true}
	if result.Revert, err = s.failure(ctx, e, run); result.Revert != "" || err != nil {
		return result, err
	}
	if err := s.measure(ctx, e, run, result); err != nil {
		return nil, err
	}
	if result.Fee, err = s.fee(ctx, run); err != nil {
		return nil, err
	}
	result.Shortfall = s.shortfall(run, result.Fee)
	if claim := s.job.Claim; claim != nil && claim.ReturnsBool && len(run.output) > 0 {
		result.ReturnedFalse = !chain.Answer(run.output).True()
	}
	return result, nil
}

// failure says why the chain would not carry the transaction out, if it would not.
func (s *simulation) failure(ctx context.Context, e engine, run *run) (string, error) {
	_, isLocal := e.(*local)
	switch {
	case run.failure != "" && isLocal && s.nodeGas != nil && s.nodeGas.failure == "":
		return "", fmt.Errorf("%w: it fails under Ethereum's rules but not on this chain", errNeedsNode)
	case run.failure != "":
		return run.failure, nil
	case s.state.Network.Stack == chain.Monad:
		if breach, err := s.reserveBreach(ctx, run); breach != "" || err != nil {
			return breach, err
		}
	}
	if s.nodeGas != nil {
		return s.nodeGas.failure, nil
	}
	return "", nil
}

// shortfall checks that the wallet can pay the fee on top of all that leaves.
func (s *simulation) shortfall(run *run, fee *verdict.Fee) *pipeline.Shortfall {
	if s.job.Accounts[s.wallet].Kind != verdict.EOA {
		return nil // a contract's fee is paid by whoever calls it
	}
	leaves := s.subject.Value.Big() // due up front, whatever comes back
	if net := new(big.Int).Neg(run.coinChange(s.wallet)); net.Cmp(leaves) > 0 {
		leaves = net // a delegated wallet can spend more than the value
	}
	has, needs := verdict.NewAmount(s.sender.Balance), verdict.NewAmount(leaves).Plus(fee.Max)
	if has.Minus(needs).Sign() >= 0 {
		return nil
	}
	return &pipeline.Shortfall{Has: has, Needs: needs}
}
