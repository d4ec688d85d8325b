package notify

import (
	"context"
	"log/slog"
	"strings"
)

// bot is our side of a chat in which messages can have buttons, and be edited.
type bot interface {
	// format returns the longest text that the chat takes, and how text is escaped for it.
	format() (limit int, escape *strings.Replacer)
	send(ctx context.Context, content message) (messageID, error)
	edit(ctx context.Context, id messageID, content message) error
	// listen hands presses to onPress, which must not block, until ctx ends or the connection fails.
	// It tells onState whenever it knows that presses arrive, with nil, or why some may not.
	listen(ctx context.Context, onPress func(press), onState func(error)) error
	// probe tries the set-up, and says what it found. It sends no message and takes no press.
	probe(ctx context.Context) (string, error)
}

// newBot returns nil for a target that is only a URL to post to.
func newBot(target Target, log *slog.Logger) bot {
	switch {
	case target.Kind == Telegram:
		return &telegramBot{target: target, log: log}
	case target.Kind == Slack && target.Token != "":
		return slackApp{target: target}
	default:
		return nil
	}
}

// Probe tries the set-up of a target that has approvers. It sends no message and takes no press, so it can run beside the daemon.
func Probe(ctx context.Context, target Target) (found string, err error) {
	return newBot(target, slog.New(slog.DiscardHandler)).probe(ctx)
}

// message is what a bot shows.
type message struct {
	Title   string   `json:"title"` // for a phone's notification; it holds no outside text
	Text    string   `json:"text"`  // escaped, and cut to fit
	Buttons []button `json:"buttons"`
}

// messageID is a chat's own name for a message.
type messageID struct {
	Chat    string `json:"chat"`
	Message string `json:"message"`
}

func (id messageID) String() string { return id.Chat + " " + id.Message }

// action is what a button does.
type action string

const (
	approve action = "approve"
	deny    action = "deny"
	pause   action = "pause"
)

type button struct {
	Action action `json:"action"`
	Label  string `json:"label"`
	// Data comes back with a press. Telegram allows it 64 bytes.
	Data string `json:"data"`
}

// press is a chat's report that someone has pressed a button. Its data can be forged, but its user cannot.
type press struct {
	user    string
	message messageID
	data    string
	// answer tells that user alone why the press is refused, or with "" that it has been taken.
	answer func(ctx context.Context, refusal string) error
}
