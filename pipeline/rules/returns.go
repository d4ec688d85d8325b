package rules

import (
	"cmp"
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
		if r.To == nil || in.IsListed(*r.To) || in.Network.Can(*r.To, chain.EnforceReturns) || !restsOnGoodWill(in, r) {
			continue
		}
		const message = "Nothing that is signed makes %s return what it does in the simulation, and it can change before this is mined"
		if isCountedAsLost(in, r) {
			found = append(found, stateDependentOutcome.note(message+"; all that is sent counts as lost.", in.Name(*r.To)))
		} else {
			found = append(found, stateDependentOutcome.review(message+".", in.Name(*r.To)).WithTrustIn(verdict.TrustContract, r.To))
		}
	}
	return found
}

// isCountedAsLost reports whether the ledger books all that a call can take, and nothing that it brings back.
// Our own code has read the most that a built-in contract can take.
func isCountedAsLost(in Input, r job.Reading) bool {
	isBuiltIn := cmp.Or(r.Ours, r.Trust) == verdict.TrustBuiltin
	return isBounded(in, r) || isBuiltIn && r.IsOpen() && !in.Policy.ReviewsUnknownCalls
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
