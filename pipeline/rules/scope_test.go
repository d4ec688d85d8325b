package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols/uniswap"
)

// scoped gives a wallet a scope with its own trusted addresses, and takes the policy as the sign stage then would.
func scoped(wallet party, scope policy.Scope, trusted ...party) change {
	return func(in *Input) {
		own := scope
		own.Wallet = policy.Party{Address: wallet(in)}
		for _, address := range trusted {
			own.Trusted = append(own.Trusted, policy.Party{Address: address(in)})
		}
		in.Policy.Scopes = append(in.Policy.Scopes, own)
		in.Policy = in.PolicyUnder(in.Policy)
	}
}

func init() {
	noUniswap := scoped(theWallet, policy.Scope{BarredProtocols: []string{"uniswap"}})
	noAave := scoped(theWallet, policy.Scope{BarredProtocols: []string{"aave"}})
	tokenIsUniswaps := func(in *Input) {
		token := in.Network.Contracts[usdc.Address()]
		token.Role = uniswap.V2Router
		token.Protocol = "uniswap"
		in.Network.Contracts[usdc.Address()] = token
	}
	barred := review(protocolNotAllowed)
	addTable(barredProtocols, []row{
		{name: "a swap", job: "swap", change: noUniswap, want: barred},
		{name: "no list", job: "swap"},
		{name: "another protocol is left out", job: "swap", change: noAave},
		{name: "another wallet's list", job: "swap", change: scoped(someoneElse, policy.Scope{BarredProtocols: []string{"uniswap"}})},
		{name: "its router is trusted", job: "swap", change: inTurn(trust(theTarget), noUniswap), want: barred},
		{name: "an allowance for its router", job: "approve-router", change: noUniswap, want: barred},
		{name: "a permit for its router", job: "permit2-router", change: noUniswap, want: barred},
		{name: "an allowance for Permit2", job: "approve-unlimited-permit2", change: noUniswap},
		{name: "a transfer of its token", job: "pay-friend", change: inTurn(tokenIsUniswaps, noUniswap)},
	})
}

func init() {
	strict := policy.Scope{OnlyTrusted: true}
	only := scoped(theWallet, strict)
	theRouter := func(*Input) common.Address { return common.HexToAddress("0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D") }
	payTheRouter := func(in *Input) { in.Meaning.Transfers[0].To = theRouter(in) }
	untrusted := review(partyUntrusted)
	addTable(untrustedParties, []row{
		{name: "a stranger is paid", job: "pay-stranger", change: only, want: untrusted},
		{name: "without only_trusted", job: "pay-stranger"},
		{name: "another wallet has only_trusted", job: "pay-stranger", change: scoped(someoneElse, strict)},
		{name: "an earlier payee", job: "pay-stranger", change: inTurn(paidBefore(theRecipient), only), want: untrusted},
		{name: "the wallet trusts the payee", job: "pay-stranger", change: scoped(theWallet, strict, theRecipient)},
		{name: "all wallets trust the payee", job: "pay-friend", change: only},
		{name: "a wallet of ours is paid", job: "pay-own-wallet", change: only},
		{name: "a bare transfer to a built-in router", job: "pay-friend", change: inTurn(payTheRouter, only), want: untrusted},
		{name: "the coin to a stranger", job: "send-eth-stranger", change: only, want: untrusted},
		{name: "a signed payment", job: "signed-payment", change: inTurn(forget(theRecipient), only), want: untrusted},
		{name: "a signed payment to a trusted payee", job: "signed-payment", change: scoped(theWallet, strict, theRecipient)},

		{name: "a stranger as spender", job: "approve-stranger", change: only, want: untrusted},
		{name: "a permit for a stranger", job: "permit-stranger", change: only, want: untrusted},
		{name: "a built-in spender", job: "approve-router", change: only},
		{name: "a stranger's allowance is revoked", job: "revoke-key", change: only},

		{name: "a call that nothing describes", job: "call-unknown-function", change: only, want: untrusted},
		{name: "the wallet trusts that contract", job: "call-unknown-function", change: scoped(theWallet, strict, theTarget)},
		{name: "a vault", job: "vault-deposit", change: inTurn(forget(theTarget), only), want: untrusted},
		{name: "a swap through pools", job: "swap", change: only},
		{name: "a swap that pays a stranger a fee", job: "swap-fee-24-percent", change: only, want: untrusted},
		{name: "a wrap", job: "wrap", change: only},
		{name: "a Safe's batch to trusted payees", job: "safe-multisend", change: scoped(theWallet, strict, theRecipient)},
	})
	addTable(lookAlikes, []row{
		{
			name: "like an address that the wallet trusts", job: "pay-stranger",
			change: scoped(theWallet, policy.Scope{}, recipientButForDigit(20)), want: reject(addressPoisoning),
		},
		{
			name: "like one that another wallet trusts", job: "pay-stranger",
			change: scoped(someoneElse, policy.Scope{}, recipientButForDigit(20)),
		},
	})
}
