package sign

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// termsOf says how long each hold must last. The first terms are those of the request's own signature.
func termsOf(facts rules.Facts, holds []ledger.Hold) []ledger.Terms {
	own, hasTerms := ownTerms(facts)
	if !hasTerms {
		return nil
	}
	list := []ledger.Terms{own}
	digests := map[int]common.Hash{} // of the signatures in the list that no verdict may name whole
	if facts.Sent != nil && facts.Mined() == nil {
		digests[0] = facts.Digest
	}
	// The signatures of a Safe transaction outlive the request that carries them: if that fails, anyone can submit them again.
	for _, safe := range facts.Meaning.SignedSafes {
		if facts.Simulation == nil || safe == own.Account {
			continue
		}
		if nonces, executes := facts.Simulation.SafeNonces[safe]; executes {
			digests[len(list)] = nonces.FirstHash
			list = append(list, executionTerms(safe, nonces, facts.Digest))
		}
	}
	// Any other call could take a Safe's funds too, under an allowance or as a module, and would not need its nonce for that.
	needsSafesNonce := !facts.Meaning.ActsBesideSafes && len(facts.Meaning.SignedSafes) == 1
	for _, hold := range holds {
		i := slices.IndexFunc(list, func(terms ledger.Terms) bool { return terms.Account == payerOf(hold) })
		if i < 0 || hold.Fees {
			i = 0
		}
		list[i].Holds = append(list[i].Holds, hold)
		if i > 0 && !needsSafesNonce {
			list[0].Holds = append(list[0].Holds, hold)
		}
	}
	for i, digest := range digests {
		list[i].Name(digest)
	}
	ownFundsOnly := facts.MovesOwnFundsOnly()
	for i, terms := range list {
		list[i].OwnFundsOnly = ownFundsOnly
		if len(terms.Holds) == 0 { // with nothing at stake, it is followed only while its verdict holds
			list[i].Deadline = facts.Now.Add(verdict.Lifetime)
		}
	}
	return list
}

// executionTerms hold until a Safe has used the nonces of the transactions that a request carries.
func executionTerms(safe common.Address, nonces job.NonceRange, digest common.Hash) ledger.Terms {
	terms := ledger.TermsOf(chain.NonceOfSafe(safe, nonces.First), nil)
	if terms.Checks[0].End.Cmp(nonces.Next) != 0 {
		// A rival can take the place of only one of several, so they share their reservation with none.
		terms.Nonce = &chain.Nonce{Kind: chain.MessageHash, Account: safe, Value: digest}
		terms.Checks[0].End = &nonces.Next
	}
	return terms
}

// ownTerms has none for a request that can move nothing by itself, such as a plain message.
func ownTerms(facts rules.Facts) (_ ledger.Terms, hasTerms bool) {
	subject, sim := facts.Subject, facts.Simulation
	if nonce := facts.BindingNonce(); nonce != nil {
		terms := ledger.TermsOf(*nonce, nil)
		terms.Deadline = facts.Meaning.Validity.Until()
		if subject.Kind == verdict.TypedData {
			terms.Checks = nil
			if sim != nil {
				terms.Checks = sim.Checks
			}
		}
		return terms, true
	}
	if facts.Form().Expiry != request.WithVerdict || subject.Concerns != nil {
		return ledger.Terms{}, false
	}
	wallet := *request.Wallet(subject)
	terms := ledger.Terms{Account: wallet, Deadline: facts.Now.Add(verdict.Lifetime)}
	// An account with code can act without using a nonce.
	if sim != nil && facts.IsKey() && facts.Accounts[wallet].CodeHash == nil {
		terms.Checks = []chain.UseCheck{{To: wallet, Start: verdict.AmountOf(sim.Nonce)}}
		terms.Recognisable = true
	}
	return terms, true
}

// payerOf returns the account that a hold's funds come from.
func payerOf(hold ledger.Hold) common.Address {
	if hold.Kind == ledger.Inflow {
		return hold.Party
	}
	return hold.Account
}

func budgetOf(facts rules.Facts, spend rules.Spend) ledger.Budget {
	return ledger.Budget{Account: spend.Account, ChainID: facts.Network.ID, Asset: spend.Budget}
}

func feeBudgetOf(facts rules.Facts) ledger.Budget {
	return ledger.Budget{Account: *facts.Wallet(), ChainID: facts.Network.ID, Fees: true}
}

// holdsOf turns a spend into holds. What it takes under an allowance that is reserved already must not count twice.
func holdsOf(spend rules.Spend, before ledger.Usage) (holds []ledger.Hold, isPrepaid bool) {
	rest := spend.Amount
	for _, allowance := range spend.Allowances {
		holds = append(holds, ledger.Hold{
			Budget: before.Budget, Kind: ledger.Allowance, Party: allowance.Spender, Amount: allowance.Amount,
			Right: &ledger.Right{Token: allowance.Asset, Kind: allowance.Kind},
		})
		rest = rest.Minus(allowance.Amount)
	}
	unlogged, paidOut := spend.Unlogged, spend.PaidOut
	isPrepaid = len(spend.Allowances) == 0
	add := func(kind ledger.HoldKind, party common.Address, amount verdict.Amount) {
		hold := ledger.Hold{Budget: before.Budget, Kind: kind, Party: party, Amount: amount, Unlogged: unlogged.Min(amount)}
		hold.PaidOut = paidOut.Min(hold.Unlogged)
		holds = append(holds, hold)
		rest, unlogged, paidOut = rest.Minus(amount), unlogged.Minus(hold.Unlogged), paidOut.Minus(hold.PaidOut)
	}
	for _, spender := range slices.SortedFunc(maps.Keys(spend.Pulled), common.Address.Cmp) {
		if before.Allowances[spender].Sign() > 0 {
			add(ledger.Pull, spender, spend.Pulled[spender].Min(rest))
		}
	}
	if rest.Sign() > 0 {
		add(ledger.Outflow, common.Address{}, rest)
		isPrepaid = false
	}
	return holds, isPrepaid
}
