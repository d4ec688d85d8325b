package rules

import (
	"bytes"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

var burnAddresses = []common.Address{
	{},
	common.HexToAddress("0x000000000000000000000000000000000000dEaD"),
	common.HexToAddress("0xdEAD000000000000000042069420694206942069"),
	common.HexToAddress("0xdead000000000000000000000000000000000000"),
	common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"), // stands for the coin in many APIs
	common.MaxAddress,
}

// lostRecipients flags transfers that nobody can ever undo or use.
func lostRecipients(f Facts) (found findings) {
	for _, t := range f.directTransfers() {
		role := f.Network.Canonical(t.To).Role
		toToken := t.Asset != verdict.Native && (t.To == t.Asset.Address() || role == chain.ListedToken || role == chain.Wrapped)
		switch {
		case slices.Contains(burnAddresses, t.To) || f.Network.IsPrecompile(t.To):
			found = append(found, sendToZero.reject("%s would go to %s, which nobody controls, and be lost; check the recipient.", t.Quantity(t.Amount), t.To)...)
		case toToken && !f.burnsAtOnce(t):
			found = append(found, sendToToken.reject("%s would go to the token contract %s, and be lost; check the recipient.", t.Quantity(t.Amount), f.name(t.To))...)
		}
	}
	return found
}

// burnsAtOnce reports whether what is sent to a contract is burnt there, as a pool does with its own token.
// In a batch the call that burns it may come later, and anyone else's first.
func (f Facts) burnsAtOnce(t verdict.Transfer) bool {
	isOwnCall := f.Subject.Kind == verdict.Batch && slices.ContainsFunc(f.Subject.Calls, func(call verdict.BatchCall) bool {
		return call.To != nil && *call.To == t.Asset.Address() && bytes.Contains(call.Data, t.To[:])
	})
	return !isOwnCall && slices.ContainsFunc(f.sim().Moves, func(m verdict.Transfer) bool {
		return m.Key() == t.Key() && m.From == t.To && m.To == nobody && m.Amount.Cmp(t.Amount) >= 0
	})
}

func blockedParties(f Facts) (found findings) {
	if len(f.Policy.Blocked) == 0 {
		return nil
	}
	parties := f.Parties()
	for _, move := range f.sim().Moves { // whoever pays it, as a router does a fee
		parties = append(parties, move.To)
	}
	if !f.onlyRevokes() {
		parties = append(parties, f.Meaning.NamesBlocked...)
	}
	for _, party := range parties {
		if slices.Contains(f.Policy.Blocked, party) {
			found = append(found, addressBlocked.reject("The request deals with %s, which the operator has blocked; do not sign it.", party)...)
		}
	}
	return found
}

// LooksLike goes by the first three and the last four hex digits, which is as much as wallets show.
func LooksLike(a, b common.Address) bool {
	return a != b && a[0] == b[0] && a[1]>>4 == b[1]>>4 && bytes.Equal(a[18:], b[18:])
}

// lookAlikes rejects a look-alike of an address that the operator, or clearwatch, has listed. Of an earlier
// payee it only asks for review, since that payment may be the one that went to the wrong address.
func lookAlikes(f Facts) (found findings) {
	listed := slices.Concat(f.Meaning.Actors[:min(1, len(f.Meaning.Actors))], []common.Address{chain.Permit2},
		slices.SortedFunc(maps.Keys(f.Network.Contracts), common.Address.Cmp))
	for _, party := range slices.Concat(f.Policy.Wallets, f.Policy.Trusted) {
		listed = append(listed, party.Address)
	}
	payees := slices.SortedFunc(maps.Keys(f.Paid), common.Address.Cmp)
	for _, party := range f.Parties() {
		if slices.Contains(listed, party) {
			continue
		}
		isLike := func(other common.Address) bool { return other != nobody && LooksLike(party, other) }
		if i := slices.IndexFunc(listed, isLike); i >= 0 {
			found = append(found, addressPoisoning.reject("%s starts and ends like %s but is another address; "+
				"copy the right one from its source, not from the wallet's history.", party, f.name(listed[i]))...)
		} else if i := slices.IndexFunc(payees, isLike); i >= 0 && !f.Paid[party] {
			found = append(found, addressPoisoning.review("%s starts and ends like %s, an earlier payee, but is another address; "+
				"check both against their source, not the wallet's history.", party, payees[i])...)
		}
	}
	return found
}

// IsAboutPayee reports whether a finding could go if an earlier payment turned out not to have been made.
func IsAboutPayee(finding verdict.Finding) bool { return code(finding.Code) == addressPoisoning }

// wrongChainRecipients asks for review on a failed look-up only where the
// operator guards a wallet. Any other chain's outage is none of this one's business.
func wrongChainRecipients(f Facts) (found findings) {
	for _, t := range f.directTransfers() {
		if wallet, _ := f.Policy.Wallets.Find(f.Network.ID, t.To); wallet.Safe && f.isEOA(t.To) && !f.Policy.Declares(f.Network.ID, t.To) {
			found = append(found, recipientWrongChain.review("The Safe %s does not exist on %s, so what it is sent may be stuck; check the chain.", f.name(t.To), f.Network.Name)...)
		}
	}
	for _, news := range f.Elsewhere {
		guardedThere := slices.ContainsFunc(f.Policy.Wallets, func(w policy.Party) bool { return w.On(news.ChainID) })
		switch {
		case news.Failure == "":
			found = append(found, recipientWrongChain.review("%s is a contract on %s but has no code on %s, so what it is sent may be stuck; check the chain.",
				news.Recipient, news.Chain, f.Network.Name)...)
		case f.known(news.Recipient) || f.Paid[news.Recipient]:
		case guardedThere:
			found = append(found, simulationFailed.review("The unused recipient %s could not be looked up on %s (%s); ask again.", news.Recipient, news.Chain, news.Failure)...)
		default:
			found = append(found, recipientWrongChain.note("The unused recipient %s could not be looked up on %s (%s).", news.Recipient, news.Chain, news.Failure)...)
		}
	}
	return found
}

// drains finds several assets going to strangers at once, with nothing in return.
// If they have been paid before it may be a payroll, which the operator can approve.
func drains(f Facts) (found findings) {
	for _, account := range f.sim().Accounts {
		taken, takenByNew := map[verdict.Asset]bool{}, map[verdict.Asset]bool{}
		take := func(asset verdict.Asset, by common.Address) {
			gives := func(t verdict.Transfer) bool {
				return t.To == account.Account && (t.From == by || t.Asset.Address() == by)
			}
			if by != nobody && !f.known(by) && !f.trustsSpender(by) && !f.Network.Can(by, chain.TakePayments) && !slices.ContainsFunc(account.Transfers, gives) {
				taken[asset] = true
				if !f.Paid[by] {
					takenByNew[asset] = true
				}
			}
		}
		// Where something comes back, pools that are paid on the way cannot be told from thieves.
		trades, transfers := len(f.returns(account)) > 0, account.Transfers
		if trades {
			transfers = f.directTransfers()
		}
		for _, t := range transfers {
			if t.From == account.Account && !f.isRefund(t) {
				take(t.Asset, t.To)
			}
		}
		for _, grant := range f.grants() {
			if grant.Owner == account.Account && (!trades || f.isEOA(grant.Spender)) {
				take(grant.Asset, grant.Spender)
			}
		}
		if len(taken) > 1 {
			found = append(found, batchDrain.with(rejectIf(len(takenByNew) > 1), "%d different assets of %s would go at once to unknown parties, who give nothing back, as with a drainer; if they are payees, list them as trusted.",
				len(taken), f.name(account.Account))...)
		}
	}
	return found
}
