package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	day = 24 * time.Hour
	// maxChartDays is about as many bars as can be told apart.
	maxChartDays = 120
	// maxDayLabels is as many as fit on a phone.
	maxDayLabels = 5
)

// chart is spending by day. Its lengths are percentages of the plot, so that the text keeps its size at any width.
type chart struct {
	Title string
	// Top and Middle label the scale.
	Top, Middle string
	Days        []chartDay
	// DayWidth is the room for a day, which has two bars.
	DayWidth, BarWidth float64
}

type chartDay struct {
	X, Centre     float64
	Label, Title  string
	Out, Fees, In bar
	IsUnwatched   bool

	date          time.Time
	out, fees, in float64
}

type bar struct{ X, Y, Height float64 }

// chartOf takes spending by day. It shows dollars, or the asset that moved most often if nothing had a price.
func chartOf(spending verdict.Spending) *chart {
	rows, unit := chartedRows(spending.Items)
	days := chartDays(spending, rows)
	words := func(amount float64) string { return strconv.FormatFloat(amount, 'g', 6, 64) + " " + unit }
	shown := &chart{Title: unit + " by day (UTC)", Days: days, DayWidth: 100 / float64(len(days))}
	if unit == "" {
		words = func(amount float64) string { return groupDigits(fmt.Sprintf("$%.2f", amount)) }
		shown.Title = "Dollars by day (UTC)"
	}
	shown.BarWidth = min(shown.DayWidth*0.38, 6)
	var most float64
	for _, d := range days {
		most = max(most, d.out+d.fees, d.in)
	}
	top := roundedUp(most)
	shown.Top = words(top)
	shown.Middle = words(top / 2)
	labelEvery := (len(days) + maxDayLabels - 1) / maxDayLabels
	for i := range days {
		d := &days[i]
		d.X = float64(i) * shown.DayWidth
		d.Centre = d.X + shown.DayWidth/2
		d.Out = barOf(d.Centre-shown.BarWidth, 100, d.out/top)
		d.Fees = barOf(d.Out.X, d.Out.Y, d.fees/top)
		d.In = barOf(d.Centre, 100, d.in/top)
		d.Title = fmt.Sprintf("%s: %s out, %s in fees, %s in", d.date.Format(time.DateOnly), words(d.out), words(d.fees), words(d.in))
		if (len(days)-1-i)%labelEvery == 0 {
			d.Label = d.date.Format("Jan 2")
		}
	}
	return shown
}

func barOf(x, foot, share float64) bar { return bar{X: x, Y: foot - share*100, Height: share * 100} }

// chartedRows returns rows whose Out, Fees and In are all in one unit. That is "" for dollars.
func chartedRows(items []verdict.SpendingRow) (rows []verdict.SpendingRow, unit string) {
	type asset struct {
		chainID uint64
		asset   verdict.Asset
	}
	assetOf := func(row verdict.SpendingRow) asset { return asset{chainID: row.ChainID, asset: row.Asset} }
	movements := map[asset]int64{}
	for _, row := range items {
		movements[assetOf(row)] += row.Movements
		if row.Unpriced < row.Movements {
			rows = append(rows, verdict.SpendingRow{Day: row.Day, Out: row.OutUSD, Fees: row.FeesUSD, In: row.InUSD})
		}
	}
	if len(rows) > 0 {
		return rows, ""
	}
	byMovements := func(a, b verdict.SpendingRow) int { return cmp.Compare(movements[assetOf(a)], movements[assetOf(b)]) }
	busiest := slices.MaxFunc(items, byMovements)
	isOther := func(row verdict.SpendingRow) bool { return assetOf(row) != assetOf(busiest) }
	return slices.DeleteFunc(slices.Clone(items), isOther), busiest.Unit
}

// chartDays adds up the rows, which have the newest day first, into each day of the period.
func chartDays(spending verdict.Spending, rows []verdict.SpendingRow) []chartDay {
	last := time.Now().UTC().Truncate(day)
	if newest, _ := time.Parse(time.DateOnly, rows[0].Day); newest.After(last) {
		last = newest
	}
	count := int(min(last.Sub(spending.Since.Truncate(day))/day+1, maxChartDays))
	days := make([]chartDay, count)
	byDate := map[string]*chartDay{}
	for i := range days {
		date := last.AddDate(0, 0, i+1-count)
		overlaps := func(period verdict.Unwatched) bool { return period.From.Before(date.Add(day)) && period.To.After(date) }
		days[i] = chartDay{date: date, IsUnwatched: slices.ContainsFunc(spending.Unwatched, overlaps)}
		byDate[date.Format(time.DateOnly)] = &days[i]
	}
	for _, row := range rows {
		if d := byDate[row.Day]; d != nil {
			d.out += row.Out.Float()
			d.fees += row.Fees.Float()
			d.in += row.In.Float()
		}
	}
	return days
}

// roundedUp returns the next number that has one significant digit, and 1 for nothing.
func roundedUp(number float64) float64 {
	if number == 0 {
		return 1
	}
	step := math.Pow(10, math.Floor(math.Log10(number)))
	return math.Ceil(number/step) * step
}
