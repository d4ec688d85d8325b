package request

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// spendingDays is how many days of spending are shown by default, with today.
const spendingDays = 30

// ParseWalletQuery reads a question that may name a wallet, and nothing else.
func ParseWalletQuery(input []byte, c Context) (*common.Address, error) {
	obj, err := parseObject(input)
	if err != nil {
		return nil, err
	}
	wallet := optional(obj, c.asWallet, "wallet")
	obj.finish()
	return wallet, obj.err()
}

// ParseSpendingFilter reads a filter of spending from a JSON object.
func ParseSpendingFilter(input []byte, c Context) (verdict.SpendingFilter, error) {
	obj, err := parseObject(input)
	if err != nil {
		return verdict.SpendingFilter{}, err
	}
	filter := verdict.SpendingFilter{
		Wallet:  optional(obj, c.asWallet, "wallet"),
		ChainID: orZero(readChain(obj, c.Chains)),
		Agent:   orZero(optional(obj, asAgentName, "agent")),
		Since:   orZero(optional(obj, asTime, "since")),
		Until:   orZero(optional(obj, asTime, "until")),
		By:      orZero(optional(obj, inString(parseGroupings), "by")),
	}
	if filter.By == nil {
		filter.By = verdict.Groupings
	}
	if filter.Since.IsZero() {
		const day = 24 * time.Hour
		filter.Since = cmp.Or(filter.Until, time.Now()).Add(-time.Nanosecond).Truncate(day).Add(-(spendingDays - 1) * day)
	}
	if !filter.Until.IsZero() && !filter.Until.After(filter.Since) {
		obj.failf("until", "it must be after since")
	}
	obj.finish()
	return filter, obj.err()
}

func parseGroupings(text string) ([]verdict.Grouping, error) {
	var groupings []verdict.Grouping
	for name := range strings.SplitSeq(text, ",") {
		by := verdict.Grouping(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(verdict.Groupings, by) {
			return nil, fmt.Errorf("%s is not day, wallet, agent or counterparty", verdict.Quote(name))
		}
		groupings = append(groupings, by)
	}
	return groupings, nil
}
