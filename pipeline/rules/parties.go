package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Parties returns every address that a request calls, pays or gives a right to. One that only loses a right is not among them.
func Parties(f job.Facts) []common.Address {
	parties := slices.Concat(recipientsOf(f), empoweredBy(f))
	for _, r := range f.AllReadings() {
		if r.To != nil {
			parties = append(parties, *r.To)
		}
	}
	slices.SortFunc(parties, common.Address.Cmp)
	return slices.DeleteFunc(slices.Compact(parties), func(party common.Address) bool { return party == nobody })
}

func recipientsOf(f job.Facts) []common.Address {
	var recipients []common.Address
	transfers := f.DirectTransfers()
	for _, account := range f.Run().Accounts {
		transfers = append(transfers, account.Transfers...)
	}
	for _, t := range transfers {
		recipients = append(recipients, t.To)
	}
	for _, credit := range f.Credits() {
		recipients = append(recipients, credit.To)
	}
	for _, exchange := range f.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			recipients = append(recipients, receipt.To)
		}
	}
	for _, refund := range f.Meaning.Refunds {
		recipients = append(recipients, refund.Receiver)
	}
	for _, payout := range cost.Payouts(f) {
		recipients = append(recipients, payout.To)
	}
	for _, gain := range strangersGains(f) {
		recipients = append(recipients, gain.Holder)
	}
	return recipients
}

func empoweredBy(f job.Facts) []common.Address {
	var parties []common.Address
	for _, grant := range f.Grants() {
		parties = append(parties, grant.Spender)
		if grant.Payee != nil {
			parties = append(parties, *grant.Payee)
		}
	}
	for _, control := range f.Controls() {
		if !control.Removed {
			parties = append(parties, control.Party)
		}
	}
	return parties
}
