// Package notify delivers alerts to webhooks, Slack, Discord and Telegram, and takes the
// operator's word on them from buttons in Telegram and Slack.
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
	"sync/atomic"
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
	URL         string // for a Telegram bot or a Slack app, its API's URL
	Secret      []byte // a webhook's signing key
	Token       string // the token of a Telegram bot, or of a Slack app's bot
	AppToken    string // a Slack app's token for Socket Mode
	Chat        string // a Telegram chat, or a Slack app's channel
	// Approvers are the ids of the users who may press buttons. With none, messages have no buttons.
	Approvers []string

	version string // clearwatch's version, for the user agent
}

// ID says where the alerts go, and gives nothing away. It stays the same when the
// list is reordered, or a secret or a bot's token is renewed.
func (t Target) ID() string {
	var bot string
	if t.Kind == Telegram {
		bot, _, _ = strings.Cut(t.Token, ":")
	}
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
	// Buttons is nil for a target that has no approvers.
	Buttons *ButtonStatus `json:"buttons,omitempty"`
}

// ButtonStatus says whether a chat's presses arrive, and its messages are edited.
type ButtonStatus struct {
	// Listening is false while the daemon is stopped, until it has connected, and while some presses may not arrive.
	Listening    bool      `json:"listening"`
	Error        string    `json:"error,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// Notifier holds an outbox for each target. It is safe for concurrent use.
type Notifier struct {
	store   *store.Store
	chains  chain.Networks
	version string
	log     *slog.Logger

	// outboxes is read without the lock, so that a status never waits for a stop.
	outboxes atomic.Pointer[[]*outbox]

	// mu lets one Start, Stop or Reopen run at a time.
	mu      sync.Mutex
	guard   Guard
	cancel  context.CancelFunc // nil while nothing runs
	running sync.WaitGroup
}

// Open reads the targets' cursors, and starts a new target at the end of the log. It sends nothing.
func Open(from *store.Store, targets []Target, chains chain.Networks, version string, log *slog.Logger) (*Notifier, error) {
	notifier := &Notifier{store: from, chains: chains, version: version, log: log}
	if err := notifier.open(targets); err != nil {
		return nil, err
	}
	return notifier, nil
}

func (n *Notifier) open(targets []Target) error {
	var outboxes []*outbox
	for _, target := range targets {
		target.version = n.version
		box := newOutbox(target, n.store, n.chains, n.log.With("target", target.Key, "kind", target.Kind))
		if err := box.open(); err != nil {
			return fmt.Errorf("open the outbox of %s: %w", target.Key, err)
		}
		outboxes = append(outboxes, box)
	}
	n.outboxes.Store(&outboxes)
	return nil
}

// Start delivers alerts and takes presses until Stop, and rides out failures.
func (n *Notifier) Start(guard Guard) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.guard = guard
	n.start()
}

func (n *Notifier) start() {
	ctx, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	for _, o := range *n.outboxes.Load() {
		o.guard = n.guard
		n.running.Go(func() { o.run(ctx) })
		if o.approvals != nil {
			n.running.Go(func() { o.approvals.run(ctx) })
		}
	}
}

// Stop lets what is under way finish. It does nothing to a notifier that is not running.
func (n *Notifier) Stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stop()
}

func (n *Notifier) stop() {
	if n.cancel == nil {
		return
	}
	n.cancel()
	n.running.Wait()
	n.cancel = nil
}

// Reopen puts other targets in force, and goes on running if it was. A target that stays keeps its place in the log.
// After an error the earlier targets stay in force.
func (n *Notifier) Reopen(targets []Target) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cancel != nil {
		n.stop()
		defer n.start()
	}
	return n.open(targets)
}

// Statuses lists the targets in the config's order.
func (n *Notifier) Statuses() ([]Status, error) {
	total, err := n.store.Len(store.Alerts)
	if err != nil {
		return nil, err
	}
	var list []Status
	for _, o := range *n.outboxes.Load() {
		list = append(list, o.status(total))
	}
	return list, nil
}
