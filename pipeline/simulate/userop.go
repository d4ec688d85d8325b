package simulate

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const paymasterStep = "the paymaster's check"

func (s *simulation) op() userop.Op {
	return userop.Op{UserOperation: s.subject.UserOperation, Version: s.job.Versions.EntryPoint}
}

// planUserOp makes the calls that the EntryPoint would, but for the account's
// check of a signature that does not exist yet.
func (s *simulation) planUserOp(ctx context.Context) (*job.Simulation, error) {
	op := s.op()
	hash, key := op.Hash(s.subject.ChainID), new(big.Int).Rsh(op.Nonce.Big(), 64)
	query := chain.NewQuery(op.EntryPoint, "getNonce(address,uint192)", chain.AddressWord(op.Sender), chain.NumberWord(key))
	answers, err := s.state.Ask(ctx, query)
	if err != nil {
		return nil, err
	}
	next, answered := answers[query].Number()
	switch order := op.Nonce.Big().Cmp(next); {
	case !answered:
		return refused("there is no EntryPoint at %s on %s", op.EntryPoint, s.state.Network.Name), nil
	case order < 0:
		return refused("nonce %s is already used; the account's next is %s", op.Nonce, next), nil
	case order > 0:
		s.plan.early = true
		s.plan.note("nonce %s ran without the operations before it, from nonce %s on", op.Nonce, next)
	}
	s.plan.note("the account's check of the signature was left out")

	hasCode := len(s.sender.Code) > 0
	if op.Authorization != nil && s.delegate(*op.Authorization, s.sender.Nonce) {
		hasCode = op.Authorization.Address != common.Address{}
	}
	add := func(label string, from, to common.Address, data []byte) *step {
		s.plan.steps = append(s.plan.steps, s.step(from, verdict.BatchCall{To: &to, Data: data}))
		added := &s.plan.steps[len(s.plan.steps)-1]
		added.label = label
		return added
	}
	creator := crypto.CreateAddress(op.EntryPoint, 1) // the helper through which an EntryPoint calls factories
	switch factory, data := op.Factory(); {
	case len(op.InitCode) == 0 && !hasCode:
		return refused("the account is not deployed, and the operation names no factory"), nil
	case len(op.InitCode) == 0, factory == userop.Marker7702 && len(data) == 0:
	case factory == userop.Marker7702:
		add("the account's set-up", creator, op.Sender, data)
	case hasCode:
		return refused("the account is already deployed, so the operation must name no factory"), nil
	default:
		query := chain.QueryOf(factory, data).From(creator).WithGas(s.neededGas())
		if answers, err = s.state.Ask(ctx, query); err != nil || answers[query].Address() != op.Sender {
			return refused("its factory does not create the account %s", op.Sender), err
		}
		add("the factory", creator, factory, data)
	}
	if paymaster := op.Paymaster(); paymaster != (common.Address{}) {
		// It may refuse data that is only a placeholder so far. What matters is what it takes.
		add(paymasterStep, op.EntryPoint, paymaster, op.PaymasterCheck(hash)).optional = true
	}
	execution := add("", op.EntryPoint, op.Sender, op.Execution(hash))
	if len(op.CallData) == 0 {
		execution.To = &op.EntryPoint // a plan needs a step, and the account is not called
		execution.Data = query.Args().Data
	} else if !s.state.Network.Stack.CountsOwnGas {
		execution.Gas = hexutil.Uint64(s.gasFor(*execution, op.CallGasLimit))
	}
	return nil, nil
}

// gasFor returns the gas limit of a transaction whose call gets the given gas.
func (s *simulation) gasFor(call step, gas verdict.Amount) uint64 {
	rules := s.state.Network.Rules(s.state.Head).Rules(common.Big1, true, uint64(s.state.Head.Time))
	intrinsic, _ := core.IntrinsicGas(call.Data, nil, nil, call.From, call.To, new(uint256.Int), rules)
	floor, _ := core.FloorDataGas(rules, call.From, call.To, new(uint256.Int), call.Data, nil)
	// In a real operation the account's storage is warm from its check.
	const warmed = 10_000
	return gas.Plus(verdict.AmountOf(intrinsic + warmed)).Max(verdict.AmountOf(floor)).Min(verdict.AmountOf(s.gasCap())).Big().Uint64()
}

var paymasterAnswer = abi.MustTuple("bytes context,uint256 validationData")

// withPaymasterCharge adds the call in which a paymaster settles up, if it asked for one.
func (s *simulation) withPaymasterCharge(p plan, first *run) (plan, bool) {
	i := slices.IndexFunc(p.steps, func(next step) bool { return next.label == paymasterStep })
	if i < 0 || first.failure != "" || first.frames[i].Error != "" {
		return p, false
	}
	answer, _ := paymasterAnswer.Decode(first.frames[i].Output)
	context := answer.Field("context").Bytes()
	if len(context) == 0 {
		return p, false
	}
	charge := s.step(s.op().EntryPoint, verdict.BatchCall{To: p.steps[i].To, Data: s.op().PaymasterCharge(context)})
	charge.label = "the paymaster's charge"
	p.steps = append(slices.Clone(p.steps), charge)
	return p, true
}
