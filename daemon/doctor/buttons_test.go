//go:build unix

package doctor

import (
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/test/chattest"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestButtonsAreCheckedWithoutTakingAPress(t *testing.T) {
	telegram := chattest.StartTelegram()
	defer telegram.Close()
	slack := chattest.StartSlack()
	defer slack.Close()
	check := func(entry, state, part string) {
		t.Helper()
		options := setUp(t, "%snotify: [%s]", gt.LocalConfig("http://127.0.0.1:1"), entry)
		checks := (&checker{Options: options}).checkAlertTargets(t.Context())
		said := checks[0].Detail + " " + checks[0].Fix
		if checks[0].State != State(state) || !strings.Contains(said, part) || strings.Contains(said, chattest.Secret) {
			t.Errorf("got %+v, want %s with %q", checks, state, part)
		}
	}

	check(telegram.Entry(), "ok", `the bot "guard_bot" knows the chat`)
	check(strings.Replace(telegram.Entry(), "123456:", "654321:", 1), "failed", `token: it answered HTTP 401: "Unauthorized"`)
	check(strings.Replace(telegram.Entry(), "-100", "-200", 1), "failed", "chat not found")
	check(strings.Replace(telegram.Entry(), "}", ", min_severity: critical}", 1), "warning", "only Pause is offered")
	telegram.SetWebhook("https://agent.example/hook")
	check(telegram.Entry(), "failed", "has a webhook")

	check(slack.Entry(), "ok", `both tokens of "guard" in "Example" work`)
	check(strings.Replace(slack.Entry(), "xoxb-1", "xoxb-2", 1), "failed", `token: it answered "invalid_auth"`)
	check(strings.Replace(slack.Entry(), "xapp-1", "xapp-2", 1), "failed", `app_token: it answered "invalid_auth"`)
	slack.SetScopes("commands")
	check(slack.Entry(), "failed", "lacks the scope chat:write")

	if telegram.Calls("getUpdates") > 0 || slack.Calls("link") > 0 || len(telegram.Messages())+len(slack.Messages()) > 0 {
		t.Error("the check has listened, or sent a message")
	}
}
