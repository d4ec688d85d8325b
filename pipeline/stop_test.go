package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// line is a connection that can be cut without either end being told.
type line struct {
	net.Conn
	cut atomic.Bool
}

func (l *line) InProcessConn() (net.Conn, error) { return l, nil }

func (l *line) Write(data []byte) (int, error) {
	if l.cut.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

// A stop waits for the watchers, and then for the pipeline.
func TestASilentServerHoldsUpNoStop(t *testing.T) {
	r := newRig(t)
	options := r.js.Conn().Opts
	pipe, err := options.InProcessServer.InProcessConn()
	gt.Must(t, err)
	l := &line{Conn: pipe}
	conn, err := nats.Connect("", nats.InProcessServer(l), nats.UserInfo(options.User, options.Password), nats.NoReconnect())
	gt.Must(t, err)
	defer conn.Close()
	r.js, err = jetstream.New(conn)
	gt.Must(t, err)
	owner := r.start(pipeline.Options{Verify: idle, Decode: idle, Simulate: idle, Sign: func(j *job.Job) (json.RawMessage, error) { return json.Marshal(j) }})
	r.expect(owner, "heard", "")
	l.cut.Store(true)

	const soon = 7 * time.Second // left to themselves, the two waits take 15 s and 10 s
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	began := time.Now()
	if _, err := owner.Judge(brief, &job.Job{ID: "unheard", Source: verdict.FromBlock}); err == nil || errors.Is(err, pipeline.ErrUnjudgeable) || time.Since(began) > soon {
		t.Errorf("a watcher that was stopped got %v after %s", err, time.Since(began))
	}
	began = time.Now()
	if owner.Stop(); time.Since(began) > soon {
		t.Errorf("stopping took %s", time.Since(began))
	}
}
