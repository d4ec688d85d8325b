package rules

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	chainMismatch   code = "chain-mismatch"
	signatureShared code = "signature-shared"
	notTestnet      code = "not-testnet"
	senderUnknown   code = "sender-unknown"
	requestRemark   code = "request-remark"
)

// wrongChain finds a signature that is good on another chain than the request's.
func wrongChain(in Input) (found findings) {
	var named []uint64
	if id := cmp.Or(in.Subject.SignsForChain, in.Meaning.OtherChain); id != nil {
		named = append(named, *id)
	}
	for _, authorization := range request.Authorizations(in.Subject) {
		if authorization.ChainID != 0 && authorization.ChainID != in.Network.ID {
			named = append(named, authorization.ChainID)
		}
	}
	for _, id := range named {
		// Some services give a chain that is not theirs, and the operator can name it.
		isTrusted := slices.ContainsFunc(trustedMessages(in), func(entry policy.TrustedMessage) bool { return entry.ChainID == id })
		switch {
		case id == 0:
			found = append(found, chainMismatch.reject(
				"What gets signed names no chain, so anyone could replay it on every chain; build it again with chain id %d.",
				in.Network.ID))
		case !isTrusted && isForNoContract(in):
			found = append(found, chainMismatch.review("The request is for %s (%d), but the message names %s and no contract.",
				in.Network.Name, in.Network.ID, chain.Describe(id)).WithRemedy(verdict.MessageChain))
		case !isTrusted:
			found = append(found, chainMismatch.reject(
				"The request is for %s (%d), but what gets signed is for %s; build it again for the chain that you mean.",
				in.Network.Name, in.Network.ID, chain.Describe(id)))
		}
	}
	return found
}

// isForNoContract reports whether a request is typed data of an unknown type that names no contract, as an exchange's orders do.
func isForNoContract(in Input) bool {
	message := in.Meaning.Typed
	return message != nil && !message.Known && len(message.Calls) == 0 && in.Meaning.Readings[0].To == nil
}

// replayableSafe finds a transaction of a Safe before 1.3.0, whose owners sign no chain, where the same Safe stands on another.
// The signature would be good there too, with no verdict and no budget.
func replayableSafe(in Input) (found findings) {
	for _, twin := range in.SafeElsewhere {
		name := in.Name(twin.Address)
		if twin.Failure == "" {
			found = append(found, chainMismatch.review("The owners of the Safe %s sign no chain, and it also stands on %s, "+
				"where anyone could replay this.", name, twin.Chain).WithRemedy(verdict.UpgradeSafe))
		} else if in.Policy.HasWallet(twin.ChainID, twin.Address) {
			found = append(found, simulationFailed.review("The owners of the Safe %s sign no chain, "+
				"and it could not be looked up on %s (%s); ask again.",
				name, twin.Chain, twin.Failure).WithRemedy(verdict.ListChains))
		}
	}
	return found
}

// sharedSignature finds a message whose signature would hold another account too, with no verdict and no budget.
func sharedSignature(in Input) (found findings) {
	for _, account := range in.Run().SharedWith {
		found = append(found, signatureShared.review(
			"The message does not name its owner, and %s would accept the same signature, so it could be used for both; "+
				"use a transaction, or a message that names the wallet.", in.Name(account)))
	}
	return found
}

// offTestnet leaves alone what is out already, since the switch bounds what may be signed.
func offTestnet(in Input) findings {
	if !in.Policy.TestnetOnly || in.Network.Testnet || in.IsSeenSent() {
		return nil
	}
	return findings{notTestnet.reject(
		"The policy allows testnets only, and %s (%d) is not marked as one; use a testnet.", in.Network.Name, in.Network.ID)}
}

// unknownSender finds a request for a wallet that is not guarded, and so has no limits.
func unknownSender(in Input) findings {
	wallet := in.Wallet()
	if wallet == nil {
		return findings{senderUnknown.review("The request names no sender, so it could not be simulated; ask again with from.")}
	}
	// A proposal may be of another Safe, which a watched one is an owner of.
	isOnlyWatched := in.Source == verdict.FromSafe || in.IsThirdParty()
	if isOnlyWatched || len(in.Policy.Wallets) == 0 || in.Policy.HasWallet(in.Network.ID, *wallet) {
		return nil
	}
	return findings{senderUnknown.review(
		"The sender %s is none of the guarded wallets on %s; check from and the chain.",
		wallet, in.Network.Name).WithRemedy(verdict.AddWallet)}
}

// remarks passes on what the parser says about how it read the input.
func remarks(in Input) (found findings) {
	for _, remark := range in.Remarks {
		found = append(found, requestRemark.note("%s", remark))
	}
	return found
}
