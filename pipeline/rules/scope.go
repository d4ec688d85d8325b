package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	partyUntrusted     code = "party-untrusted"
	protocolNotAllowed code = "protocol-not-allowed"
)

// tokenSelectors are those of ERC-20's transfer, transferFrom and approve.
var tokenSelectors = []string{"\xa9\x05\x9c\xbb", "\x23\xb8\x72\xdd", "\x09\x5e\xa7\xb3"}

// barredProtocols finds a contract of a built-in protocol that a wallet's list of protocols leaves out. Trusting it changes nothing.
func barredProtocols(in Input) (found findings) {
	for _, scope := range scopesOf(in) {
		for _, contract := range contractsUsed(in) {
			name := in.Network.Canonical(contract).Protocol
			if slices.Contains(scope.BarredProtocols, name) {
				found = append(found, protocolNotAllowed.review("The request uses %s, but %s is not among the protocols of %s.",
					in.Name(contract), name, in.Name(scope.Wallet.Address)).WithRemedy(verdict.AddProtocol))
			}
		}
	}
	return found
}

// untrustedParties holds a wallet with only_trusted to the operator's lists, and to the built-in contracts.
func untrustedParties(in Input) (found findings) {
	scopes := scopesOf(in)
	i := slices.IndexFunc(scopes, func(scope policy.Scope) bool { return scope.OnlyTrusted })
	if i < 0 {
		return nil
	}
	wallet := in.Name(scopes[i].Wallet.Address)
	reported := map[common.Address]bool{nobody: true}
	report := func(verb string, parties []common.Address) {
		for _, party := range parties {
			if !reported[party] && !in.IsKnown(party) {
				reported[party] = true
				found = append(found, partyUntrusted.review(
					"The request would %s %s, but %s may deal only with those whom the operator trusts.",
					verb, in.Name(party), wallet).WithTrustIn(verdict.TrustParty, &party))
			}
		}
	}
	report("pay", chosenPayees(in))
	report("give a right to", slices.DeleteFunc(empoweredBy(in.Facts), in.isBuiltIn))
	report("deal with", foreignTargets(in))
	if slices.ContainsFunc(in.AllReadings(), func(r job.Reading) bool { return r.To == nil && r.Value.Sign() > 0 }) {
		found = append(found, partyUntrusted.review(
			"The request would pay a contract that it creates, but %s may deal only with those whom the operator trusts.", wallet))
	}
	return found
}

// scopesOf returns the scopes that bind a request. A wallet cannot escape its own by acting through another.
func scopesOf(in Input) []policy.Scope {
	// What a stranger's transaction deals with is no choice of the wallet's.
	if len(in.Policy.Scopes) == 0 || in.Wallet() == nil || in.Subject.Concerns != nil {
		return nil
	}
	scopes := in.Policy.ScopesOf(in.Network.ID, *in.Wallet())
	for _, other := range in.Stakeholders(in.Policy) {
		if other != *in.Wallet() {
			scopes = append(scopes, in.Policy.ScopesOf(in.Network.ID, other)...)
		}
	}
	return scopes
}

// contractsUsed returns what a request calls, signs for, pays or gives a right to.
// Some protocols' contracts are tokens too, and to move one as a token is not to use its protocol.
func contractsUsed(in Input) []common.Address {
	contracts := empoweredBy(in.Facts)
	for _, transfer := range in.DirectTransfers() {
		contracts = append(contracts, transfer.To)
	}
	for _, r := range in.AllReadings() {
		if r.To != nil && !slices.Contains(tokenSelectors, string(r.Selector)) {
			contracts = append(contracts, *r.To)
		}
	}
	slices.SortFunc(contracts, common.Address.Cmp)
	return slices.Compact(contracts)
}

// chosenPayees returns whom the request itself chooses to pay. The pools on a swap's route are not among them.
func chosenPayees(in Input) []common.Address {
	var payees []common.Address
	for _, transfer := range in.DirectTransfers() {
		payees = append(payees, transfer.To)
	}
	for _, credit := range in.Credits() {
		payees = append(payees, credit.To)
	}
	for _, exchange := range in.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			payees = append(payees, receipt.To)
		}
	}
	for _, refund := range in.Meaning.Refunds {
		payees = append(payees, refund.Receiver)
	}
	for _, payout := range cost.Payouts(in.Facts) {
		if !payout.IsFee {
			payees = append(payees, payout.To)
		}
	}
	// A built-in contract that is called is paid for what it does. A bare transfer to one is a gift, which anyone may take.
	isPaidForCall := map[common.Address]bool{}
	for _, r := range in.AllReadings() {
		if r.To != nil && !r.Plain && in.isBuiltIn(*r.To) {
			isPaidForCall[*r.To] = true
		}
	}
	payees = slices.DeleteFunc(payees, func(payee common.Address) bool { return isPaidForCall[payee] })
	return append(payees, paidOnTheWay(in)...)
}

// paidOnTheWay returns those whom a contract pays because the request names them, and who give nothing in return.
func paidOnTheWay(in Input) []common.Address {
	isPassedOver := map[common.Address]bool{}
	for _, move := range in.Run().Moves {
		if move.Amount.Sign() > 0 {
			isPassedOver[move.From] = true
		}
	}
	var payees []common.Address
	for _, move := range in.Run().Moves {
		if isPassedOver[move.To] || move.Amount.Sign() == 0 {
			continue
		}
		isPassedOver[move.To] = true
		if !in.isBuiltIn(move.To) && in.SpellsOut(move.To) {
			payees = append(payees, move.To)
		}
	}
	return payees
}

// foreignTargets returns the contracts that a request calls or signs for, and that are not built in.
func foreignTargets(in Input) []common.Address {
	var targets []common.Address
	for i, r := range in.AllReadings() {
		isTrustedMessage := i == 0 && len(trustedMessages(in)) > 0
		// A wrapper, such as MultiSend, is known by its code, and the calls that it holds are looked at in turn.
		if r.To != nil && !in.isBuiltIn(*r.To) && !isTrustedMessage && !r.Wraps {
			targets = append(targets, *r.To)
		}
	}
	return targets
}

// isBuiltIn reports whether an address is a listed token or a protocol's contract. It proves nothing where no code is deployed.
func (in Input) isBuiltIn(address common.Address) bool {
	return in.Network.Canonical(address).Role != "" && !in.IsEOA(address)
}
