package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// wrappedCalls returns the calls in a message, which are run in its place.
func (s *simulation) wrappedCalls() []verdict.BatchCall {
	if s.job.Meaning.Typed == nil {
		return nil
	}
	return s.job.Meaning.Typed.Calls
}

// allowed gives a signature the effects of being used to the full. Nothing runs,
// since whoever gets the signature chooses how to use it.
func (s *simulation) allowed(ctx context.Context) (*job.Simulation, error) {
	meaning := s.job.Meaning
	moves := slices.Clone(meaning.Transfers)
	for _, order := range meaning.Exchanges {
		for _, outlay := range order.Gives {
			moves = append(moves, verdict.Transfer{Token: outlay.Token, From: order.Payer, To: order.Via, Amount: *outlay.Most})
		}
		for _, receipt := range order.Gets {
			moves = append(moves, verdict.Transfer{Token: receipt.Token, From: order.Via, To: receipt.To, Amount: receipt.Least})
		}
	}
	if len(moves)+len(meaning.Grants) > maxEffects {
		return nil, errTooManyEffects
	}
	var (
		balances balanceList
		rights   []right
	)
	for _, move := range moves {
		if move.TokenID == nil && s.watches(move.From) {
			balances.add(move.Token, verdict.ERC20, move.From)
		}
	}
	for _, grant := range meaning.Grants {
		rights = append(rights, right{Approval: grant.Approval, owner: grant.Owner})
		balances.add(verdict.Token{Asset: grant.Asset}, verdict.ERC20, grant.Owner)
	}
	queries := queriesOf(balances.list, rights)
	var checks []chain.UseCheck
	if meaning.Validity != nil {
		checks = meaning.Validity.Checks
	}
	for _, check := range checks {
		queries = append(queries, check.Query())
	}
	answers, err := s.state.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}

	result := &job.Simulation{Engine: verdict.SignatureEngine, Moves: moves, Control: meaning.Controls, Nonce: s.sender.Nonce}
	if answersAll(answers, checks) {
		result.Checks = checks
	}
	for _, b := range balances.list {
		before, answered := b.read(answers[b.query()])
		result.Holdings = append(result.Holdings, job.Holding{Holder: b.holder, AssetChange: verdict.AssetChange{Token: b.token}, Before: before})
		if needs := netOf(moves, b.holder, b.token).Abs(); answered && meaning.Payment != nil && meaning.Payment.EIP3009 && needs.Cmp(before) > 0 {
			result.Shortfall = &job.Shortfall{Token: b.token, Has: before, Needs: needs}
		}
	}
	for _, actor := range meaning.Actors {
		result.Accounts = append(result.Accounts, allowedFor(actor, moves, rights, answers, uint64(s.state.Head.Time)))
	}
	return result, s.addCoinHoldings(ctx, result)
}

// answersAll reports whether the contract can be asked later if the signature has been used.
func answersAll(answers map[chain.Query]chain.Answer, checks []chain.UseCheck) bool {
	return !slices.ContainsFunc(checks, func(check chain.UseCheck) bool {
		_, answered := answers[check.Query()].Word(check.Word).Number()
		return !answered
	})
}

func allowedFor(actor common.Address, moves []verdict.Transfer, rights []right, answers map[chain.Query]chain.Answer, now uint64) verdict.AccountChanges {
	changes := verdict.AccountChanges{Account: actor}
	listed := map[verdict.TokenKey]bool{}
	for _, move := range moves {
		if move.From != actor && move.To != actor || move.Amount.Sign() == 0 {
			continue
		}
		changes.Transfers = append(changes.Transfers, move)
		if delta := netOf(moves, actor, move.Token); !listed[move.Key()] && delta.Sign() != 0 {
			listed[move.Key()], changes.Assets = true, append(changes.Assets, verdict.AssetChange{Token: move.Token, Delta: delta})
		}
	}
	for _, r := range rights {
		if r.owner == actor {
			r.Previous = r.read(answers[r.query()], now)
			changes.Approvals = append(changes.Approvals, r.Approval)
		}
	}
	return changes
}

// netOf adds up what transfers give a holder of a token.
func netOf(moves []verdict.Transfer, holder common.Address, token verdict.Token) (net verdict.Amount) {
	key := token.Key()
	for _, move := range moves {
		if move.To == holder && move.Key() == key {
			net = net.Plus(move.Amount)
		}
		if move.From == holder && move.Key() == key {
			net = net.Minus(move.Amount)
		}
	}
	return net
}
