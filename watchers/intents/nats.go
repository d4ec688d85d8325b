// Package intents takes in the requests that agents send over NATS. Like any watcher, it reports and never judges.
package intents

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/sourcegraph/conc/panics"

	"github.com/clearwatch/clearwatch/internal/guard"
)

// Subject is where agents send requests.
const Subject = "clearwatch.intent"

// Admit may refuse a request. Otherwise it gives a context with its sender's scope, and release is called once it is answered.
type Admit func(*nats.Msg) (ctx context.Context, release func(), err error)

// Responder answers requests on NATS, with the verdict or with {"error": ...}.
type Responder struct {
	service *guard.Service
	log     *slog.Logger
	admit   Admit

	subscription *nats.Subscription
	inFlight     sync.WaitGroup
}

// Respond starts to answer on a connection.
func Respond(service *guard.Service, log *slog.Logger, conn *nats.Conn, subject string, admit Admit) (*Responder, error) {
	r := &Responder{service: service, log: log, admit: admit}
	var err error
	r.subscription, err = conn.Subscribe(subject, r.receive)
	if err != nil {
		return nil, err
	}
	// The subscription itself counts as in flight, because it may still hold requests when it is told to stop.
	r.inFlight.Add(1)
	r.subscription.SetClosedHandler(func(string) { r.inFlight.Done() })
	return r, conn.Flush()
}

// Stop takes no more requests, and waits until those taken are answered.
func (r *Responder) Stop() {
	if err := r.subscription.Drain(); err != nil {
		return
	}
	// A server that is gone never says that it has sent the last request.
	const drainTimeout = 2 * time.Second
	giveUp := time.AfterFunc(drainTimeout, func() { _ = r.subscription.Unsubscribe() })
	defer giveUp.Stop()
	r.inFlight.Wait()
}

func (r *Responder) receive(message *nats.Msg) {
	ctx, release, err := r.admit(message)
	if err != nil {
		reply(message, nil, err)
		return
	}
	ctx = guard.WithCaller(ctx, message.Header.Get)
	r.inFlight.Go(func() {
		defer release()
		// As with HTTP, a panic costs one request and not the daemon.
		crash := panics.Try(func() {
			verdict, err := r.service.Check(ctx, message.Data)
			reply(message, verdict, cmp.Or(context.Cause(ctx), err))
		})
		if crash != nil {
			r.log.Error("a request crashed", "cause", crash.Value, "stack", string(crash.Stack))
			reply(message, nil, errors.New("an internal error stopped it"))
		}
	})
}

func reply(message *nats.Msg, answer json.RawMessage, err error) {
	if err != nil {
		answer, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	// The asker may be gone. That loses nothing, because the verdict is in the store.
	_ = message.Respond(answer)
}
