package notify

import (
	"strings"
)

const (
	// discordLimit is the longest text that Discord takes.
	discordLimit          = 2000
	discordSuppressEmbeds = 1 << 2
)

type discordMessage struct {
	Content         string          `json:"content"`
	Flags           int             `json:"flags"`
	AllowedMentions discordMentions `json:"allowed_mentions"`
}

type discordMentions struct {
	Parse []string `json:"parse"`
}

// discordEscape replaces backticks, because they cannot be escaped inside a code block.
var discordEscape = strings.NewReplacer("`", "'")

// newDiscordMessage uses a code block, since Discord has no plain text.
func newDiscordMessage(content notice) discordMessage {
	const (
		blockStart = "```\n"
		blockEnd   = "\n```"
	)
	text, _ := content.text(discordLimit-len(blockStart+blockEnd), discordEscape)
	return discordMessage{
		Content:         blockStart + text + blockEnd,
		Flags:           discordSuppressEmbeds,
		AllowedMentions: discordMentions{Parse: []string{}},
	}
}
