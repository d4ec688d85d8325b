package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const confirmIt = "confirm that with the other owners, by another channel"

func safeChanges(f Facts) (found findings) {
	for _, control := range f.controls() {
		party, what := control.Party, f.describe(control)
		switch control.Kind {
		case verdict.Singleton:
			found = append(found, safeSingletonChange.with(rejectIf(!f.isOfficialMigration(control)), "The Safe's code is replaced: %s; %s.", what, confirmIt)...)
		case verdict.SafeOwner, verdict.Threshold:
			weaker := f.weakensOwners(control)
			if weaker {
				what += ", so that one key, or strangers alone, could sign"
			}
			found = append(found, safeOwnerChange.with(rejectIf(weaker), "Who can sign changes: %s; %s.", what, confirmIt)...)
		case verdict.Module:
			if !control.Removed {
				found = append(found, safeModuleChange.with(rejectIf(!f.trusted(party)), "A module can spend with no signatures, and %s; %s.", what, confirmIt)...)
			}
		case verdict.Guard, verdict.ModuleGuard, verdict.FallbackHandler:
			found = append(found, safeGuardChange.with(rejectIf(party != nobody && !f.trusted(party) && !f.migrates()),
				"A guard or handler can lock or speak for a Safe, and %s; %s.", what, confirmIt)...)
		}
	}
	return found
}

func (f Facts) migrates() bool {
	return slices.ContainsFunc(f.Meaning.Readings, func(r job.Reading) bool { return r.Migration })
}

// isOfficialMigration also takes changeMasterCopy, the way of the releases before 1.3.0.
func (f Facts) isOfficialMigration(control verdict.Control) bool {
	hash := f.Accounts[control.Party].CodeHash
	return hash != nil && safe.SingletonVersion(*hash) != "" && (f.migrates() || slices.Contains(f.Meaning.Controls, control))
}

// weakensOwners reports whether the threshold drops to one, or strangers alone can reach it.
func (f Facts) weakensOwners(control verdict.Control) bool {
	if control.Kind == verdict.Threshold && control.Threshold == 1 {
		return true
	}
	var strangers uint64
	for _, other := range f.controls() {
		if other.Account == control.Account && other.Kind == verdict.SafeOwner && !other.Removed && !f.known(other.Party) {
			strangers++
		}
	}
	return control.Threshold > 0 && strangers >= control.Threshold
}

// safeRefunds holds a refund in the coin to the cap on fees. A token has no price
// here, so a refund in one is held to a tenth of what the Safe has.
func safeRefunds(f Facts) (found findings) {
	for _, refund := range f.Meaning.Refunds {
		amount := refund.Most
		limit, _ := f.feeCaps()
		if f.unwrapped(refund.Token.Asset) != verdict.Native {
			holding, _ := f.sim().Holding(refund.Safe, refund.Token)
			limit = holding.Before.Share(1, 10).Rat()
		}
		over, receiver := amount.Rat().Cmp(limit) > 0, "whoever executes it"
		if refund.Receiver != nobody {
			receiver = f.name(refund.Receiver)
		}
		if over || !f.trusted(refund.Receiver) {
			found = append(found, safeGasRefund.with(rejectIf(over), "Beside its call, the Safe would pay up to %s as a gas refund to %s; set gasPrice to 0.",
				refund.Token.Quantity(amount), receiver)...)
		}
	}
	return found
}

// isRefund reports whether a transfer is a Safe's gas refund, which has a rule of its own.
func (f Facts) isRefund(t verdict.Transfer) bool {
	return slices.ContainsFunc(f.Meaning.Refunds, func(r job.Refund) bool {
		most := r.BaseGas.Plus(verdict.AmountOf(f.sim().GasUsed)).Times(r.GasPrice)
		return r.Safe == t.From && r.Token.Asset == t.Asset && (r.Receiver == t.To || r.Receiver == nobody) && t.Amount.Cmp(most) <= 0
	})
}

func safeHash(f Facts) findings {
	// Without the Safe's version, the hash that was computed is only a guess.
	if tx := f.Subject.SafeTx; tx != nil && tx.StatedHash != nil && *tx.StatedHash != f.Digest && f.Versions.Safe != "" {
		return safeHashMismatch.reject("The request gives the hash %s, but these fields hash to %s at this Safe; do not sign, as what you are shown may not be what you sign.", tx.StatedHash, f.Digest)
	}
	return nil
}
