//go:build linux

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/internal/guardtest"
)

// streamReader is a subscriber that keeps its own place in the stream VERDICTS.
type streamReader struct {
	created time.Time // of the stream
	at, seq uint64    // the last message that it read, and the verdict in it
}

// streamFollows reads the stream up to the newest verdict. It must have each, once and in order.
func (r *rig) streamFollows() error {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	status, err := read[api.Status](r, "/v1/status", nil)
	if err != nil {
		return err
	}
	conn, err := r.connect(home.Subscriber)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, _ := jetstream.New(conn) // only options can fail it
	stream, err := js.Stream(ctx, "VERDICTS")
	if err != nil {
		return err
	}
	s := &r.stream
	if created := stream.CachedInfo().Created; !created.Equal(s.created) {
		*s = streamReader{created: created} // it was built again, from the store's last verdicts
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
	for s.seq < status.Verdicts {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("it has %d of %d verdicts: %w", s.seq, status.Verdicts, err)
		}
		var v record
		place, err := message.Metadata()
		gt.Must(r, errors.Join(err, json.Unmarshal(message.Data(), &v)))
		if s.seq > 0 && v.Seq != s.seq+1 {
			r.Fatalf("in the stream, verdict %d follows verdict %d", v.Seq, s.seq)
		}
		s.at, s.seq = place.Sequence.Stream, v.Seq
	}
	return nil
}
