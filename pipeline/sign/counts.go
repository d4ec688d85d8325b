package sign

import (
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// count tells the rules what a budget holds now that the request's own amount is in it.
func (j *judgement) count(own verdict.Amount, before ledger.Usage) rules.Count {
	after := j.usageIn(j.book, before.Budget)
	asJudged := after
	if j.sureUse != nil {
		asJudged = j.usageIn(j.sureUse, before.Budget)
	}
	// Reserved is what other requests hold. A rival for the same nonce shares this request's reservation, so that part is left out.
	return rules.Count{
		Counted:   after.Counted(),
		Reserved:  before.Reserved.Min(after.Reserved.Minus(own)).Max(verdict.Amount{}),
		Base:      before.Base,
		Rises:     asJudged.Counted().Cmp(before.Counted()) > 0,
		LossRises: asJudged.Lost().Cmp(before.Lost()) > 0,
		Unlost:    after.Exchanged(),
		Gone:      before.SpentRecovered,
		Bought:    before.Bought,
		Price:     before.Price,
		Allowed:   before.Allowances,
		Largest:   func() string { return j.view.Ledger(j.in.Now).LargestReserver(before.Budget) },
		FreedAt:   j.freedAt(before.Budget),
	}
}

func (j *judgement) freedAt(budget ledger.Budget) func(verdict.Amount) time.Time {
	return func(amount verdict.Amount) time.Time { return j.view.Ledger(j.in.Now).FreedAt(budget, amount) }
}

// countSpend also notes what the account holds, which the next default budget goes by.
func (j *judgement) countSpend(spend cost.Spend, before ledger.Usage) rules.Spend {
	counted := rules.Spend{Spend: spend, Count: j.count(spend.Amount, before)}
	counted.Funders = j.fundersOf(before, spend.Asset)
	for i, funder := range counted.Funders {
		if limit := j.in.Policy.LimitOnEitherForm(j.in.Network, funder.Account, spend.Asset); limit.IsDaily() {
			counted.Funders[i].UsedOfLimit = j.usageIn(j.book, j.budgetOf(funder.Account, limit.Asset)).Counted()
		}
	}
	for _, amount := range before.Inflows {
		counted.Funded = counted.Funded.Plus(amount)
	}
	description := ledger.Description{Budget: before.Budget, Token: spend.Token, Base: before.Base, Price: before.Price}
	if spend.Balance != nil && spend.Direct.Sign() > 0 {
		description.Base = counted.Holdings()
	}
	j.book.Describe(description)
	return counted
}

func (j *judgement) countFee(fee verdict.Amount, before ledger.Usage) {
	j.in.Fees = j.count(fee, before)
	if before.Token.Symbol == "" {
		j.book.Describe(ledger.Description{Budget: before.Budget, Token: j.in.Network.NativeToken()})
	}
}

// fundersOf follows the funds of a budget back through the operator's other accounts, as they would leave in the form of an asset.
func (j *judgement) fundersOf(usage ledger.Usage, asset verdict.Asset) []rules.Funder {
	var funders []rules.Funder
	for queue := []ledger.Usage{usage}; len(queue) > 0; queue = queue[1:] {
		inflows := queue[0].Inflows
		for _, account := range slices.SortedFunc(maps.Keys(inflows), common.Address.Cmp) {
			if account == usage.Budget.Account {
				continue
			}
			if i := slices.IndexFunc(funders, func(funder rules.Funder) bool { return funder.Account == account }); i >= 0 {
				funders[i].Passed = funders[i].Passed.Plus(inflows[account])
				continue
			}
			theirs := j.usageOfFunder(account, asset, usage.Budget)
			funder := rules.Funder{Account: account, Passed: inflows[account], Counted: theirs.Counted(), Base: theirs.Base}
			funder.Unlost = theirs.Exchanged()
			funders = append(funders, funder)
			queue = append(queue, theirs)
		}
	}
	return funders
}
