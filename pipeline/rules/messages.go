package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// unreadMessage stops typed data unless we know what it allows, or the operator has vouched for this very message.
// Trust in its contract is not enough: a signature cannot be run, so no other rule would see what it gives away.
func unreadMessage(in Input) findings {
	message := in.Meaning.Typed
	if message == nil || !in.HasDone(job.Verify) || !in.HasDone(job.Decode) || len(trustedMessages(in)) > 0 {
		return nil
	}
	r := in.Meaning.Readings[0]
	isAttested := r.Trust == verdict.TrustAttested
	// Only the feeds can vouch for the price of an order.
	isFair := hasOnlyFairOrders(in)
	isOrder := len(in.Meaning.Exchanges) > 0 && !r.Stated && !isFair
	if message.Known && isFair && r.Trust == verdict.TrustNone {
		return nil
	}
	if isVouchedFor(in, r) && (message.Known || isAttested) || message.Known && isUnderstood(in, r) && !isOrder {
		return nil
	}

	what := describeReading(in, r)
	switch {
	case r.To != nil && isAttested:
		return findings{metadataUntrusted.review(
			"Attested words describe %s, but a signature cannot be simulated or held to a budget by them.",
			what).WithTrustIn(verdict.TrustContract, r.To)}
	case r.To != nil && message.Known && r.Trust != verdict.TrustNone && !isOrder:
		return findings{belowMinTrust(in, r)}
	case r.To != nil && message.Known:
		return findings{metadataUntrusted.review(
			"Nothing trusted describes %s, and a signature cannot be simulated.", what).WithTrustIn(verdict.TrustContract, r.To)}
	default:
		finding := metadataUntrusted.review(
			"Nothing trusted says what %s allows%s, and a signature cannot be simulated.", what, whyUnattested(in, r))
		finding.Remedy = verdict.Remedy{Kind: verdict.TrustMessage, Value: entryFor(message, r.To)}
		return findings{finding}
	}
}

// entryFor writes the entry of trusted_messages that would name a message.
func entryFor(message *job.TypedMessage, contract *common.Address) string {
	const longestName = 80
	entry := "type: " + strconv.Quote(verdict.Clean(message.Type, longestName))
	if message.Domain != "" {
		entry = "domain: " + strconv.Quote(verdict.Clean(message.Domain, longestName)) + ", " + entry
	}
	if contract != nil {
		entry += fmt.Sprintf(", contract: %q", contract)
	}
	return "{" + entry + "}"
}

// trustedMessages returns the entries of trusted_messages that name the request.
func trustedMessages(in Input) []policy.TrustedMessage {
	typed := in.Meaning.Typed
	if typed == nil {
		return nil
	}
	message := policy.Message{
		Domain: typed.Domain, Type: typed.Type, Contract: in.Meaning.Readings[0].To,
		ChainID: *cmp.Or(typed.ChainID, &in.Network.ID), Wallet: in.Wallet(),
	}
	entries := slices.Clone(in.Policy.TrustedMessages)
	return slices.DeleteFunc(entries, func(entry policy.TrustedMessage) bool { return !entry.Fits(message) })
}
