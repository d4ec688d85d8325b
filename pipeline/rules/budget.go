package rules

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const spendLimit code = verdict.SpendLimit

// IsAboutBudget reports whether a finding could go if the ledger held less.
func IsAboutBudget(finding verdict.Finding) bool {
	return spendLimit.isOf(finding) || feeExcessive.isOf(finding)
}

// passedBudgets names every limit that each spend passes. An approval covers only the findings that it was shown.
func passedBudgets(in Input) (found findings) {
	for _, spend := range in.Spends {
		if isHeldToBudget(in, spend) {
			found = append(found, newBudgetCheck(in, spend).overLimit()...)
		}
	}
	return found
}

// isHeldToBudget is false for what a verdict or an allowance has reserved already, which was held to the budget then.
func isHeldToBudget(in Input, spend Spend) bool {
	return spend.Rises || in.Cover == nil && !spend.Prepaid
}

// unboundedPayouts finds what no budget can count, because the request does not say how much it is.
func unboundedPayouts(in Input) (found findings) {
	if in.Mined() != nil {
		return nil
	}
	for _, credit := range in.Credits() {
		// It is no excuse that the request acts for the recipient too, since a call that fails can name any account.
		isForAnother := credit.To != credit.Payer && (!in.IsOurs(credit.To) || inheritsLimit(in, credit.To, credit.Payer))
		if credit.Unbounded && in.IsGuarded(credit.Payer) && isForAnother && in.IsKnown(credit.To) {
			found = append(found, spendLimit.review("%s would get all that %s is owed when this is mined, which no budget can bound; "+
				"have it paid to the wallet first.", in.Name(credit.To), in.Name(credit.Payer)))
		}
	}
	for _, bound := range in.Run().Bounds {
		for _, exposure := range bound.Allowances {
			if exposure.Unlimited {
				found = append(found, spendLimit.review("Under a call that nothing describes, %s could take all the %s that %s has "+
					"when it is mined, which no budget can bound.", in.Name(exposure.Spender), exposure.Name(), in.Name(bound.From)))
			}
		}
	}
	for _, r := range in.Meaning.Readings {
		if r.IsFromFile() && isUnderstood(in, r) {
			found = append(found, unboundedDescribedCall(in, r)...)
		}
	}
	for _, offer := range in.UnreadOffers() {
		found = append(found, spendLimit.review("The request has %s, so no budget can bound what it takes.", offer))
	}
	return found
}

// unboundedDescribedCall finds what a run cannot show of a call that passes on a file's words.
func unboundedDescribedCall(in Input, r job.Reading) findings {
	drivesOurs := func(bound job.Bound) bool { return bound.DrivesOurs }
	switch {
	case mayDrawUnseen(in, r):
		return findings{spendLimit.review("Only a descriptor describes the call to %s, which can be given an allowance "+
			"on any token before it is mined, so no budget can bound it.", in.Name(*r.To)).WithTrustIn(verdict.TrustContract, r.To)}
	case in.NeedsBound(r) && slices.ContainsFunc(in.BoundsOf(r), drivesOurs):
		return findings{spendLimit.review("Only a descriptor describes the call to %s, which has one of your accounts act "+
			"on terms that are not read, so no budget can bound it.", in.Name(*r.To))}
	default:
		return nil
	}
}

// budgetCheck holds one spend to its limits.
type budgetCheck struct {
	in    Input
	spend Spend
	// leaves is a part of the messages, such as "would leave trader (0x…)".
	leaves string
}

func newBudgetCheck(in Input, spend Spend) budgetCheck {
	check := budgetCheck{in: in, spend: spend, leaves: "would leave "}
	if in.IsOut() {
		check.leaves = "leaves "
	} else if len(spend.Allowances) > 0 {
		check.leaves = "could leave "
	}
	check.leaves += in.Name(spend.Account)
	return check
}

// inOneDay starts a message about a daily budget.
func (c budgetCheck) inOneDay() string {
	return fmt.Sprintf("With this, %s %s within 24 hours", c.spend.Quantity(c.spend.Counted), c.leaves)
}

func (c budgetCheck) overLimit() (found findings) {
	spend := c.spend
	limit, _ := c.in.Policy.LimitOn(c.in.Network, spend.Account, spend.Asset)
	unit := verdict.Token{Asset: spend.Asset, Symbol: spend.Symbol}.Name()
	if exceeds(spend.Counted, limit.HardCap, spend.Token) {
		// No approval lifts it, so the lesser limits no longer matter.
		return findings{spendLimit.reject("%s, over its hard cap of %s %s.%s",
			c.inOneDay(), limit.HardCap, unit, reservationsIn(c.in, spend.Count, spend.Token))}
	}
	if exceeds(spend.Amount, limit.PerRequest, spend.Token) {
		found = append(found, spendLimit.review("%s %s at once, over its limit of %s %s for one request.",
			spend.Quantity(spend.Amount), c.leaves, limit.PerRequest, unit))
	}
	if exceeds(spend.Counted, limit.PerDay, spend.Token) {
		found = append(found, spendLimit.review("%s, over its limit of %s %s.%s",
			c.inOneDay(), limit.PerDay, unit, reservationsIn(c.in, spend.Count, spend.Token)))
	}
	if HasDefaultBudget(c.in, spend) {
		found = append(found, c.overDefaultBudget()...)
	}
	return found
}

// exceeds reports whether an amount is over a bound that is set. A bound on a
// token that does not tell its decimals cannot be kept, and so counts as passed.
func exceeds(amount verdict.Amount, bound verdict.DecimalAmount, token verdict.Token) bool {
	if bound == "" {
		return false
	}
	units, ok := bound.Units(token)
	return !ok || amount.Rat().Cmp(units) > 0
}

func floorOf(r *big.Rat) verdict.Amount {
	return verdict.NewAmount(new(big.Int).Quo(r.Num(), r.Denom()))
}

// reservationsIn says how much of a budget has not left yet, and what holds it. It gives nothing, or a sentence after a space.
func reservationsIn(in Input, count Count, token verdict.Token) string {
	if count.Reserved.Sign() == 0 {
		return ""
	}
	sentence := fmt.Sprintf(" Of that, %s is reserved for earlier requests", token.Quantity(count.Reserved))
	spenders := slices.SortedFunc(maps.Keys(count.Allowed), common.Address.Cmp)
	if len(spenders) > 0 {
		return fmt.Sprintf("%s, such as an allowance for %s, for as long as that stands.", sentence, in.Name(spenders[0]))
	}
	if id := count.Largest(); id != "" {
		return fmt.Sprintf("%s, such as the verdict %s.", sentence, id)
	}
	return sentence + "."
}
