package watchers

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// round is a watcher's report of one round.
type round struct {
	watcher string
	state   State
}

var (
	blocksWork   = round{Blocks, Watching}
	blocksFail   = round{Blocks, Failing}
	pendingWorks = round{Pending, Watching}
	pendingFails = round{Pending, Failing}
)

// reporter gives rounds to a Health, 20 seconds apart. A watcher is therefore blind by its third failure in a row.
type reporter struct {
	t       *testing.T
	health  *Health
	network *chain.Network
	// lastAlert is the seq of the last alert that was read.
	lastAlert uint64
}

// newReporter must be called in a synctest bubble.
func newReporter(t *testing.T) *reporter {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), "signer")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	r := &reporter{
		t:       t,
		health:  &Health{Store: db, Log: slog.New(slog.DiscardHandler)},
		network: &chain.Network{Name: "local", ID: 1, BlindAfter: 30 * time.Second},
	}
	r.report(blocksWork, pendingWorks)
	return r
}

func (r *reporter) report(rounds ...round) {
	for _, next := range rounds {
		time.Sleep(20 * time.Second)
		if next.state == Watching {
			r.health.ReportWatching(r.network, next.watcher, "")
		} else {
			r.health.ReportFailing(r.network, next.watcher, errors.New("down"))
		}
	}
}

// expectBlind reports the rounds, and wants them to raise watcher-blind for exactly these watchers.
func (r *reporter) expectBlind(rounds []round, want ...string) {
	r.t.Helper()
	r.report(rounds...)
	records, err := r.health.Store.After(store.Alerts, r.lastAlert)
	if err != nil {
		r.t.Fatal(err)
	}
	r.lastAlert += uint64(len(records))
	var got []string
	for _, record := range records {
		var alert verdict.Alert
		if err := json.Unmarshal(record.JSON, &alert); err != nil {
			r.t.Fatal(err)
		}
		if alert.Code == verdict.AlertWatcherBlind {
			watcher, _, _ := strings.Cut(strings.TrimPrefix(alert.Message, "The watcher of "), " ")
			got = append(got, watcher)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("there are alerts for %q, want %q, after %v", got, want, rounds)
	}
}

// interleavings returns every order of two watchers' rounds in which each keeps its own order.
func interleavings(a, b []round) [][]round {
	if len(a) == 0 || len(b) == 0 {
		return [][]round{slices.Concat(a, b)}
	}
	var orders [][]round
	for _, rest := range interleavings(a[1:], b) {
		orders = append(orders, slices.Concat(a[:1], rest))
	}
	for _, rest := range interleavings(a, b[1:]) {
		orders = append(orders, slices.Concat(b[:1], rest))
	}
	return orders
}

func TestAnOutageIsOneAlertInEveryOrder(t *testing.T) {
	// The round that is under way as the node goes may still succeed, and the one under way as it returns may still fail.
	onsets := interleavings([]round{blocksWork, blocksFail, blocksFail, blocksFail}, slices.Repeat([]round{pendingFails}, 4))
	recoveries := interleavings([]round{blocksWork, blocksWork, blocksWork}, []round{pendingFails, pendingWorks})

	t.Run("as the node goes", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newReporter(t)
			for _, onset := range onsets {
				r.expectBlind(onset, Blocks)
				r.expectBlind([]round{pendingWorks, blocksWork})
			}
		})
	})
	t.Run("as it returns", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newReporter(t)
			for _, recovery := range recoveries {
				r.expectBlind([]round{pendingFails, pendingFails, pendingFails, blocksFail, blocksFail, blocksFail}, Blocks)
				r.expectBlind(recovery)
			}
		})
	})
	t.Run("as it returns after a restart", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newReporter(t)
			for _, recovery := range recoveries {
				r.expectBlind([]round{blocksFail, blocksFail, blocksFail}, Blocks)
				r.health = &Health{Store: r.health.Store, Log: r.health.Log}
				r.expectBlind([]round{pendingFails, pendingFails, blocksFail, pendingFails, pendingFails})
				r.expectBlind(recovery)
			}
		})
	})
}

func TestAPendingWatcherThatIsBlindAloneRaisesItsAlert(t *testing.T) {
	outage := []round{pendingFails, pendingFails, pendingFails, blocksFail, blocksFail, blocksFail}
	alone := slices.Repeat([]round{blocksWork, pendingFails}, 4)
	for name, test := range map[string]struct {
		rounds []round
		want   []string
	}{
		"while blocks are read":         {alone, []string{Pending}},
		"for a long time":               {slices.Repeat(alone, 5), []string{Pending}},
		"after the node has returned":   {slices.Concat(outage, alone), []string{Blocks, Pending}},
		"while every other round fails": {slices.Repeat([]round{blocksFail, blocksWork, pendingFails}, 4), []string{Pending}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newReporter(t).expectBlind(test.rounds, test.want...) })
		})
	}
}
