package pipeline_test

import (
	"context"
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

// silenceableConn is a connection that can be cut without either end being told.
type silenceableConn struct {
	net.Conn
	cut atomic.Bool
}

func (c *silenceableConn) InProcessConn() (net.Conn, error) { return c, nil }

func (c *silenceableConn) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// A stop waits for the watchers, and then for the pipeline.
func TestASilentServerHoldsUpNoStop(t *testing.T) {
	r := newRig(t)
	options := r.js.Conn().Opts
	pipe, err := options.InProcessServer.InProcessConn()
	gt.Must(t, err)
	link := &silenceableConn{Conn: pipe}
	conn, err := nats.Connect("", nats.InProcessServer(link), nats.UserInfo(options.User, options.Password), nats.NoReconnect())
	gt.Must(t, err)
	defer conn.Close()
	r.js, err = jetstream.New(conn)
	gt.Must(t, err)
	owner := r.start(pipeline.Options{Verify: idle, Decode: idle, Simulate: idle, Sign: echo})
	r.expect(owner, "heard", "")
	link.cut.Store(true)

	// Left to themselves, the two waits take 15 s and 10 s.
	const soon = 7 * time.Second
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	began := time.Now()
	_, err = owner.Judge(brief, &job.Job{ID: "unheard", Source: verdict.FromBlock})
	if err == nil || errors.Is(err, pipeline.ErrUnjudgeable) || time.Since(began) > soon {
		t.Errorf("a watcher that was stopped got %v after %s", err, time.Since(began))
	}
	began = time.Now()
	owner.Stop()
	if time.Since(began) > soon {
		t.Errorf("stopping took %s", time.Since(began))
	}
}
