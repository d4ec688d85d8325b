package bus

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"

	"github.com/clearwatch/clearwatch/verdict"
)

// Cluster is how to reach NATS servers that someone else runs.
type Cluster struct {
	URLs          []string
	CA, Cert, Key string // paths of the TLS files
	Replicas      int
	// Each account has a login. Intents and Events are zero where they share that of the stages.
	Stages, Intents, Events Login
}

// Login is a credentials file, or a user and a password, or nothing.
type Login struct{ Creds, User, Password string }

// SharesStagesAccount reports whether agents or subscribers use the stages' account.
func (c *Cluster) SharesStagesAccount() bool {
	return c.Intents == Login{} || c.Events == Login{}
}

// SharedWarning says what SharesStages risks.
const SharedWarning = "without nats.intents and nats.events, agents and subscribers share an account with the stage queues, " +
	"and whoever can read and write those can have anything called safe"

// JoinAsWorker connects to a cluster in place of starting a server. A worker needs only the stages' account.
func JoinAsWorker(cluster *Cluster, log *slog.Logger) (*Bus, error) {
	stages, err := cluster.connect("nats", cluster.Stages, log)
	if err != nil {
		return nil, err
	}
	return &Bus{Stages: stages, replicas: cluster.Replicas}, nil
}

// JoinAsOwner connects to each of a cluster's three accounts, in place of starting a server.
func JoinAsOwner(cluster *Cluster, log *slog.Logger) (*Bus, error) {
	b, err := JoinAsWorker(cluster, log)
	if err != nil {
		return nil, err
	}
	b.Intents, err = cluster.connect("nats.intents", cmp.Or(cluster.Intents, cluster.Stages), log)
	if err != nil {
		b.Stop()
		return nil, err
	}
	b.Events, err = cluster.connect("nats.events", cmp.Or(cluster.Events, cluster.Stages), log)
	if err != nil {
		b.Stop()
		return nil, err
	}
	if cluster.SharesStagesAccount() {
		log.Warn(SharedWarning)
	}
	return b, nil
}

// connect names a connection by its key in the config. Once made, it is never given up.
func (c *Cluster) connect(key string, login Login, log *slog.Logger) (*nats.Conn, error) {
	conn, err := nats.Connect(strings.Join(c.URLs, ","), c.clientOptions(key, login, log)...)
	if err != nil {
		return nil, fmt.Errorf("connect to nats.url, with the login under %s: %w", key, explain(err))
	}
	if err := checkServer(conn, key); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *Cluster) clientOptions(key string, login Login, log *slog.Logger) []nats.Option {
	options := []nats.Option{
		nats.Name("clearwatch"),
		nats.CustomInboxPrefix(inboxPrefix),
		nats.UserInfo(login.User, login.Password),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.PingInterval(2 * time.Second),
		nats.FlusherTimeout(5 * time.Second),
		// Nothing is buffered during an outage: senders try again by themselves, and know when to give up.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) {
			log.Warn("lost a NATS server, and looking for another", "login", key)
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			logReconnection(conn, log.With("login", key))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("nats", "login", key, "err", explain(err))
		}),
	}
	if login.Creds != "" {
		options = append(options, nats.UserCredentials(login.Creds))
	}
	if c.CA != "" {
		options = append(options, withFileError("nats.tls.ca", nats.RootCAs(c.CA)))
	}
	if c.Cert != "" {
		options = append(options, withFileError("nats.tls.cert and key", nats.ClientCert(c.Cert, c.Key)))
	}
	return options
}

// checkServer refuses a server whose messages are too small, or whose version is too old.
func checkServer(conn *nats.Conn, key string) error {
	// One verdict that is too large would stop its stream for good.
	if conn.MaxPayload() < maxPayload {
		return fmt.Errorf("the login under %s may send only %d bytes at once; set max_payload: %dMB on the NATS servers",
			key, conn.MaxPayload(), maxPayload>>20)
	}
	if !isRecentEnough(conn.ConnectedServerVersion()) {
		return fmt.Errorf("the NATS server is of version %s; upgrade every server to %s or later, "+
			"since an older one may let a subscriber write to the streams",
			verdict.Quote(conn.ConnectedServerVersion()), minServerVersion)
	}
	return nil
}

// minServerVersion is the oldest version that is known to keep clients from the subjects under ingestPrefix.
const minServerVersion = "2.15.3"

func isRecentEnough(version string) bool {
	return semver.Compare("v"+version, "v"+minServerVersion) >= 0
}

// logReconnection only reports a server that is too old. Subscribers can reach it whether or not we leave it.
func logReconnection(conn *nats.Conn, log *slog.Logger) {
	if isRecentEnough(conn.ConnectedServerVersion()) {
		log.Info("connected to NATS again")
		return
	}
	log.Error("a NATS server is older than "+minServerVersion+", and may let a subscriber write to the streams; upgrade it",
		"version", conn.ConnectedServerVersion())
}
