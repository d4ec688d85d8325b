package store

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

const day = 24 * time.Hour

var (
	byDefault = Retention{DryRuns: 7 * day}
	payer     = common.Address{1}
)

// history is a store with a clock.
type history struct {
	*Store
	t   *testing.T
	now time.Time
}

func newHistory(t *testing.T) *history {
	s, _ := filled(t, 0)
	s.db.NoSync = true
	return &history{Store: s, t: t, now: epoch}
}

func asDryRun(v *verdict.Verdict) { v.DryRun = true }

func superseding(id string) func(*verdict.Verdict) {
	return func(v *verdict.Verdict) { v.Supersedes = id }
}

func (h *history) add(id string, changes ...func(*verdict.Verdict)) *verdict.Verdict {
	h.t.Helper()
	v := &verdict.Verdict{
		ID: id, CreatedAt: h.now, ExpiresAt: h.now.Add(verdict.Lifetime), Source: verdict.Intent, ChainID: 1, Wallet: &payer,
		Decision: verdict.Safe, Digest: crypto.Keccak256Hash([]byte(id)),
		Calls: []verdict.Call{{To: new(common.BytesToAddress(crypto.Keccak256([]byte(id))))}},
	}
	for _, change := range changes {
		change(v)
	}
	must(h.t, h.Update(func(tx Tx) error {
		v.Seq, v.Prev = tx.Head()
		v.Seq++
		sealed, err := identity.Seal(v)
		return errors.Join(err, tx.AddVerdict(v, sealed))
	}))
	return v
}

func (h *history) prune(retention Retention) int {
	h.t.Helper()
	dropped, err := h.Prune(h.t.Context(), identity, retention, h.now)
	must(h.t, err)
	return dropped
}

func (h *history) audit() Audit {
	h.t.Helper()
	audit, err := h.Audit(h.t.Context(), identity.DID())
	must(h.t, err)
	return audit
}

// listed returns the ids that a filter finds, oldest first.
func (h *history) listed(filter verdict.Filter) (ids []string) {
	h.t.Helper()
	for v, err := range h.AllVerdicts(filter) {
		must(h.t, err)
		ids = append(ids, v.ID)
	}
	slices.Reverse(ids)
	return ids
}

func TestOnlyOldDryRunsGoByDefault(t *testing.T) {
	h := newHistory(t)
	var want []string
	// There are more gaps than one checkpoint holds, and the log starts with one.
	for i := range 600 {
		h.now = epoch.Add(time.Duration(i) * time.Minute)
		id := fmt.Sprint("id-", i)
		if i%3 == 2 {
			h.add(id)
		} else {
			h.add(id, asDryRun)
		}
		if i%3 == 2 || i >= 450 {
			want = append(want, id)
		}
	}
	before := h.audit()
	kept, err := h.Verdict("id-299")
	must(t, err)

	// The first round ends in the middle of a run of dry runs.
	h.now = epoch.Add(7*day + 301*time.Minute)
	dropped := h.prune(byDefault)
	h.now = epoch.Add(7*day + 450*time.Minute)
	dropped += h.prune(byDefault)
	if dropped != 300 {
		t.Errorf("%d were dropped, want 300", dropped)
	}
	for _, filter := range []verdict.Filter{{}, {Wallet: &payer}, {Since: epoch, Until: h.now}} {
		if got := h.listed(filter); !slices.Equal(got, want) {
			t.Errorf("%+v lists %v", filter, got)
		}
	}
	if got := len(allRecords(t, h.Store, Verdicts)); got != len(want) {
		t.Errorf("a feed reads %d, want %d", got, len(want))
	}
	if after, err := h.Verdict("id-299"); err != nil || !bytes.Equal(after, kept) {
		t.Errorf("a verdict that was kept is now %s: %v", after, err)
	}
	before.Dropped = Dropped{DryRuns: 300, From: epoch, Until: epoch.Add(448 * time.Minute)}
	if got := h.audit(); got != before || !got.Valid {
		t.Errorf("the audit is %+v, want %+v", got, before)
	}

	h.now = epoch.Add(1000 * day)
	if dropped := h.prune(Retention{}); dropped != 0 {
		t.Errorf("forever dropped %d", dropped)
	}
	h.prune(byDefault)
	if got := h.listed(verdict.Filter{}); len(got) != 200 {
		t.Errorf("%d are left after years, want the 200 that are no dry runs", len(got))
	}
	// These gaps fall between those that the checkpoints have.
	h.prune(Retention{Verdicts: 30 * day})
	h.add("new")
	if got := h.audit(); !got.Valid || got.Verdicts != 601 || got.Dropped.DryRuns != 400 || got.Dropped.Others != 200 {
		t.Errorf("with all of them dropped, the audit is %+v", got)
	}
}

