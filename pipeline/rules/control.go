package rules

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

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
		isTrusted := isTrustedDelegate(in, authorization)
		if !isTrusted {
			found = append(found, delegationUntrusted.reject(
				"The code of %s would get full control of the wallet, now and later.", delegate).WithRemedy(verdict.TrustDelegate))
		}
		if authorization.ChainID == 0 {
			found = append(found, delegationAnyChain.with(rejectIf(!isTrusted),
				"The authorisation for %s holds on every chain, where that address may have other code; give it chain id %d.",
				delegate, in.Network.ID))
		}
	}
	return found
}

// skippableDelegations finds a call that was simulated with a delegate which nobody has signed for yet. The chain passes over
// an authorisation with no valid signature, and the wallet's present delegate then runs the call, or any that comes back to it.
func skippableDelegations(in Input) (found findings) {
	tx := in.Subject.Tx
	if tx == nil || in.Subject.From == nil || in.IsOut() || isPlainPayment(in, *tx) {
		return nil
	}
	present := in.Accounts[*in.Subject.From].Proxy
	for _, authorization := range tx.AuthorizationList {
		replacesDelegate := present != nil && present.Implementation != authorization.Address
		if authorization.Signer == nil && replacesDelegate {
			found = append(found, stateDependentOutcome.review("The authorisation for %s is not signed, and without it %s could act "+
				"in this call; sign the authorisation first, and ask again.",
				in.Name(authorization.Address), in.Name(present.Implementation)))
		}
	}
	return found
}

// isPlainPayment reports whether a transaction can give its sender's delegate no instruction.
func isPlainPayment(in Input, tx verdict.Tx) bool {
	if tx.To == nil || len(tx.Data) > 0 {
		return false
	}
	hasCode := in.Accounts[*tx.To].CodeHash != nil
	return *tx.To == *in.Subject.From || !hasCode
}

// isTrustedDelegate wants more than trust. A contract that is safe to call, such as a router, may give all that it holds to anyone.
func isTrustedDelegate(in Input, authorization verdict.Authorization) bool {
	var signers []common.Address
	if signer := cmp.Or(authorization.Signer, in.Wallet()); signer != nil {
		signers = append(signers, *signer)
	}
	return in.Policy.For(in.Network.ID, signers...).Trusted.HasDelegate(in.Network.ID, authorization.Address)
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
			found = append(found, grantOfAuthority(in, control)...)
		}
	}
	return found
}

func grantOfAuthority(in Input, control verdict.Control) findings {
	what := control.Describe(in.Name)
	switch {
	case control.Removed:
		return nil
	case in.Accounts[control.Party].OpenExecutor && !in.IsOurs(control.Party):
		// Trust makes no difference, since the contract would use its authority for whoever asks.
		return findings{authorityGrant.reject("With no approval of a token, %s, and it makes any call for anyone; do not sign it.", what)}
	case in.IsListed(control.Party):
		return nil
	case !slices.Contains(in.Meaning.Controls, control) && !slices.Contains(in.Run().Seen.Controls, control):
		// Only a flag in the storage suggests it. That may as well mark a payee as paid, so the operator can approve it.
		return findings{authorityGrant.review(
			"Going by a flag that the call sets, %s.", what).WithTrustIn(verdict.TrustParty, &control.Party)}
	default:
		return findings{authorityGrant.with(rejectIf(in.IsEOA(control.Party)),
			"With no approval of a token, %s.", what).WithTrustIn(verdict.TrustParty, &control.Party)}
	}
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
