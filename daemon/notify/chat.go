package notify

import (
	"context"
	"net/url"
)

// postChat sends a notice to a chat, with no buttons.
func (o *outbox) postChat(ctx context.Context, content notice) error {
	if o.bot != nil {
		_, err := o.bot.send(ctx, content.asMessage(o.bot.format()))
		return err
	}
	if o.target.Kind == Slack {
		return o.target.post(ctx, request{url: o.target.URL, body: newSlackMessage(content.asMessage(slackLimit, slackEscape))})
	}
	address, err := url.Parse(o.target.URL)
	if err != nil {
		return errInvalidURL
	}
	// Without wait, Discord answers before it knows whether the message was saved.
	query := address.Query()
	query.Set("wait", "true")
	address.RawQuery = query.Encode()
	return o.target.post(ctx, request{url: address.String(), body: newDiscordMessage(content)})
}