func TestTheFileStopsGrowingUnderDryRuns(t *testing.T) {
	h := newHistory(t)
	sizes := map[int]int64{}
	for days := 1; days <= 40; days++ {
		for range 150 {
			h.now = h.now.Add(day / 150)
			h.add(uuid.NewString(), asDryRun)
		}
		h.prune(byDefault)
		info, err := os.Stat(h.db.Path())
		must(t, err)
		sizes[days] = info.Size()
	}
	// With none dropped, it would double from day 20 to day 40. It may grow by a step or two, as the pages in use vary.
	if sizes[40] > sizes[20]+sizes[20]/10 || sizes[40] > 2*sizes[7] {
		t.Errorf("the file has %d bytes on day 7, %d on day 20 and %d on day 40", sizes[7], sizes[20], sizes[40])
	}
	must(t, h.View(func(view View) error {
		for _, name := range append(Verdicts.buckets(), checkpointsBucket) {
			// The dry run at the very cutoff stays too.
			want := map[bool]int{true: 1, false: 7*150 + 1}[bytes.Equal(name, checkpointsBucket)]
			if got := view.bolt.Bucket(name).Stats().KeyN; got != want {
				t.Errorf("%s has %d keys, want %d", name, got, want)
			}
		}
		return nil
	}))
	if audit := h.audit(); !audit.Valid || audit.Dropped.DryRuns != 33*150-1 {
		t.Errorf("the audit is %+v", audit)
	}
}

func TestDryRunsGoAfterTheClockHasSteppedBack(t *testing.T) {
	h := newHistory(t)
	for i, minutes := range []int{5, 9, 1, 2, 9, 3, 12} {
		h.now = epoch.Add(time.Duration(minutes) * time.Minute)
		h.add(fmt.Sprint(i), func(v *verdict.Verdict) { v.DryRun = i != 1 && i != 0 })
	}
	h.now = epoch.Add(8 * day)
	h.prune(byDefault)
	must(t, h.View(func(view View) error {
		if got := Verdicts.times(view.bolt).Stats().KeyN; got != 2 {
			t.Errorf("the index of times has %d entries, want 2", got)
		}
		return nil
	}))
}

