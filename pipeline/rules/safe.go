package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	safeDelegatecall    code = "safe-delegatecall"
	safeGasRefund       code = "safe-gas-refund"
	safeGuardChange     code = "safe-guard-change"
	safeHashMismatch    code = "safe-hash-mismatch"
	safeModuleChange    code = "safe-module-change"
	safeNonceConflict   code = "safe-nonce-conflict"
	safeOwnerChange     code = "safe-owner-change"
	safeSingletonChange code = "safe-singleton-change"
)

// delegatecalls finds code that is no official library, and would run as one of our accounts.
func delegatecalls(in Input) (found findings) {
	for _, r := range in.AllReadings() {
		if r.Delegate {
			found = append(found, safeDelegatecall.reject("A delegatecall would run the code of %s as %s, free to take its funds "+
				"or replace its owners, whatever the data looks like; do not sign it.", in.Name(*r.To), in.Name(r.From)))
		}
	}
	return found
}

// safeChanges judges each change in a Safe's code, owners, modules and guards.
func safeChanges(in Input) (found findings) {
	for _, control := range in.Controls() {
		what := control.Describe(in.Name)
		switch control.Kind {
		case verdict.Singleton:
			found = append(found, safeSingletonChange.with(rejectIf(!isOfficialMigration(in, control)),
				"The Safe's code is replaced: %s.", what).WithRemedy(verdict.ConfirmOwners))
		case verdict.SafeOwner, verdict.Threshold:
			isWeaker := weakensOwners(in, control)
			if isWeaker {
				what += ", so that one key, or strangers alone, could sign"
			}
			found = append(found, safeOwnerChange.with(rejectIf(isWeaker),
				"Who can sign changes: %s.", what).WithRemedy(verdict.ConfirmOwners))
		case verdict.Module:
			if !control.Removed {
				found = append(found, safeModuleChange.with(rejectIf(!in.IsListed(control.Party)),
					"A module can spend with no signatures, and %s.", what).WithRemedy(verdict.ConfirmOwners))
			}
		case verdict.Guard, verdict.ModuleGuard, verdict.FallbackHandler:
			isStrangers := control.Party != nobody && !in.IsListed(control.Party) && !migrates(in)
			found = append(found, safeGuardChange.with(rejectIf(isStrangers),
				"A guard or handler can lock or speak for a Safe, and %s.", what).WithRemedy(verdict.ConfirmOwners))
		}
	}
	return found
}

func migrates(in Input) bool {
	return slices.ContainsFunc(in.Meaning.Readings, func(r job.Reading) bool { return r.Migration })
}

// isOfficialMigration also takes changeMasterCopy, which is the way of the releases before 1.3.0.
func isOfficialMigration(in Input, control verdict.Control) bool {
	isOfficial := safe.SingletonVersion(in.Accounts[control.Party].Code().Hash) != ""
	return isOfficial && (migrates(in) || slices.Contains(in.Meaning.Controls, control))
}

// weakensOwners reports whether the threshold drops to one, or strangers alone can reach it.
func weakensOwners(in Input, control verdict.Control) bool {
	if control.Kind == verdict.Threshold && control.Threshold == 1 {
		return true
	}
	var strangers uint64
	for _, other := range in.Controls() {
		if other.Account == control.Account && other.Kind == verdict.SafeOwner && !other.Removed && !in.IsKnown(other.Party) {
			strangers++
		}
	}
	return control.Threshold > 0 && strangers >= control.Threshold
}

// safeRefunds holds a refund in the coin to the cap on fees, and one in a token to a tenth of what the Safe has.
func safeRefunds(in Input) (found findings) {
	for _, refund := range in.Meaning.Refunds {
		limit, _ := feeCaps(in)
		if in.Network.Unwrapped(refund.Token.Asset) != verdict.Native {
			held, _ := in.Run().Holding(refund.Safe, refund.Token)
			limit = held.Before.Share(1, 10).Rat()
		}
		receiver := "whoever executes it"
		if refund.Receiver != nobody {
			receiver = in.Name(refund.Receiver)
		}
		isOver := refund.Most.Rat().Cmp(limit) > 0
		if isOver || !in.IsListed(refund.Receiver) {
			found = append(found, safeGasRefund.with(rejectIf(isOver),
				"Beside its call, the Safe would pay up to %s as a gas refund to %s; set gasPrice to 0.",
				refund.Token.Quantity(refund.Most), receiver))
		}
	}
	return found
}

// isSafeRefund reports whether a transfer is a Safe's gas refund, which has a rule of its own.
func isSafeRefund(in Input, t verdict.Transfer) bool {
	return slices.ContainsFunc(in.Meaning.Refunds, func(refund job.Refund) bool {
		most := refund.BaseGas.Plus(verdict.AmountOf(in.Run().GasUsed)).Times(refund.GasPrice)
		isToReceiver := refund.Receiver == t.To || refund.Receiver == nobody
		return refund.Safe == t.From && refund.Token.Asset == t.Asset && isToReceiver && t.Amount.Cmp(most) <= 0
	})
}

// wrongSafeHash finds a Safe transaction that comes with a hash which is not that of its fields.
func wrongSafeHash(in Input) findings {
	tx := in.Subject.SafeTx
	// Without the Safe's version, the hash that was computed is only a guess.
	if tx == nil || tx.StatedHash == nil || *tx.StatedHash == in.Digest || in.Versions.Safe == "" {
		return nil
	}
	return findings{safeHashMismatch.reject("The request gives the hash %s, but these fields hash to %s at this Safe; "+
		"do not sign, as what you are shown may not be what you sign.", tx.StatedHash, in.Digest)}
}

// rivalProposals finds two proposals for one nonce, of which neither is a cancellation.
func rivalProposals(in Input) findings {
	rivals := slices.DeleteFunc(slices.Clone(in.Queue.Rivals), isCancellation)
	if len(rivals) == 0 || isCancellation(in.Subject.SafeTx) {
		return nil
	}
	return findings{safeNonceConflict.review("Another proposal has the nonce %s too, and either can be executed once it is signed; "+
		"compare the hash %s with the other owners before you sign.", in.Subject.SafeTx.Nonce, in.Digest)}
}

// isCancellation reports whether a transaction is an empty call of the Safe to itself.
func isCancellation(tx *verdict.SafeTx) bool {
	return tx.To == tx.Safe && len(tx.Data) == 0 && tx.Value.Sign() == 0 && tx.Operation == 0 && tx.GasPrice.Sign() == 0
}
