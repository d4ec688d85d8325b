package rules

import (
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(unreadMessage, []row{
		{name: "an unknown type", job: "typed-vote", want: review(metadataUntrusted)},
		{name: "an unknown type of a trusted contract", job: "typed-vote", change: trust(theTarget), want: review(metadataUntrusted)},
		{name: "a type in trusted_messages", job: "typed-vote", change: trustMessage("Vote", 0)},
		{name: "another type in trusted_messages", job: "typed-vote", change: trustMessage("Poll", 0), want: review(metadataUntrusted)},
		{name: "a permit that is understood", job: "permit-stranger"},
		{
			name: "a permit, where min_trust is attested", job: "permit-stranger",
			change: minTrust(verdict.TrustAttested), want: review(metadataUntrusted),
		},
		{name: "the same, of a trusted token", job: "permit-stranger", change: inTurn(minTrust(verdict.TrustAttested), trust(theTarget))},
		{name: "an order at a trusted market", job: "order"},
		{name: "an order at an unknown market", job: "order", change: forget(theTarget), want: review(metadataUntrusted)},
	})
}

// trustMessage adds an entry to trusted_messages for a type in the request's own domain. A chain id of zero names none.
func trustMessage(primaryType string, chainID uint64) change {
	return func(in *Input) {
		in.Policy.TrustedMessages = []policy.TrustedMessage{{Domain: in.Meaning.Typed.Domain, Type: primaryType, ChainID: chainID}}
	}
}