func TestWhatIsNeededIsKept(t *testing.T) {
	h := newHistory(t)
	budget := ledger.Budget{Account: payer, ChainID: 1}
	reserved := func(nonce uint64) []ledger.Terms {
		return []ledger.Terms{ledger.TermsOf(chain.NonceOfKey(payer, nonce), []ledger.Hold{{Budget: budget, Amount: verdict.AmountOf(5)}})}
	}
	sentAs := func(id string, state verdict.State, nonce uint64) Sent {
		progress := verdict.Progress{VerdictID: id, State: state, TxHash: &common.Hash{byte(nonce)}, Block: &verdict.BlockRef{Number: 1}}
		return Sent{Progress: progress, ChainID: 1, From: payer, Nonce: nonce}
	}
	asReview := func(v *verdict.Verdict) { v.Decision = verdict.Review }

	gone := []string{"plain", "mined", "alerted and acknowledged", "handed over once", "lapsed review", "settled", "its settlement"}
	for _, id := range gone[:4] {
		h.add(id)
	}
	lapsed := h.add("lapsed review", asReview)
	h.add("settled", asReview)
	h.add("its settlement", superseding("settled"))

	kept := []string{"reserved", "a ground", "claimed", "pending", "alerted", "handed over", "just mined", "retried", "superseded lately"}
	for _, id := range kept {
		h.add(id)
	}
	waiting := h.add("waiting", asReview)
	h.add("a proposal", func(v *verdict.Verdict) { v.ExpiresAt = endOfTime })
	h.add("a reserved one's successor", superseding("reserved"))
	must(t, h.UpdateLedger(h.now, func(book *ledger.Ledger) error {
		book.Authorise(ledger.Authorisation{ID: "a ground", ChainID: 1}, 1, nil)
		book.Authorise(ledger.Authorisation{ID: "reserved", ChainID: 1, RestsOn: []string{"a ground"}}, 1, reserved(1))
		book.Authorise(ledger.Authorisation{ID: "just mined", ChainID: 1}, 1, reserved(2))
		book.AddClaim(budget, payer, "an order", ledger.Claim{VerdictID: "claimed", Until: endOfTime})
		return nil
	}))
	must(t, h.Update(func(tx Tx) error {
		return errors.Join(
			tx.UpdateQueue(lapsed, h.now),
			tx.PutSent(sentAs("pending", verdict.Pending, 8)),
			tx.PutSent(sentAs("mined", verdict.Mined, 9)),
			tx.AddAlert(verdict.Alert{ID: "open", VerdictID: "alerted"}),
			tx.AddAlert(verdict.Alert{ID: "closed", VerdictID: "alerted and acknowledged"}),
			tx.PutHandOver(HandOver{Progress: verdict.Progress{VerdictID: "handed over", State: verdict.Unseen}}, true),
			tx.PutHandOver(HandOver{Progress: verdict.Progress{VerdictID: "handed over once", State: verdict.Unseen}}, false),
		)
	}))

	h.now = epoch.Add(100 * day)
	h.add("young", superseding("superseded lately"))
	_, err := h.Acknowledge([]string{"closed"}, h.now)
	must(t, err)
	must(t, h.Update(func(tx Tx) error { return tx.UpdateQueue(waiting, h.now) }))
	must(t, h.UpdateLedger(h.now, func(book *ledger.Ledger) error {
		book.Mine(ledger.Outcome{ChainID: 1, Nonces: []chain.Nonce{chain.NonceOfKey(payer, 2)}})
		book.OpenReview("retried", outline.Terms{})
		return nil
	}))
	h.prune(Retention{Verdicts: 30 * day})

	kept = append(kept, "waiting", "a proposal", "a reserved one's successor", "young")
	if got := h.listed(verdict.Filter{}); !slices.Equal(got, kept) {
		t.Errorf("kept %q\nwant %q", got, kept)
	}
	for _, id := range gone {
		if _, err := h.Verdict(id); !errors.Is(err, ErrDropped) || !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: %v", id, err)
		}
	}
	if budgets, err := h.Budgets(payer, h.now); err != nil || !h.audit().Valid {
		t.Errorf("%v, %v, %+v", budgets, err, h.audit())
	}
}

func TestAskingForADroppedDryRun(t *testing.T) {
	h := newHistory(t)
	h.now = time.Now().UTC().Truncate(time.Millisecond)
	idAt := func(at time.Time) string {
		return fmt.Sprintf("%08x-%04x-7000-8000-%x", at.UnixMilli()>>16, at.UnixMilli()&0xffff, rand.Text()[:6])
	}
	why := func(id string, among ...common.Address) string {
		_, err := h.FullID(Verdicts, id, among...)
		if !errors.Is(err, ErrNotFound) {
			t.Fatalf("%s: %v", id, err)
		}
		return err.Error()
	}
	h.add("before")
	h.now = h.now.Add(time.Hour)
	id := h.add(idAt(h.now.Add(-time.Second)), asDryRun).ID
	neverUsed := []string{idAt(h.now.Add(-30 * time.Minute)), idAt(h.now.Add(time.Minute))}
	if got := why(uuid.NewString()); strings.Contains(got, "dropped") {
		t.Errorf("with nothing dropped: %s", got)
	}
	h.now = h.now.Add(8 * day)
	h.prune(byDefault)

	for _, got := range []string{why(id), why(id, payer), why(verdict.ShortID(id))} {
		if !strings.Contains(got, "dropped") {
			t.Error(got)
		}
	}
	for _, other := range neverUsed {
		if got := why(other); strings.Contains(got, "dropped") {
			t.Errorf("of a time from which nothing was dropped: %s", got)
		}
	}
}

