package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
)

func init() {
	addTable(delegations, []row{
		{name: "an untrusted delegate", job: "delegate", want: reject(delegationUntrusted)},
		{name: "a trusted delegate", job: "delegate", change: trustAsDelegate},
		{name: "a contract that is only trusted", job: "delegate", change: trust(theNewHolder), want: reject(delegationUntrusted)},
		{
			name: "an untrusted delegate on every chain", job: "delegate-any-chain",
			want: reject(delegationUntrusted).and(reject(delegationAnyChain)),
		},
		{
			name: "a trusted delegate on every chain", job: "delegate-any-chain",
			change: trustAsDelegate, want: review(delegationAnyChain),
		},
		{name: "clearing it on every chain", job: "delegate-cleared-any-chain"},
		{name: "a wallet's authorisation in another's transaction", job: "delegate-sent-by-another", want: reject(delegationUntrusted)},
		{name: "a stranger's authorisation in a wallet's transaction", job: "delegate-sent-by-another", change: forget(theAuthority)},
	})
}

func init() {
	addTable(handovers, []row{
		{name: "an ordinary call through a proxy", job: "call-through-proxy"},
		{name: "an upgrade to unknown code", job: "upgrade", want: reject(proxyUpgrade)},
		{name: "an upgrade to trusted code", job: "upgrade", change: trust(theNewHolder), want: review(proxyUpgrade)},
		{name: "an upgrade to a trusted address with no code", job: "upgrade-to-no-code", want: reject(proxyUpgrade)},
		{name: "an unknown admin for a proxy", job: "upgrade-admin", want: review(proxyUpgrade).and(reject(ownershipTransfer))},
		{
			name: "a trusted admin for a proxy", job: "upgrade-admin",
			change: trust(theNewHolder), want: review(proxyUpgrade).and(review(ownershipTransfer)),
		},

		{name: "an unknown owner", job: "ownership-to-stranger", want: reject(ownershipTransfer)},
		{name: "a trusted owner", job: "ownership-to-stranger", change: trust(theNewHolder), want: review(ownershipTransfer)},
		{name: "ownership is renounced", job: "ownership-renounced", want: review(ownershipTransfer)},

		{name: "authority for a key", job: "authority-for-key", want: reject(authorityGrant)},
		{name: "authority for a contract", job: "authority-for-contract", want: review(authorityGrant)},
		{name: "authority for a trusted contract", job: "authority-for-contract", change: trust(theNewHolder)},
		{name: "authority for a trusted executor", job: "authority-for-contract", change: trustAsExecutor, want: reject(authorityGrant)},
		{name: "authority is revoked", job: "authority-revoked"},
	})
}

// theAuthority is EIP-7702's word for the account that signs an authorisation.
func theAuthority(in *Input) common.Address { return *in.Subject.AuthorizationList[0].Signer }

func trustAsDelegate(in *Input) {
	in.Policy.Trusted = append(in.Policy.Trusted, policy.Party{Address: theNewHolder(in), Delegate: true})
}

func trustAsExecutor(in *Input) {
	trust(theNewHolder)(in)
	account := in.Accounts[theNewHolder(in)]
	account.OpenExecutor = true
	in.Accounts[account.Address] = account
}
