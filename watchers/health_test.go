package watchers

import (
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestOneOutageIsOneAlert(t *testing.T) {
	s, err := store.Open(filepath.Join(t.TempDir(), "db"), "signer")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	h, network := &Health{Store: s, Log: slog.New(slog.DiscardHandler)}, &chain.Network{Name: "local", ID: 1}
	fail := func(names ...string) {
		for _, name := range names {
			h.Fails(network, name, errors.New("down"))
		}
	}
	var read uint64
	expect := func(want ...string) {
		t.Helper()
		records, err := s.After(store.Alerts, read)
		if read += uint64(len(records)); err != nil || len(records) != len(want) {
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
	h.Sees(network, Blocks, "")
	h.Sees(network, Pending, "")
	expect("blocks on local is no longer blind")

	fail(Blocks, Pending, Pending)
	h.Sees(network, Blocks, "")
	expect()
	fail(Pending, Pending)
	expect("pending on local cannot see")

	fail(Blocks, Blocks, Attestations, Attestations)
	expect("blocks on local cannot see")
	h.Rests(network, Blocks, "")
	fail(Attestations)
	expect("blocks on local is no longer blind", "attestations on local cannot see")

	for range 50 { // some of which fall within one millisecond
		h.Broken(network, "a Safe", errors.New("down"))
		h.Sees(network, "a Safe", "")
		expect("cannot see", "no longer blind")
	}
}
