//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// streamReader is a subscriber that keeps its own place in a stream.
type streamReader struct {
	created time.Time // of the stream
	at, seq uint64    // the last message that it read, and its record's place in the log
}

// streamsFollow reads each stream up to the newest record. It must have each, once and in order.
func (r *rig) streamsFollow() error {
	status, err := read[api.Status](r, "/v1/status", nil)
	if err != nil {
		return err
	}
	return errors.Join(r.readStream("VERDICTS", &r.verdictStream, status.Verdicts), r.readStream("ALERTS", &r.alertStream, status.Alerts))
}

func (r *rig) readStream(name string, s *streamReader, newest uint64) error {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	conn, err := r.connect(home.Subscriber)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Only options can make this fail.
	js, _ := jetstream.New(conn)
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return err
	}
	if created := stream.CachedInfo().Created; !created.Equal(s.created) {
		// The stream was built again, from the store's last records.
		*s = streamReader{created: created}
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.at + 1, AckPolicy: jetstream.AckNonePolicy,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for s.seq < newest {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("%s has %d of %d: %w", name, s.seq, newest, err)
		}
		place, err := message.Metadata()
		seq, seqErr := strconv.ParseUint(message.Headers().Get("Clearwatch-Seq"), 10, 64)
		// An alert is read as a record too, and has no Seq.
		var v record
		gt.Must(r, errors.Join(err, seqErr, json.Unmarshal(message.Data(), &v)))
		if s.seq > 0 && seq != s.seq+1 || v.Seq != 0 && v.Seq != seq {
			r.Fatalf("in %s, record %d follows record %d: %.200s", name, seq, s.seq, message.Data())
		}
		s.at = place.Sequence.Stream
		s.seq = seq
	}
	return nil
}
