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

	"github.com/clearwatch/clearwatch/daemon/agents"
)

// Options say how the embedded server runs.
type Options struct {
	Dir string
	// Listen is empty for a server that has only the stage queues, and opens no port.
	Listen          string
	Agents          *agents.Registry
	SubscriberToken string
	Log             *slog.Logger
}

// Start starts the embedded server.
func Start(options Options) (*Bus, error) {
	// This password is for the daemon's own connections, and never leaves the process.
	password := rand.Text()
	settings, err := serverOptions(options, password)
	if err != nil {
		return nil, err
	}
	logins := &authenticator{users: settings.Users, agents: options.Agents, log: options.Log}
	settings.Users = nil
	settings.CustomClientAuthentication = logins
	natsServer, err := server.NewServer(settings)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	logins.server = natsServer
	log := &logger{log: options.Log, fatal: make(chan error, 1)}
	natsServer.SetLogger(log, false, false)

	b := &Bus{server: natsServer}
	if err := b.start(options, password, log); err != nil {
		b.Stop()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return b, nil
}

func serverOptions(options Options, password string) (*server.Options, error) {
	settings := &server.Options{
		ServerName:         "clearwatch",
		NoSigs:             true,
		DontListen:         true,
		JetStream:          true,
		StoreDir:           options.Dir,
		JetStreamMaxMemory: 1 << 30,
		JetStreamMaxStore:  4 * maxStreamBytes,
		MaxPayload:         maxPayload,
	}
	addStagesAccount(settings, password)
	if options.Listen == "" {
		return settings, nil
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("nats.listen: %w", err)
	}
	settings.DontListen = false
	settings.Port = address.Port
	if address.Port == 0 {
		settings.Port = server.RANDOM_PORT
	}
	if address.IP != nil {
		settings.Host = address.IP.String()
	}
	addIntentsAccount(settings, password)
	addEventsAccount(settings, password, options.SubscriberToken)
	return settings, nil
}

// start runs the server, and connects to each of its accounts.
func (b *Bus) start(options Options, password string, log *logger) (err error) {
	if err := b.startServer(options, log); err != nil {
		return err
	}
	if _, err := b.enableJetStream(stagesAccount); err != nil {
		return err
	}
	b.Stages, err = b.connectInProcess(stagesAccount, password, log)
	if err != nil {
		return err
	}
	if options.Listen == "" {
		return nil
	}
	b.Intents, err = b.connectInProcess(intentsAccount, password, log)
	if err != nil {
		return err
	}
	events, err := b.enableJetStream(eventsAccount)
	if err != nil {
		return err
	}
	b.Events, err = b.connectInProcess(eventsAccount, password, log)
	if err != nil {
		return err
	}
	b.folder = &streamFolder{dir: options.Dir, account: events}
	return b.folder.writeMarker()
}

func (b *Bus) startServer(options Options, log *logger) error {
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
	return nil
}

func (b *Bus) enableJetStream(name accountName) (*server.Account, error) {
	account, err := b.server.LookupAccount(string(name))
	if err != nil {
		return nil, err
	}
	return account, account.EnableJetStream(nil, nil)
}

func (b *Bus) connectInProcess(name accountName, password string, log *logger) (*nats.Conn, error) {
	return nats.Connect("",
		nats.InProcessServer(b.server),
		nats.UserInfo(name.daemonUser(), password),
		nats.CustomInboxPrefix(inboxPrefix),
		nats.MaxReconnects(-1),
		nats.ErrorHandler(log.clientError),
	)
}
