package simulate

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// runAhead runs what holds the wallet's earlier nonces, and lets the plan start
// from the state that it leaves. It stops at one that it cannot run, so that the
// request is then ahead of its turn, and says so.
func (p *planner) runAhead(ctx context.Context, meter *meter) error {
	p.plan.pendingSlots = map[common.Address][]common.Hash{}
	count := 0
	for _, subject := range p.job.Queue.Ahead {
		isMinedSince := subject.Kind == verdict.Transaction && *subject.Nonce < p.sender.Nonce
		if isMinedSince {
			continue
		}
		ran, err := p.runEarlier(ctx, meter, subject)
		if err != nil {
			return err
		}
		if !ran {
			break
		}
		count++
	}
	if count > 0 {
		p.plan.followsPending = true
		p.plan.note("it ran after the %d that wait for the nonces before it", count)
	}
	return nil
}

// runEarlier runs one subject and keeps its changes. It reports whether that has used up the subject's nonce.
func (p *planner) runEarlier(ctx context.Context, meter *meter, subject verdict.Subject) (bool, error) {
	earlierFacts := *p.facts
	earlierFacts.subject = subject
	earlier := &planner{facts: &earlierFacts, sender: p.sender, plan: plan{overrides: p.plan.overrides}}
	refusal, err := earlier.makePlan(ctx)
	if err != nil {
		return false, err
	}
	if refusal != nil || earlier.plan.isAheadOfTurn {
		return false, nil
	}
	if err := earlier.prepare(ctx); err != nil {
		return false, err
	}

	l := newLocal(earlier.facts, meter, earlier.plan, earlier.nextBlock(earlier.plan))
	r, err := l.run(ctx)
	if errors.Is(err, errNeedsNode) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// Only a plain transaction uses its nonce even when it fails.
	if r.failure != "" && subject.Kind != verdict.Transaction {
		return false, nil
	}
	p.keepStorage(r)
	p.keepAccounts(l, r)
	return true, l.reader.err
}

// keepStorage makes overrides of the slots that a run has changed.
func (p *planner) keepStorage(r *run) {
	for contract, writes := range r.writes {
		p.plan.override(contract, func(o *chain.Override) {
			for slot, written := range writes {
				o.StateDiff[slot] = written.after
				p.plan.pendingSlots[contract] = append(p.plan.pendingSlots[contract], slot)
			}
		})
	}
}

// keepAccounts makes overrides of the wallet, and of each account that a run has paid, charged or created.
func (p *planner) keepAccounts(l *local, r *run) {
	touched := []common.Address{p.wallet}
	for _, call := range r.calls {
		if call.creates() || call.hasValue() {
			touched = append(touched, call.From, call.To)
		}
	}
	for _, address := range distinct(touched) {
		balance := l.after.GetBalance(address).ToBig()
		nonce := lazyNonces{StateDB: l.after, reader: l.reader}.GetNonce(address)
		code := hexutil.Bytes(l.after.GetCode(address))
		isWallet := address == p.wallet
		if isWallet && l.facts.subject.Kind == verdict.Transaction {
			// The local engine charges nothing, so the fee is taken here.
			fee := verdict.NewAmount(l.plan.prices.expected).Times(verdict.AmountOf(r.gasUsed))
			balance = atLeastZero(verdict.NewAmount(balance).Minus(fee)).Big()
			nonce = max(nonce, p.sender.Nonce+1)
		}
		if isWallet {
			p.sender.Balance = balance
			p.sender.Nonce = nonce
			p.sender.Code = code
		}
		p.plan.override(address, func(o *chain.Override) {
			o.Balance = (*hexutil.Big)(balance)
			o.Nonce = (*hexutil.Uint64)(&nonce)
			if len(code) > 0 || isWallet {
				o.Code = &code
			}
		})
	}
}

// markPendingChanges notes in the holdings of our accounts how far they differ from those at the block.
func (s *simulation) markPendingChanges(ctx context.Context, holdings []job.Holding) error {
	if !s.plan.followsPending {
		return nil
	}
	var (
		reads chain.Reads
		ours  []*job.Holding
	)
	for i, held := range holdings {
		if !s.watches(held.Holder) || held.TokenID != nil {
			continue
		}
		ours = append(ours, &holdings[i])
		if held.Asset == verdict.Native {
			reads.Accounts = append(reads.Accounts, held.Holder)
		} else {
			reads.Queries = append(reads.Queries, erc20Balance(held.Token, held.Holder).query())
		}
	}
	values, err := s.state.Read(ctx, reads)
	if err != nil {
		return err
	}
	for _, held := range ours {
		atBlock, _ := erc20Balance(held.Token, held.Holder).amountIn(values.Answers)
		if held.Asset == verdict.Native {
			atBlock = verdict.NewAmount(values.Accounts[held.Holder].Balance)
		}
		held.Pending = held.Before.Minus(atBlock)
	}
	return nil
}
