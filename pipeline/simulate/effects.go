package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxEffects bounds the transfers, balances and approvals of one run.
const maxEffects = 5000

var errTooManyEffects = fmt.Errorf("it has more than the limit of %d transfers, balances and approvals to confirm", maxEffects)

// measure finds the effects of a run that succeeded. Logs, calls, changed slots
// and the request's own words say where to look; the contracts' answers are the result.
func (s *simulation) measure(ctx context.Context, e engine, run *run, result *job.Simulation) error {
	moves := s.movements(run)
	if len(moves) > maxEffects {
		return errTooManyEffects
	}
	for _, move := range moves {
		result.Moves = append(result.Moves, move.Transfer)
	}
	accounts := s.accountsTouched(run, result.Moves)
	rights := s.rightsToRead(run, accounts)
	balances := s.balancesToRead(run, accounts, moves, rights)
	if len(moves)+len(balances)+len(rights) > maxEffects {
		return errTooManyEffects
	}
	owners := s.ownersToRead(run, accounts)

	var (
		answers comparison
		err     error
	)
	if queries := slices.Concat(queriesOf(balances, rights), owners, s.safeNonceQueries()); len(queries) > 0 {
		if answers, err = e.compare(ctx, queries); err != nil {
			return err
		}
	}
	believed, err := s.confirmBalances(run, balances, answers, result)
	if err != nil {
		return err
	}
	for _, account := range accounts {
		changes := changesOf(account, run, result, believed)
		if changes.Approvals, err = s.confirmRights(account, rights, answers); err != nil {
			return err
		}
		result.Accounts = append(result.Accounts, changes)
	}
	result.SafeNonces = s.safeNoncesUsed(run, answers)
	if err := s.observe(ctx, run, owners, answers, result); err != nil {
		return err
	}
	return s.addCoinHoldings(ctx, result)
}

// accountsTouched returns the actors, and each of the operator's wallets that the run had to do with.
func (s *simulation) accountsTouched(run *run, moves []verdict.Transfer) []common.Address {
	accounts := []common.Address{s.wallet}
	add := func(account common.Address) {
		if !slices.Contains(accounts, account) && s.watches(account) {
			accounts = append(accounts, account)
		}
	}
	for _, actor := range s.job.Meaning.Actors {
		add(actor)
	}
	for _, move := range moves {
		add(move.From)
		add(move.To)
	}
	for _, f := range run.calls {
		add(f.From)
	}
	for _, log := range run.logs {
		if len(log.Topics) > 1 {
			add(log.party(1))
		}
	}
	return accounts
}

func queriesOf(balances []balance, rights []right) (queries []chain.Query) {
	for _, b := range balances {
		queries = append(queries, b.query())
	}
	for _, r := range rights {
		queries = append(queries, r.query())
	}
	return queries
}

// addCoinHoldings records what each account held of the coin, which budgets go
// by. Where some leaves, the wrapped coin is needed too, as they share a budget.
func (s *simulation) addCoinHoldings(ctx context.Context, result *job.Simulation) error {
	for _, changes := range result.Accounts {
		var reads chain.Reads
		wrapped := balance{verdict.Token{Asset: s.state.Network.WrappedCoin()}, verdict.ERC20, changes.Account}
		paysCoin := slices.ContainsFunc(changes.Transfers, func(t verdict.Transfer) bool { return t.Asset == verdict.Native && t.From == changes.Account })
		if _, known := result.Holding(changes.Account, wrapped.token); paysCoin && !known && wrapped.token.Asset != verdict.Native {
			reads.Queries = []chain.Query{wrapped.query()}
		}
		reads.Accounts = []common.Address{changes.Account}
		values, err := s.state.Read(ctx, reads)
		if err != nil {
			return err
		}
		coin := job.Holding{Holder: changes.Account, Before: verdict.NewAmount(values.Accounts[changes.Account].Balance)}
		if ahead := s.plan.overrides[changes.Account].Balance; ahead != nil {
			coin.Before = verdict.NewAmount(ahead.ToInt())
		}
		coin.Delta = netOf(result.Moves, changes.Account, verdict.Token{})
		result.Holdings = append(result.Holdings, coin)
		if held, answered := wrapped.read(values.Answers[wrapped.query()]); answered {
			result.Holdings = append(result.Holdings, job.Holding{Holder: changes.Account, AssetChange: verdict.AssetChange{Token: wrapped.token}, Before: held})
		}
	}
	return nil
}

// describe gives every token that a reader may be shown its symbol and decimals.
func (s *simulation) describe(ctx context.Context, result *job.Simulation) error {
	var (
		tokens    []*verdict.Token
		approvals []*verdict.Approval
	)
	for _, account := range result.Accounts {
		for i := range account.Assets {
			tokens = append(tokens, &account.Assets[i].Token)
		}
		for i := range account.Transfers {
			tokens = append(tokens, &account.Transfers[i].Token)
		}
		for i := range account.Approvals {
			tokens, approvals = append(tokens, &account.Approvals[i].Token), append(approvals, &account.Approvals[i])
		}
	}
	for i := range result.Unsellable {
		tokens = append(tokens, &result.Unsellable[i].Token)
	}
	for i := range result.Seen.Transfers {
		tokens = append(tokens, &result.Seen.Transfers[i].Token)
	}
	if result.Shortfall != nil {
		tokens = append(tokens, &result.Shortfall.Token)
	}
	for i, h := range result.Holdings {
		if h.Delta.Sign() != 0 || h.Logged != nil && h.Logged.Sign() != 0 {
			tokens = append(tokens, &result.Holdings[i].Token)
		}
	}
	var assets []verdict.Asset
	for _, token := range tokens {
		assets = append(assets, token.Asset)
	}
	for _, transfer := range s.job.Meaning.Transfers {
		assets = append(assets, transfer.Asset)
	}
	// What only others move may be named in a finding, but its text is not held against the request.
	const mostOthers = 16
	var others []verdict.Asset
	for _, move := range result.Moves {
		if len(others) < mostOthers && !slices.Contains(others, move.Asset) && !slices.Contains(assets, move.Asset) {
			others = append(others, move.Asset)
		}
	}
	known, err := s.state.Tokens(ctx, slices.Concat(assets, others)...)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		*token = known[token.Asset].Describe(*token)
	}
	for _, approval := range approvals {
		approval.Unlimited = known[approval.Asset].Unlimited(*approval)
	}
	for i, h := range result.Holdings {
		if info, ok := known[h.Asset]; ok {
			result.Holdings[i].Token = info.Describe(h.Token)
		}
	}
	for i, move := range result.Moves {
		if info, ok := known[move.Asset]; ok {
			result.Moves[i].Token = info.Describe(move.Token)
		}
	}
	for _, call := range result.Unstated {
		for i, move := range call.Moves {
			if info, ok := known[move.Asset]; ok {
				call.Moves[i].Token = info.Describe(move.Token)
			}
		}
	}
	for _, asset := range assets {
		if info, ok := known[asset]; ok && asset != verdict.Native {
			result.Tokens = append(result.Tokens, job.TokenText{Asset: asset, Symbol: info.RawSymbol, Name: info.RawName})
			delete(known, asset)
		}
	}
	return nil
}
