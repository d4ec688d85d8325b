package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
)

const (
	// refillRecords is how far back an empty stream starts. The store has the rest.
	refillRecords = 10_000
	// seqHeader carries a message's place in its log.
	seqHeader = "Clearwatch-Seq"
	// streamCheckInterval is how long a stream may be gone unnoticed while nothing is sent.
	streamCheckInterval = 3 * time.Second
)

// Feed copies one log of the store to a stream. The stream itself is its
// only cursor, so it catches up by itself after a crash or a lost NATS folder.
type Feed struct {
	store   *store.Store
	log     store.Log
	js      jetstream.JetStream
	config  jetstream.StreamConfig
	subject func(recordFields) string
	folder  *streamFolder

	lastSent  uint64 // the number of a record in the log
	resumedAt time.Time
}

// Feeds makes the streams VERDICTS and ALERTS, and a feed for each.
func (b *Bus) Feeds(ctx context.Context, from *store.Store) ([]*Feed, error) {
	js, err := jetstream.New(b.Events)
	if err != nil {
		return nil, err
	}
	verdicts := &Feed{
		store:   from,
		log:     store.Verdicts,
		js:      js,
		config:  b.streamConfig("VERDICTS", "clearwatch.verdict.>"),
		subject: verdictSubject,
		folder:  b.folder,
	}
	alerts := &Feed{
		store:   from,
		log:     store.Alerts,
		js:      js,
		config:  b.streamConfig("ALERTS", "clearwatch.alert.>"),
		subject: alertSubject,
		folder:  b.folder,
	}
	feeds := []*Feed{verdicts, alerts}
	for _, feed := range feeds {
		if err := b.openFeed(ctx, feed); err != nil {
			return nil, fmt.Errorf("open the stream %s: %w", feed.config.Name, err)
		}
	}
	return feeds, nil
}

// openFeed resumes a feed. On a cluster it keeps trying for a while, since the servers may be choosing the stream's leader.
func (b *Bus) openFeed(ctx context.Context, feed *Feed) error {
	err := feed.resume(ctx)
	if b.server != nil {
		return err
	}
	deadline := time.Now().Add(pipeline.ElectionTime)
	for err != nil && ctx.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(250 * time.Millisecond)
		err = feed.resume(ctx)
	}
	return err
}

// resume makes the stream if it is gone, and finds how far it has come.
func (f *Feed) resume(ctx context.Context) error {
	f.resumedAt = time.Now()
	stream, err := f.js.CreateOrUpdateStream(ctx, f.config)
	if err != nil {
		return pipeline.RedactNATSError(err)
	}
	total, err := f.store.Len(f.log)
	if err != nil {
		return err
	}
	f.lastSent, err = f.lastShared(ctx, stream, total)
	return err
}

// lastShared finds the last of the log's total records that the stream has. That is its last
// message, unless the store is new or was restored, and has given the same numbers to other records.
// If they share none, it returns the record after which a refill starts.
func (f *Feed) lastShared(ctx context.Context, stream jetstream.Stream, total uint64) (uint64, error) {
	refillAfter := total - min(total, refillRecords)
	message, err := stream.GetLastMsgForSubject(ctx, f.config.RePublish.Source)
	for err == nil {
		// A message that is not ours has no such header, and so gets the number 0.
		seq, _ := strconv.ParseUint(message.Header.Get(seqHeader), 10, 64)
		isShared, storeErr := f.storeHas(seq, total, message.Data)
		if storeErr != nil || isShared {
			return seq, storeErr
		}
		// Messages whose numbers lie past the end of the log cannot be in it, so they are skipped in one step.
		pastEnd := seq - min(seq, total)
		stepBack := max(1, pastEnd)
		if seq <= refillAfter || message.Sequence <= stepBack {
			return refillAfter, nil
		}
		message, err = stream.GetMsg(ctx, message.Sequence-stepBack)
	}
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, pipeline.RedactNATSError(err)
	}
	return refillAfter, nil
}

// storeHas reports whether the log's record with this number has these very bytes.
// One that retention has dropped is taken to have had them, or all that the stream has after an earlier record would be sent again.
func (f *Feed) storeHas(seq, total uint64, data []byte) (bool, error) {
	if seq == 0 || seq > total {
		return false, nil
	}
	records, err := f.store.After(f.log, seq-1)
	if err != nil {
		return false, err
	}
	wasDropped := len(records) == 0 || records[0].Seq != seq
	return wasDropped || bytes.Equal(records[0].JSON, data), nil
}

// Run feeds the stream until ctx ends, and rides out failures.
func (f *Feed) Run(ctx context.Context, log *slog.Logger) {
	var err error
	for {
		// The channel is taken before the log is read, so that no commit goes unnoticed.
		changed := f.store.Changed()
		if err != nil || !f.folder.isIntact() {
			err = f.reopen(ctx)
		}
		if err == nil {
			err = f.catchUp(ctx)
		}
		var retry <-chan time.Time
		if err != nil && ctx.Err() == nil {
			log.Warn("a stream is behind the store", "stream", f.config.Name, "err", err)
			// While the stream fails, the pause sets the pace of retries, and new commits do not.
			changed = nil
			retry = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		case <-time.After(streamCheckInterval):
			_, err = f.js.Stream(ctx, f.config.Name)
		}
	}
}

// reopen has the embedded server read its folder again, and then resumes.
func (f *Feed) reopen(ctx context.Context) error {
	if err := f.folder.reopen(f.resumedAt); err != nil {
		return err
	}
	return f.resume(ctx)
}

// catchUp sends one message at a time, so that a failure leaves no gap behind the last.
func (f *Feed) catchUp(ctx context.Context) error {
	for {
		records, err := f.store.After(f.log, f.lastSent)
		if err != nil || len(records) == 0 {
			return err
		}
		for _, record := range records {
			if err := f.publish(ctx, record); err != nil {
				return err
			}
			f.lastSent = record.Seq
		}
	}
}

func (f *Feed) publish(ctx context.Context, record store.Record) error {
	var fields recordFields
	if err := json.Unmarshal(record.JSON, &fields); err != nil {
		return fmt.Errorf("record %d: %w", record.Seq, err)
	}
	message := &nats.Msg{Subject: ingestPrefix + f.subject(fields), Data: record.JSON, Header: nats.Header{}}
	message.Header.Set(seqHeader, strconv.FormatUint(record.Seq, 10))
	if _, err := f.js.PublishMsg(ctx, message, jetstream.WithMsgID(fields.ID)); err != nil {
		return pipeline.RedactNATSError(err)
	}
	return nil
}
