package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// slackLimit is the longest text that Slack takes.
const slackLimit = 3000

type slackMessage struct {
	// An incoming webhook takes neither of these, and only an edit takes the second.
	Channel string `json:"channel,omitzero"`
	TS      string `json:"ts,omitzero"`

	Text        string       `json:"text"` // the text of notifications
	Mrkdwn      bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string        `json:"type"`
	Text     slackText     `json:"text,omitzero"`
	Expand   bool          `json:"expand,omitzero"`
	Elements []slackButton `json:"elements,omitzero"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackButton struct {
	Type     string    `json:"type"`
	Text     slackText `json:"text"`
	ActionID action    `json:"action_id"`
	Value    string    `json:"value"`
}

var slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// newSlackMessage keeps outside text to a plain_text block, in which Slack looks for no markup.
func newSlackMessage(content message) slackMessage {
	var buttons []slackButton
	for _, b := range content.Buttons {
		label := slackText{Type: "plain_text", Text: b.Label}
		buttons = append(buttons, slackButton{Type: "button", Text: label, ActionID: b.Action, Value: b.Data})
	}
	// Slack folds a long text, which must not hide a finding from whoever is about to press.
	blocks := []slackBlock{{Type: "section", Text: slackText{Type: "plain_text", Text: content.Text}, Expand: len(buttons) > 0}}
	if len(buttons) > 0 {
		blocks = append(blocks, slackBlock{Type: "actions", Elements: buttons})
	}
	return slackMessage{Text: slackEscape.Replace(content.Title), Blocks: blocks}
}

// slackApp is an app of Slack's Web API, and the one channel that it writes to.
type slackApp struct{ target Target }

func (a slackApp) format() (int, *strings.Replacer) { return slackLimit, slackEscape }

// request is a call of a method, whose answer is read into answer.
func (a slackApp) request(method, token string, arguments, answer any) request {
	// The config has checked the URL.
	address, _ := url.JoinPath(a.target.URL, method)
	return request{url: address, header: http.Header{"Authorization": {"Bearer " + token}}, body: arguments, answer: answer}
}

func (a slackApp) send(ctx context.Context, content message) (messageID, error) {
	body := newSlackMessage(content)
	body.Channel = a.target.Chat
	var sent struct{ Channel, TS string }
	err := a.target.post(ctx, a.request("chat.postMessage", a.target.Token, body, &sent))
	return messageID{Chat: sent.Channel, Message: sent.TS}, err
}

func (a slackApp) edit(ctx context.Context, id messageID, content message) error {
	body := newSlackMessage(content)
	body.Channel = id.Chat
	body.TS = id.Message
	return a.target.post(ctx, a.request("chat.update", a.target.Token, body, nil))
}

// probe asks for a socket's URL, but does not connect, since Slack would give that connection a share of the presses.
func (a slackApp) probe(ctx context.Context) (string, error) {
	var me struct{ User, Team string }
	header, err := a.target.do(ctx, a.request("auth.test", a.target.Token, struct{}{}, &me))
	if err != nil {
		return "", fmt.Errorf("token: %w", err)
	}
	scopes := strings.FieldsFunc(header.Get("X-OAuth-Scopes"), func(r rune) bool { return r == ',' || r == ' ' })
	if !slices.Contains(scopes, "chat:write") {
		return "", errors.New("token: it lacks the scope chat:write; add that, and install the app again")
	}
	if _, err := a.socketURL(ctx); err != nil {
		return "", err
	}
	const found = "both tokens of %s in %s work; whether it is in the channel shows only when a message is sent"
	return fmt.Sprintf(found, verdict.Quote(me.User), verdict.Quote(me.Team)), nil
}
