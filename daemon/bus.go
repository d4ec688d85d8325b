package daemon

import (
	"context"
	"errors"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/watchers/intents"
)

// openBus joins the config's cluster, or starts the embedded NATS server if there is none.
func (e *engine) openBus(tokens map[home.Role]string) (err error) {
	if e.cluster != nil {
		return e.joinAsOwner()
	}
	e.bus, err = bus.Start(bus.Options{
		Dir:             e.home.NATSDir(),
		Listen:          e.natsListen,
		Agents:          e.agents,
		SubscriberToken: tokens[home.Subscriber],
		Log:             e.log,
	})
	if err != nil {
		return err
	}
	e.onStopDo(e.bus.Stop)
	return nil
}

// joinAsOwner connects to the cluster, and offers workers the policy.
func (e *engine) joinAsOwner() (err error) {
	e.bus, err = bus.JoinAsOwner(e.cluster, e.log)
	if err != nil {
		return err
	}
	e.onStopDo(e.bus.Stop)
	// Two owners would each drop the other's jobs.
	if e.isPolicyOffered() {
		return errors.New("another clearwatch signs for this NATS account; " +
			"start this one with --roles verify,decode,simulate, or give it an account of its own")
	}
	return e.offerPolicy()
}

func (e *engine) startFeeds(ctx context.Context) error {
	feeds, err := e.bus.Feeds(ctx, e.store)
	if err != nil {
		return err
	}
	for _, feed := range feeds {
		e.runUntilStop(ctx, func(ctx context.Context) { feed.Run(ctx, e.log) })
	}
	return nil
}

// startIntents answers agents over NATS.
func (e *engine) startIntents() error {
	responder, err := intents.Respond(e.server.Service, e.log, e.bus.Intents, e.bus.IntentsSubject(), e.admitIntent)
	if err != nil {
		return err
	}
	e.onStopDo(responder.Stop)
	return nil
}
