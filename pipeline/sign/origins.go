package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// countOrigins tells the rules what the funds of each spend may have lost already, as other assets.
// Only a default budget goes by that.
func (j *judgement) countOrigins() {
	budgets := map[common.Address][]ledger.Usage{}
	for i, spend := range j.in.Spends {
		if rules.HasDefaultBudget(j.in, spend) {
			j.in.Spends[i].Origins = j.originsOf(spend, budgets)
		}
	}
}

// originsOf returns the budgets that a spend's funds may have passed through. The ledger does not record what an exchange
// brings, so they are all that the account or its funders have exchanged from, and those that funded these in turn.
// It adds to budgets those of each account that it reads, so that a judgement's spends share one reading.
func (j *judgement) originsOf(spend rules.Spend, budgets map[common.Address][]ledger.Usage) []rules.Origin {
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
		account := accounts[next]
		if _, isRead := budgets[account]; !isRead {
			budgets[account] = j.book.Budgets(account)
		}
		anyAsset := cost.AnyAsset(account)
		for _, funder := range j.fundersOf(j.book.Usage(j.budgetOf(account, anyAsset)), anyAsset) {
			follow(funder.Account)
		}
		for _, usage := range budgets[account] {
			if usage.Exchanged().Sign() <= 0 {
				continue
			}
			count(usage)
			for _, funder := range j.fundersOf(usage, usage.Budget.Asset) {
				follow(funder.Account)
				count(j.usageOfFunder(funder.Account, usage.Budget.Asset, usage.Budget))
			}
		}
	}
	return origins
}
