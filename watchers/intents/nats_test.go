package intents_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/internal/guard"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/watchers/intents"
)

func TestARequestThatPanicsIsAnswered(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	b, err := bus.Start(bus.Options{Dir: t.TempDir(), Log: quiet})
	gt.Must(t, err)
	defer b.Stop()
	// No input is known to crash the parser, but a service with no policy does.
	service := new(guard.Service)
	admit := func(*nats.Msg) (context.Context, func(), error) { return t.Context(), func() {}, nil }
	responder, err := intents.Respond(service, quiet, b.Stages, intents.Subject, admit)
	gt.Must(t, err)
	defer responder.Stop()

	answer, err := b.Stages.RequestMsg(&nats.Msg{Subject: intents.Subject, Data: []byte("{}")}, 10*time.Second)
	gt.Must(t, err)
	if string(answer.Data) != `{"error":"an internal error stopped it"}` {
		t.Errorf("got %s", answer.Data)
	}
}
