package rules

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Match is what was judged before of something that is sent, or proposed.
type Match struct {
	Cover *verdict.Verdict // it authorises this use
	Part  bool             // as one call of a batch, or in a wrapper that it did not see
	Out   bool             // a transaction with this nonce has been sent under it
	// Delegates are those of its authorisations that have a verdict of their own.
	Delegates []common.Address
	// Why there is no cover, where that is known. The first three are ids.
	UsedUp, Expired, Revoked string
	Refusal                  *verdict.Verdict
	// Previous is what a watcher or the gate was told of the same thing, or the verdict that is judged again.
	Previous *verdict.Verdict

	// Unexplained is what another's transaction took that no verdict allows.
	Unexplained []verdict.Transfer
}

const moveFunds = "if that was not you, move the funds to a new key"

// RefusesIntent reports whether a verdict says no for a reason that the bare transaction does not show.
func RefusesIntent(v *verdict.Verdict) bool {
	return v.Has(string(operatorDenied)) || v.Decision == verdict.Reject && (v.Has(string(intentMismatch)) || v.Has(string(amountScale))) && v.Source != verdict.ByGate
}

// refusedBefore keeps the gate from relaying what the operator denied, or what the agent did not mean.
func refusedBefore(f Facts) findings {
	if f.Source != verdict.ByGate || f.Refusal == nil || f.Cover != nil {
		return nil
	}
	return intentMismatch.reject("The verdict %s refused this very transaction; if it is right after all, ask about it again before sending it.", f.Refusal.ID)
}

// sentUnchecked finds a key that was used past the guard.
func sentUnchecked(f Facts) findings {
	if f.Sent == nil || f.Source == verdict.ByGate || f.Cover != nil {
		return nil
	}
	wallet := *f.Wallet()
	party, _ := f.Policy.Followed().Find(f.Network.ID, wallet)
	switch name := f.name(wallet); {
	case f.Refusal != nil:
		return rejectedSent.reject("It was sent for %s although the verdict %s did not allow it; find out who sent it.", name, f.Refusal.ID)
	case !party.RequireCheck:
		return nil
	case f.Subject.Concerns != nil && (!f.Simulation.Succeeded() || len(f.Simulation.Accounts[0].Approvals) == 0):
		return nil // it may have needed no signature
	case f.Subject.Concerns != nil:
		// A token's log is its own word, so it does not show that anything was signed.
		return uncheckedTransaction.reject("In someone else's transaction, a token logs a new right over the assets of %s, "+
			"as it does for a permit, and no verdict allows that; if it was not meant, revoke it at once.", name)
	case f.UsedUp != "":
		return uncheckedTransaction.reject("%s has used the verdict %s a second time; each covers one transaction, so %s.", name, f.UsedUp, moveFunds)
	case f.Revoked != "":
		return uncheckedTransaction.reject("%s sent it although the verdict %s had been revoked; find out who sent it.", name, f.Revoked)
	case f.Expired != "":
		return uncheckedTransaction.reject("%s sent it after the verdict %s had expired; ask again before sending.", name, f.Expired)
	default:
		return uncheckedTransaction.reject("The key of %s signed this, and the guard was never asked; %s.", name, moveFunds)
	}
}

// MerelyLoggedBy returns the token, if all that someone else's transaction did is to have one
// unlisted token log approvals. Whoever controls that token can repeat this at will.
func (f Facts) MerelyLoggedBy() (token common.Address, ok bool) {
	if f.Subject.Concerns == nil || !f.Simulation.Succeeded() || len(f.sim().Control) > 0 || f.Mined().Acts(*f.Subject.Concerns) {
		return token, false
	}
	changes := f.Simulation.Accounts[0].Changes
	tokens := slices.Compact(changes.Tokens())
	if len(changes.Transfers) > 0 || len(tokens) != 1 {
		return token, false
	}
	return tokens[0], !f.Network.IsListedToken(verdict.Asset(tokens[0]))
}

