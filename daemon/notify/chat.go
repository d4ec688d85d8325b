package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
)

// The longest text that each service takes.
const (
	slackLimit    = 3000
	discordLimit  = 2000
	telegramLimit = 4096
)

func (t Target) postChat(ctx context.Context, n notice) error {
	address, err := url.Parse(t.URL)
	if err != nil {
		return errors.New("its url is not valid")
	}
	var message any
	switch t.Kind {
	case Slack:
		message = forSlack(n)
	case Discord:
		// Without wait, Discord answers before it knows whether the message was saved.
		query := address.Query()
		query.Set("wait", "true")
		address.RawQuery, message = query.Encode(), forDiscord(n)
	default:
		address, message = address.JoinPath("bot"+t.Token, "sendMessage"), forTelegram(n, t.Chat)
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return t.post(ctx, address.String(), body, nil)
}

type slackMessage struct {
	Text        string       `json:"text"` // for notifications
	Mrkdwn      bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

var slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// forSlack keeps outside text to a plain_text block, in which Slack looks for no markup.
func forSlack(n notice) slackMessage {
	text := slackText{Type: "plain_text", Text: n.text(slackLimit, slackEscape)}
	return slackMessage{Text: slackEscape.Replace(n.title), Blocks: []slackBlock{{Type: "section", Text: text}}}
}

type discordMessage struct {
	Content         string          `json:"content"`
	Flags           int             `json:"flags"`
	AllowedMentions discordMentions `json:"allowed_mentions"`
}

type discordMentions struct {
	Parse []string `json:"parse"`
}

// A backtick cannot be escaped inside a code block.
var discordEscape = strings.NewReplacer("`", "'")

// forDiscord uses a code block, since Discord has no plain text.
func forDiscord(n notice) discordMessage {
	const suppressEmbeds, start, end = 1 << 2, "```\n", "\n```"
	return discordMessage{
		Content: start + n.text(discordLimit-len(start+end), discordEscape) + end,
		Flags:   suppressEmbeds, AllowedMentions: discordMentions{Parse: []string{}},
	}
}

type telegramMessage struct {
	ChatID   string           `json:"chat_id"`
	Text     string           `json:"text"`
	Entities []telegramEntity `json:"entities"`
	Preview  telegramPreview  `json:"link_preview_options"`
}

type telegramEntity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

type telegramPreview struct {
	IsDisabled bool `json:"is_disabled"`
}

// forTelegram marks the whole text as preformatted. Telegram finds links, mentions
// and commands even in plain text, but a pre entity can hold no other.
func forTelegram(n notice, chat string) telegramMessage {
	text := n.text(telegramLimit, strings.NewReplacer())
	return telegramMessage{ChatID: chat, Text: text, Entities: []telegramEntity{{Type: "pre", Length: length(text)}}, Preview: telegramPreview{IsDisabled: true}}
}
