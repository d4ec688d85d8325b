package bus

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// The subjects, stream names and figures in these tests are those of the section on NATS in the manual's page on interfaces.

var identity = proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

// newStore returns a store with an alert for each id.
func newStore(t *testing.T, alertIDs ...string) *store.Store {
	t.Helper()
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), identity.DID())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	addAlerts(t, db, alertIDs...)
	return db
}

// addAlerts gives alerts with the same id the same bytes in every store, as a backup does.
func addAlerts(t *testing.T, db *store.Store, ids ...string) {
	t.Helper()
	must(t, db.Update(func(tx store.Tx) error {
		for _, id := range ids {
			if err := tx.AddAlert(verdict.Alert{ID: id, Severity: verdict.Info}); err != nil {
				return err
			}
		}
		return nil
	}))
}

// runFeeds feeds the streams until stop is called, or the test ends.
func runFeeds(t *testing.T, b *Bus, db *store.Store) (stop func()) {
	t.Helper()
	feeds, err := b.Feeds(t.Context(), db)
	must(t, err)
	return runAll(t, feeds)
}

func runAll(t *testing.T, feeds []*Feed) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, feed := range feeds {
		running.Go(func() { feed.Run(ctx, discardLog) })
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func subscriberStream(t *testing.T, b *Bus, name string) jetstream.Stream {
	t.Helper()
	js, err := jetstream.New(logIn(t, b, "subscriber"))
	must(t, err)
	stream, err := js.Stream(t.Context(), name)
	must(t, err)
	return stream
}

// expectAlerts reads ALERTS from its start, as a subscriber does, and waits for these ids in this order.
func expectAlerts(t *testing.T, b *Bus, want ...string) {
	t.Helper()
	consumer, err := subscriberStream(t, b, "ALERTS").CreateConsumer(t.Context(), jetstream.ConsumerConfig{})
	must(t, err)
	var got []string
	for range want {
		message, err := consumer.Next(jetstream.FetchMaxWait(waitTimeout))
		if err != nil {
			t.Fatalf("the stream has %q, want %q: %v", got, want, err)
		}
		var alert verdict.Alert
		must(t, json.Unmarshal(message.Data(), &alert))
		got = append(got, alert.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the stream has %q, want %q", got, want)
	}
}

func TestARecordIsPublishedUnderItsSubject(t *testing.T) {
	b := startBus(t, t.TempDir())
	db := newStore(t)
	runFeeds(t, b, db)
	live := subscribe(t, logIn(t, b, "subscriber"), "clearwatch.>")
	wallet := common.HexToAddress("0x00000000000000000000000000000000000ABCDE")

	rejection := &verdict.Verdict{ID: "rejection", Seq: 1, ChainID: 8453, Decision: verdict.Reject, Wallet: &wallet}
	sealed, err := identity.Seal(rejection)
	must(t, err)
	must(t, db.Update(func(tx store.Tx) error { return tx.AddVerdict(rejection, sealed) }))
	message := nextMessage(t, live)
	if message.Subject != "clearwatch.verdict.8453.reject.0x00000000000000000000000000000000000abcde" {
		t.Errorf("the verdict comes on %s", message.Subject)
	}
	if string(message.Data) != string(sealed) {
		t.Errorf("got %s, want the bytes that were signed: %s", message.Data, sealed)
	}

	must(t, db.Raise(verdict.Alert{ID: "no wallet", Severity: verdict.Critical, ChainID: 10}))
	if message := nextMessage(t, live); message.Subject != "clearwatch.alert.critical.10.unknown" {
		t.Errorf("the alert comes on %s", message.Subject)
	}
}

func TestAStreamResumesAfterRecordsThatWereDropped(t *testing.T) {
	b := startBus(t, t.TempDir())
	db := newStore(t)
	live := subscribe(t, logIn(t, b, "subscriber"), "clearwatch.>")
	add := func(id string, isDryRun bool) {
		v := &verdict.Verdict{ID: id, Decision: verdict.Safe, Request: verdict.Request{DryRun: isDryRun}}
		must(t, db.Update(func(tx store.Tx) error {
			v.Seq, v.Prev = tx.Head()
			v.Seq++
			sealed, err := identity.Seal(v)
			must(t, err)
			return tx.AddVerdict(v, sealed)
		}))
	}
	expect := func(want string) {
		var got verdict.Verdict
		must(t, json.Unmarshal(nextMessage(t, live).Data, &got))
		if got.ID != want {
			t.Fatalf("got %s, want %s", got.ID, want)
		}
	}
	stop := runFeeds(t, b, db)
	add("sent, and then dropped", true)
	expect("sent, and then dropped")
	stop()
	add("never sent", true)
	add("kept", false)
	dropped, err := db.Prune(t.Context(), identity, store.Retention{DryRuns: time.Hour}, time.Now())
	if err != nil || dropped != 2 {
		t.Fatal(dropped, err)
	}
	feeds, err := b.Feeds(t.Context(), db)
	must(t, err)
	if feeds[0].lastSent != 1 {
		t.Errorf("the feed resumes after record %d, want 1", feeds[0].lastSent)
	}
	runAll(t, feeds)
	expect("kept")
}

func TestEachStreamIsBounded(t *testing.T) {
	b := startBus(t, t.TempDir())
	runFeeds(t, b, newStore(t))
	for _, name := range []string{"VERDICTS", "ALERTS"} {
		config := subscriberStream(t, b, name).CachedInfo().Config
		if config.MaxBytes != 256<<20 || config.Discard != jetstream.DiscardOld {
			t.Errorf("%s keeps %d bytes by %s, want its newest 256 MiB", name, config.MaxBytes, config.Discard)
		}
		if config.MaxConsumers != 1000 {
			t.Errorf("%s takes %d consumers, want 1,000", name, config.MaxConsumers)
		}
	}
}

func TestARestartSendsWhatWasStoredMeanwhile(t *testing.T) {
	dir := t.TempDir()
	db := newStore(t, "a", "b")
	b := startBus(t, dir)
	stop := runFeeds(t, b, db)
	expectAlerts(t, b, "a", "b")
	stop()
	b.Stop()

	addAlerts(t, db, "c")
	b = startBus(t, dir)
	runFeeds(t, b, db)
	addAlerts(t, db, "d")
	expectAlerts(t, b, "a", "b", "c", "d")
}

// The cursor is read as well as the stream, because NATS drops a recent repeat, and would so hide a cursor that is too far back.
func TestTheCursorIsTheLastMessageThatTheStoreShares(t *testing.T) {
	inStream := []string{"a", "b", "c", "d"}
	for name, tc := range map[string]struct {
		inStore    []string
		wantCursor uint64
	}{
		"the same store":                          {inStore: []string{"a", "b", "c", "d"}, wantCursor: 4},
		"a store that is ahead":                   {inStore: []string{"a", "b", "c", "d", "x"}, wantCursor: 4},
		"a restored store":                        {inStore: []string{"a", "b"}, wantCursor: 2},
		"a restored store that has gone on":       {inStore: []string{"a", "b", "x"}, wantCursor: 2},
		"a restored store that passes the stream": {inStore: []string{"a", "w", "x", "y", "z"}, wantCursor: 1},
		"an empty store":                          {wantCursor: 0},
		"a new store":                             {inStore: []string{"x", "y"}, wantCursor: 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := startBus(t, t.TempDir())
			stop := runFeeds(t, b, newStore(t, inStream...))
			expectAlerts(t, b, inStream...)
			stop()

			db := newStore(t, tc.inStore...)
			feeds, err := b.Feeds(t.Context(), db)
			must(t, err)
			for _, feed := range feeds {
				if feed.log == store.Alerts && feed.lastSent != tc.wantCursor {
					t.Errorf("the cursor is %d, want %d", feed.lastSent, tc.wantCursor)
				}
			}
			runFeeds(t, b, db)
			expectAlerts(t, b, slices.Concat(inStream, tc.inStore[tc.wantCursor:])...)
		})
	}
}

func TestALostStreamIsRefilledWithTheNewestTenThousand(t *testing.T) {
	var ids []string
	for i := range 10_002 {
		ids = append(ids, fmt.Sprintf("%05d", i+1))
	}
	b := startBus(t, t.TempDir())
	runFeeds(t, b, newStore(t, ids...))
	expectAlerts(t, b, "00003", "00004")
}

func TestAFolderThatIsDeletedUnderTheServerIsRefilled(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "nats")
	db := newStore(t, "a")
	b := startBus(t, dir)
	feeds, err := b.Feeds(t.Context(), db)
	must(t, err)
	stop := runAll(t, feeds)
	expectAlerts(t, b, "a")
	// The feeds pause while the folder goes, so that the next alert cannot slip into the old stream.
	stop()
	live := subscribe(t, logIn(t, b, "subscriber"), "clearwatch.alert.>")

	// A rename takes the folder away in one step, while the server may still be writing to it.
	must(t, os.Rename(dir, dir+".gone"))
	addAlerts(t, db, "b")
	runAll(t, feeds)
	var alert verdict.Alert
	for alert.ID != "b" {
		must(t, json.Unmarshal(nextMessage(t, live).Data, &alert))
	}
	expectAlerts(t, b, "a", "b")
}
