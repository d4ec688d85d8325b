package rules

import (
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	authorityGrant      code = "authority-grant"
	delegationAnyChain  code = "delegation-any-chain"
	delegationUntrusted code = "delegation-untrusted"
	ownershipTransfer   code = "ownership-transfer"
	proxyUpgrade        code = "proxy-upgrade"
)

// delegations judges our accounts' EIP-7702 authorisations. One that another account signed is that account's business.
func delegations(in Input) (found findings) {
	for _, authorization := range request.Authorizations(in.Subject) {
		if authorization.Address == nobody || authorization.Signer != nil && !in.IsGuarded(*authorization.Signer) {
			continue
		}
		delegate := in.Name(authorization.Address)
		isTrusted := in.IsTrusted(authorization.Address)
		if !isTrusted {
			found = append(found, delegationUntrusted.reject(
				"The code of %s would get full control of the wallet, now and later.", delegate).WithRemedy(verdict.TrustParty))
		}
		if authorization.ChainID == 0 {
			found = append(found, delegationAnyChain.with(rejectIf(!isTrusted),
				"The authorisation for %s holds on every chain, where that address may have other code; give it chain id %d.",
				delegate, in.Network.ID))
		}
	}
	return found
}

// handovers judges upgrades, changes of owner, and standing authority in a protocol.
func handovers(in Input) (found findings) {
	for _, control := range in.Controls() {
		what := control.Describe(in.Name)
		switch control.Kind {
		case verdict.Implementation, verdict.Beacon:
			found = append(found, upgrade(in, control))
		case verdict.ProxyAdmin:
			found = append(found, proxyUpgrade.review("The right to upgrade changes hands: %s.", what).WithRemedy(verdict.ConfirmIntent))
			found = append(found, changeOfOwner(in, control))
		case verdict.Owner, verdict.AdminRole:
			found = append(found, changeOfOwner(in, control))
		case verdict.Authority:
			if !control.Removed && !in.IsListed(control.Party) {
				found = append(found, authorityGrant.with(rejectIf(in.IsEOA(control.Party)),
					"With no approval of a token, %s.", what).WithTrustIn(verdict.TrustParty, &control.Party))
			}
		}
	}
	return found
}

func upgrade(in Input, control verdict.Control) verdict.Finding {
	what := control.Describe(in.Name)
	if in.IsEOA(control.Party) {
		return proxyUpgrade.reject("It is an upgrade: %s; there is no code at that address yet, so do not sign it.", what)
	}
	return proxyUpgrade.with(rejectIf(!in.IsListed(control.Party)),
		"It is an upgrade: %s; its code can do anything with it.", what).WithRemedy(verdict.VetCode)
}

func changeOfOwner(in Input, control verdict.Control) verdict.Finding {
	what := control.Describe(in.Name)
	if control.Party != nobody && !control.Removed && !in.IsKnown(control.Party) {
		return ownershipTransfer.reject("Control is given up: %s; the new holder is unknown.", what).WithRemedy(verdict.TrustParty)
	}
	return ownershipTransfer.review("Control is given up: %s.", what).WithRemedy(verdict.ConfirmIntent)
}