// unexplainedOutflows leaves what a Safe's owners or a trusted module spend to the other rules.
func unexplainedOutflows(f Facts) (found findings) {
	if len(f.Unexplained) == 0 {
		return nil
	}
	wallet, how := *f.Wallet(), "an allowance or a delegate"
	modules := f.Mined().Modules(wallet)
	switch untrusted := slices.IndexFunc(modules, func(module common.Address) bool { return !f.trusted(module) }); {
	case untrusted >= 0:
		how = "the module " + f.name(modules[untrusted])
	case f.Mined().Acts(wallet):
		return nil
	}
	for _, t := range f.Unexplained {
		to := ""
		if t.To != nobody {
			to = " for " + f.name(t.To)
		}
		found = append(found, unexpectedOutflow.reject("%s left %s%s through %s, and no verdict explains it; if it is not yours, revoke that right at once.",
			t.Quantity(t.Amount), f.name(wallet), to, how)...)
	}
	return found
}

// rivals passes over a cancellation, which is an empty call of the Safe to itself.
func rivals(f Facts) findings {
	cancels := func(tx *verdict.SafeTx) bool {
		return tx.To == tx.Safe && len(tx.Data) == 0 && tx.Value.Sign() == 0 && tx.Operation == 0 && tx.GasPrice.Sign() == 0
	}
	others := slices.DeleteFunc(slices.Clone(f.Queue.Rivals), cancels)
	if len(others) == 0 || cancels(f.Subject.SafeTx) {
		return nil
	}
	return safeNonceConflict.review("Another proposal has the nonce %s too, and either can be executed once it is signed; compare the hash %s with the other owners before you sign.",
		f.Subject.SafeTx.Nonce, f.Digest)
}

// heldToCover takes the place of the other rules for what a verdict has authorised.
// The gate can still say no, so there every new finding counts.
func (f Facts) heldToCover(found findings) findings {
	change := f.codeChange(f.Cover)
	if f.Source == verdict.ByGate {
		change = cmp.Or(newFinding(f.Cover, found), change)
	}
	var worse string
	if f.Simulation.Succeeded() && !f.sim().Curable {
		worse = f.worseThan(f.Cover)
	}
	var kept findings
	switch {
	case worse != "" && f.Mined() != nil:
		kept = outcomeMismatch.reject("It did more harm than the verdict %s found: %s; stop using that contract.", f.Cover.ID, worse)
	case worse != "" || change != "":
		kept = verdictStale.review("The verdict %s no longer holds, because %s; have it checked again.", f.Cover.ID, cmp.Or(change, worse))
	default:
		return f.despiteCover(found)
	}
	return append(kept, found...)
}

// despiteCover keeps the findings that a verdict cannot have settled: the fees, which its digest leaves
// out, an address that has been blocked since, and a restore.
func (f Facts) despiteCover(found findings) findings {
	isApprovedFee := f.Cover.Has(string(feeExcessive)) && (f.Source != verdict.ByGate || !f.Fees.Rises)
	kept := slices.DeleteFunc(found, func(finding verdict.Finding) bool {
		switch code(finding.Code) {
		case feeExcessive:
			return finding.Severity == verdict.SeverityNote || isApprovedFee
		case storeRestored:
			return false
		case addressBlocked:
			return finding.Severity == verdict.SeverityNote || f.Cover.Has(string(addressBlocked))
		default:
			return true
		}
	})
	if f.Mined() != nil && len(f.Failures) > 0 { // so its outcome was not compared in full
		return append(kept, unfinished(f)...)
	}
	return kept
}

