package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/clearwatch/clearwatch/verdict"
)

// telegramLimit is the longest text that Telegram takes.
const telegramLimit = 4096

// telegramBot is a bot of Telegram's Bot API, and the one chat that it writes to.
type telegramBot struct {
	target Target
	log    *slog.Logger
	// supergroup takes the place of the target's chat, which still names the cursor. Telegram tells it again after a restart.
	supergroup atomic.Int64

	// Only listen uses these. offset confirms the updates before it, and hasRival is set once another program has ended a poll.
	offset   int64
	hasRival bool
}

type telegramMessage struct {
	ChatID    string           `json:"chat_id"`
	MessageID int64            `json:"message_id,omitzero"`
	Text      string           `json:"text"`
	Entities  []telegramEntity `json:"entities"`
	Preview   telegramPreview  `json:"link_preview_options"`
	Keyboard  telegramKeyboard `json:"reply_markup,omitzero"`
}

type telegramEntity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

type telegramPreview struct {
	IsDisabled bool `json:"is_disabled"`
}

type telegramKeyboard struct {
	Rows [][]telegramButton `json:"inline_keyboard"`
}

type telegramButton struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// telegramSent is a message as Telegram names it, in the answer to sending it and in a press.
type telegramSent struct {
	MessageID int64 `json:"message_id"`
	Chat      struct{ ID int64 }
}

func (s telegramSent) id() messageID {
	return messageID{Chat: strconv.FormatInt(s.Chat.ID, 10), Message: strconv.FormatInt(s.MessageID, 10)}
}

// newTelegramMessage marks the whole text as preformatted. Telegram finds links, mentions
// and commands even in plain text, but a pre entity can hold no other.
func newTelegramMessage(content message, chat string) telegramMessage {
	body := telegramMessage{
		ChatID:   chat,
		Text:     content.Text,
		Entities: []telegramEntity{{Type: "pre", Length: utf16Length(content.Text)}},
		Preview:  telegramPreview{IsDisabled: true},
	}
	var row []telegramButton
	for _, b := range content.Buttons {
		row = append(row, telegramButton{Text: b.Label, Data: b.Data})
	}
	if len(row) > 0 {
		body.Keyboard.Rows = [][]telegramButton{row}
	}
	return body
}

func (b *telegramBot) format() (int, *strings.Replacer) { return telegramLimit, strings.NewReplacer() }

// request is a call of a method, whose result is read into result.
func (b *telegramBot) request(method string, arguments, result any) request {
	// The config has checked the URL.
	address, _ := url.JoinPath(b.target.URL, "bot"+b.target.Token, method)
	return request{url: address, body: arguments, answer: &struct{ Result any }{result}}
}

// send follows a group that has become a supergroup, which gives it a new id.
func (b *telegramBot) send(ctx context.Context, content message) (messageID, error) {
	chat := b.target.Chat
	if supergroup := b.supergroup.Load(); supergroup != 0 {
		chat = strconv.FormatInt(supergroup, 10)
	}
	var sent telegramSent
	err := b.target.post(ctx, b.request("sendMessage", newTelegramMessage(content, chat), &sent))
	answer, ok := errors.AsType[*answerError](err)
	if !ok || answer.migratedTo == 0 {
		return sent.id(), err
	}
	b.supergroup.Store(answer.migratedTo)
	chat = strconv.FormatInt(answer.migratedTo, 10)
	b.log.Info("the Telegram group has become a supergroup, and alerts now go there", "chat", chat)
	err = b.target.post(ctx, b.request("sendMessage", newTelegramMessage(content, chat), &sent))
	return sent.id(), err
}

func (b *telegramBot) edit(ctx context.Context, id messageID, content message) (err error) {
	body := newTelegramMessage(content, id.Chat)
	body.MessageID, err = strconv.ParseInt(id.Message, 10, 64)
	if err != nil {
		return err
	}
	err = b.target.post(ctx, b.request("editMessageText", body, nil))
	if hasReason(err, "message is not modified") {
		return nil
	}
	return err
}

// probe never calls getUpdates, which would end the daemon's poll and could take its presses.
func (b *telegramBot) probe(ctx context.Context) (string, error) {
	var me struct{ Username string }
	if _, err := b.target.do(ctx, b.request("getMe", struct{}{}, &me)); err != nil {
		return "", fmt.Errorf("token: %w", err)
	}
	if _, err := b.target.do(ctx, b.request("getChat", map[string]string{"chat_id": b.target.Chat}, nil)); err != nil {
		return "", fmt.Errorf("chat: %w; start the bot, or add it to the group", err)
	}
	var webhook struct{ URL string }
	if _, err := b.target.do(ctx, b.request("getWebhookInfo", struct{}{}, &webhook)); err != nil {
		return "", err
	}
	if webhook.URL != "" {
		return "", errTelegramWebhook
	}
	return fmt.Sprintf("the bot %s knows the chat, and has no webhook", verdict.Quote(me.Username)), nil
}
