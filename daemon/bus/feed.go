package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
)

const (
	maxStreamBytes = 256 << 20
	maxConsumers   = 1000 // of a stream, since any subscriber can make them
	// refill is how far back an empty stream starts. The store has the rest.
	refill = 10_000
	// seqHeader carries a message's place in its log.
	seqHeader = "Clearwatch-Seq"
	// intake goes before the subjects on which a stream takes messages in. NATS keeps
	// it for replies between accounts, and refuses it as a client's reply subject and
	// as a consumer's deliver subject, so a subscriber cannot have the server write there.
	intake = "_R_."
	// lookGap is how long a stream may be gone unnoticed while nothing is sent.
	lookGap = 3 * time.Second
)

// Feed copies one log of the store to a stream. The stream itself is its
// only cursor, so it catches up by itself after a crash or a lost NATS folder.
type Feed struct {
	store   *store.Store
	log     store.Log
	js      jetstream.JetStream
	config  jetstream.StreamConfig
	subject func(route) string
	folder  *folder

	sent      uint64
	resumedAt time.Time
}

// route is the part of a verdict or an alert that its subject is made of.
type route struct {
	ChainID            uint64
	Decision, Severity string
	Wallet             *common.Address
}

func (r route) wallet() string {
	if r.Wallet == nil {
		return "unknown"
	}
	return fmt.Sprintf("%#x", *r.Wallet)
}

// Feeds makes the streams VERDICTS and ALERTS, and a feed for each.
func (b *Bus) Feeds(ctx context.Context, from *store.Store) ([]*Feed, error) {
	js, err := jetstream.New(b.Events)
	if err != nil {
		return nil, err
	}
	stream := func(name, subjects string) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name: name, Subjects: []string{intake + subjects}, Replicas: b.replicas, MaxBytes: maxStreamBytes, MaxConsumers: maxConsumers, DenyDelete: true, DenyPurge: true,
			SubjectTransform: &jetstream.SubjectTransformConfig{Source: intake + subjects, Destination: subjects},
			RePublish:        &jetstream.RePublish{Source: subjects, Destination: subjects}, // for those who listen live
		}
	}
	feeds := []*Feed{{
		store: from, js: js, folder: b.folder, log: store.Verdicts, config: stream("VERDICTS", "clearwatch.verdict.>"),
		subject: func(r route) string {
			return fmt.Sprintf("clearwatch.verdict.%d.%s.%s", r.ChainID, r.Decision, r.wallet())
		},
	}, {
		store: from, js: js, folder: b.folder, log: store.Alerts, config: stream("ALERTS", "clearwatch.alert.>"),
		subject: func(r route) string {
			return fmt.Sprintf("clearwatch.alert.%s.%d.%s", r.Severity, r.ChainID, r.wallet())
		},
	}}
	for _, feed := range feeds {
		err := feed.resume(ctx)
		// A cluster may be choosing the stream's leader.
		for giveUp := time.Now().Add(pipeline.ElectionTime); err != nil && b.server == nil && ctx.Err() == nil && time.Now().Before(giveUp); {
			time.Sleep(250 * time.Millisecond)
			err = feed.resume(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("open the stream %s: %w", feed.config.Name, err)
		}
	}
	return feeds, nil
}

// resume makes the stream if it is gone, and finds how far it has come.
func (f *Feed) resume(ctx context.Context) error {
	f.resumedAt = time.Now()
	stream, err := f.js.CreateOrUpdateStream(ctx, f.config)
	if err != nil {
		return pipeline.Plain(err)
	}
	total, err := f.store.Len(f.log)
	if err != nil {
		return err
	}
	f.sent, err = f.lastShared(ctx, stream, total)
	return err
}

// lastShared finds the last of the log's total records that the stream has. That is its last
// message, unless the store is new or was restored, and has given the same numbers to other records.
func (f *Feed) lastShared(ctx context.Context, stream jetstream.Stream, total uint64) (uint64, error) {
	oldest := total - min(total, refill)
	message, err := stream.GetLastMsgForSubject(ctx, f.config.RePublish.Source)
	for err == nil {
		seq, _ := strconv.ParseUint(message.Header.Get(seqHeader), 10, 64) // 0, if the message is not ours
		records, readErr := f.store.After(f.log, max(seq, 1)-1)
		if readErr != nil || len(records) > 0 && bytes.Equal(records[0].JSON, message.Data) {
			return seq, readErr
		}
		back := max(1, seq-min(seq, total))
		if seq <= oldest || message.Sequence <= back {
			return oldest, nil
		}
		message, err = stream.GetMsg(ctx, message.Sequence-back)
	}
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, pipeline.Plain(err)
	}
	return oldest, nil
}

// Run feeds the stream until ctx ends, and rides out failures.
func (f *Feed) Run(ctx context.Context, log *slog.Logger) {
	for err := error(nil); ; {
		changed := f.store.Changed()
		if err != nil || f.folder.intact() != nil {
			if err = f.folder.reopen(f.resumedAt); err == nil {
				err = f.resume(ctx)
			}
		}
		if err == nil {
			err = f.catchUp(ctx)
		}
		var retry <-chan time.Time
		look := time.After(lookGap)
		if err != nil && ctx.Err() == nil {
			log.Warn("a stream is behind the store", "stream", f.config.Name, "err", err)
			changed, retry = nil, time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		case <-look:
			_, err = f.js.Stream(ctx, f.config.Name)
		}
	}
}

// catchUp sends one message at a time, so that a failure leaves no gap behind the last.
func (f *Feed) catchUp(ctx context.Context) error {
	for {
		records, err := f.store.After(f.log, f.sent)
		if err != nil || len(records) == 0 {
			return err
		}
		for _, record := range records {
			var r struct {
				ID string
				route
			}
			if err := json.Unmarshal(record.JSON, &r); err != nil {
				return fmt.Errorf("record %d: %w", record.Seq, err)
			}
			message := &nats.Msg{Subject: intake + f.subject(r.route), Data: record.JSON, Header: nats.Header{}}
			message.Header.Set(seqHeader, strconv.FormatUint(record.Seq, 10))
			if _, err := f.js.PublishMsg(ctx, message, jetstream.WithMsgID(r.ID)); err != nil {
				return pipeline.Plain(err)
			}
			f.sent = record.Seq
		}
	}
}
