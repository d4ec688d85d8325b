package daemon_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestRestoredHomeKeepsItsLogAndBudgets(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	config := gt.LocalConfig(node.URL, `{asset: native, per_day: "0.1"}`)
	pay := func(hundredths int64) gt.Tx { return gt.Tx{To: friend, Value: devnet.Units(hundredths, 16)} }
	original := gt.Start(t, config)
	backedUp := original.Check(t, pay(4))
	var backup bytes.Buffer
	original.BackUp(t, &backup)
	if _, err := daemon.Restore(t.Context(), original.Home, bytes.NewReader(backup.Bytes())); !errors.Is(err, home.ErrTaken) {
		t.Errorf("under a running daemon: %v", err)
	}
	if !backedUp.Authorises || !original.Check(t, pay(5)).Authorises {
		t.Fatal("9 of 10 were not authorised")
	}
	gt.Must(t, original.Stop())

	restore := func() *gt.Guard {
		h := home.Home(t.TempDir())
		key, err := os.ReadFile(original.Home.KeyPath())
		gt.Must(t, errors.Join(err, os.WriteFile(h.KeyPath(), key, 0o600)))
		_, err = daemon.Restore(t.Context(), h, bytes.NewReader(backup.Bytes()))
		gt.Must(t, err)
		return gt.StartIn(t, h, config)
	}
	// The 4 from before the backup count. The 5 that were only authorised after it are unknown, so nothing passes unseen.
	guard := restore()
	over := guard.Check(t, pay(7))
	if !over.Has("spend-limit") || over.Prev != backedUp.Proof.Meta.ResponseHash || guard.Check(t, pay(6)).Authorises {
		t.Errorf("the budget or the log does not go on from the backup: %+v", over)
	}
	var audit store.Audit
	answer, err := guard.Client(t, home.Operator).Get(t.Context(), "/v1/audit", nil)
	gt.Must(t, errors.Join(err, json.Unmarshal(answer, &audit)))
	if !audit.Valid || audit.Verdicts != 3 || audit.Signer != original.DID {
		t.Errorf("audit = %+v", audit)
	}

	// Had they been mined, the block watcher would book them again, as sent with no verdict.
	node.Mined(t, pay(5))
	guard = restore()
	awaitSeries(t, guard, "alerts_total", 1, 1)
	if alert := list[verdict.Alert](t, guard, "/v1/alerts").Items[0]; alert.Code != "unchecked-transaction" {
		t.Errorf("alert = %+v", alert)
	}
	if !guard.Check(t, pay(2)).Has("spend-limit") {
		t.Error("what was mined after the backup is not counted")
	}
}

// On a cluster, the streams outlive the store. Here the NATS folder is put back, to the same effect.
func TestAStreamThatIsAheadOfARestoredStoreMissesNothing(t *testing.T) {
	t.Parallel()
	config := localConfig(t)
	guard := gt.Start(t, config)
	streamUpTo := func(last string) (ids []string) {
		js, err := jetstream.New(connect(t, guard, home.Subscriber))
		gt.Must(t, err)
		reader, err := js.OrderedConsumer(t.Context(), "VERDICTS", jetstream.OrderedConsumerConfig{})
		gt.Must(t, err)
		for !slices.Contains(ids, last) {
			message, err := reader.Next(jetstream.FetchMaxWait(waitTimeout))
			gt.Must(t, err)
			ids = append(ids, message.Headers().Get(jetstream.MsgIDHeader))
		}
		return ids
	}
	var backup bytes.Buffer
	guard.Check(t, payment)
	guard.BackUp(t, &backup)
	guard.Check(t, payment)
	guard.Check(t, payment)
	before := streamUpTo(guard.Check(t, payment).ID)
	aside := filepath.Join(t.TempDir(), "nats")
	gt.Must(t, errors.Join(guard.Stop(), os.Remove(guard.Home.StorePath()), os.Rename(guard.Home.NATSDir(), aside)))
	_, err := daemon.Restore(t.Context(), guard.Home, &backup)
	gt.Must(t, errors.Join(err, os.Rename(aside, guard.Home.NATSDir())))

	// A command feeds no stream.
	command := newGuest(t, guard.Home, config)
	for range 2 {
		_, err := command.Client().Check(t.Context(), gt.JSON(t, payment))
		gt.Must(t, err)
	}
	gt.Must(t, command.Close())
	guard = gt.StartIn(t, guard.Home, config)
	last := guard.Check(t, payment).ID
	stored := list[verdict.Verdict](t, guard, "/v1/verdicts").Items
	got := streamUpTo(last)
	want := slices.Concat(before, []string{stored[2].ID, stored[1].ID, last})
	if !slices.Equal(got, want) {
		t.Errorf("the stream has %v, want %v", got, want)
	}
}
