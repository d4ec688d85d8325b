package store

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const secondsInDay = 24 * 60 * 60

// daysInPeriod is the span of the longer totals.
// Where few payees are paid twice in a day, the daily ones are nearly as many as the payments.
const daysInPeriod = 32

// MaxSpendingLines bounds one answer, which is held in memory.
const MaxSpendingLines = 100_000

// ErrTooManyLines reports a question about spending whose answer would be over MaxSpendingLines.
var ErrTooManyLines = errors.New("the answer has too many rows")

// Line says what a total adds up. What it is not told apart by is left at zero.
type Line struct {
	// Day counts the days since 1970.
	Day          uint64
	Wallet       common.Address
	ChainID      uint64
	Asset        verdict.Asset
	Counterparty common.Address
	Agent        string
}

// Date returns the start of the line's day.
func (l Line) Date() time.Time { return time.Unix(int64(l.Day)*secondsInDay, 0).UTC() }

func lineOf(block MovedBlock, m Movement) Line {
	return Line{
		Day: block.Time / secondsInDay, Wallet: m.Wallet, ChainID: block.ChainID, Asset: m.Asset,
		Counterparty: m.Counterparty, Agent: m.Agent,
	}
}

func (l Line) key(table byte) []byte {
	key := slices.Concat([]byte{table}, numberKey(l.Day), l.Wallet[:], numberKey(l.ChainID), l.Asset[:])
	if table != dayTotalsTable {
		key = append(key, l.Counterparty[:]...)
	}
	return append(key, l.Agent...)
}

func (l Line) periodKey() []byte {
	l.Day -= l.Day % daysInPeriod
	return l.key(periodTotalsTable)
}

// lineAt takes apart what key joined.
func lineAt(key []byte) (line Line) {
	const numberSize = 8
	rest := bytes.NewBuffer(key[1:])
	line.Day = numberOf(rest.Next(numberSize))
	line.Wallet = common.Address(rest.Next(common.AddressLength))
	line.ChainID = numberOf(rest.Next(numberSize))
	line.Asset = verdict.Asset(rest.Next(common.AddressLength))
	if key[0] != dayTotalsTable {
		line.Counterparty = common.Address(rest.Next(common.AddressLength))
	}
	line.Agent = rest.String()
	return line
}

// Sums adds up movements, in base units and in millionths of a dollar.
type Sums struct {
	In          verdict.Amount `json:"in,omitzero"`
	Out         verdict.Amount `json:"out,omitzero"`
	Fees        verdict.Amount `json:"fees,omitzero"`
	InDollars   verdict.Amount `json:"inUsd,omitzero"`
	OutDollars  verdict.Amount `json:"outUsd,omitzero"`
	FeesDollars verdict.Amount `json:"feesUsd,omitzero"`
	Movements   int64          `json:"n"`
	Unpriced    int64          `json:"unpriced,omitzero"`
}

func sumsOf(m Movement) Sums {
	sums := Sums{Movements: 1}
	var dollars verdict.Amount
	if m.Dollars == nil {
		sums.Unpriced = 1
	} else {
		dollars = *m.Dollars
	}
	switch m.Direction {
	case In:
		sums.In = m.Amount
		sums.InDollars = dollars
	case Out:
		sums.Out = m.Amount
		sums.OutDollars = dollars
	case Fee:
		sums.Fees = m.Amount
		sums.FeesDollars = dollars
	}
	return sums
}

func (s *Sums) amounts() [6]*verdict.Amount {
	return [6]*verdict.Amount{&s.In, &s.Out, &s.Fees, &s.InDollars, &s.OutDollars, &s.FeesDollars}
}

func (s Sums) plus(other Sums) Sums {
	own := s.amounts()
	for i, added := range other.amounts() {
		if !added.IsZero() {
			*own[i] = own[i].Plus(*added)
		}
	}
	s.Movements += other.Movements
	s.Unpriced += other.Unpriced
	return s
}

func (s Sums) negated() Sums {
	for _, amount := range s.amounts() {
		*amount = amount.Neg()
	}
	s.Movements = -s.Movements
	s.Unpriced = -s.Unpriced
	return s
}

// spendingTally gathers the answer to one question.
type spendingTally struct {
	view    View
	filter  verdict.SpendingFilter
	allows  func(common.Address) bool
	byLines map[Line]Sums
}

