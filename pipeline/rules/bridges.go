package rules

import (
	"cmp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const bridgeOutputUnknown code = "bridge-output-unknown"

// bridgeRecipients judges each address that a bridge pays by what it is on the chain where it is paid.
func bridgeRecipients(in Input) (found findings) {
	for _, bridge := range in.Meaning.Exchanges {
		if !bridge.CrossesChains() {
			continue
		}
		for _, receipt := range bridge.Gets {
			found = append(found, bridgeRecipient(in, bridge.Payer, receipt)...)
		}
	}
	return found
}

func bridgeRecipient(in Input, payer common.Address, receipt job.Receipt) findings {
	chainID := cmp.Or(receipt.ChainID, in.Network.ID)
	recipient := in.Name(receipt.To)
	// A key of the operator's is theirs on every chain. A trusted address, such as an exchange's, may take deposits on only some.
	isMeantThere := receipt.To == payer || in.IsOurs(receipt.To) || in.Policy.IsListed(chainID, receipt.To)
	switch {
	case !isMeantThere && !in.IsKnown(receipt.To) && receipt.Refund:
		return findings{foreignRecipient.reject("The bridge's refunds would go to %s, not to the wallet; %s.", recipient, payTheWallet)}
	case !isMeantThere && !in.IsKnown(receipt.To):
		return findings{foreignRecipient.reject(
			"The bridge would pay %s on %s, not the wallet; %s.", recipient, job.ChainName(chainID), payTheWallet)}
	case !receipt.IsElsewhere() || in.Policy.IsListedForChain(chainID, receipt.To):
		return nil
	case chain.BuiltIn(chainID) == nil:
		return findings{recipientWrongChain.review("The bridge would pay %s on %s, where that address may belong to nobody.",
			recipient, job.ChainName(chainID)).WithRemedy(verdict.PartyChain)}
	case !isMeantThere || !isKey(in, receipt.To):
		return findings{recipientWrongChain.review("%s may not exist on %s, or be someone else's there, so what is bridged may be lost.",
			recipient, job.ChainName(chainID)).WithRemedy(verdict.PartyChain)}
	default:
		return nil
	}
}

// isKey reports whether an address is held by a key. A Safe or a smart account has no code either until it is deployed.
func isKey(in Input, address common.Address) bool {
	wallet := in.Wallet()
	isUndeployed := wallet != nil && *wallet == address && in.Form().IsCheckedByContract && in.Accounts[address].Proxy == nil
	for _, party := range in.Policy.Wallets {
		if party.Address == address && party.Safe {
			return false
		}
	}
	return in.IsEOA(address) && !isUndeployed
}

// unknownBridgeOutputs finds money that is bridged for something that cannot be checked. An unlisted token is left to its budget.
func unknownBridgeOutputs(in Input) (found findings) {
	for _, bridge := range in.Meaning.Exchanges {
		if bridge.Sort != job.Route || !bridge.CrossesChains() || len(bridge.Gives) == 0 || in.IsTrusted(bridge.Via) {
			continue
		}
		bridged := bridge.Gives[0].Asset
		if bridged == verdict.Native || in.Network.IsListedToken(bridged) {
			found = append(found, bridgeOutputUnknown.review("It cannot be checked what %s would pay out on %s, which may be nothing; "+
				"bridge to a listed token with no further call.",
				in.Name(bridge.Via), job.ChainName(bridge.Gets[0].ChainID)).WithTrustIn(verdict.TrustContract, &bridge.Via))
		}
	}
	return found
}
