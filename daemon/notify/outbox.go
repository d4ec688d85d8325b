package notify

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// cursor is what is stored of an outbox.
type cursor struct {
	Seq     uint64 `json:"seq"` // the last alert that is done with
	Refused uint64 `json:"refused"`
}

// entry is an alert at its place in the log.
type entry struct {
	store.Record
	alert verdict.Alert
}

func (e entry) isEndOfLog() bool { return e.JSON == nil }

// outbox walks the alert log for one target.
type outbox struct {
	target    Target
	store     *store.Store
	chains    chain.Networks
	log       *slog.Logger
	guard     Guard      // nil until the notifier starts
	bot       bot        // nil for a target that is only a URL to post to
	approvals *approvals // nil for a target that has no approvers
	health    health

	// While the oldest alert is refused, later ones are offered.
	// The next round of offers starts after offeredAfter. The later alert that was accepted is acceptedSeq.
	offeredAfter uint64
	acceptedSeq  uint64

	// mu guards the cursor. Only run writes it, so it reads it without the lock.
	mu     sync.Mutex
	cursor cursor
}

func newOutbox(target Target, from *store.Store, chains chain.Networks, log *slog.Logger) *outbox {
	o := &outbox{
		target: target,
		store:  from,
		chains: chains,
		log:    log,
		bot:    newBot(target, log),
		health: health{log: log, failed: "alerts are not delivered, and wait", recovered: "alerts are delivered again"},
	}
	if len(target.Approvers) > 0 {
		o.approvals = newApprovals(o)
	}
	return o
}

func (o *outbox) cursorName() string { return "notify " + o.target.ID() }

func (o *outbox) open() error {
	if o.approvals != nil {
		if err := o.approvals.load(); err != nil {
			return err
		}
	}
	var stored *cursor
	if err := o.store.Cursor(o.cursorName(), &stored); err != nil {
		return err
	}
	if stored != nil {
		o.cursor = *stored
		return nil
	}
	total, err := o.store.Len(store.Alerts)
	if err != nil {
		return err
	}
	return o.save(cursor{Seq: total})
}

func (o *outbox) save(position cursor) error {
	if err := o.store.SetCursor(o.cursorName(), position); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cursor = position
	return nil
}

// run delivers until ctx ends, or the target turns out to be deleted.
func (o *outbox) run(ctx context.Context) {
	retries := newBackOff(time.Minute)
	for ctx.Err() == nil {
		total, err := o.store.Len(store.Alerts)
		if err == nil && total == o.cursor.Seq {
			o.awaitAlert(ctx, total, nil)
			continue
		}
		if err == nil {
			err = o.deliverOldest(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		o.health.record(err)
		if err == nil {
			retries.Reset()
			continue
		}
		if isDeleted(err) {
			// The target's alerts keep waiting, and its status says why.
			return
		}
		o.awaitRetry(ctx, err, waitAfter(err, retries), total)
	}
}

// awaitRetry waits after a failure.
func (o *outbox) awaitRetry(ctx context.Context, failure error, wait time.Duration, known uint64) {
	if isRefusal(failure) {
		// A new alert may well be accepted, so it ends the wait.
		o.awaitAlert(ctx, known, time.After(wait))
		return
	}
	clock.Sleep(ctx, wait)
}

// awaitAlert returns when the log has more than known alerts, or at the latest by until.
func (o *outbox) awaitAlert(ctx context.Context, known uint64, until <-chan time.Time) {
	for {
		changed := o.store.Changed()
		if total, err := o.store.Len(store.Alerts); err != nil || total > known {
			return
		}
		select {
		case <-changed:
		case <-until:
			return
		case <-ctx.Done():
			return
		}
	}
}

// deliverOldest tries to get past the oldest alert that waits.
//
// A status does not tell a bad message from a bad set-up: 400 also answers a wrong
// secret or an unknown chat. So an alert is given up only when the target has
// accepted a later one, and then refuses this one again.
func (o *outbox) deliverOldest(ctx context.Context) error {
	oldest, err := o.next(o.cursor.Seq)
	if err != nil {
		return err
	}
	after := cursor{Seq: oldest.Seq, Refused: o.cursor.Refused}
	if oldest.isEndOfLog() || oldest.Seq == o.acceptedSeq {
		return o.save(after)
	}
	err = o.deliver(ctx, oldest)
	switch {
	case isRefusal(err) && oldest.Seq < o.acceptedSeq:
		o.log.Error("an alert was given up, since the target refuses it and accepts others", "alert", oldest.alert.ID, "err", err)
		after.Refused++
	case isRefusal(err):
		return o.offerLater(ctx, oldest.Seq, err)
	case err != nil:
		return err
	}
	return o.save(after)
}

// offerLater looks for an alert after seq that the target accepts. It goes on from the
// last that was refused, so that a target that refuses all is not sent its backlog every time.
func (o *outbox) offerLater(ctx context.Context, seq uint64, refusal error) error {
	seq = max(seq, o.offeredAfter)
	for ctx.Err() == nil {
		later, err := o.next(seq)
		if err != nil {
			return err
		}
		if later.isEndOfLog() {
			break
		}
		seq = later.Seq
		o.offeredAfter = later.Seq - 1
		err = o.deliver(ctx, later)
		if err == nil {
			o.acceptedSeq = later.Seq
			return nil
		}
		if !isRefusal(err) {
			return err
		}
	}
	return refusal
}

// next returns the first alert after seq that the target wants. If there is none, only Seq is set, to the log's end.
func (o *outbox) next(seq uint64) (entry, error) {
	for {
		records, err := o.store.After(store.Alerts, seq)
		if err != nil || len(records) == 0 {
			return entry{Record: store.Record{Seq: seq}}, err
		}
		for _, record := range records {
			candidate := entry{Record: record}
			if err := json.Unmarshal(record.JSON, &candidate.alert); err != nil {
				return candidate, fmt.Errorf("alert %d: %w", record.Seq, err)
			}
			if candidate.alert.Severity.AtLeast(o.target.MinSeverity) {
				return candidate, nil
			}
			seq = record.Seq
		}
	}
}

func (o *outbox) deliver(ctx context.Context, waiting entry) error {
	about, err := o.subjectOf(waiting.alert)
	if err != nil {
		return err
	}
	if o.target.Kind == Webhook {
		return o.target.postWebhook(ctx, waiting, about.commands())
	}
	return o.deliverToChat(ctx, about)
}

func (o *outbox) deliverToChat(ctx context.Context, about subject) error {
	err := o.show(ctx, about)
	if !isRefusal(err) {
		return err
	}
	// A chat may filter words, and a stranger must not silence an alert by putting one in a token's name.
	about.isTextRefused = true
	about.alert.Message = "The text of this alert was refused here. Read it with: clearwatch alerts"
	about.alert.Remedy = ""
	return o.show(ctx, about)
}

func (o *outbox) show(ctx context.Context, about subject) error {
	if o.approvals != nil && (about.review != nil || about.isCritical()) {
		return o.approvals.offer(ctx, about)
	}
	return o.postChat(ctx, newNotice(about))
}

func (o *outbox) status(total uint64) Status {
	status := Status{Key: o.target.Key, Kind: o.target.Kind}
	status.Error, status.FailingSince = o.health.current()
	if o.approvals != nil {
		status.Buttons = o.approvals.status()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	status.Behind = total - min(total, o.cursor.Seq)
	status.Refused = o.cursor.Refused
	return status
}
