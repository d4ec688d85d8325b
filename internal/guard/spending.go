package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// watcherLag is how far behind the present the record of a watcher that keeps up can be.
const watcherLag = time.Minute

// Spending returns what really left and arrived, of the wallets that the caller may see. It asks no node.
func (g *Service) Spending(ctx context.Context, filter verdict.SpendingFilter) (verdict.Spending, error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(filter.Wallet); err != nil {
		return verdict.Spending{}, err
	}
	answer := verdict.Spending{Since: filter.Since.UTC().Truncate(time.Second), Until: filter.Until.UTC().Truncate(time.Second)}
	filter.Since = answer.Since
	err := g.store.View(func(view store.View) error {
		lines, err := view.Spending(filter, scope.Allows)
		if err != nil {
			return err
		}
		answer.Items, err = g.spendingRows(view, filter, lines)
		if err != nil {
			return err
		}
		answer.Unwatched, err = g.unwatched(view, filter, scope)
		return err
	})
	if errors.Is(err, store.ErrTooManyLines) {
		cause := fmt.Errorf("the answer has over %d rows; ask for a shorter time, one wallet or fewer groupings", store.MaxSpendingLines)
		return answer, &request.Error{Cause: cause}
	}
	return answer, err
}

// spendingRows puts the newest day first, and then what cost most.
func (g *Service) spendingRows(
	view store.View, filter verdict.SpendingFilter, sums map[store.Line]store.Sums,
) ([]verdict.SpendingRow, error) {
	type entry struct {
		store.Line
		store.Sums
	}
	entries := make([]*entry, 0, len(sums))
	for line, total := range sums {
		entries = append(entries, &entry{line, total})
	}
	slices.SortFunc(entries, func(a, b *entry) int {
		if order := cmp.Or(cmp.Compare(b.Day, a.Day), a.Wallet.Cmp(b.Wallet), cmp.Compare(a.Agent, b.Agent)); order != 0 {
			return order
		}
		return cmp.Or(b.OutDollars.Cmp(a.OutDollars), cmp.Compare(a.ChainID, b.ChainID),
			a.Asset.Address().Cmp(b.Asset.Address()), a.Counterparty.Cmp(b.Counterparty))
	})
	current := g.Policy()
	tokens := map[store.Line]verdict.Token{}
	rows := make([]verdict.SpendingRow, len(entries))
	for i, e := range entries {
		asset := store.Line{ChainID: e.ChainID, Asset: e.Asset}
		token, isRead := tokens[asset]
		if !isRead {
			var err error
			token, err = view.MovedToken(e.ChainID, e.Asset)
			if err != nil {
				return nil, err
			}
			tokens[asset] = token
		}
		rows[i] = g.spendingRow(current, filter, e.Line, e.Sums, token)
	}
	return rows, nil
}

func (g *Service) spendingRow(
	current *policy.Policy, filter verdict.SpendingFilter, line store.Line, sums store.Sums, token verdict.Token,
) verdict.SpendingRow {
	row := verdict.SpendingRow{
		Agent: line.Agent, ChainID: line.ChainID, Chain: strconv.FormatUint(line.ChainID, 10), Asset: line.Asset, Unit: token.Unit(),
		In: token.Whole(sums.In), Out: token.Whole(sums.Out), Fees: token.Whole(sums.Fees),
		Movements: sums.Movements, Unpriced: sums.Unpriced,
	}
	if sums.Unpriced < sums.Movements {
		row.InUSD = verdict.Dollar.Whole(sums.InDollars)
		row.OutUSD = verdict.Dollar.Whole(sums.OutDollars)
		row.FeesUSD = verdict.Dollar.Whole(sums.FeesDollars)
	}
	if filter.Groups(verdict.ByDay) {
		row.Day = line.Date().Format(time.DateOnly)
	}
	if filter.Groups(verdict.ByWallet) {
		party, _ := current.Wallet(line.ChainID, line.Wallet)
		row.Wallet = &line.Wallet
		row.WalletName = party.Name
	}
	if line.Counterparty != (common.Address{}) {
		row.Counterparty = &line.Counterparty
	}
	// The books outlive the config, which may no longer have the chain.
	if network := g.chains.ByID(line.ChainID); network != nil {
		row.Chain = network.Name
		if row.Counterparty != nil {
			row.CounterpartyName = current.For(line.ChainID, line.Wallet).Name(network, line.Counterparty)
		}
	}
	return row
}

// unwatched returns the parts of the filter's time that lie outside the spans of each wallet that it selects.
func (g *Service) unwatched(view store.View, filter verdict.SpendingFilter, scope Scope) ([]verdict.Unwatched, error) {
	wallets := g.Policy().Wallets
	if filter.Wallet != nil {
		wallets = slices.DeleteFunc(slices.Clone(wallets), func(party policy.Party) bool { return party.Address != *filter.Wallet })
		if len(wallets) == 0 {
			// An address that is not in the config may have been once.
			wallets = policy.Parties{{Address: *filter.Wallet}}
		}
	}
	periods := []verdict.Unwatched{}
	for _, party := range wallets {
		for _, network := range g.chains {
			if !scope.Allows(party.Address) || !party.On(network.ID) || filter.ChainID != 0 && filter.ChainID != network.ID {
				continue
			}
			spans, err := view.Spans(network.ID, party.Address)
			if err != nil {
				return nil, err
			}
			template := verdict.Unwatched{Wallet: party.Address, WalletName: party.Name, ChainID: network.ID, Chain: network.Name}
			periods = append(periods, outside(spans, filter, g.clock.Now(), template)...)
		}
	}
	return periods, nil
}

// outside returns a copy of the template for each period that no span covers.
func outside(spans []store.Span, filter verdict.SpendingFilter, now time.Time, template verdict.Unwatched) (periods []verdict.Unwatched) {
	end := now
	if !filter.Until.IsZero() && filter.Until.Before(now) {
		end = filter.Until
	}
	next := filter.Since
	add := func(to time.Time) {
		if to.After(end) {
			to = end
		}
		template.From = next.UTC()
		template.To = to.UTC().Truncate(time.Second)
		if template.To.After(template.From) {
			periods = append(periods, template)
		}
	}
	for _, span := range spans {
		if span.To.After(span.From) {
			add(span.From)
		}
		if span.To.After(span.From) && span.To.After(next) {
			next = span.To
		}
	}
	isKeepingUp := len(spans) > 0 && now.Sub(spans[len(spans)-1].To) < watcherLag
	if isKeepingUp {
		add(spans[len(spans)-1].From)
	} else {
		add(end)
	}
	return periods
}
