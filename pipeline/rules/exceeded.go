package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

// Exceeded returns the limits that stop a request, and what is left of each.
// It decides nothing, and gives nothing unless a finding objects.
func Exceeded(in Input, found []verdict.Finding) []verdict.ExceededLimit {
	const maxLimits = 10
	if in.Source.IsWatcher() {
		return nil
	}
	var limits []measuredLimit
	if objectsWith(found, spendLimit) {
		limits = append(limitsOnAssets(in), limitsInDollars(in)...)
	}
	if objectsWith(found, feeExcessive) {
		limits = append(limits, limitsOnFees(in)...)
	}
	var exceeded []verdict.ExceededLimit
	for _, limit := range limits {
		if limit.after.Sign() < 0 && !isOnlyNoted(in, limit.ExceededLimit) {
			exceeded = append(exceeded, limit.ExceededLimit)
		}
	}
	return exceeded[:min(len(exceeded), maxLimits)]
}

// BudgetsAfter returns what an approval would leave of each daily and weekly limit that a request counts against.
// It gives nothing unless the request is one that someone waits to have approved.
func BudgetsAfter(in Input, decision verdict.Decision) []verdict.BudgetAfter {
	if decision != verdict.Review || in.DryRun || !in.Source.CanAuthorise() {
		return nil
	}
	var budgets []verdict.BudgetAfter
	for _, l := range slices.Concat(limitsOnAssets(in), limitsInDollars(in), limitsOnFees(in)) {
		if l.Period == verdict.PerRequest {
			continue
		}
		budgets = append(budgets, verdict.BudgetAfter{
			Wallet: l.Wallet, Kind: l.Kind, Token: l.Token, Period: l.Period, Hard: l.Hard, Limit: l.Limit,
			Needed: l.Needed, Left: l.after,
		})
	}
	return budgets
}

func objectsWith(found findings, c code) bool {
	return slices.ContainsFunc(found, func(f verdict.Finding) bool { return c.isOf(f) && f.Severity != verdict.SeverityNote })
}

// isOnlyNoted reports whether the policy has made a note of going over a limit.
func isOnlyNoted(in Input, limit verdict.ExceededLimit) bool {
	return !limit.Hard && isMadeNote(in.Policy, limit.Kind)
}

// isMadeNote reports whether the policy has made a note of the finding about a kind of limit.
func isMadeNote(current *policy.Policy, kind verdict.LimitKind) bool {
	c := spendLimit
	if kind == verdict.FeeLimit {
		c = feeExcessive
	}
	return current.Severity[string(c)] == verdict.SeverityNote
}

// measuredLimit is a limit that a request counts against, whether or not it fits.
type measuredLimit struct {
	verdict.ExceededLimit
	// after is what the request would leave of the limit. It is negative if the request is over it.
	after verdict.Amount
}

// meter holds one request to the limits on one thing that it spends, and collects them.
type meter struct {
	// template has the wallet, the kind and the token, and what the request needs.
	template verdict.ExceededLimit
	limits   []measuredLimit
}

// tally is what counts over a period, with the request in it.
type tally struct {
	period  verdict.Period
	counted verdict.Amount
	// freedAt is nil if it cannot be known when any of it stops counting.
	freedAt func(verdict.Amount) time.Time
}

// alone is the tally for a limit on one request.
func (m *meter) alone() tally { return tally{period: verdict.PerRequest, counted: m.template.Needed} }

// check takes a limit in base units.
func (m *meter) check(t tally, bound verdict.Amount, isHard bool) {
	excess := t.counted.Minus(bound)
	limit := m.template
	limit.Period = t.period
	limit.Hard = isHard
	limit.Limit = bound
	limit.Left = limit.Needed.Minus(excess).Max(verdict.Amount{})
	if excess.Sign() > 0 && t.freedAt != nil && limit.Needed.Cmp(bound) <= 0 {
		limit.FitsAt = t.freedAt(excess)
	}
	m.limits = append(m.limits, measuredLimit{ExceededLimit: limit, after: bound.Minus(t.counted)})
}

// checkWritten takes a limit as the policy has it. It passes over one that is not set, or is on a token that tells no decimals.
func (m *meter) checkWritten(t tally, bound verdict.DecimalAmount, isHard bool) {
	unit := verdict.Dollar
	if m.template.Token != nil {
		unit = *m.template.Token
	}
	if units, isSet := bound.Units(unit); isSet {
		m.check(t, floorOf(units), isHard)
	}
}

