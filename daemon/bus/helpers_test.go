package bus

import (
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/home"
)

const (
	agentToken      = "the-token-of-the-agent"
	subscriberToken = "the-token-of-the-subscriber"

	// waitTimeout is reached only when a test fails.
	waitTimeout = 30 * time.Second
)

var discardLog = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startBus runs the embedded server on a free port of loopback, until the test ends.
func startBus(t *testing.T, dir string) *Bus {
	t.Helper()
	registry, err := agents.Open(home.Home(t.TempDir()), agentToken)
	must(t, err)
	b, err := Start(Options{Dir: dir, Listen: "127.0.0.1:0", Agents: registry, SubscriberToken: subscriberToken, Log: discardLog})
	must(t, err)
	t.Cleanup(b.Stop)
	return b
}

// logIn connects as "agent" or "subscriber".
func logIn(t *testing.T, b *Bus, user string) *nats.Conn {
	t.Helper()
	passwords := map[string]string{"agent": agentToken, "subscriber": subscriberToken}
	// The tests read a refusal from LastError. Without a handler, the client would also print it.
	ignoreErrors := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := nats.Connect(b.Address(), nats.UserInfo(user, passwords[user]), nats.NoReconnect(), ignoreErrors)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// subscribe returns once the server knows of the subscription.
func subscribe(t *testing.T, conn *nats.Conn, subject string) *nats.Subscription {
	t.Helper()
	subscription, err := conn.SubscribeSync(subject)
	must(t, err)
	must(t, conn.Flush())
	return subscription
}

func nextMessage(t *testing.T, subscription *nats.Subscription) *nats.Msg {
	t.Helper()
	message, err := subscription.NextMsg(waitTimeout)
	must(t, err)
	return message
}