// looseBounds reports whether a token's amount may differ from the simulation's
// without that being news: a swap has signed bounds of its own, and a receipt
// shows neither the coin that comes back nor a token that logs nothing.
func (f Facts) looseBounds(token verdict.Token, then verdict.Changes, gain bool) bool {
	if f.Sent == nil {
		return false
	}
	for _, swap := range f.Meaning.Exchanges {
		gets := slices.ContainsFunc(swap.Gets, func(r job.Receipt) bool { return r.Asset == token.Asset })
		gives := slices.ContainsFunc(swap.Gives, func(o job.Outlay) bool { return o.Asset == token.Asset })
		if swap.Sort == job.Swap && (gain && gets || !gain && gives && (swap.ExactOut || f.isWithinSigned(token))) {
			return true
		}
	}
	logged := slices.ContainsFunc(then.Transfers, func(t verdict.Transfer) bool { return t.Asset == token.Asset })
	comesBack := slices.ContainsFunc(then.Transfers, func(t verdict.Transfer) bool { return t.Asset == verdict.Native && f.guarded(t.To) })
	return f.Mined() != nil && gain && !logged || token.Asset == verdict.Native && comesBack && f.coinUnseen()
}

// isWithinSigned reports whether no account loses more of a token than the request's own words let it.
func (f Facts) isWithinSigned(token verdict.Token) bool {
	signed := f.signedMaximums()
	return !slices.ContainsFunc(f.sim().Holdings, func(h job.Holding) bool {
		return h.Key() == token.Key() && f.guarded(h.Holder) && h.Delta.Neg().Cmp(signed.of(h.Holder, token).out) > 0
	})
}

// coinUnseen reports whether some of the coin may have come in that the effects do not show.
func (f Facts) coinUnseen() bool { return f.Mined() != nil && !f.sim().CoinKnown }

// Repeats reports whether a watcher, or the gate, would only be told again what it was told before.
func (f Facts) Repeats(found []verdict.Finding) bool {
	previous, proposed := f.Previous, f.Source == verdict.FromSafe
	switch {
	case previous == nil || f.Mined() != nil:
		return false
	case previous.Has(string(operatorDenied)), proposed && (previous.Source == verdict.FromMempool || previous.Source == verdict.FromBlock):
		return true
	case f.Source == verdict.Recheck && previous.Authorises:
		// An approval accepts the upgrade that it was shown, so this is another.
		upgraded := slices.ContainsFunc(found, func(finding verdict.Finding) bool { return finding.Code == string(implementationChanged) })
		return !upgraded && newFinding(previous, found) == ""
	case f.worseThan(previous) != "", f.Source == verdict.ByGate && previous.Decision == verdict.Safe:
		return false
	case previous.Authorises:
		return proposed && newFinding(previous, found) == ""
	default:
		return slices.Equal(codesOf(previous.Findings), codesOf(found))
	}
}

// codesOf lists the codes that count, each with its severity.
func codesOf(found findings) (codes []string) {
	for _, finding := range found {
		if finding.Severity != verdict.SeverityNote {
			codes = append(codes, finding.Code+" "+string(finding.Severity))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// News returns the finding that an alert should be about, if there is one. What
// is seen again as it is sent and mined is news only where it has got worse.
func (f Facts) News(found []verdict.Finding) (verdict.Finding, bool) {
	var known []string
	if f.Previous != nil {
		known = codesOf(f.Previous.Findings)
	}
	fresh := slices.DeleteFunc(slices.Clone(found), func(finding verdict.Finding) bool {
		return finding.Severity == verdict.SeverityNote || slices.Contains(known, finding.Code+" "+string(finding.Severity))
	})
	for _, finding := range fresh {
		if slices.Contains([]code{uncheckedTransaction, rejectedSent, outcomeMismatch, unexpectedOutflow, verdictStale}, code(finding.Code)) {
			return finding, true
		}
	}
	if len(fresh) == 0 || f.Sent != nil && f.Source != verdict.ByGate && f.Previous != nil && f.Previous.Decision.Rank() >= verdict.Decide(found).Rank() {
		return verdict.Finding{}, false
	}
	return fresh[0], true
}
