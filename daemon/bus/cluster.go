package bus

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"

	"github.com/clearwatch/clearwatch/verdict"
)

// Cluster is how to reach NATS servers that someone else runs.
type Cluster struct {
	URLs          []string
	CA, Cert, Key string // files
	Replicas      int
	// A login for each account. Intents and Events are zero where they share that of the stages.
	Stages, Intents, Events Login
}

// Login is a credentials file, or a user and a password, or nothing.
type Login struct{ Creds, User, Password string }

// SharesStages reports whether agents or subscribers use the stages' account.
func (c *Cluster) SharesStages() bool { return c.Intents == Login{} || c.Events == Login{} }

// SharedWarning says what SharesStages risks.
const SharedWarning = "without nats.intents and nats.events, agents and subscribers share an account with the stage queues, and whoever can read and write those can have anything called safe"

// Join connects to a cluster in place of starting a server. A worker needs only the stages' account.
func Join(c *Cluster, worker bool, log *slog.Logger) (_ *Bus, err error) {
	b := &Bus{replicas: c.Replicas}
	b.Stages, err = c.connect("nats", c.Stages, log)
	if err == nil && !worker {
		b.Intents, err = c.connect("nats.intents", cmp.Or(c.Intents, c.Stages), log)
	}
	if err == nil && !worker {
		b.Events, err = c.connect("nats.events", cmp.Or(c.Events, c.Stages), log)
	}
	if err != nil {
		b.Stop()
		return nil, err
	}
	if !worker && c.SharesStages() {
		log.Warn(SharedWarning)
	}
	return b, nil
}

// connect names a connection by its key in the config. Once made, it is never given up.
func (c *Cluster) connect(key string, login Login, log *slog.Logger) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name("clearwatch"), nats.CustomInboxPrefix(inboxPrefix), nats.UserInfo(login.User, login.Password),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.PingInterval(2 * time.Second), nats.FlusherTimeout(5 * time.Second),
		nats.ReconnectBufSize(-1), // senders try again by themselves, and know when to give up
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { log.Warn("lost a NATS server, and looking for another", "login", key) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { reconnected(conn, log.With("login", key)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("nats", "login", key, "err", explain(err))
		}),
	}
	if login.Creds != "" {
		options = append(options, nats.UserCredentials(login.Creds))
	}
	if c.CA != "" {
		options = append(options, reading("nats.tls.ca", nats.RootCAs(c.CA)))
	}
	if c.Cert != "" {
		options = append(options, reading("nats.tls.cert and key", nats.ClientCert(c.Cert, c.Key)))
	}
	conn, err := nats.Connect(strings.Join(c.URLs, ","), options...)
	if err != nil {
		return nil, fmt.Errorf("connect to nats.url, with the login under %s: %w", key, explain(err))
	}
	// One verdict that is too large would stop its stream for good.
	if conn.MaxPayload() < maxPayload {
		conn.Close()
		return nil, fmt.Errorf("the login under %s may send only %d bytes at once; set max_payload: %dMB on the NATS servers", key, conn.MaxPayload(), maxPayload>>20)
	}
	if !isRecentEnough(conn.ConnectedServerVersion()) {
		defer conn.Close()
		return nil, fmt.Errorf("the NATS server is of version %s; upgrade every server to %s or later, "+
			"since an older one may let a subscriber write to the streams", verdict.Quote(conn.ConnectedServerVersion()), oldestServer)
	}
	return conn, nil
}

// oldestServer is the oldest version that is known to keep clients from the streams' intake.
const oldestServer = "2.15.3"

func isRecentEnough(version string) bool { return semver.Compare("v"+version, "v"+oldestServer) >= 0 }

// reconnected only reports a server that is too old. Subscribers can reach it whether or not we leave it.
func reconnected(conn *nats.Conn, log *slog.Logger) {
	if isRecentEnough(conn.ConnectedServerVersion()) {
		log.Info("connected to NATS again")
		return
	}
	log.Error("a NATS server is older than "+oldestServer+", and may let a subscriber write to the streams; upgrade it",
		"version", conn.ConnectedServerVersion())
}

// badFile is an error that names no server.
type badFile struct{ error }

func reading(key string, option nats.Option) nats.Option {
	return func(o *nats.Options) error {
		if err := option(o); err != nil {
			return badFile{fmt.Errorf("%s: %w", key, err)}
		}
		return nil
	}
}

// explain puts a client's error into words of our own, as it may quote an address or a secret.
func explain(err error) error {
	_, isBadFile := errors.AsType[badFile](err)
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isOtherName := errors.AsType[x509.HostnameError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	switch text := strings.ToLower(err.Error()); {
	case isBadFile, isPath, errors.Is(err, nats.ErrPermissionViolation), errors.Is(err, nats.ErrSlowConsumer):
		return err
	case strings.Contains(text, "authorization"), strings.Contains(text, "authentication"):
		return errors.New("the server refuses it; check the user and password, or the creds")
	case isOtherName:
		return errors.New("the server's certificate is for another name; use a name that it holds")
	case isUnverified:
		return errors.New("the server's certificate has expired or is not trusted; check nats.tls.ca")
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("the server does not offer TLS")
	case strings.Contains(text, "tls"):
		return errors.New("the TLS handshake failed; if the server wants a certificate, check nats.tls.cert and key")
	case isNetwork, errors.Is(err, nats.ErrNoServers):
		return errors.New("no server answers; check that one is running, and the host and port")
	default:
		return errors.New("it failed; check the creds and nats.tls, and see the server's log")
	}
}
