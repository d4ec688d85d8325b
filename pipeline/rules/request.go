package rules

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

func wrongChain(f Facts) (found findings) {
	named := []*uint64{cmp.Or(f.Subject.SignsForChain, f.Meaning.OtherChain)}
	for _, authorization := range request.Authorizations(f.Subject) {
		if authorization.ChainID != 0 && authorization.ChainID != f.Network.ID {
			named = append(named, &authorization.ChainID)
		}
	}
	for _, id := range named {
		switch {
		case id == nil || f.isTrustedForChain(*id):
		case *id == 0:
			found = append(found, chainMismatch.reject("What gets signed names no chain, so anyone could replay it on every chain; build it again with chain id %d.", f.Network.ID)...)
		default:
			found = append(found, chainMismatch.reject("The request is for %s (%d), but what gets signed is for chain %d; build it again for the chain that you mean.",
				f.Network.Name, f.Network.ID, *id)...)
		}
	}
	return found
}

// offTestnet leaves alone what is out already: the switch bounds what may be signed.
func offTestnet(f Facts) findings {
	if !f.Policy.TestnetOnly || f.Network.Testnet || f.Source == verdict.FromMempool || f.Source == verdict.FromBlock {
		return nil
	}
	return notTestnet.reject("The policy allows testnets only, and %s (%d) is not marked as one; use a testnet.", f.Network.Name, f.Network.ID)
}

func unknownSender(f Facts) findings {
	switch wallet := f.Wallet(); {
	case wallet == nil:
		return senderUnknown.review("The request names no sender, so it could not be simulated; ask again with from.")
	case f.Source == verdict.FromSafe: // perhaps of a Safe that a watched one is an owner of
		return nil
	case f.IsThirdParty():
		return nil
	case len(f.Policy.Wallets) > 0 && !f.Policy.Wallets.Has(f.Network.ID, *wallet):
		return senderUnknown.review("The sender %s is none of the guarded wallets on %s; if it is yours, add it to wallets or safes in the config.", wallet, f.Network.Name)
	default:
		return nil
	}
}

// signedHashes lets a hash through only if this guard has just authorised what it is the hash of.
func signedHashes(f Facts) (found findings) {
	for _, signed := range slices.Concat(f.Meaning.Hashes, f.sim().Seen.Hashes) {
		if v := f.Checked[signed.Hash]; v != nil && v.Decision != verdict.Safe {
			found = append(found, safeOpaqueApproval.with(rejectIf(v.Decision == verdict.Reject), "It approves what the verdict %s finds to be a %s (%s); read that first.", v.ID, v.Decision, v.Summary)...)
			continue
		} else if v != nil && v.ChainID == f.Network.ID {
			// These two name their account in the hash. Any other could be signed in another's name.
			bound := v.Subject.Kind == verdict.SafeExecution || v.Subject.Kind == verdict.UserOp
			if signer := cmp.Or(signed.Safe, signed.Maker, f.Wallet()); bound || signer != nil && *signer == *v.Wallet {
				continue
			}
		}
		switch {
		case signed.Maker != nil:
			found = append(found, safeOpaqueApproval.review("It signs an order of %s on chain, and nothing says what that sells; have the order checked first, as typed data.",
				f.name(*signed.Maker))...)
		case signed.Safe != nil:
			found = append(found, safeOpaqueApproval.review("It approves the hash %s at the Safe %s, and nothing says what that stands for; have the transaction or message itself checked first.",
				signed.Hash, f.name(*signed.Safe))...)
		case signed.Readable:
			found = append(found, blindHash.review("The text is exactly 32 bytes, which a Safe would take as an owner's approval of a hash; ask for a text of another length.")...)
		default:
			found = append(found, blindHash.reject("A signature on the bare hash %s could authorise anything; ask about the request behind it first.", signed.Hash)...)
		}
	}
	return found
}
