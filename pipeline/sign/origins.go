package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// countOrigins tells the rules what the funds of each spend may have lost already, as other assets.
// Only a default budget goes by that.
func (j *judgement) countOrigins() {
	for i, spend := range j.in.Spends {
		if rules.HasDefaultBudget(j.in, spend) {
			j.in.Spends[i].Origins = j.originsOf(spend)
		}
	}
}

// originsOf returns the budgets that a spend's funds may have passed through. The ledger does not record what an exchange
// brings, so they are all that the account or its funders have exchanged from, and those that funded these in turn.
func (j *judgement) originsOf(spend rules.Spend) []rules.Origin {
	var origins []rules.Origin
	isCounted := map[ledger.Budget]bool{j.budgetOf(spend.Account, spend.Budget): true}
	accounts := []common.Address{spend.Account}
	follow := func(account common.Address) {
		if !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	count := func(usage ledger.Usage) {
		if !isCounted[usage.Budget] {
			isCounted[usage.Budget] = true
			origins = append(origins, rules.Origin{Lost: usage.Lost(), Base: usage.Base})
		}
	}
	for _, funder := range spend.Funders {
		follow(funder.Account)
	}
	for next := 0; next < len(accounts); next++ {
		for _, usage := range j.book.Budgets(accounts[next]) {
			if usage.Exchanged().Sign() <= 0 {
				continue
			}
			count(usage)
			for _, funder := range j.fundersOf(usage) {
				follow(funder.Account)
				count(j.book.Usage(budgetOfAnother(usage.Budget, funder.Account)))
			}
		}
	}
	return origins
}
