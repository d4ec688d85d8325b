// Package notify delivers alerts to webhooks, Slack, Discord and Telegram.
//
// The outbox is the store's alert log, in which each target has a cursor. A target
// gets its alerts in order and at least once, and never waits for another.
// No error, log line or status holds any part of a target's URL or token.
package notify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Kind is the service behind a target.
type Kind string

// The kinds of target.
const (
	Webhook  Kind = "webhook"
	Slack    Kind = "slack"
	Discord  Kind = "discord"
	Telegram Kind = "telegram"
)

// Target is one place that alerts go to.
type Target struct {
	Key         string // its key in the config, such as notify[0]
	Kind        Kind
	MinSeverity verdict.AlertSeverity
	URL         string // for Telegram, the Bot API's URL
	Secret      []byte // a webhook's signing key
	Token       string // a Telegram bot's token
	Chat        string // a Telegram chat

	version string // clearwatch's version, for the user agent
}

// ID says where the alerts go, and gives nothing away. It stays the same when the
// list is reordered, or a secret or a bot's token is renewed.
func (t Target) ID() string {
	bot, _, _ := strings.Cut(t.Token, ":")
	destination := fmt.Appendf(nil, "%s\n%s\n%s\n%s", t.Kind, t.URL, bot, t.Chat)
	return fmt.Sprintf("%x", sha256.Sum256(destination))
}

// Status is how delivery to one target is going.
type Status struct {
	Key  string `json:"key"`
	Kind Kind   `json:"kind"`
	// Behind counts the alerts, of any severity, that its cursor has yet to pass.
	Behind       uint64    `json:"behind"`
	Refused      uint64    `json:"refused"` // alerts that were given up
	Error        string    `json:"error,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// Notifier holds an outbox for each target.
type Notifier struct {
	store    *store.Store
	outboxes []*outbox
}

// Open reads the targets' cursors, and starts a new target at the end of the log. It sends nothing.
func Open(from *store.Store, targets []Target, chains chain.Networks, version string, log *slog.Logger) (*Notifier, error) {
	notifier := &Notifier{store: from}
	for _, target := range targets {
		target.version = version
		box := &outbox{target: target, store: from, chains: chains, log: log.With("target", target.Key, "kind", target.Kind)}
		if err := box.open(); err != nil {
			return nil, fmt.Errorf("open the outbox of %s: %w", target.Key, err)
		}
		notifier.outboxes = append(notifier.outboxes, box)
	}
	return notifier, nil
}

// Run delivers until ctx ends, and rides out failures.
func (n *Notifier) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, o := range n.outboxes {
		running.Go(func() { o.run(ctx) })
	}
	running.Wait()
}

// Statuses lists the targets in the config's order.
func (n *Notifier) Statuses() ([]Status, error) {
	total, err := n.store.Len(store.Alerts)
	if err != nil {
		return nil, err
	}
	var list []Status
	for _, o := range n.outboxes {
		list = append(list, o.status(total))
	}
	return list, nil
}
