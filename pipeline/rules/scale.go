package rules

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const amountScale code = "amount-scale"

// fewestLostDigits is the power of ten from which a gap to a bound is taken for a slip of the decimals.
const fewestLostDigits = 6

// mistakenScale names a slip of the decimals, which often also makes a call revert.
func mistakenScale(in Input) (found findings) {
	if in.Expect == nil {
		return wholeBalances(in)
	}
	for _, t := range in.DirectTransfers() {
		found = append(found, scaleAgainst(in.Expect.Out, t.Token, t.Amount)...)
	}
	for _, exchange := range in.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if outlay.Most != nil {
				found = append(found, scaleAgainst(in.Expect.Out, outlay.Token, *outlay.Most)...)
			}
		}
		for _, receipt := range exchange.Gets {
			found = append(found, oversizedReceipt(in, receipt)...)
		}
	}
	for _, grant := range in.Grants() {
		found = append(found, scaleAgainst(in.Expect.Approvals, grant.Token, grant.Amount)...)
	}
	return found
}

// wholeBalances finds a transfer of nearly all that an account holds, where no limit and no expectation says what was meant.
// It only informs, since honest sweeps are common, and with no limit the default budget stops anything over a quarter.
func wholeBalances(in Input) (found findings) {
	for _, t := range in.DirectTransfers() {
		_, isLimited := in.Policy.LimitOn(in.Network, t.From, t.Asset)
		held, _ := in.Run().Holding(t.From, t.Token)
		isMostOfIt := t.Amount.Cmp(held.Before.Share(9, 10)) > 0 && t.Amount.Cmp(held.Before) <= 0
		if t.TokenID == nil && in.IsGuarded(t.From) && !in.IsOurs(t.To) && !isLimited && isMostOfIt {
			found = append(found, amountScale.note(
				"%s is all or nearly all that the wallet holds; if that is meant, state it in expect.", t.Quantity(t.Amount)))
		}
	}
	return found
}

// scaleAgainst looks for an exact power of ten. A bound may well be ten or a thousand times the amount, but hardly a million.
func scaleAgainst(entries []verdict.Expected, token verdict.Token, amount verdict.Amount) (found findings) {
	for _, entry := range entries {
		meant, ok := entry.Max.Units(token)
		if entry.Asset != token.Asset || token.TokenID != nil || !ok || meant.Sign() == 0 || amount.Sign() == 0 {
			continue
		}
		ratio := new(big.Rat).Quo(amount.Rat(), meant)
		var relation string
		if more := powerOfTen(ratio); more > 0 {
			relation = fmt.Sprintf("10^%d times", more)
		} else if less := powerOfTen(new(big.Rat).Inv(ratio)); less >= fewestLostDigits {
			relation = fmt.Sprintf("10^%d times less than", less)
		}
		if relation != "" {
			found = findings{wrongScale(token, amount, relation, entry.Max)}
		} else if amount.Rat().Cmp(meant) <= 0 {
			// This entry allows the amount.
			return nil
		}
	}
	return found
}

// oversizedReceipt explains a call that fails because it asks for far more than was meant to arrive.
// One that succeeds is left alone, since more than a minimum is welcome.
func oversizedReceipt(in Input, receipt job.Receipt) findings {
	if in.Run().Revert == "" || receipt.TokenID != nil {
		return nil
	}
	for _, entry := range in.Expect.In {
		meant, ok := entry.Min.Units(receipt.Token)
		if entry.Asset != receipt.Asset || !ok || meant.Sign() == 0 {
			continue
		}
		if more := powerOfTen(new(big.Rat).Quo(receipt.Least.Rat(), meant)); more >= fewestLostDigits {
			return findings{wrongScale(receipt.Token, receipt.Least, fmt.Sprintf("10^%d times", more), entry.Min)}
		}
	}
	return nil
}

func wrongScale(token verdict.Token, amount verdict.Amount, relation string, meant verdict.DecimalAmount) verdict.Finding {
	return amountScale.reject(
		"The amount is %s, which is %s the %s %s that was meant; the token has %d decimals, so work the amount out again.",
		token.Quantity(amount), relation, meant, token.Name(), *token.Decimals)
}

// powerOfTen returns k if r is 10^k, and otherwise 0.
func powerOfTen(r *big.Rat) int {
	digits := r.RatString()
	if strings.TrimRight(digits, "0") != "1" {
		return 0
	}
	return len(digits) - 1
}
