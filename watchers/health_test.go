package watchers

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestOneOutageIsOneAlert(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), "signer")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	health := &Health{Store: db, Log: slog.New(slog.DiscardHandler)}
	network := &chain.Network{Name: "local", ID: 1}
	fail := func(names ...string) {
		for _, name := range names {
			health.ReportFailing(network, name, errors.New("down"))
		}
	}
	var read uint64
	expect := func(want ...string) {
		t.Helper()
		records, err := db.After(store.Alerts, read)
		read += uint64(len(records))
		if err != nil || len(records) != len(want) {
			t.Fatalf("got %d alerts, %v, want %q", len(records), err, want)
		}
		for i, record := range records {
			var alert verdict.Alert
			if json.Unmarshal(record.JSON, &alert) != nil || !strings.Contains(alert.Message, want[i]) {
				t.Errorf("got %s, want %q", record.JSON, want[i])
			}
		}
	}

	fail(Pending, Pending, Blocks, Blocks, Pending, Blocks)
	expect("blocks on local cannot see")
	health.ReportWatching(network, Blocks, "")
	health.ReportWatching(network, Pending, "")
	expect("blocks on local is no longer blind")

	fail(Blocks, Pending, Pending)
	health.ReportWatching(network, Blocks, "")
	expect()
	fail(Pending, Pending)
	health.ReportWatching(network, Blocks, "")
	health.ReportWatching(network, Blocks, "")
	fail(Pending)
	expect("pending on local cannot see")

	fail(Blocks, Blocks, Attestations, Attestations)
	expect("blocks on local cannot see")
	health.ReportOff(network, Blocks, "")
	fail(Attestations)
	expect("blocks on local is no longer blind", "attestations on local cannot see")

	// Some of these rounds fall within one millisecond.
	for range 50 {
		health.ReportBlind(network, "a Safe", errors.New("down"))
		health.ReportWatching(network, "a Safe", "")
		expect("cannot see", "no longer blind")
	}
}
