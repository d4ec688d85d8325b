// Package bus is NATS, as an embedded server or someone else's cluster, and the streams that it serves.
//
// The stage queues, the agents and the subscribers each have accounts of their
// own. Only an agent's request and its answer cross accounts, so no reply subject or consumer that an
// agent or subscriber names can reach a stage.
package bus

import (
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/pipeline"
)

// maxPayload fits a verdict, which is its job, plus findings and a proof.
const maxPayload = pipeline.MaxJobBytes + 1<<20

// inboxPrefix keeps the replies to the daemon from those who may subscribe to _INBOX.
const inboxPrefix = "_DAEMON"

// Bus is the daemon's own connection to each account.
type Bus struct {
	Stages *nats.Conn
	// Intents and Events are set only in a daemon. A command or a worker has only the stage queues.
	Intents *nats.Conn
	Events  *nats.Conn

	server   *server.Server // nil for a cluster
	folder   *streamFolder
	replicas int
}

// Address returns the embedded server's URL. A cluster's is not shown.
func (b *Bus) Address() string {
	if b.server == nil {
		return "the cluster at nats.url"
	}
	return "nats://" + b.server.Addr().String()
}

// Stop sends what is buffered, and stops the server if it is ours.
func (b *Bus) Stop() {
	for _, conn := range []*nats.Conn{b.Intents, b.Events, b.Stages} {
		if conn != nil {
			// A failure loses nothing, because the store has whatever was not sent.
			_ = conn.FlushTimeout(time.Second)
			conn.Close()
		}
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
}
