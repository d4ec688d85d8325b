package notify_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/test/chattest"
	"github.com/clearwatch/clearwatch/verdict"
)

// awaitButtons waits until presses are taken or, if some words are given, until the status has them.
func (n *testNotifier) awaitButtons(failure string) {
	n.t.Helper()
	eventually(n.t, "buttons that say "+failure, func() bool {
		got := n.status(0).Buttons
		if failure == "" {
			return got.Listening && got.Error == ""
		}
		return !got.Listening && strings.Contains(got.Error, failure) && !got.FailingSince.IsZero()
	})
}

// offerPause raises a critical alert about no wallet, and returns its message.
func (n *testNotifier) offerPause(chat chattest.Chat, text string) (found chattest.Message) {
	n.t.Helper()
	id := n.raise(verdict.Critical, text)
	eventually(n.t, "the message", func() bool {
		for _, found = range chat.Messages() {
			if strings.Contains(found.Text, id) {
				return true
			}
		}
		return false
	})
	return found
}

func (n *testNotifier) expectPause(chat chattest.Chat, on chattest.Message) {
	n.t.Helper()
	eventually(n.t, "the pause", func() bool {
		for _, m := range chat.Messages() {
			if m.ID == on.ID {
				return strings.HasPrefix(m.Text, "PAUSED") && len(m.Buttons) == 0
			}
		}
		return false
	})
}

func (n *testNotifier) pauseFrom(chat chattest.Chat, text string) {
	n.t.Helper()
	message := n.offerPause(chat, text)
	chat.Press(chat.Approver(), message, message.Data("Pause all wallets"))
	n.expectPause(chat, message)
}

func TestTelegramKeepsPressesThroughAnOutage(t *testing.T) {
	t.Parallel()
	chat := chattest.StartTelegram()
	t.Cleanup(chat.Close)
	notifier := startNotifier(t, chat.Entry())
	message := notifier.offerPause(chat, "first")
	notifier.awaitButtons("")

	chat.SetWebhook("https://agent.example/hook")
	notifier.awaitButtons("has a webhook")
	// More presses wait than one poll returns.
	for range 25 {
		chat.Press(chat.Approver(), message, "forged")
	}
	chat.Press(chat.Approver(), message, message.Data("Pause all wallets"))
	chat.SetWebhook("")
	notifier.expectPause(chat, message)
	notifier.awaitButtons("")
	eventually(t, "an answer to every press", func() bool { return chat.Unanswered() == 0 })
	if got := len(chat.Replies()); got != 25 || chat.Calls("deleteWebhook") > 0 {
		t.Errorf("%d presses were refused, and the webhook was deleted %d times", got, chat.Calls("deleteWebhook"))
	}

	// An answer that comes too late undoes nothing.
	late := chattest.TelegramError(http.StatusBadRequest,
		"Bad Request: query is too old and response timeout expired or query ID is invalid")
	chat.Fail("answerCallbackQuery", &late)
	notifier.pauseFrom(chat, "second")
}

func TestTelegramIDsMayStartAgain(t *testing.T) {
	t.Parallel()
	chat := chattest.StartTelegram()
	t.Cleanup(chat.Close)
	notifier := startNotifier(t, chat.Entry())
	notifier.pauseFrom(chat, "first")
	message := notifier.offerPause(chat, "second")

	// One poll confirms the first press and comes back empty. The next fails, and a press with a lower id waits meanwhile.
	chat.Fail("getUpdates", &chattest.Fault{Status: http.StatusBadGateway})
	eventually(t, "a poll", chat.TimeOutPoll)
	notifier.awaitButtons("HTTP 502")
	chat.RestartIDs()
	chat.Press(chat.Approver(), message, message.Data("Pause all wallets"))
	chat.Fail("getUpdates", nil)
	notifier.expectPause(chat, message)
}

func TestRivalsShowInTheStatus(t *testing.T) {
	t.Parallel()
	telegram := chattest.StartTelegram()
	t.Cleanup(telegram.Close)
	first := startNotifier(t, telegram.Entry())
	eventually(t, "a poll", telegram.IsPolled)
	startNotifier(t, telegram.Entry())
	first.awaitButtons("another program polls this bot")

	slack := chattest.StartSlack()
	t.Cleanup(slack.Close)
	startNotifier(t, slack.Entry()).awaitButtons("")
	startNotifier(t, slack.Entry()).awaitButtons("another program is connected as this app")
}

func TestSlackConnectsAgain(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		end     func(*chattest.Slack)
		failure string
	}{
		"a refresh":   {func(s *chattest.Slack) { s.Disconnect("refresh_requested") }, ""},
		"turned off":  {func(s *chattest.Slack) { s.Disconnect("link_disabled") }, "Socket Mode has been turned off"},
		"a lost link": {(*chattest.Slack).Drop, "the connection failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := chattest.StartSlack()
			t.Cleanup(chat.Close)
			notifier := startNotifier(t, chat.Entry())
			notifier.awaitButtons("")
			tc.end(chat)
			eventually(t, "a new socket", func() bool { return chat.Sockets() == 1 })
			notifier.pauseFrom(chat, "first")
			eventually(t, "an acknowledgement", func() bool { return chat.Unanswered() == 0 })
			notifier.awaitButtons("")
			log := notifier.logged()
			if strings.Contains(log, "may not arrive") != (tc.failure != "") || !strings.Contains(log, tc.failure) {
				t.Errorf("log = %s", log)
			}
		})
	}
}

func TestSlackFailuresAreNotTakenForSuccess(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]chattest.Fault{
		`"not_in_channel"`:        chattest.SlackError("not_in_channel"),
		`HTTP 429: "ratelimited"`: {Status: http.StatusTooManyRequests, Body: chattest.SlackError("ratelimited").Body, RetryAfter: "1"},
		"not that of Slack's":     {Status: http.StatusOK, Body: "ok"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			chat := chattest.StartSlack()
			t.Cleanup(chat.Close)
			chat.Fail("chat.postMessage", &fault)
			notifier := startNotifier(t, chat.Entry())
			notifier.raise(verdict.Warning, "the whole text")
			eventually(t, want, func() bool { return strings.Contains(notifier.status(0).Error, want) })
			chat.Fail("chat.postMessage", nil)
			notifier.awaitEmptyOutbox()
			if got := chat.Messages(); len(got) != 1 || !strings.Contains(got[0].Text, "the whole text") || got[0].Buttons != nil {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestReopenTakesAnApproverAway(t *testing.T) {
	t.Parallel()
	chat := chattest.StartTelegram()
	t.Cleanup(chat.Close)
	notifier := startNotifier(t, chat.Entry())
	message := notifier.offerPause(chat, "first")
	entry := strings.Replace(chat.Entry(), chat.Approver(), chat.Stranger(), 1)
	if err := notifier.Reopen(configWithTargets(t, entry).Notify); err != nil {
		t.Fatal(err)
	}
	chat.Press(chat.Approver(), message, message.Data("Pause all wallets"))
	eventually(t, "a refusal", func() bool { return len(chat.Replies()) == 1 })
	chat.Press(chat.Stranger(), message, message.Data("Pause all wallets"))
	notifier.expectPause(chat, message)
	if got := chat.Messages()[0].Text; !strings.HasPrefix(got, "PAUSED by user "+chat.Stranger()) {
		t.Errorf("got %s", got)
	}
}
