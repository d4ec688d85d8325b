package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

const batchDrain code = "batch-drain"

// drains finds several assets going to strangers at once, with nothing in return.
// If they have been paid before it may be a payroll, which the operator can approve.
func drains(in Input) (found findings) {
	for _, account := range in.Run().Accounts {
		taken := map[verdict.Asset]bool{}
		takenByNew := map[verdict.Asset]bool{}
		for _, stake := range takenFrom(in, account) {
			if !isStrangerTo(in, account, stake.Holder) {
				continue
			}
			taken[stake.Asset] = true
			if !in.Paid[stake.Holder] {
				takenByNew[stake.Asset] = true
			}
		}
		if len(taken) > 1 {
			found = append(found, batchDrain.with(rejectIf(len(takenByNew) > 1),
				"%d different assets of %s would go at once to unknown parties, who give nothing back, as with a drainer; "+
					"if they are payees, list them as trusted.", len(taken), in.Name(account.Account)))
		}
	}
	return found
}

// takenFrom returns who gets, or may take, each asset of an account's.
func takenFrom(in Input, account verdict.AccountChanges) []cost.Stake {
	// Where something comes back, pools that are paid on the way cannot be told from thieves.
	isTrade := len(in.Returns(account)) > 0
	transfers := account.Transfers
	if isTrade {
		transfers = in.DirectTransfers()
	}
	var stakes []cost.Stake
	for _, t := range transfers {
		if t.From == account.Account && !isSafeRefund(in, t) {
			stakes = append(stakes, cost.Stake{Holder: t.To, Asset: t.Asset})
		}
	}
	for _, grant := range in.Grants() {
		if grant.Owner == account.Account && (!isTrade || in.IsEOA(grant.Spender)) {
			stakes = append(stakes, cost.Stake{Holder: grant.Spender, Asset: grant.Asset})
		}
	}
	return stakes
}

// isStrangerTo reports whether a party is unknown, and gives an account nothing.
func isStrangerTo(in Input, account verdict.AccountChanges, party common.Address) bool {
	givesBack := slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		return t.To == account.Account && (t.From == party || t.Asset.Address() == party)
	})
	if holdsForLender(in, party) {
		return false
	}
	return party != nobody && !in.IsKnown(party) && !in.TrustsSpender(party) && !in.Network.Can(party, chain.TakePayments) && !givesBack
}
