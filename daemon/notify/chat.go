package notify

import (
	"context"
	"net/url"

	json "github.com/go-json-experiment/json/v1"
)

// postChat sends a notice to Slack, Discord or Telegram.
func (t Target) postChat(ctx context.Context, content notice) error {
	address, err := url.Parse(t.URL)
	if err != nil {
		return errInvalidURL
	}
	var message any
	switch t.Kind {
	case Slack:
		message = newSlackMessage(content)
	case Discord:
		// Without wait, Discord answers before it knows whether the message was saved.
		query := address.Query()
		query.Set("wait", "true")
		address.RawQuery = query.Encode()
		message = newDiscordMessage(content)
	default:
		address = address.JoinPath("bot"+t.Token, "sendMessage")
		message = newTelegramMessage(content, t.Chat)
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return t.post(ctx, address.String(), body, nil)
}
