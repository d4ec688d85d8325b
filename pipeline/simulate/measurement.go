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

// measurement turns a run, and the contracts' answers on both sides of it, into a result.
type measurement struct {
	*facts
	run     *run
	answers comparison
	result  *job.Simulation
}

// measure finds the effects of a run that succeeded. Logs, calls, changed slots
// and the request's own words say where to look; the contracts' answers are the result.
func measure(ctx context.Context, f *facts, done execution, result *job.Simulation) error {
	r := done.run
	moves := r.movements(f.state.Network)
	if len(moves) > maxEffects {
		return errTooManyEffects
	}
	result.Moves = transfersOf(moves)
	accounts := accountsTouched(f, r, result.Moves)
	approvals := approvalsToRead(f.job.Meaning.Grants, r, accounts)
	balances := balancesToRead(f, r, accounts, moves, approvals)
	if len(moves)+len(balances)+len(approvals) > maxEffects {
		return errTooManyEffects
	}
	ownerQueries := ownersToRead(r, accounts)

	m := &measurement{facts: f, run: r, result: result}
	queries := slices.Concat(queriesOf(balances, approvals), ownerQueries, m.safeNonceQueries())
	if len(queries) > 0 {
		answers, err := done.engine.compare(ctx, queries)
		if err != nil {
			return err
		}
		m.answers = answers
	}
	if err := m.addAccounts(accounts, balances, approvals); err != nil {
		return err
	}
	result.SafeNonces = m.safeNoncesUsed()
	m.readBooks()
	if err := m.addControlAndCalls(ctx, ownerQueries); err != nil {
		return err
	}
	return addCoinHoldings(ctx, f.state, done.plan.overrides, result)
}

// accountsTouched returns the actors, and each of the operator's wallets that the run had to do with.
func accountsTouched(f *facts, r *run, moves []verdict.Transfer) []common.Address {
	accounts := []common.Address{f.wallet}
	add := func(account common.Address) {
		if !slices.Contains(accounts, account) && f.watches(account) {
			accounts = append(accounts, account)
		}
	}
	for _, actor := range f.job.Meaning.Actors {
		add(actor)
	}
	for _, move := range moves {
		add(move.From)
		add(move.To)
	}
	for _, call := range r.calls {
		add(call.From)
	}
	for _, log := range r.logs {
		if len(log.Topics) > 1 {
			add(log.addressAt(1))
		}
	}
	return accounts
}

func queriesOf(balances []balance, approvals []ownedApproval) []chain.Query {
	var queries []chain.Query
	for _, held := range balances {
		queries = append(queries, held.query())
	}
	for _, approval := range approvals {
		queries = append(queries, approval.query())
	}
	return queries
}

// addAccounts sets the result's holdings, and the changes of each account.
func (m *measurement) addAccounts(accounts []common.Address, balances []balance, approvals []ownedApproval) error {
	confirmed, err := m.addHoldings(balances)
	if err != nil {
		return err
	}
	for _, account := range accounts {
		changes := m.assetChanges(account, confirmed)
		changes.Approvals, err = m.confirmApprovals(account, approvals)
		if err != nil {
			return err
		}
		m.result.Accounts = append(m.result.Accounts, changes)
	}
	return nil
}

// assetChanges returns what an account gained and lost, with its payments and those of its transfers that are confirmed.
func (m *measurement) assetChanges(account common.Address, confirmed map[balanceKey]bool) verdict.AccountChanges {
	changes := verdict.AccountChanges{Account: account}
	if delta := m.run.coinChange(account); delta.Sign() != 0 {
		changes.Assets = []verdict.AssetChange{{Token: coin, Delta: delta}}
	}
	for _, holding := range m.result.Holdings {
		if holding.Holder == account && holding.Delta.Sign() != 0 {
			changes.Assets = append(changes.Assets, holding.AssetChange)
		}
	}
	for _, move := range m.result.Moves {
		if !involves(move, account) {
			continue
		}
		if move.Asset == verdict.Native || confirmed[keyOf(move.Token, account)] {
			changes.Transfers = append(changes.Transfers, move)
		}
	}
	return changes
}