const (
	softLimit = false
	hardCap   = true
)

func limitsOnAssets(in Input) (limits []measuredLimit) {
	for _, spend := range in.Spends {
		if !isHeldToBudget(in, spend) {
			continue
		}
		limit, _ := in.Policy.LimitOn(in.Network, spend.Account, spend.Asset)
		m := meter{template: verdict.ExceededLimit{
			Wallet: spend.Account, Kind: verdict.AssetLimit, Token: new(spend.Token), Needed: spend.Amount,
		}}
		day := tally{period: verdict.PerDay, counted: spend.Counted, freedAt: spend.FreedAt}
		m.checkWritten(day, limit.HardCap, hardCap)
		m.checkWritten(m.alone(), limit.PerRequest, softLimit)
		m.checkWritten(day, limit.PerDay, softLimit)
		limits = append(limits, m.limits...)
		if HasDefaultBudget(in, spend) {
			check := newBudgetCheck(in, spend)
			limits = append(limits, check.defaultLimit()...)
		}
	}
	return limits
}

// defaultLimit leaves out an NFT and a vault's shares, whose default is no amount of their own.
func (c budgetCheck) defaultLimit() []measuredLimit {
	spend := c.spend
	if spend.Direct.Sign() <= 0 || spend.TokenID != nil || spend.Balance == nil {
		return nil
	}
	budget := c.defaultBudget()
	day := tally{period: verdict.PerDay, counted: budget.lost, freedAt: c.defaultFreedAt()}
	m := meter{template: verdict.ExceededLimit{
		Wallet: spend.Account, Kind: verdict.DefaultLimit, Token: new(spend.Token), Needed: spend.Loss(),
	}}
	m.check(day, budget.most().Max(verdict.Amount{}), softLimit)
	return m.limits
}

// defaultFreedAt is like the FreedAt of a Count, for the default budget. It is nil if that moves
// in ways that cannot be dated, as it does with trades or funds from another wallet in it.
func (c budgetCheck) defaultFreedAt() func(verdict.Amount) time.Time {
	spend := c.spend
	if !spend.Unlost.IsZero() || !spend.Bought.IsZero() || !spend.Funded.IsZero() || len(spend.Origins) > 0 {
		return nil
	}
	// What stops counting also leaves the holdings that the budget is a quarter of, so a third more has to.
	return func(excess verdict.Amount) time.Time {
		return spend.FreedAt(excess.Share(defaultParts, 1).OverRoundedUp(verdict.AmountOf(defaultParts - 1)))
	}
}

func limitsInDollars(in Input) (limits []measuredLimit) {
	for _, account := range slices.SortedFunc(maps.Keys(in.Dollars), common.Address.Cmp) {
		loss, adds := dollarLoss(in, account)
		if !adds {
			continue
		}
		limit, _ := in.Policy.DollarLimitOn(account)
		count := in.Dollars[account]
		m := meter{template: verdict.ExceededLimit{Wallet: account, Kind: verdict.DollarLimit, Needed: loss}}
		day := tally{period: verdict.PerDay, counted: count.Day, freedAt: count.DayFreedAt}
		week := tally{period: verdict.PerWeek, counted: count.Week, freedAt: count.WeekFreedAt}
		m.checkWritten(day, limit.HardCap, hardCap)
		m.checkWritten(m.alone(), limit.PerRequest, softLimit)
		m.checkWritten(day, limit.PerDay, softLimit)
		m.checkWritten(week, limit.PerWeek, softLimit)
		limits = append(limits, m.limits...)
	}
	return limits
}

func limitsOnFees(in Input) []measuredLimit {
	fee := in.Run().Fee
	if fee == nil || in.Wallet() == nil {
		return nil
	}
	m := meter{template: verdict.ExceededLimit{
		Wallet: *in.Wallet(), Kind: verdict.FeeLimit, Token: new(in.Network.NativeToken()), Needed: fee.Max,
	}}
	soft, hard := feeCaps(in)
	m.check(m.alone(), floorOf(hard), hardCap)
	if !isDeployment(in) {
		m.check(m.alone(), floorOf(soft), softLimit)
	}
	if isHeldToFeeBudget(in) {
		m.template.Needed = cost.Fee(in.Facts)
		day := tally{period: verdict.PerDay, counted: in.Fees.Counted, freedAt: in.Fees.FreedAt}
		m.checkWritten(day, in.Policy.FeeCapOn(in.Network).Daily(), softLimit)
	}
	return m.limits
}
