package rules

import (
	"fmt"

	"github.com/clearwatch/clearwatch/verdict"
)

// code names a kind of finding.
type code string

// Codes lists every code that a rule can give.
var Codes []string

// Fixed lists the codes that the policy cannot make a note of. With most of
// them the effects are unknown, so that no other rule could do its work.
var Fixed []string

// RejectedSent is the code of a transaction that was sent in spite of its verdict.
const RejectedSent = "rejected-transaction-sent"

func newCode(name string) code {
	Codes = append(Codes, name)
	return code(name)
}

func fixedCode(name string) code {
	Fixed = append(Fixed, name)
	return newCode(name)
}

var (
	addressBlocked         = newCode("address-blocked")
	addressPoisoning       = newCode("address-poisoning")
	amountScale            = newCode("amount-scale")
	approvalForAll         = newCode("approval-for-all")
	approvalHidden         = newCode("approval-hidden")
	approvalOpenExecutor   = newCode("approval-open-executor")
	approvalToEOA          = newCode("approval-to-eoa")
	approvalUnknownSpender = newCode("approval-unknown-spender")
	approvalUnlimited      = newCode("approval-unlimited")
	attestationRevoked     = newCode(verdict.AttestationRevoked)
	attestationUnchecked   = newCode("attestation-unchecked")
	authorityGrant         = newCode("authority-grant")
	batchDrain             = newCode("batch-drain")
	blindHash              = newCode("blind-hash")
	calldataNoncanonical   = newCode("calldata-noncanonical")
	chainMismatch          = newCode("chain-mismatch")
	delegationAnyChain     = newCode("delegation-any-chain")
	delegationUntrusted    = newCode("delegation-untrusted")
	feeExcessive           = newCode("fee-excessive")
	foreignRecipient       = newCode("foreign-recipient")
	implementationChanged  = newCode(verdict.ImplementationChanged)
	insufficientFunds      = fixedCode("insufficient-funds")
	intentMismatch         = newCode("intent-mismatch")
	metadataUntrusted      = newCode("metadata-untrusted")
	notTestnet             = fixedCode("not-testnet")
	operatorApproved       = fixedCode("operator-approved")
	operatorDenied         = fixedCode("operator-denied")
	orderGivesAway         = newCode("order-gives-away")
	outcomeMismatch        = newCode("outcome-mismatch")
	ownershipTransfer      = newCode("ownership-transfer")
	payForNothing          = newCode("pay-for-nothing")
	paymentLongLived       = newCode("payment-long-lived")
	paymentMismatch        = newCode("payment-mismatch")
	permitUntrusted        = newCode("permit-untrusted")
	permit2Untrusted       = newCode("permit2-untrusted")
	proxyUpgrade           = newCode("proxy-upgrade")
	recipientWrongChain    = newCode("recipient-wrong-chain")
	rejectedSent           = newCode(RejectedSent)
	safeDelegatecall       = newCode("safe-delegatecall")
	safeGasRefund          = newCode("safe-gas-refund")
	safeGuardChange        = newCode("safe-guard-change")
	safeHashMismatch       = newCode("safe-hash-mismatch")
	safeModuleChange       = newCode("safe-module-change")
	safeNonceConflict      = newCode("safe-nonce-conflict")
	safeOpaqueApproval     = newCode("safe-opaque-approval")
	safeOwnerChange        = newCode("safe-owner-change")
	safeSingletonChange    = newCode("safe-singleton-change")
	sendToToken            = newCode("send-to-token")
	sendToZero             = newCode("send-to-zero")
	senderUnknown          = fixedCode("sender-unknown")
	simulationDivergence   = newCode("simulation-divergence")
	simulationFailed       = fixedCode("simulation-failed")
	spendLimit             = newCode("spend-limit")
	stateDependentOutcome  = newCode("state-dependent-outcome")
	storeRestored          = fixedCode("store-restored")
	swapNoMinimum          = newCode("swap-no-minimum")
	swapWideSlippage       = newCode("swap-wide-slippage")
	tokenAmountMismatch    = newCode("token-amount-mismatch")
	tokenImpersonation     = newCode("token-impersonation")
	tokenUnsellable        = newCode("token-unsellable")
	uncheckedTransaction   = newCode("unchecked-transaction")
	unexpectedOutflow      = newCode("unexpected-outflow")
	untrustedText          = newCode("untrusted-text")
	verdictStale           = fixedCode("verdict-stale")
	wouldRevert            = fixedCode("would-revert")
)

type findings = []verdict.Finding

func (c code) with(severity verdict.Severity, format string, args ...any) findings {
	return findings{{Code: string(c), Severity: severity, Message: fmt.Sprintf(format, args...)}}
}

func (c code) note(format string, args ...any) findings {
	return c.with(verdict.SeverityNote, format, args...)
}

func (c code) review(format string, args ...any) findings {
	return c.with(verdict.SeverityReview, format, args...)
}

func (c code) reject(format string, args ...any) findings {
	return c.with(verdict.SeverityReject, format, args...)
}

func rejectIf(worse bool) verdict.Severity {
	if worse {
		return verdict.SeverityReject
	}
	return verdict.SeverityReview
}
