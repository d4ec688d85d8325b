package notify

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

const (
	// telegramPollTime is the longest that Telegram holds a poll.
	telegramPollTime = 50 * time.Second
	// maxUpdates keeps an answer within maxAnswerBytes, though each press comes with its whole message.
	maxUpdates = 10
)

var (
	errTelegramRival   = errors.New("another program polls this bot, and can take its presses; give this daemon a bot of its own")
	errTelegramWebhook = errors.New("the bot has a webhook, which gets its presses; give this daemon a bot of its own")
)

type telegramPoll struct {
	Offset  int64    `json:"offset,omitzero"`
	Limit   int      `json:"limit"`
	Timeout int      `json:"timeout"`
	Kinds   []string `json:"allowed_updates"`
}

type telegramUpdate struct {
	ID    int64          `json:"update_id"`
	Press *telegramPress `json:"callback_query"`
}

type telegramPress struct {
	ID      string
	From    struct{ ID int64 }
	Message telegramSent
	Data    string
}

type telegramAnswer struct {
	PressID string `json:"callback_query_id"`
	Text    string `json:"text,omitzero"`
	IsAlert bool   `json:"show_alert"`
}

func (b *telegramBot) listen(ctx context.Context, onPress func(press), onState func(error)) error {
	// A first poll that does not wait shows at once that all is well. It would miss a rival, which can only end one that waits.
	var wait time.Duration
	if b.hasRival {
		wait = telegramPollTime
	}
	for {
		updates, err := b.poll(ctx, wait)
		if err != nil {
			return err
		}
		onState(nil)
		wait = telegramPollTime
		// An offset is sent only until it has confirmed its updates. After a quiet week, ids may start again below it.
		b.offset = 0
		for _, update := range updates {
			b.offset = update.ID + 1
			if update.Press != nil {
				onPress(b.pressOf(*update.Press))
			}
		}
	}
}

func (b *telegramBot) poll(ctx context.Context, wait time.Duration) (updates []telegramUpdate, err error) {
	arguments := telegramPoll{Offset: b.offset, Limit: maxUpdates, Timeout: int(wait.Seconds()), Kinds: []string{"callback_query"}}
	poll := b.request("getUpdates", arguments, &updates)
	poll.wait = wait
	_, err = b.target.do(ctx, poll)
	answer, ok := errors.AsType[*answerError](err)
	isConflict := ok && answer.status == http.StatusConflict
	hasWebhook := isConflict && hasReason(err, "Webhook", "webhook")
	b.hasRival = isConflict && !hasWebhook
	switch {
	case hasWebhook:
		return nil, errTelegramWebhook
	case b.hasRival:
		return nil, errTelegramRival
	}
	return updates, err
}

func (b *telegramBot) pressOf(pressed telegramPress) press {
	return press{
		user:    strconv.FormatInt(pressed.From.ID, 10),
		message: pressed.Message.id(),
		data:    pressed.Data,
		// A button spins until its press is answered.
		answer: func(ctx context.Context, refusal string) error {
			answer := telegramAnswer{PressID: pressed.ID, Text: refusal, IsAlert: refusal != ""}
			return b.target.post(ctx, b.request("answerCallbackQuery", answer, nil))
		},
	}
}