// Spending adds up the movements that a filter selects, of the wallets that are allowed.
// Whole days are read from their totals, so only a part of a day at either end costs as much as it has movements.
func (v View) Spending(filter verdict.SpendingFilter, allows func(common.Address) bool) (map[Line]Sums, error) {
	t := spendingTally{view: v, filter: filter, allows: allows, byLines: map[Line]Sums{}}
	since := uint64(max(filter.Since.Unix(), 0))
	until := uint64(math.MaxInt64)
	if !filter.Until.IsZero() {
		until = uint64(max(filter.Until.Unix(), 0))
	}
	firstDay := (since + secondsInDay - 1) / secondsInDay
	endDay := until / secondsInDay
	if firstDay > endDay {
		return t.byLines, t.addBlocks(since, until)
	}
	if err := t.addDays(firstDay, endDay); err != nil {
		return nil, err
	}
	return t.byLines, errors.Join(t.addBlocks(since, firstDay*secondsInDay), t.addBlocks(endDay*secondsInDay, until))
}

// addDays adds the days from first up to, but without, end.
func (t spendingTally) addDays(first, end uint64) error {
	if !t.filter.Groups(verdict.ByCounterparty) {
		return t.addTotals(dayTotalsTable, first, end)
	}
	periodsStart := (first + daysInPeriod - 1) / daysInPeriod * daysInPeriod
	periodsEnd := end / daysInPeriod * daysInPeriod
	if t.filter.Groups(verdict.ByDay) || periodsStart >= periodsEnd {
		return t.addTotals(partyTotalsTable, first, end)
	}
	return cmp.Or(
		t.addTotals(partyTotalsTable, first, periodsStart),
		t.addTotals(periodTotalsTable, periodsStart, periodsEnd),
		t.addTotals(partyTotalsTable, periodsEnd, end),
	)
}

// addTotals adds those of a table that are filed under the days from first up to, but without, end.
func (t spendingTally) addTotals(table byte, first, end uint64) error {
	limit := append([]byte{table}, numberKey(end)...)
	cursor := t.view.spending().Cursor()
	for key, value := cursor.Seek(append([]byte{table}, numberKey(first)...)); isBefore(key, limit); key, value = cursor.Next() {
		line := lineAt(key)
		if !t.selects(line) {
			continue
		}
		var sums Sums
		if err := json.Unmarshal(value, &sums); err != nil {
			return err
		}
		if err := t.add(line, sums); err != nil {
			return err
		}
	}
	return nil
}

func isBefore(key, limit []byte) bool { return key != nil && bytes.Compare(key, limit) < 0 }

// addBlocks adds the blocks of every chain that are dated from since up to, but without, until.
func (t spendingTally) addBlocks(since, until uint64) error {
	cursor := t.view.spending().Cursor()
	key, value := cursor.Seek([]byte{movedTable})
	for isBefore(key, []byte{movedTable + 1}) {
		chainID := numberOf(key[1:])
		first := chainKey(movedTable, chainID, numberKey(since))
		switch {
		case isBefore(key, first):
			key, value = cursor.Seek(first)
		case isBefore(key, chainKey(movedTable, chainID, numberKey(until))):
			if err := t.addBlock(value); err != nil {
				return err
			}
			key, value = cursor.Next()
		default:
			key, value = cursor.Seek(chainKey(movedTable, chainID, numberKey(math.MaxUint64)))
		}
	}
	return nil
}

func (t spendingTally) addBlock(record []byte) error {
	var block MovedBlock
	if err := json.Unmarshal(record, &block); err != nil {
		return err
	}
	for _, movement := range block.Movements {
		line := lineOf(block, movement)
		if !t.selects(line) {
			continue
		}
		if err := t.add(line, sumsOf(movement)); err != nil {
			return err
		}
	}
	return nil
}

func (t spendingTally) selects(line Line) bool {
	isOtherWallet := t.filter.Wallet != nil && *t.filter.Wallet != line.Wallet
	isOtherChain := t.filter.ChainID != 0 && t.filter.ChainID != line.ChainID
	isOtherAgent := t.filter.Agent != "" && t.filter.Agent != line.Agent
	return !isOtherWallet && !isOtherChain && !isOtherAgent && t.allows(line.Wallet)
}

func (t spendingTally) add(line Line, sums Sums) error {
	grouped := Line{ChainID: line.ChainID, Asset: line.Asset}
	for _, by := range t.filter.By {
		switch by {
		case verdict.ByDay:
			grouped.Day = line.Day
		case verdict.ByWallet:
			grouped.Wallet = line.Wallet
		case verdict.ByAgent:
			grouped.Agent = line.Agent
		case verdict.ByCounterparty:
			grouped.Counterparty = line.Counterparty
		}
	}
	t.byLines[grouped] = t.byLines[grouped].plus(sums)
	if len(t.byLines) > MaxSpendingLines {
		return ErrTooManyLines
	}
	return nil
}
