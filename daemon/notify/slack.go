package notify

import (
	"strings"
)

// slackLimit is the longest text that Slack takes.
const slackLimit = 3000

type slackMessage struct {
	Text        string       `json:"text"` // the text of notifications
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

// newSlackMessage keeps outside text to a plain_text block, in which Slack looks for no markup.
func newSlackMessage(content notice) slackMessage {
	text := slackText{Type: "plain_text", Text: content.text(slackLimit, slackEscape)}
	return slackMessage{
		Text:   slackEscape.Replace(content.title),
		Blocks: []slackBlock{{Type: "section", Text: text}},
	}
}
