// Package rules turns the facts about a request into findings.
//
// A rule is a pure function of an [Input]: it has no network, clock or store. Where a fact is
// missing, some rule must say so, because no findings means safe. Rules read both what a request
// says and what it was seen to do, so the same harm is found behind any wrapper.
package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// rule is one check, and the codes that it can give.
type rule struct {
	check func(Input) findings
	gives []code
}

// all is the one list of rules. Within a severity findings keep this order, so that a cause stands before what it leads to.
var all = []rule{
	{sentUnchecked, []code{rejectedSent, uncheckedTransaction}},
	{refusedBefore, []code{intentMismatch}},
	{unexplainedOutflows, []code{unexpectedOutflow}},
	{wrongChain, []code{chainMismatch}},
	{replayableSafe, []code{chainMismatch, simulationFailed}},
	{sharedSignature, []code{signatureShared}},
	{wrongSignIn, []code{signInMismatch}},
	{offTestnet, []code{notTestnet}},
	{unknownSender, []code{senderUnknown}},
	{mistakenScale, []code{amountScale}},
	{unfinished, []code{simulationFailed}},
	{unknownFork, []code{simulationFailed}},
	{failure, []code{simulationFailed, wouldRevert, insufficientFunds}},
	{heldAfterRestore, []code{storeRestored}},
	{revokedFiles, []code{attestationRevoked, attestationUnchecked}},
	{changedCode, []code{implementationChanged}},
	{rechecked, []code{verdictStale}},

	{delegatecalls, []code{safeDelegatecall}},
	{safeChanges, []code{safeSingletonChange, safeOwnerChange, safeModuleChange, safeGuardChange}},
	{safeRefunds, []code{safeGasRefund}},
	{wrongSafeHash, []code{safeHashMismatch}},
	{rivalProposals, []code{safeNonceConflict}},
	{delegations, []code{delegationUntrusted, delegationAnyChain}},
	{handovers, []code{proxyUpgrade, ownershipTransfer, authorityGrant}},
	{signedHashes, []code{safeOpaqueApproval, blindHash}},

	{blockedParties, []code{addressBlocked}},
	{missingBlockList, []code{blocklistMissing}},
	{barredProtocols, []code{protocolNotAllowed}},
	{untrustedParties, []code{partyUntrusted}},
	{lookAlikes, []code{addressPoisoning}},
	{lostRecipients, []code{sendToZero, sendToToken}},
	{wrongChainRecipients, []code{recipientWrongChain, simulationFailed}},
	{drains, []code{batchDrain}},
	{foreignRecipients, []code{foreignRecipient}},
	{foreignPayouts, []code{foreignRecipient}},
	{bridgeRecipients, []code{foreignRecipient, recipientWrongChain}},
	{unknownBridgeOutputs, []code{bridgeOutputUnknown}},

	{riskyGrants, []code{
		approvalOpenExecutor, approvalUnlimited, approvalForAll, approvalToEOA, approvalUnknownSpender, permitUntrusted, permit2Untrusted,
	}},
	{hiddenApprovals, []code{approvalHidden}},
	{unquotedPayments, []code{paymentMismatch}},
	{riskyPayments, []code{paymentLongLived, paymentMismatch}},
	{duplicatePayments, []code{paymentDuplicate}},
	{changedQuotes, []code{quoteChanged}},
	{hiddenPayees, []code{payeeHidden}},
	{giveawayOrders, []code{orderGivesAway}},
	{looseSwaps, []code{swapNoMinimum, swapWideSlippage}},
	{badPrices, []code{swapBadPrice}},
	{riskyLoans, []code{loanRisky}},
	{payingForNothing, []code{payForNothing}},
	{impostors, []code{tokenImpersonation}},
	{honeypots, []code{tokenUnsellable}},
	{divergence, []code{simulationDivergence}},

	{unmetExpectations, []code{intentMismatch}},
	{passedBudgets, []code{spendLimit}},
	{missingPrices, []code{priceUnavailable}},
	{unpricedLoans, []code{priceUnavailable}},
	{passedDollarLimits, []code{spendLimit}},
	{largeFirstPayments, []code{recipientNewLarge}},
	{unboundedPayouts, []code{spendLimit}},
	{untracedPayouts, []code{spendLimit}},
	{highFees, []code{feeExcessive}},

	{malformedCalls, []code{calldataNoncanonical}},
	{unreadMessage, []code{metadataUntrusted}},
	{unreadCalls, []code{metadataUntrusted, callUndescribed}},
	{unreadSetUp, []code{metadataUntrusted}},
	{departures, []code{metadataUntrusted}},
	{unenforcedReturns, []code{stateDependentOutcome}},
	{skippableInitCode, []code{stateDependentOutcome}},
	{skippableDelegations, []code{stateDependentOutcome}},
	{dishonestTokens, []code{tokenAmountMismatch}},
	{suspectTexts, []code{untrustedText}},
	{remarks, []code{requestRemark}},
}

// Apply returns the findings of every rule, worst first.
func Apply(in Input) []verdict.Finding {
	var found findings
	for _, r := range all {
		for _, finding := range r.check(in) {
			found = append(found, withPolicySeverity(in, finding))
		}
	}
	found = tidy(withdrawBounds(in, found))
	if in.Settles != nil {
		found = tidy(settle(in, found))
	}
	if in.Cover != nil {
		found = tidy(holdToCover(in, found))
	}
	return slices.Insert(found, 0, Paused(in)...)
}

func withPolicySeverity(in Input, finding verdict.Finding) verdict.Finding {
	if severity, isSet := in.Policy.Severity[finding.Code]; isSet && isOverridable(finding) {
		finding.Severity = severity
	}
	return finding
}

// isOverridable leaves alone a note, which is the harmless look-alike of its
// code, and a hard cap, which the operator has set in so many words.
func isOverridable(finding verdict.Finding) bool {
	isOverHardCap := finding.Severity == verdict.SeverityReject && IsAboutBudget(finding)
	return finding.Severity != verdict.SeverityNote && !isOverHardCap
}

// tidy sorts findings and drops repeats. It keeps a verdict readable when one mistake is made a thousand times.
func tidy(found findings) findings {
	const maxPerCode = 10
	slices.SortStableFunc(found, func(a, b verdict.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	kept := findings{}
	perCode := map[string]int{}
	for _, finding := range found {
		if perCode[finding.Code] < maxPerCode && !slices.Contains(kept, finding) {
			kept = append(kept, finding)
			perCode[finding.Code]++
		}
	}
	return kept
}
