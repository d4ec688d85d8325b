package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// signature is one thing in a request that is signed, and the terms of its reservation.
type signature struct {
	ledger.Terms
	// digest is set if no verdict may name the signature whole, so that the reservation has to.
	digest *common.Hash
}

// termsOf says how long each hold must last. The first terms are those of the request's own signature.
func termsOf(in rules.Input, holds []ledger.Hold) []ledger.Terms {
	own, hasTerms := ownTerms(in)
	if !hasTerms {
		return nil
	}
	signatures := append([]signature{{Terms: own}}, carriedSignatures(in, own.Account)...)
	if isPending := in.Sent != nil && in.Mined() == nil; isPending {
		signatures[0].digest = &in.Digest
	}
	if reconcile.HasUnsignedAuthorization(in.Subject) {
		signatures[0].digest = new(reconcile.DigestWithoutUnsigned(in.Subject))
	}
	// Any other call could take a Safe's funds too, under an allowance or as a module, and would not need its nonce for that.
	needsSafesNonce := !in.Meaning.ActsBesideSafes && len(in.Meaning.SignedSafes) == 1
	for _, hold := range holds {
		i := slices.IndexFunc(signatures, func(s signature) bool { return s.Account == payerOf(hold) })
		// The signature at 0 is the request's own, which pays all fees. A hold can go under both it and a carried one.
		isCarried := i > 0 && !hold.Fees
		if isCarried {
			signatures[i].Holds = append(signatures[i].Holds, hold)
		}
		if !isCarried || !needsSafesNonce {
			signatures[0].Holds = append(signatures[0].Holds, hold)
		}
	}

	ownFundsOnly := cost.MovesOwnFundsOnly(in.Facts)
	givesUnlimited := slices.ContainsFunc(in.Grants(), func(grant job.Grant) bool {
		return grant.Unlimited && cost.CountsWhenGiven(in.Facts, grant.Approval)
	})
	list := make([]ledger.Terms, len(signatures))
	for i, s := range signatures {
		if s.digest != nil {
			s.TieToDigest(*s.digest)
		}
		s.OwnFundsOnly = ownFundsOnly
		s.GivesUnlimited = givesUnlimited
		// With nothing at stake, it is followed only while its verdict holds.
		if len(s.Holds) == 0 {
			s.Deadline = in.Now.Add(verdict.Lifetime)
		}
		list[i] = s.Terms
	}
	return list
}

// ownTerms has none for a request that can move nothing by itself, such as a plain message.
func ownTerms(in rules.Input) (_ ledger.Terms, hasTerms bool) {
	if nonce := in.BindingNonce(in.Digest); nonce != nil {
		terms := ledger.TermsOf(*nonce, nil)
		terms.Deadline = in.Meaning.Validity.Until()
		// Only the questions that a message's contract has been seen to answer are kept.
		// They may be about another signature than the wallet's if it has rounded a number.
		if in.Subject.Kind == verdict.TypedData && !in.HasInexactNumber {
			terms.Checks = in.Run().Checks
		}
		return terms, true
	}
	if in.Form().Expiry != request.WithVerdict || in.Subject.Concerns != nil {
		return ledger.Terms{}, false
	}
	wallet := *in.Wallet()
	if in.IsSequence() {
		return ledger.TermsOfSequence(wallet, in.Digest, in.Subject.CallOptions), true
	}
	terms := ledger.Terms{Account: wallet, Deadline: in.Now.Add(verdict.Lifetime)}
	// An account with code can act without using a nonce.
	if in.Simulation != nil && in.WalletIsKey() && in.Accounts[wallet].CodeHash == nil {
		terms.Checks = []chain.UseCheck{{To: wallet, Start: verdict.AmountOf(in.Simulation.Nonce)}}
		// A wallet may leave out a suffix, or an authorisation's signature, and the watcher then takes it for another transaction.
		terms.Recognisable = !in.Subject.HasSuffix() && !reconcile.HasUnsignedAuthorization(in.Subject)
	}
	return terms, true
}

// carriedSignatures returns the Safe transactions in a request. They outlive it: if it fails, anyone can submit them again.
func carriedSignatures(in rules.Input, signer common.Address) []signature {
	var signatures []signature
	for _, account := range in.Meaning.SignedSafes {
		nonces, isExecuted := in.Run().SafeNonces[account]
		if !isExecuted || account == signer {
			continue
		}
		terms := ledger.TermsOf(chain.NonceOfSafe(account, nonces.First), nil)
		// A rival can take the place of only one of several, so they share their reservation with none.
		if areSeveral := terms.Checks[0].End.Cmp(nonces.Next) != 0; areSeveral {
			terms.Nonce = &chain.Nonce{Kind: chain.MessageHash, Account: account, Value: in.Digest}
			terms.Checks[0].End = &nonces.Next
		}
		signatures = append(signatures, signature{Terms: terms, digest: &nonces.FirstHash})
	}
	return signatures
}

// payerOf returns the account that a hold's funds come from.
func payerOf(hold ledger.Hold) common.Address {
	if hold.Kind == ledger.Inflow {
		return hold.Party
	}
	return hold.Account
}
