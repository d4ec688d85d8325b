package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

const createsNoAccount = "its factory does not create the account %s"

// factoryFailure refuses an operation whose factory only returns the account's address, so that the run has called no code.
// EntryPoint 0.9 passes over the factory once anyone has deployed the account, and the call would then have its real effects.
// Earlier versions never carry such an operation out, so they are spared the run.
func (s *simulation) factoryFailure(ctx context.Context, newEngine engineMaker) (string, error) {
	factory := slices.IndexFunc(s.plan.steps, func(next step) bool { return next.label == factoryStep })
	if factory < 0 || s.userOp().Version != userop.V09 {
		return "", nil
	}
	// Not every engine shows inner calls, so a step of its own looks for the code.
	const ampleGas = 1_000_000
	account := s.userOp().Sender
	check := newStep(chain.QuerySender, verdict.BatchCall{Data: failsWithoutCodeAt(account)}, ampleGas)
	creation := s.plan
	creation.steps = []step{s.plan.steps[factory], check}
	checked, err := s.execute(ctx, newEngine, creation)
	if err != nil || checked.run.failure == "" {
		return "", err
	}
	return fmt.Sprintf(createsNoAccount, account), nil
}

// failsWithoutCodeAt returns init code that creates an empty contract if an account has code, and otherwise fails.
func failsWithoutCodeAt(account common.Address) []byte {
	const end = 26 // the offset of the JUMPDEST
	return slices.Concat(
		[]byte{byte(vm.PUSH20)},
		account[:],
		[]byte{byte(vm.EXTCODESIZE), byte(vm.PUSH1), end, byte(vm.JUMPI), byte(vm.INVALID), byte(vm.JUMPDEST)},
	)
}
