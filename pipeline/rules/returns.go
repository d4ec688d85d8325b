package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const stateDependentOutcome code = "state-dependent-outcome"

// unenforcedReturns finds a return that only a contract's good will guarantees.
func unenforcedReturns(in Input) (found findings) {
	trades := func(account verdict.AccountChanges) bool {
		return len(job.Losses(account)) > 0 && len(in.Returns(account)) > 0
	}
	if !in.WasRun() || !slices.ContainsFunc(in.Run().Accounts, trades) {
		return nil
	}
	for _, r := range in.Meaning.Readings {
		if r.To != nil && !in.IsListed(*r.To) && !in.Network.Can(*r.To, chain.EnforceReturns) && restsOnGoodWill(in, r) {
			found = append(found, stateDependentOutcome.review(
				"Nothing that is signed makes %s return what it does in the simulation, and it can change before this is mined; %s.",
				in.Name(*r.To), trustIt))
		}
	}
	return found
}

func restsOnGoodWill(in Input, r job.Reading) bool {
	contract := *r.To
	isPaid := slices.ContainsFunc(in.Run().Moves, func(move verdict.Transfer) bool {
		return in.IsGuarded(move.From) && move.To == contract
	})
	paysBack := slices.ContainsFunc(in.Run().Moves, func(move verdict.Transfer) bool {
		return in.IsGuarded(move.To) && (move.From == contract || move.Asset.Address() == contract)
	})
	isVault := slices.ContainsFunc(in.Meaning.Exchanges, func(exchange job.Exchange) bool {
		return exchange.Sort == job.Vault && exchange.Via == contract
	})
	return !r.Stated && (isPaid || paysBack) || r.Plain && paysBack || isVault && isPaid && in.Accounts[contract].Upgradeable()
}
