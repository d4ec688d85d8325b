package job

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// Facts is a job, with the chain and the policy that it is judged under. It says who each address is to the operator.
type Facts struct {
	*Job
	Network *chain.Network
	Policy  *policy.Policy
}

// Name shows an address in full, after its name if it has one that no stranger chose.
func (f Facts) Name(address common.Address) string {
	return verdict.Named(f.Policy.Name(f.Network, address), address)
}

// IsOurs reports whether an address is the request's wallet, or another of the operator's.
func (f Facts) IsOurs(address common.Address) bool {
	wallet := f.Wallet()
	return wallet != nil && *wallet == address || f.Policy.HasWallet(f.Network.ID, address)
}

// IsGuarded is IsOurs, and also takes in the accounts that the request acts for.
// Anyone can pose as one of those, so it says whose losses count, and must never excuse a gain.
func (f Facts) IsGuarded(address common.Address) bool {
	return f.IsOurs(address) || slices.Contains(f.Meaning.Actors, address)
}

// IsListed reports whether the config names an address, as a wallet or as trusted.
func (f Facts) IsListed(address common.Address) bool {
	return f.Policy.IsListed(f.Network.ID, address) && !f.HidesPayees(address)
}

// HidesPayees reports whether an address is a collector that all sellers share. It is never listed, trusted
// or familiar, whatever the config says, since that would clear a payment to anyone.
func (f Facts) HidesPayees(address common.Address) bool {
	return f.Network.Can(address, chain.HidePayees)
}

// IsKnown reports whether an address is ours or listed. Only such a one may get the proceeds of what is ours.
func (f Facts) IsKnown(address common.Address) bool { return f.IsOurs(address) || f.IsListed(address) }

// IsTrusted reports whether an address is in the config's list of trusted ones.
func (f Facts) IsTrusted(address common.Address) bool {
	return f.Policy.Trusted.Has(f.Network.ID, address) && !f.HidesPayees(address)
}

// IsEOA reports whether an address is held by a key, or has no contract yet.
func (f Facts) IsEOA(address common.Address) bool { return f.Accounts[address].Kind == verdict.EOA }

// TrustsSpender reports whether a spender may hold an allowance. A built-in one
// must have code, since its address proves nothing where it is not deployed.
func (f Facts) TrustsSpender(spender common.Address) bool {
	return f.IsListed(spender) || f.Network.Can(spender, chain.HoldAllowances) && !f.IsEOA(spender)
}

// TrustsWith reports whether a spender may hold a right. Most built-in spenders are known to guard
// a token's own allowances only, and neither NFTs nor allowances at Permit2.
func (f Facts) TrustsWith(right verdict.Approval) bool {
	if right.IsOverItems() && !f.Network.Can(right.Spender, chain.HoldItemRights) {
		return f.IsListed(right.Spender)
	}
	if right.Kind == verdict.Permit2Allowance && !f.Network.Can(right.Spender, chain.HoldPermit2Allowances) {
		return f.IsListed(right.Spender)
	}
	return f.TrustsSpender(right.Spender)
}

// IsThirdParty reports whether a watcher brought in the doings of an address that is
// not the operator's. They get a verdict, which must leave no mark on any other.
func (f Facts) IsThirdParty() bool {
	return f.IsSeenSent() && !f.Policy.HasWallet(f.Network.ID, *f.Wallet())
}

// WalletIsKey reports whether the wallet is an account that sends transactions of its own, as opposed to a contract.
func (f Facts) WalletIsKey() bool {
	isSignedTransaction := f.TxHash != nil && f.Subject.Kind == verdict.Transaction
	if isSignedTransaction {
		return true
	}
	// A Safe has no code until it is deployed.
	party, _ := f.Policy.Wallet(f.Network.ID, *f.Wallet())
	return f.IsEOA(*f.Wallet()) && !party.Safe
}

// IsSequence reports whether the request is a batch of a key's transactions that name their nonces, as a Foundry file is.
func (f Facts) IsSequence() bool {
	return f.Subject.OptionsOf(0).Nonce != nil && f.WalletIsKey()
}

// BindingNonce returns the nonce that lets the request take effect only once, or nil if it has none.
// A contract wallet has no transactions, so a nonce in one of its requests binds nothing.
func (f Facts) BindingNonce(digest common.Hash) *chain.Nonce {
	validity := f.Meaning.Validity
	switch {
	case f.Subject.Kind == verdict.Transaction && !f.WalletIsKey():
		return nil
	case f.Subject.Kind != verdict.TypedData:
		return f.Nonce()
	case f.HasInexactNumber:
		// What is signed may have another nonce and hash than the subject, so it is the rival of nothing.
		return &chain.Nonce{Kind: chain.MessageHash, Account: *f.Wallet(), Value: crypto.Keccak256Hash([]byte(f.ID))}
	case validity != nil && validity.Nonce != nil:
		return validity.Nonce
	default:
		return &chain.Nonce{Kind: chain.MessageHash, Account: *f.Wallet(), Value: digest}
	}
}
