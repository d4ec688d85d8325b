package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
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
	present := common.Address{0xd1}
	unsigned := verdict.Authorization{Address: common.Address{0xd2}}
	signed := verdict.Authorization{Address: unsigned.Address, Signer: &common.Address{0xd3}}
	callItself := func(in *Input) { in.Subject.To = in.Subject.From }
	dropData := func(in *Input) { in.Subject.Data = nil }
	held := review(stateDependentOutcome)
	addTable(skippableDelegations, []row{
		{name: "a call of the wallet", job: "buy-token", change: inTurn(replacing(present, unsigned), callItself), want: held},
		{name: "a call of a contract, which can call back", job: "buy-token", change: replacing(present, unsigned), want: held},
		{name: "a payment to a contract", job: "buy-token", change: inTurn(replacing(present, unsigned), dropData), want: held},
		{name: "an empty call of the wallet", job: "buy-token", change: inTurn(replacing(present, unsigned), callItself, dropData)},
		{name: "a signed authorisation", job: "buy-token", change: replacing(present, signed)},
		{name: "the present delegate again", job: "buy-token", change: replacing(unsigned.Address, unsigned)},
	})
}

// replacing gives the wallet a delegate, and its transaction an authorisation.
func replacing(presentDelegate common.Address, authorization verdict.Authorization) change {
	return func(in *Input) {
		wallet := *in.Subject.From
		account := in.Accounts[wallet]
		account.Proxy = &verdict.Proxy{Pattern: verdict.DelegatedKey, Implementation: presentDelegate}
		in.Accounts[wallet] = account
		in.Subject.AuthorizationList = []verdict.Authorization{authorization}
	}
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
