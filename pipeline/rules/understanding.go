package rules

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	calldataNoncanonical code = "calldata-noncanonical"
	metadataUntrusted    code = "metadata-untrusted"
)

// malformedCalls finds arguments that are not encoded as the ABI says.
func malformedCalls(in Input) (found findings) {
	for _, r := range in.Meaning.Readings {
		if r.Malformed != "" {
			found = append(found, calldataNoncanonical.review(
				"No honest tool encodes %s in this way (%s), and a contract may read it differently; build it again.", r.What, r.Malformed))
		}
	}
	return found
}

// unreadCalls finds a call that nothing trusted describes.
func unreadCalls(in Input) (found findings) {
	// Without these stages, another rule has spoken.
	if !in.HasDone(job.Verify) || !in.HasDone(job.Decode) {
		return nil
	}
	for i, r := range in.Meaning.Readings {
		// A message and a delegatecall have rules of their own.
		if i == 0 && in.Meaning.Typed != nil || r.Delegate {
			continue
		}
		// Trust makes no difference here: on this chain, it is not the contract that was meant.
		if callsNothing(in, r) {
			found = append(found, missingContract(in, *r.To))
		} else if !isUnderstood(in, r) {
			found = append(found, whyUnread(in, r))
		}
	}
	return found
}

// missingContract tells an empty address from one at which the request's own calls create a contract.
func missingContract(in Input, address common.Address) verdict.Finding {
	for i, call := range in.Subject.Calls {
		nonce := cmp.Or(in.Subject.OptionsOf(i).Nonce, new(in.Run().Nonce+uint64(i)))
		if call.To == nil && in.Wallet() != nil && crypto.CreateAddress(*in.Wallet(), *nonce) == address {
			return metadataUntrusted.review(
				"Call %d creates the contract at %s, so nothing describes the calls to it; read their effects.", i+1, in.Name(address))
		}
	}
	return metadataUntrusted.review(
		"There is no contract at %s on %s, so the call would do nothing and any value be lost; check the address and the chain.",
		in.Name(address), in.Network.Name)
}

func whyUnread(in Input, r job.Reading) verdict.Finding {
	switch {
	case isBounded(in, r):
		return boundedNote(in, r)
	case mayPassByBound(in, r):
		return metadataUntrusted.review("Nothing trusted describes %s, and %s.",
			describeReading(in, r), whyUnbounded(in, r)).WithTrustIn(verdict.TrustContract, r.To)
	case mayHideCalls(in, r):
		return metadataUntrusted.review(
			"No built-in code reads %s, which could have that account make any call; use its plain execute function.",
			describeReading(in, r))
	case r.Trust != verdict.TrustNone:
		return belowMinTrust(in, r)
	case r.To == nil:
		return metadataUntrusted.review(
			"Nothing says what %s can do, and it names no contract that could be trusted.", r.What)
	default:
		return metadataUntrusted.review(
			"Nothing trusted describes %s, so only its effects are known.",
			describeReading(in, r)).WithTrustIn(verdict.TrustContract, r.To)
	}
}

func belowMinTrust(in Input, r job.Reading) verdict.Finding {
	return metadataUntrusted.review("The description of %s has the trust %s%s, which is below the policy's min_trust.",
		describeReading(in, r), r.Trust, whyUnattested(in, r)).WithTrustIn(verdict.TrustContract, r.To)
}

func describeReading(in Input, r job.Reading) string {
	if r.To == nil {
		return r.What
	}
	return r.What + " to " + in.Name(*r.To)
}

// whyUnattested explains the trust of a call that a file describes. It gives nothing, or a remark in brackets after a space.
func whyUnattested(in Input, r job.Reading) string {
	for _, file := range in.Descriptors {
		if (r.To == nil || r.IsTo(file.Contract)) && file.Trust == r.Trust && file.Attestation.Detail != "" {
			return " (" + file.Attestation.Detail + ")"
		}
	}
	return ""
}

// isVouchedFor reports whether the operator's trust in a contract stands in for a description of the call.
func isVouchedFor(in Input, r job.Reading) bool {
	return r.To != nil && in.IsTrusted(*r.To) && !mayHideCalls(in, r)
}

// mayHideCalls marks a call to one of our accounts that built-in code has not read in full. The account may go on to make
// further calls with all that it holds, and trust in its code says nothing of those.
func mayHideCalls(in Input, r job.Reading) bool {
	return r.To != nil && len(r.Selector) > 0 && !r.Stated && in.IsGuarded(*r.To)
}

// isUnderstood reports whether a call's description is good enough for the policy, or needs none.
func isUnderstood(in Input, r job.Reading) bool {
	rank := max(r.Trust.Rank(), r.Ours.Rank())
	// A file gives words for the call itself, and no meaning to the calls that the account goes on to make.
	if r.IsFromFile() && mayHideCalls(in, r) {
		rank = r.Ours.Rank()
	}
	isDescribed := rank > verdict.TrustNone.Rank() && rank >= in.Policy.MinTrust.Rank()
	return r.Plain || isVouchedFor(in, r) || isDescribed
}

// callsNothing reports whether a call goes where there is no code to take it.
func callsNothing(in Input, r job.Reading) bool {
	if r.To == nil || r.Trust != verdict.TrustNone || len(r.Selector) == 0 {
		return false
	}
	getsCode := slices.ContainsFunc(in.Meaning.Controls, func(control verdict.Control) bool {
		return control.Kind == verdict.Delegate && control.Account == *r.To
	})
	return in.IsEOA(*r.To) && in.Accounts[*r.To].Proxy == nil && !getsCode
}
