package rules

import (
	"cmp"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

const (
	blindHash          code = "blind-hash"
	safeOpaqueApproval code = "safe-opaque-approval"
)

// signedHashes lets a hash through only if this guard has just authorised what it is the hash of.
func signedHashes(in Input) (found findings) {
	for _, signed := range in.SignedHashes() {
		v := in.Checked[signed.Hash]
		if v != nil && v.Decision != verdict.Safe {
			found = append(found, safeOpaqueApproval.with(rejectIf(v.Decision == verdict.Reject),
				"It approves what the verdict %s finds to be a %s (%s); read that first.", v.ID, v.Decision, v.Summary))
		} else if v == nil || !speaksFor(in, v, signed) {
			found = append(found, uncheckedHash(in, signed))
		}
	}
	return found
}

// speaksFor reports whether a verdict is about the account that signs. A hash that does not name its account could be signed by any.
func speaksFor(in Input, v *verdict.Verdict, signed job.SignedHash) bool {
	if v.ChainID != in.Network.ID {
		return false
	}
	signer := cmp.Or(signed.Safe, signed.Maker, in.Wallet())
	if v.Subject.Kind == verdict.UserOp && signer != nil && !request.HoldsForSigner(v.Subject.UserOperation, *signer) {
		return false
	}
	if request.FormOf(v.Subject).IsCheckedByContract {
		return true
	}
	// With EIP-191's prefix it is not the signature that was judged. A Safe takes it for that all the same. But so may
	// any smart account of the key's, which a permit or an order that names no owner would then bind with no verdict.
	if in.Subject.Kind == verdict.Message && !isSafeMessage(v.Subject) {
		return false
	}
	return signer != nil && *signer == *v.Wallet
}

func isSafeMessage(subject verdict.Subject) bool {
	data, err := abi.ParseTypedData(subject.TypedData)
	return err == nil && data.EncodedType == digest.SafeMessageType
}

func uncheckedHash(in Input, signed job.SignedHash) verdict.Finding {
	switch {
	case signed.Maker != nil:
		return safeOpaqueApproval.review(
			"It signs an order of %s on chain, and nothing says what that sells; have the order checked first, as typed data.",
			in.Name(*signed.Maker))
	case signed.Safe != nil:
		return safeOpaqueApproval.review("It approves the hash %s at the Safe %s, and nothing says what that stands for; "+
			"have the transaction or message itself checked first.", signed.Hash, in.Name(*signed.Safe))
	case signed.Readable:
		return blindHash.review(
			"The text is exactly 32 bytes, which a Safe would take as an owner's approval of a hash; ask for a text of another length.")
	case in.Checked[signed.Hash] != nil:
		return blindHash.reject(
			"The verdict %s is on the hash %s, but not on this signature of it; sign that request as it was asked about.",
			in.Checked[signed.Hash].ID, signed.Hash)
	default:
		return blindHash.reject(
			"A signature on the bare hash %s could authorise anything; ask about the request behind it first.", signed.Hash)
	}
}
