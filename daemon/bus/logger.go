package bus

import (
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/verdict"
)

// logger passes the server's troubles to slog, and keeps its chatter out.
type logger struct {
	log   *slog.Logger
	fatal chan error
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	l.log.Debug("nats", "message", clean(format, args))
}

func (l *logger) Errorf(format string, args ...any) {
	l.log.Warn("nats", "message", clean(format, args))
}

// Fatalf would end the process in a stand-alone server. Here it fails Start.
func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}

func (l *logger) clientError(_ *nats.Conn, _ *nats.Subscription, err error) { l.Errorf("%v", err) }

// clean is needed because the server's messages quote what clients sent.
func clean(format string, args []any) string { return verdict.Clean(fmt.Sprintf(format, args...), 300) }
