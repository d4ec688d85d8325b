package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

func (f Facts) describe(control verdict.Control) string { return control.Describe(f.name) }

// delegations judges our accounts' EIP-7702 authorisations. One that another
// account signed is that account's business.
func delegations(f Facts) (found findings) {
	for _, authorization := range request.Authorizations(f.Subject) {
		if authorization.Address == nobody || authorization.Signer != nil && !f.guarded(*authorization.Signer) {
			continue
		}
		delegate, trusted := f.name(authorization.Address), f.Policy.Trusted.Has(f.Network.ID, authorization.Address)
		if !trusted {
			found = append(found, delegationUntrusted.reject("The code of %s would get full control of the wallet, now and later; %s.", delegate, trustIt)...)
		}
		if authorization.ChainID == 0 {
			found = append(found, delegationAnyChain.with(rejectIf(!trusted),
				"The authorisation for %s holds on every chain, where that address may have other code; give it chain id %d.", delegate, f.Network.ID)...)
		}
	}
	return found
}

// handovers judges upgrades, changes of owner, and standing authority in a protocol.
func handovers(f Facts) (found findings) {
	for _, control := range f.controls() {
		party, what := control.Party, f.describe(control)
		switch control.Kind {
		case verdict.Implementation, verdict.Beacon:
			remedy := "its code can do anything with it, so sign only if you have vetted that code"
			if f.isEOA(party) {
				remedy = "there is no code at that address yet, so do not sign it"
			}
			found = append(found, proxyUpgrade.with(rejectIf(!f.trusted(party) || f.isEOA(party)), "It is an upgrade: %s; %s.", what, remedy)...)
		case verdict.ProxyAdmin:
			found = append(found, proxyUpgrade.review("The right to upgrade changes hands: %s; sign only if you meant that.", what)...)
			fallthrough
		case verdict.Owner, verdict.AdminRole:
			unknown := party != nobody && !control.Removed && !f.known(party)
			remedy := "sign only if you meant that"
			if unknown {
				remedy = "the new holder is unknown, so " + trustIt
			}
			found = append(found, ownershipTransfer.with(rejectIf(unknown), "Control is given up: %s; %s.", what, remedy)...)
		case verdict.Authority:
			if !control.Removed && !f.trusted(party) {
				found = append(found, authorityGrant.with(rejectIf(f.isEOA(party)), "With no approval of a token, %s; %s.", what, trustIt)...)
			}
		}
	}
	return found
}

func delegatecalls(f Facts) (found findings) {
	for _, r := range slices.Concat(f.Meaning.Readings, f.sim().Seen.Readings) {
		if r.Delegate {
			found = append(found, safeDelegatecall.reject("A delegatecall would run the code of %s as %s, free to take its funds or replace its owners, whatever the data looks like; do not sign it.",
				f.name(*r.To), f.name(r.From))...)
		}
	}
	return found
}
