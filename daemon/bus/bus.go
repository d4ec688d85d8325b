// Package bus is NATS, as an embedded server or someone else's cluster, and the streams that it serves.
//
// The stage queues, the agents and the subscribers each have an account of their
// own. Subjects do not cross accounts, so no reply subject or consumer that an
// agent or subscriber names can reach a stage.
package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/watchers/intents"
)

// Options say how the server runs.
type Options struct {
	Dir string
	// Listen is empty for a server that has only the stage queues, and opens no port.
	Listen                      string
	AgentToken, SubscriberToken string
	Log                         *slog.Logger
}

// maxPayload fits a verdict, which is its job, plus findings and a proof.
const maxPayload = pipeline.MaxJobBytes + 1<<20

// inboxPrefix keeps the replies to the daemon from those who may subscribe to _INBOX.
const inboxPrefix = "_DAEMON"

// Bus is the daemon's own connection to each account.
type Bus struct {
	Stages, Intents, Events *nats.Conn     // the last two only in a daemon
	server                  *server.Server // nil for a cluster
	folder                  *folder
	replicas                int
}

// Start starts the server.
func Start(options Options) (*Bus, error) {
	password := rand.Text() // for the daemon's own connections; it never leaves this process
	settings, err := serverOptions(options, password)
	if err != nil {
		return nil, err
	}
	s, err := server.NewServer(settings)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &logger{log: options.Log, fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	b := &Bus{server: s}
	if err := b.start(options, password, log); err != nil {
		b.Stop()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return b, nil
}

func serverOptions(options Options, password string) (*server.Options, error) {
	stages, agents, events := server.NewAccount("stages"), server.NewAccount("intents"), server.NewAccount("events")
	settings := &server.Options{
		ServerName: "clearwatch", NoSigs: true, DontListen: true,
		JetStream: true, StoreDir: options.Dir, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 4 * maxStreamBytes,
		MaxPayload: maxPayload,
		Accounts:   []*server.Account{stages},
		Users:      []*server.User{{Username: "daemon-stages", Password: password, Account: stages}},
	}
	if options.Listen == "" {
		return settings, nil
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("nats.listen: %w", err)
	}
	settings.DontListen, settings.Port = false, address.Port
	if address.IP != nil {
		settings.Host = address.IP.String()
	}
	if address.Port == 0 {
		settings.Port = server.RANDOM_PORT
	}
	settings.Accounts = append(settings.Accounts, agents, events)
	settings.Users = append(settings.Users,
		// The daemon may answer only to inboxes, or an agent could name any subject as its reply.
		&server.User{Username: "daemon-intents", Password: password, Account: agents, Permissions: permit(inboxes, []string{intents.Subject})},
		&server.User{Username: "daemon-events", Password: password, Account: events},
		&server.User{Username: "agent", Password: options.AgentToken, Account: agents, Permissions: permit([]string{intents.Subject}, inboxes)},
		&server.User{Username: "subscriber", Password: options.SubscriberToken, Account: events, Permissions: subscriberPermissions},
	)
	return settings, nil
}

var inboxes = []string{"_INBOX.>"}

// A subscriber may read the streams and manage consumers, but not change a stream.
var subscriberPermissions = permit(
	[]string{
		"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*",
		"$JS.API.CONSUMER.>", "$JS.ACK.>", "$JS.FC.>",
	},
	[]string{"clearwatch.>", "_INBOX.>"},
)

func permit(publish, subscribe []string) *server.Permissions {
	return &server.Permissions{Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe}}
}

func (b *Bus) start(options Options, password string, log *logger) (err error) {
	b.server.Start()
	select {
	case err := <-log.fatal:
		if options.Listen != "" {
			return fmt.Errorf("%w; if the port is taken, set nats.listen in the config", err)
		}
		return err
	default:
	}
	if !b.server.ReadyForConnections(10 * time.Second) {
		return errors.New("it did not get ready")
	}
	connect := func(account string, jetStream bool) (*nats.Conn, error) {
		if jetStream {
			found, err := b.server.LookupAccount(account)
			if err == nil {
				err = found.EnableJetStream(nil, nil)
			}
			if err != nil {
				return nil, err
			}
		}
		return nats.Connect("", nats.InProcessServer(b.server), nats.UserInfo("daemon-"+account, password),
			nats.CustomInboxPrefix(inboxPrefix), nats.MaxReconnects(-1), nats.ErrorHandler(log.clientError))
	}
	if b.Stages, err = connect("stages", true); err != nil || options.Listen == "" {
		return err
	}
	if b.Intents, err = connect("intents", false); err != nil {
		return err
	}
	if b.Events, err = connect("events", true); err != nil {
		return err
	}
	b.folder = &folder{dir: options.Dir}
	b.folder.account, err = b.server.LookupAccount("events")
	return errors.Join(err, b.folder.mark())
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
			_ = conn.FlushTimeout(time.Second) // what is lost is in the store
			conn.Close()
		}
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
}
