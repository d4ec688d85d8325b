package rules

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	addressBlocked      code = "address-blocked"
	addressPoisoning    code = "address-poisoning"
	recipientWrongChain code = "recipient-wrong-chain"
	sendToToken         code = "send-to-token"
	sendToZero          code = "send-to-zero"
)

var burnAddresses = []common.Address{
	{},
	common.HexToAddress("0x000000000000000000000000000000000000dEaD"),
	common.HexToAddress("0xdEAD000000000000000042069420694206942069"),
	common.HexToAddress("0xdead000000000000000000000000000000000000"),
	// Many APIs name the coin in this way.
	common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"),
	common.MaxAddress,
}

// lostRecipients finds transfers that nobody can ever undo or use.
func lostRecipients(in Input) (found findings) {
	for _, t := range in.DirectTransfers() {
		isToToken := t.Asset.IsToken() && (t.To == t.Asset.Address() || in.Network.IsListedToken(verdict.Asset(t.To)))
		switch {
		case slices.Contains(burnAddresses, t.To) || in.Network.IsPrecompile(t.To):
			found = append(found, sendToZero.reject(
				"%s would go to %s, which nobody controls, and be lost; check the recipient.", t.Quantity(t.Amount), t.To))
		case isToToken && !in.IsBurntAtOnce(t):
			found = append(found, sendToToken.reject(
				"%s would go to the token contract %s, and be lost; check the recipient.", t.Quantity(t.Amount), in.Name(t.To)))
		}
	}
	return found
}

// blockedParties finds any dealing with a blocked address, whoever pays it. A router may do so with a fee.
func blockedParties(in Input) (found findings) {
	if len(in.Policy.Blocked) == 0 && in.Policy.OFAC == nil {
		return nil
	}
	parties := Parties(in.Facts)
	for _, move := range in.Run().Moves {
		parties = append(parties, move.To)
	}
	if !onlyRevokes(in.Meaning) {
		parties = append(parties, in.Meaning.NamesBlocked...)
	}
	for _, party := range parties {
		if in.Policy.IsSanctioned(party) {
			found = append(found, addressBlocked.reject(
				"The request deals with %s, which is on the OFAC sanctions list; do not sign it.", party))
		} else if slices.Contains(in.Policy.Blocked, party) {
			found = append(found, addressBlocked.reject(
				"The request deals with %s, which the operator has blocked; do not sign it.", party))
		}
	}
	return found
}

// onlyRevokes reports whether all that a message does is to take rights away, which is allowed for a blocked address too.
func onlyRevokes(m job.Meaning) bool {
	gives := slices.ContainsFunc(m.Grants, func(grant job.Grant) bool { return grant.Amount.Sign() > 0 }) ||
		slices.ContainsFunc(m.Controls, func(control verdict.Control) bool { return !control.Removed })
	return m.Typed != nil && m.Typed.Known && len(m.Grants)+len(m.Controls) > 0 && !gives
}

// LooksLike goes by the first three and the last four hex digits, which is as much as wallets show.
func LooksLike(a, b common.Address) bool {
	sharesEnds := a != b && a[0] == b[0] && a[1]>>4 == b[1]>>4 && bytes.Equal(a[18:], b[18:])
	hasZeroEnds := a[0] == 0 && a[1]>>4 == 0 && a[18] == 0 && a[19] == 0
	if !sharesEnds || !hasZeroEnds {
		return sharesEnds
	}
	// Many honest addresses are mined to have zeros at both ends, so these must also share the two digits after the leading zeros.
	digits := common.Bytes2Hex(a[:])
	zeros := len(digits) - len(strings.TrimLeft(digits, "0"))
	return strings.HasPrefix(common.Bytes2Hex(b[:]), digits[:min(zeros+2, len(digits))])
}

// IsAboutPayee reports whether a finding could go if an earlier payment turned out not to have been made.
func IsAboutPayee(finding verdict.Finding) bool { return addressPoisoning.isOf(finding) }

// lookAlikes rejects a look-alike of an address that the operator, or clearwatch, has listed. Of an earlier
// payee it only asks for review, since that payment may be the one that went to the wrong address.
func lookAlikes(in Input) (found findings) {
	listed := slices.SortedFunc(maps.Keys(in.Network.Contracts), common.Address.Cmp)
	if wallet := in.Wallet(); wallet != nil {
		listed = slices.Insert(listed, 0, *wallet)
	}
	listed = in.Policy.AppendNamed(listed)
	payees := slices.SortedFunc(maps.Keys(in.Paid), common.Address.Cmp)
	for _, party := range Parties(in.Facts) {
		if slices.Contains(listed, party) {
			continue
		}
		isLike := func(other common.Address) bool { return other != nobody && LooksLike(party, other) }
		if i := slices.IndexFunc(listed, isLike); i >= 0 {
			found = append(found, addressPoisoning.reject("%s starts and ends like %s but is another address; "+
				"copy the right one from its source, not from the wallet's history.", party, in.Name(listed[i])))
		} else if i := slices.IndexFunc(payees, isLike); i >= 0 && !in.Paid[party] {
			found = append(found, addressPoisoning.review("%s starts and ends like %s, an earlier payee, but is another address; "+
				"check both against their source, not the wallet's history.", party, payees[i]))
		}
	}
	return found
}

// wrongChainRecipients finds a payment to an address that is a contract on another chain, and nothing on this one.
func wrongChainRecipients(in Input) (found findings) {
	for _, t := range in.DirectTransfers() {
		wallet, _ := in.Policy.Wallet(in.Network.ID, t.To)
		if wallet.Safe && in.IsEOA(t.To) && !in.Policy.IsListedForChain(in.Network.ID, t.To) {
			found = append(found, recipientWrongChain.review(
				"The Safe %s does not exist on %s, so what it is sent may be stuck; check the chain.", in.Name(t.To), in.Network.Name))
		}
	}
	for _, news := range in.Elsewhere {
		if news.Failure == "" {
			found = append(found, recipientWrongChain.review(
				"%s is a contract on %s but has no code on %s, so what it is sent may be stuck; check the chain.",
				news.Address, news.Chain, in.Network.Name))
		} else if !in.IsKnown(news.Address) && !in.Paid[news.Address] {
			found = append(found, failedLookUp(in, news))
		}
	}
	return found
}

// failedLookUp asks for review only where the operator guards a wallet. Any other chain's outage is none of this one's business.
func failedLookUp(in Input, news job.Elsewhere) verdict.Finding {
	failure := fmt.Sprintf("The unused recipient %s could not be looked up on %s (%s)", news.Address, news.Chain, news.Failure)
	if slices.ContainsFunc(in.Policy.Wallets, func(wallet policy.Party) bool { return wallet.On(news.ChainID) }) {
		return simulationFailed.review("%s; ask again.", failure)
	}
	return recipientWrongChain.note("%s.", failure)
}
