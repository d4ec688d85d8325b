package simulate

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// runAhead runs what holds the wallet's earlier nonces, and lets the plan start
// from the state that it leaves. It stops at one that it cannot run, so that the
// request is then ahead of its turn, and says so.
func (s *simulation) runAhead(ctx context.Context) error {
	ran := 0
	for _, subject := range s.job.Queue.Ahead {
		if subject.Kind == verdict.Transaction && *subject.Nonce < s.sender.Nonce {
			continue // it has been mined since
		}
		earlier := *s
		earlier.subject, earlier.plan = subject, plan{overrides: s.plan.overrides}
		refusal, err := earlier.makePlan(ctx)
		if err != nil {
			return err
		}
		if refusal != nil || earlier.plan.early {
			break
		}
		if err := earlier.prepare(ctx); err != nil {
			return err
		}
		l := earlier.newLocal(earlier.plan)
		run, err := l.run(ctx)
		if errors.Is(err, errNeedsNode) || err == nil && run.failure != "" && subject.Kind != verdict.Transaction {
			break
		}
		if err != nil {
			return err
		}
		s.keep(l, run)
		ran++
	}
	if ran > 0 {
		s.plan.note("it ran after the %d that wait for the nonces before it", ran)
	}
	return nil
}

// keep makes overrides of what a run has changed.
func (s *simulation) keep(l *local, run *run) {
	for contract, writes := range run.writes {
		s.plan.override(contract, func(o *chain.Override) {
			for slot, w := range writes {
				o.StateDiff[slot] = w.after
			}
		})
	}
	touched := []common.Address{s.wallet}
	for _, f := range run.calls {
		if f.creates() || f.Value != nil && f.Value.ToInt().Sign() > 0 {
			touched = append(touched, f.From, f.To)
		}
	}
	slices.SortFunc(touched, common.Address.Cmp)
	for _, address := range slices.Compact(touched) {
		balance, nonce, code := l.after.GetBalance(address).ToBig(), l.after.GetNonce(address), hexutil.Bytes(l.after.GetCode(address))
		if address == s.wallet {
			if l.sim.subject.Kind == verdict.Transaction {
				fee := new(big.Int).Mul(l.plan.prices.expected, new(big.Int).SetUint64(run.gasUsed))
				balance, nonce = verdict.NewAmount(balance.Sub(balance, fee)).Max(verdict.Amount{}).Big(), max(nonce, s.sender.Nonce+1)
			}
			s.sender.Balance, s.sender.Nonce, s.sender.Code = balance, nonce, code
		}
		s.plan.override(address, func(o *chain.Override) {
			if o.Balance, o.Nonce = (*hexutil.Big)(balance), (*hexutil.Uint64)(&nonce); len(code) > 0 || address == s.wallet {
				o.Code = &code
			}
		})
	}
}
