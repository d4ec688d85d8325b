package store

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Whole days come from totals and parts of days from blocks, so any period must equal the plain sum of its movements.
func TestSpendingOfAnyPeriodIsTheSumOfItsMovements(t *testing.T) {
	t.Run("over days", func(t *testing.T) { testSpendingSums(t, secondsInDay/4) })
	t.Run("over months", func(t *testing.T) { testSpendingSums(t, 33*secondsInDay/4) })
}

func testSpendingSums(t *testing.T, step int64) {
	const (
		start = 20_000 * secondsInDay
		steps = 20
	)
	db, err := Open(filepath.Join(t.TempDir(), "db"), "signer")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var kept []MovedBlock
	err = db.Update(func(tx Tx) error {
		for i := range uint64(3 * (steps + 4)) {
			number := i / 3
			block := MovedBlock{ChainID: 1 + i%3, Number: number, Time: start + number*uint64(step), Movements: []Movement{{
				Wallet: common.Address{byte(random.IntN(2))}, Counterparty: common.Address{byte(random.IntN(3))},
				Direction: Out, Amount: verdict.AmountOf(1 + random.Uint64N(1000)),
			}}}
			if number < steps || block.ChainID != 2 {
				kept = append(kept, block)
			}
			if err := tx.AddMovements(block, nil); err != nil {
				return err
			}
		}
		return tx.UndoMovements(2, steps)
	})
	if err != nil {
		t.Fatal(err)
	}
	isAllowed := func(wallet common.Address) bool { return wallet == common.Address{1} }
	for range 300 {
		since := start + random.Int64N(steps+4)*step - random.Int64N(2)
		until := since + 1 + random.Int64N(steps)*step
		want := sumByCounterparty(kept, since, until, isAllowed)
		filter := verdict.SpendingFilter{Since: time.Unix(since, 0), Until: time.Unix(until, 0)}
		filter.By = []verdict.Grouping{verdict.ByCounterparty}
		var got map[Line]Sums
		err := db.View(func(view View) (err error) {
			got, err = view.Spending(filter, isAllowed)
			return err
		})
		if err != nil || len(got) != len(want) {
			t.Fatalf("from %d to %d: got %v, %v, want %v", since, until, got, err, want)
		}
		for line, out := range want {
			if got[line].Out.Big().Int64() != out {
				t.Fatalf("from %d to %d: %+v is %s, want %d", since, until, line, got[line].Out, out)
			}
		}
	}
}

func sumByCounterparty(blocks []MovedBlock, since, until int64, isAllowed func(common.Address) bool) map[Line]int64 {
	sums := map[Line]int64{}
	for _, block := range blocks {
		if m := block.Movements[0]; isAllowed(m.Wallet) && int64(block.Time) >= since && int64(block.Time) < until {
			sums[Line{ChainID: block.ChainID, Counterparty: m.Counterparty}] += m.Amount.Big().Int64()
		}
	}
	return sums
}
