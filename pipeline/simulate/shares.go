package simulate

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxSharesValued is the most shares that a vault is asked to convert. That is enough for an exact rate, and fits any vault's sums.
// A request can state any amount, and one that overflows would leave the share with no rate.
var maxSharesValued = verdict.NewAmount(new(big.Int).Lsh(big.NewInt(1), 96))

// valueShares finds the asset behind each share that our accounts give up, so that it can count against that asset's budget.
func valueShares(ctx context.Context, f *facts, result *job.Simulation) error {
	amounts := possibleSharesGiven(f, result)
	for range job.MaxShareDepth {
		if len(amounts) == 0 {
			break
		}
		backings, err := f.state.Backings(ctx, amounts)
		if err != nil {
			return err
		}
		if result.Backings == nil {
			result.Backings = map[verdict.Asset]chain.Backing{}
		}
		maps.Copy(result.Backings, backings)
		// The asset of one vault can be the share of another.
		clear(amounts)
		for _, backing := range backings {
			_, isValued := result.Backings[backing.Asset.Asset]
			if !isValued && mayBeShare(f.state.Network, backing.Asset) && backing.Worth.Sign() > 0 {
				amounts[backing.Asset.Asset] = backing.Worth.Min(maxSharesValued)
			}
		}
	}
	return addHoldingsBehindReceipts(ctx, f, result)
}

// addHoldingsBehindReceipts reads what the accounts hold of each receipt's asset, whose default budget the receipt uses.
func addHoldingsBehindReceipts(ctx context.Context, f *facts, result *job.Simulation) error {
	var list balanceList
	for _, backing := range result.Backings {
		for _, changes := range result.Accounts {
			_, isKnown := result.Holding(changes.Account, backing.Asset)
			if backing.IsReceipt && !isKnown {
				list.add(erc20Balance(backing.Asset, changes.Account))
			}
		}
	}
	answers, err := f.state.Ask(ctx, queriesOf(list.balances, nil)...)
	for _, held := range list.balances {
		if amount, answered := held.amountIn(answers); answered {
			result.Holdings = append(result.Holdings, unchangedHolding(held, amount))
		}
	}
	return err
}

// mayBeShare holds of a token that the config lists too, since a symbol says nothing of what is behind it.
func mayBeShare(network *chain.Network, token verdict.Token) bool {
	return mayBeReceipt(network, token) && token.TokenID == nil && !network.IsWrapped(token.Asset)
}

// outflow is an amount of a token that leaves an account, or may.
type outflow struct {
	token  verdict.Token
	amount verdict.Amount
}

// possibleSharesGiven returns an amount of each such token that leaves, or may. Any amount gives a rate, and the largest the most exact.
func possibleSharesGiven(f *facts, result *job.Simulation) map[verdict.Asset]verdict.Amount {
	amounts := map[verdict.Asset]verdict.Amount{}
	seen := slices.DeleteFunc(slices.Concat(measuredOutflows(result), payoutsOf(f, result)), func(given outflow) bool {
		return movesOnlyByMarketsCalls(f, result, given.token.Asset)
	})
	// A step that may fail can move nothing in the run, and all that it names later, so what is stated counts too.
	for _, given := range slices.Concat(seen, statedOutflows(f.job.Meaning)) {
		asset := given.token.Asset
		if !mayBeShare(f.state.Network, given.token) || given.amount.Sign() <= 0 {
			continue
		}
		// A stranger's token could claim to be worth anything, and so use up a budget by its logs alone.
		if f.doubtsLogsOf(asset) {
			continue
		}
		amounts[asset] = amounts[asset].Max(given.amount).Min(maxSharesValued)
	}
	return amounts
}

// movesOnlyByMarketsCalls reports whether a token is a lender's market, and nothing but the request's calls of that market moves it.
// Built-in code counts those calls in the market's asset already.
func movesOnlyByMarketsCalls(f *facts, result *job.Simulation, token verdict.Asset) bool {
	market := token.Address()
	callsMarket := slices.ContainsFunc(f.job.Meaning.Readings, func(r job.Reading) bool { return r.IsTo(market) })
	if !callsMarket || !f.state.Network.Can(market, chain.IssueReceipts) {
		return false
	}
	return !slices.ContainsFunc(result.Unstated, func(call job.UnstatedCall) bool {
		return call.To != market && slices.ContainsFunc(call.Moves, func(move verdict.Transfer) bool { return move.Asset == token })
	})
}

// measuredOutflows returns the accounts' losses, transfers out, approvals and exposures. A gain has a negative amount.
func measuredOutflows(result *job.Simulation) []outflow {
	var outflows []outflow
	for _, account := range result.Accounts {
		for _, change := range account.Assets {
			outflows = append(outflows, outflow{token: change.Token, amount: change.Delta.Neg()})
		}
		for _, transfer := range account.Transfers {
			if transfer.From == account.Account {
				outflows = append(outflows, outflow{token: transfer.Token, amount: transfer.Amount})
			}
		}
		for _, approval := range account.Approvals {
			amount := approval.Amount
			if approval.Unlimited {
				holding, _ := result.Holding(account.Account, approval.Token)
				amount = holding.Before
			}
			outflows = append(outflows, outflow{token: approval.Token, amount: amount})
		}
	}
	for _, bound := range result.Bounds {
		for _, exposure := range bound.Allowances {
			outflows = append(outflows, outflow{token: exposure.Token, amount: exposure.Most})
		}
	}
	return outflows
}

// payoutsOf returns what contracts pay others on the accounts' behalf, which leaves no balance of ours.
func payoutsOf(f *facts, result *job.Simulation) []outflow {
	simulated := *f.job
	simulated.Simulation = result
	var outflows []outflow
	for _, payout := range cost.Payouts(job.Facts{Job: &simulated, Network: f.state.Network, Policy: f.policy}) {
		outflows = append(outflows, outflow{token: payout.Token, amount: payout.Amount})
	}
	return outflows
}

func statedOutflows(meaning job.Meaning) []outflow {
	var outflows []outflow
	for _, transfer := range meaning.Transfers {
		outflows = append(outflows, outflow{token: transfer.Token, amount: transfer.Amount})
	}
	for _, grant := range meaning.Grants {
		outflows = append(outflows, outflow{token: grant.Token, amount: grant.Amount})
	}
	for _, ceiling := range meaning.Ceilings {
		outflows = append(outflows, outflow{token: ceiling.Token, amount: ceiling.Most})
	}
	for _, exchange := range meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if outlay.Most != nil {
				outflows = append(outflows, outflow{token: outlay.Token, amount: *outlay.Most})
			}
		}
	}
	return outflows
}