// Each case has the file, and not the key. Verdicts 1, 2 and 4 are dry runs that have been dropped, and 3, 5 and 6 are kept.
func TestRetentionHidesNoRemoval(t *testing.T) {
	stranger := proof.NewIdentity(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)))
	remove := func(tx Tx, seq uint64) error { return Verdicts.records(tx.bolt).Delete(numberKey(seq)) }
	widened := func(tx Tx, all []*verdict.Verdict, key []byte) error {
		var signed checkpoint
		must(t, json.Unmarshal(tx.bolt.Bucket(checkpointsBucket).Get(numberKey(4)), &signed))
		signed.Gaps, _ = json.Marshal(joinGaps([]gap{gapOf(all[0]), gapOf(all[1]), gapOf(all[2]), gapOf(all[3])}))
		return errors.Join(remove(tx, 3), put(tx.bolt.Bucket(checkpointsBucket), key, signed))
	}
	for name, test := range map[string]struct {
		tamper  func(Tx, []*verdict.Verdict) error
		problem string
	}{
		"between two gaps": {func(tx Tx, _ []*verdict.Verdict) error { return remove(tx, 3) }, "verdict 3: it is missing"},
		"after a gap":      {func(tx Tx, _ []*verdict.Verdict) error { return remove(tx, 5) }, "verdict 5: it is missing"},
		"with the checkpoint": {
			func(tx Tx, _ []*verdict.Verdict) error { return tx.bolt.Bucket(checkpointsBucket).Delete(numberKey(4)) },
			"verdict 1: it is missing",
		},
		"under a wider gap": {
			func(tx Tx, all []*verdict.Verdict) error { return widened(tx, all, numberKey(4)) },
			"verdict 1: it is missing, and the next checkpoint is broken: the content was changed",
		},
		"under a stranger's checkpoint": {
			func(tx Tx, all []*verdict.Verdict) error {
				return errors.Join(remove(tx, 5), tx.putCheckpoint([]gap{gapOf(all[4])}, stranger, epoch))
			},
			"verdict 5: it is missing, and the next checkpoint is broken: signed by another key",
		},
		"by marking it as a dry run": {
			func(tx Tx, _ []*verdict.Verdict) error {
				forged := bytes.Replace(tx.Verdict("5"), []byte(`"digest"`), []byte(`"dryRun":true,"digest"`), 1)
				return errors.Join(Verdicts.write(tx, 5, forged), Verdicts.terms(tx.bolt).add(5, dryRunTerm))
			},
			"verdict 5: the content was changed",
		},
		"by putting a dry run in its place": {
			func(tx Tx, _ []*verdict.Verdict) error {
				return errors.Join(Verdicts.write(tx, 5, tx.Verdict("7")), Verdicts.terms(tx.bolt).add(5, dryRunTerm))
			},
			"verdict 5: it does not link",
		},
		"by indexing it as a dry run": {func(tx Tx, _ []*verdict.Verdict) error { return Verdicts.terms(tx.bolt).add(5, dryRunTerm) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			all := []*verdict.Verdict{h.add("1", asDryRun), h.add("2", asDryRun), h.add("3"), h.add("4", asDryRun), h.add("5"), h.add("6")}
			h.now = h.now.Add(8 * day)
			h.add("7", asDryRun)
			h.prune(byDefault)
			must(t, h.Update(func(tx Tx) error { return test.tamper(tx, all) }))

			// The guard goes on with its key, and must not come to vouch for what was done.
			h.now = h.now.Add(8 * day)
			_, _ = h.Prune(t.Context(), identity, byDefault, h.now)
			audit := h.audit()
			if audit.Valid != (test.problem == "") || !strings.HasPrefix(audit.Problem, test.problem) || audit.Dropped.Others != 0 {
				t.Errorf("the audit is %+v, want the problem %q", audit, test.problem)
			}
		})
	}
}

func TestABackupKeepsItsCheckpoints(t *testing.T) {
	h := newHistory(t)
	for i := range 40 {
		h.add(fmt.Sprint(i), func(v *verdict.Verdict) { v.DryRun = i%4 != 0 })
	}
	h.now = h.now.Add(8 * day)
	h.prune(byDefault)
	snapshot, err := h.Snapshot()
	must(t, err)
	var backup bytes.Buffer
	must(t, errors.Join(snapshot.WriteBackup(&backup), snapshot.Close()))
	audit, err := Restore(t.Context(), t.TempDir()+"/db", identity.DID(), &backup)
	if err != nil || audit.Verdicts != 40 || audit.Dropped.DryRuns != 30 {
		t.Errorf("%+v, %v", audit, err)
	}
}
