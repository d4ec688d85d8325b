package simulate

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	factoryStep   = "the factory"
	paymasterStep = "the paymaster's check"
)

// planUserOp makes the calls that the EntryPoint would, but for the account's
// check of a signature that does not exist yet.
func (p *planner) planUserOp(ctx context.Context) (*job.Simulation, error) {
	op := p.userOp()
	refusal, err := p.checkUserOpNonce(ctx, op)
	if refusal != nil || err != nil {
		return refusal, err
	}
	p.plan.note("the account's check of the signature was left out")
	refusal, err = p.planAccountCreation(ctx, op)
	if refusal != nil || err != nil {
		return refusal, err
	}

	hash := op.Hash(p.subject.ChainID)
	if paymaster := op.Paymaster(); paymaster != (common.Address{}) {
		check := p.labelledStep(paymasterStep, op.EntryPoint, paymaster, op.PaymasterCheck(hash))
		// The paymaster may refuse data that is only a placeholder so far. What matters is what it takes.
		check.mayFail = true
		p.plan.steps = append(p.plan.steps, check)
	}
	call := p.labelledStep("", op.EntryPoint, op.Sender, op.Execution(hash))
	if len(op.CallData) == 0 {
		// The account is not called. A plan needs a step all the same, so it gets one that only reads.
		call.To = &op.EntryPoint
		call.Data = userOpNonceQuery(op).Args().Data
	} else {
		p.limitGas(&call, new(p.transactionGas(call, op.CallGasLimit)))
	}
	p.plan.steps = append(p.plan.steps, call)
	return nil, nil
}

func (p *planner) labelledStep(label string, from, to common.Address, data []byte) step {
	labelled := newStep(from, verdict.BatchCall{To: &to, Data: data}, p.gasCap())
	labelled.label = label
	return labelled
}

// userOpNonceQuery asks the EntryPoint for the account's next nonce under the key that the operation uses.
func userOpNonceQuery(op userop.Op) chain.Query {
	const sequenceBits = 64
	key := new(big.Int).Rsh(op.Nonce.Big(), sequenceBits)
	return chain.NewQuery(op.EntryPoint, "getNonce(address,uint192)", chain.AddressWord(op.Sender), chain.NumberWord(key))
}

// checkUserOpNonce refuses a nonce that is used, and notes one that is ahead of its turn.
func (p *planner) checkUserOpNonce(ctx context.Context, op userop.Op) (*job.Simulation, error) {
	query := userOpNonceQuery(op)
	answers, err := p.state.Ask(ctx, query)
	if err != nil {
		return nil, err
	}
	next, answered := answers[query].Number()
	order := op.Nonce.Big().Cmp(next)
	switch {
	case !answered:
		return refused("there is no EntryPoint at %s on %s", op.EntryPoint, p.state.Network.Name), nil
	case order < 0:
		refusal := refused("nonce %s is already used; the account's next is %s", op.Nonce, next)
		refusal.IsNonceUsed = true
		return refusal, nil
	case order > 0:
		p.plan.isAheadOfTurn = true
		p.plan.note("nonce %s ran without the operations before it, from nonce %s on", op.Nonce, next)
	}
	return nil, nil
}

// planAccountCreation gives the account its code, by an authorisation or a factory, if the operation does that.
func (p *planner) planAccountCreation(ctx context.Context, op userop.Op) (*job.Simulation, error) {
	if p.replacesCodeUnsigned(op) {
		return refused("its hash does not cover eip7702Auth, so it could run on the account's present code; " +
			"give it the factory 0x7702 on EntryPoint 0.8, or change the delegate first"), nil
	}
	if from := p.subject.From; from != nil && !request.HoldsForSigner(op.UserOperation, *from) {
		return refused("its eip7702Auth is not signed by the account, which may be a contract that is not deployed yet; " +
			"have the account's own key sign that first"), nil
	}
	hasCode := len(p.sender.Code) > 0
	if op.Authorization != nil {
		isApplied := p.applyAuthorization(p.wallet, *op.Authorization, p.sender.Nonce)
		if isApplied {
			hasCode = op.Authorization.Address != common.Address{}
		} else if p.changesCode(op) {
			return refused("its eip7702Auth is not for the nonce %d on this chain, so it could run later on other code than now",
				p.sender.Nonce), nil
		}
	}
	if len(op.InitCode) == 0 {
		if !hasCode {
			return refused("the account is not deployed, and the operation names no factory"), nil
		}
		return nil, nil
	}

	// An EntryPoint calls factories through a helper, which is the first contract that it created.
	creator := crypto.CreateAddress(op.EntryPoint, 1)
	factory, data := op.Factory()
	if p.setsUpDelegate(op) {
		if len(data) > 0 {
			p.plan.steps = append(p.plan.steps, p.labelledStep("the account's set-up", creator, op.Sender, data))
		}
		return nil, nil
	}
	// Version 0.9 passes over the factory of an account that exists.
	if hasCode && op.Version == userop.V09 {
		return nil, nil
	}
	if hasCode {
		return refused("the account is already deployed, so the operation must name no factory"), nil
	}
	query := chain.QueryOf(factory, data).From(creator).WithGas(neededGas(p.facts, p.plan.nodeGas))
	answers, err := p.state.Ask(ctx, query)
	if err != nil {
		return nil, err
	}
	if answers[query].Address() != op.Sender {
		return refused(createsNoAccount, op.Sender), nil
	}
	p.plan.steps = append(p.plan.steps, p.labelledStep(factoryStep, creator, factory, data))
	return nil, nil
}

// transactionGas returns the gas limit of a transaction whose call gets the given gas.
func (p *planner) transactionGas(call step, callGas verdict.Amount) uint64 {
	head := p.state.Head
	rules := p.state.Network.Rules(head).Rules(common.Big1, true, uint64(head.Time))
	intrinsic, _ := core.IntrinsicGas(call.Data, nil, nil, call.From, call.To, new(uint256.Int), rules)
	floor, _ := core.FloorDataGas(rules, call.From, call.To, new(uint256.Int), call.Data, nil)
	// In a real operation the account's storage is warm from its check.
	const warmingGas = 10_000
	limit := callGas.Plus(verdict.AmountOf(intrinsic + warmingGas))
	limit = limit.Max(verdict.AmountOf(floor))
	limit = limit.Min(verdict.AmountOf(p.gasCap()))
	return limit.Big().Uint64()
}

var paymasterAnswer = abi.MustTuple("bytes context,uint256 validationData")

// withPaymasterCharge adds the call in which a paymaster settles up, if it asked for one in the first run.
func withPaymasterCharge(f *facts, p plan, first *run) (plan, bool) {
	check := slices.IndexFunc(p.steps, func(next step) bool { return next.label == paymasterStep })
	if check < 0 || first.failure != "" || first.frames[check].failed() {
		return p, false
	}
	answer, _ := paymasterAnswer.Decode(first.frames[check].Output)
	chargeContext := answer.Field("context").Bytes()
	if len(chargeContext) == 0 {
		return p, false
	}
	op := f.userOp()
	call := verdict.BatchCall{To: p.steps[check].To, Data: op.PaymasterCharge(chargeContext)}
	charge := newStep(op.EntryPoint, call, f.gasCap())
	charge.label = "the paymaster's charge"
	return p.withStep(charge), true
}
