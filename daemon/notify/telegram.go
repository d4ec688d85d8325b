package notify

import (
	"strings"
)

// telegramLimit is the longest text that Telegram takes.
const telegramLimit = 4096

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

// newTelegramMessage marks the whole text as preformatted. Telegram finds links, mentions
// and commands even in plain text, but a pre entity can hold no other.
func newTelegramMessage(content notice, chat string) telegramMessage {
	text := content.text(telegramLimit, strings.NewReplacer())
	return telegramMessage{
		ChatID:   chat,
		Text:     text,
		Entities: []telegramEntity{{Type: "pre", Length: utf16Length(text)}},
		Preview:  telegramPreview{IsDisabled: true},
	}
}
