package notify_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !gt.Eventually(30*time.Second, holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func parseConfig(t *testing.T, configText string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	return cfg
}

// expect waits until the service has accepted one message for each id, in that order.
func (s *service) expect(t *testing.T, ids ...string) (bodies []string) {
	t.Helper()
	eventually(t, fmt.Sprint(len(ids), " messages to ", s.kind), func() bool {
		_, bodies = s.seen()
		return len(bodies) >= len(ids)
	})
	if !slices.EqualFunc(bodies, ids, strings.Contains) {
		t.Fatalf("%s accepted %q, want %q", s.kind, bodies, ids)
	}
	return bodies
}

// testNotifier is a notifier on a store that the test raises alerts in.
type testNotifier struct {
	*notify.Notifier
	t       *testing.T
	store   *store.Store
	logPath string
}

func configWithTargets(t *testing.T, items ...string) *config.Config {
	t.Helper()
	return parseConfig(t, gt.LocalConfig("http://127.0.0.1:1")+"notify: ["+strings.Join(items, ", ")+"]")
}

func startNotifier(t *testing.T, items ...string) *testNotifier {
	t.Helper()
	cfg := configWithTargets(t, items...)
	notifier := &testNotifier{t: t, logPath: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(notifier.logPath)
	gt.Must(t, err)
	notifier.store, err = store.Open(filepath.Join(t.TempDir(), "db"), "did:key:test")
	gt.Must(t, err)
	notifier.Notifier, err = notify.Open(notifier.store, cfg.Notify, cfg.Chains, "1.2.3", slog.New(slog.NewTextHandler(log, nil)))
	gt.Must(t, err)

	var current policy.Current
	current.Store(cfg.Policy)
	notifier.Start(guard.New(guard.Options{Chains: cfg.Chains, Policy: &current, Store: notifier.store}))
	t.Cleanup(func() {
		notifier.Stop()
		said := notifier.logged() + fmt.Sprint(notifier.status(0))
		if strings.Contains(said, secretPart) || strings.Contains(said, "127.0.0.1") {
			t.Errorf("part of a URL shows in %s", said)
		}
		gt.Must(t, log.Close())
		gt.Must(t, notifier.store.Close())
	})
	return notifier
}

func (n *testNotifier) raise(severity verdict.AlertSeverity, message string) (id string) {
	alert := verdict.NewAlert(message, "unchecked-transaction", severity, 1337, message)
	gt.Must(n.t, n.store.Raise(alert))
	return alert.ID
}

func (n *testNotifier) status(i int) notify.Status {
	list, err := n.Statuses()
	gt.Must(n.t, err)
	return list[i]
}

func (n *testNotifier) logged() string {
	content, err := os.ReadFile(n.logPath)
	gt.Must(n.t, err)
	return string(content)
}

// awaitEmptyOutbox waits until the first target has nothing left to do.
func (n *testNotifier) awaitEmptyOutbox() (s notify.Status) {
	n.t.Helper()
	eventually(n.t, "an empty outbox", func() bool {
		s = n.status(0)
		return s.Behind == 0 && s.Error == ""
	})
	return s
}

func TestLowestSeverity(t *testing.T) {
	t.Parallel()
	critical := startService(t, notify.Slack)
	warning := startService(t, notify.Discord)
	all := startService(t, notify.Webhook)
	notifier := startNotifier(t, critical.item("min_severity: critical"), warning.item("min_severity: Warning"), all.item())
	ids := []string{
		notifier.raise(verdict.Info, "a"),
		notifier.raise(verdict.Critical, "b"),
		notifier.raise(verdict.Warning, "c"),
		notifier.raise(verdict.Info, "d"),
	}
	notifier.awaitEmptyOutbox()
	critical.expect(t, ids[1])
	warning.expect(t, ids[1:3]...)
	all.expect(t, ids...)
}

func TestReopenChangesTheTargets(t *testing.T) {
	t.Parallel()
	removed := startService(t, notify.Slack)
	kept := startService(t, notify.Discord)
	added := startService(t, notify.Webhook)
	notifier := startNotifier(t, removed.item(), kept.item())
	before := notifier.raise(verdict.Warning, "before")
	removed.expect(t, before)

	gt.Must(t, notifier.Reopen(configWithTargets(t, added.item(), kept.item()).Notify))
	after := notifier.raise(verdict.Warning, "after")
	added.expect(t, after)
	kept.expect(t, before, after)
	removed.expect(t, before)
	if got := notifier.status(0); got.Kind != notify.Webhook {
		t.Errorf("status = %+v", got)
	}
}

func TestOutsideTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "@everyone <!channel> <@U1> ``` [claim](https://evil.example/x) discord.gg/evil *b*" +
		"\n\u202e# /start & 0.5 USDC.e, policy.min_trust"
	slack := startService(t, notify.Slack)
	discord := startService(t, notify.Discord)
	telegram := startService(t, notify.Telegram)
	notifier := startNotifier(t, slack.item(), discord.item(), telegram.item())
	var ids []string
	for _, padding := range []string{"", "x", "🔥", "&", "`"} {
		ids = append(ids, notifier.raise(verdict.Critical, hostile+strings.Repeat(padding, 6000)))
	}
	check := func(i int, body, text string, inert bool) {
		t.Helper()
		if !inert || strings.Contains(text, "…") != (i > 0) {
			t.Errorf("got %.600s", body)
		}
		parts := []string{
			"CRITICAL: unchecked-transaction on local\n",
			"https[:]//evil[.]example/x) discord[.]gg/evil *b* # /start",
			"0.5 USDC.e, policy.min_trust",
			ids[i],
		}
		for _, want := range parts {
			if !strings.Contains(text, want) {
				t.Errorf("%.600q lacks %q", text, want)
			}
		}
	}
	isOff := func(setting *bool) bool { return setting != nil && !*setting }
	for i, body := range slack.expect(t, ids...) {
		var message slackMessage
		gt.Must(t, json.Unmarshal([]byte(body), &message))
		block := message.Blocks[0].Text
		notifiesByTitle := message.Text == "clearwatch CRITICAL: unchecked-transaction on local"
		hasNoMarkup := isOff(message.Mrkdwn) && isOff(message.UnfurlLinks) && isOff(message.UnfurlMedia)
		isPlainBlock := block.Type == "plain_text" && isOff(block.Emoji) && !strings.ContainsAny(block.Text, "<>")
		check(i, body, block.Text, notifiesByTitle && hasNoMarkup && isPlainBlock)
	}
	for i, body := range discord.expect(t, ids...) {
		var message discordMessage
		gt.Must(t, json.Unmarshal([]byte(body), &message))
		text := message.Content
		mentionsNobody := message.AllowedMentions.Parse != nil && len(message.AllowedMentions.Parse) == 0
		isOneCodeBlock := strings.HasPrefix(text, "```\n") && strings.HasSuffix(text, "\n```") && strings.Count(text, "`") == 6
		check(i, body, text, message.Flags == 4 && mentionsNobody && isOneCodeBlock)
	}
	for i, body := range telegram.expect(t, ids...) {
		var message telegramMessage
		gt.Must(t, json.Unmarshal([]byte(body), &message))
		isPreformatted := fmt.Sprint(message.Entities) == fmt.Sprintf("[{pre 0 %d}]", utf16Length(message.Text))
		check(i, body, message.Text, message.ParseMode == "" && message.Preview.IsDisabled && isPreformatted)
	}
}

// untilSecondTryOf is a fault that ends when the alert with this message comes for the second time.
func untilSecondTryOf(message string, failure answer) func(body string) *answer {
	tries := 0
	return func(body string) *answer {
		if strings.Contains(body, message) {
			tries++
		}
		if tries < 2 {
			return &failure
		}
		return nil
	}
}

func TestFailuresLoseNothing(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	const quotesURL = `{"message": "no route for /hooks/` + secretPart + `"}`
	for want, tc := range map[string]struct {
		kind notify.Kind
		answer
	}{
		"HTTP 503":                      {notify.Webhook, answer{status: 503, body: "down"}},
		"HTTP 400":                      {notify.Webhook, answer{status: 400, body: "bad signature"}},
		"HTTP 307, a redirect":          {notify.Webhook, answer{status: 307, header: "Location", headerValue: elsewhere.URL}},
		"HTTP 302, a redirect":          {notify.Slack, answer{status: 302, header: "Location", headerValue: elsewhere.URL}},
		`HTTP 404: "no_service"`:        {notify.Slack, answer{status: 404, body: "no_service"}},
		`HTTP 403: "action_prohibited"`: {notify.Slack, answer{status: 403, body: "action_prohibited"}},
		"HTTP 502":                      {notify.Discord, answer{status: 502, body: quotesURL}},
		"chat not found":                {notify.Telegram, telegramError(400, "Bad Request: chat not found")},
		"not that of the Telegram":      {notify.Telegram, answer{status: 200, body: "<html>Welcome</html>"}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			target := startService(t, tc.kind)
			target.fail(always(tc.answer))
			notifier := startNotifier(t, target.item())
			first := notifier.raise(verdict.Warning, "first")
			eventually(t, "a failure", func() bool { return notifier.status(0).Error != "" })
			ids := []string{first, notifier.raise(verdict.Warning, "second"), notifier.raise(verdict.Warning, "third")}
			if got := notifier.status(0); !strings.Contains(got.Error, want) || got.Behind != 3 || got.FailingSince.IsZero() {
				t.Errorf("status = %+v", got)
			}

			// The service recovers between two rounds, which start with the oldest alert.
			target.fail(untilSecondTryOf("first", tc.answer))
			target.expect(t, ids...)
			if got := notifier.awaitEmptyOutbox(); got.Refused != 0 || !got.FailingSince.IsZero() {
				t.Errorf("status = %+v", got)
			}
			log := notifier.logged()
			if strings.Count(log, "alerts are not delivered") != 1 || !strings.Contains(log, "target=notify[0]") {
				t.Errorf("log = %s", log)
			}
		})
	}
}

func TestDeletedDiscordWebhookIsLeftAlone(t *testing.T) {
	t.Parallel()
	deleted := startService(t, notify.Discord)
	down := startService(t, notify.Slack)
	deleted.fail(always(answer{status: 404, body: `{"message": "Unknown Webhook", "code": 10015}`}))
	down.fail(always(answer{status: 503}))
	notifier := startNotifier(t, deleted.item(), down.item())
	notifier.raise(verdict.Warning, "first")
	eventually(t, "a failure", func() bool { return notifier.status(0).Error != "" })
	notifier.raise(verdict.Warning, "second")
	eventually(t, "two retries of the other target", func() bool {
		tries, _ := down.seen()
		return len(tries) >= 3
	})
	tries, _ := deleted.seen()
	if got := notifier.status(0); len(tries) != 1 || got.Behind != 2 || !strings.Contains(got.Error, "Unknown Webhook") {
		t.Errorf("after %d tries, status = %+v", len(tries), got)
	}
}

func TestTelegramGroupIsFollowedToItsSupergroup(t *testing.T) {
	t.Parallel()
	target := startService(t, notify.Telegram)
	notifier := startNotifier(t, strings.Replace(target.item(), "-1001234567890", formerGroup, 1))
	target.expect(t, notifier.raise(verdict.Warning, "first"), notifier.raise(verdict.Warning, "second"))
	notifier.awaitEmptyOutbox()
	if tries, _ := target.seen(); len(tries) != 3 || !strings.Contains(notifier.logged(), "-1001234567890") {
		t.Errorf("after %d tries, log = %s", len(tries), notifier.logged())
	}
}

func TestWaitsAsLongAsAsked(t *testing.T) {
	t.Parallel()
	const (
		discordRateLimit  = `{"message": "You are being rate limited.", "retry_after": 1.05, "global": false}`
		telegramRateLimit = `{"ok":false,"error_code":429,"description":"Too Many Requests: retry after 1","parameters":{"retry_after":1}}`
	)
	for name, tc := range map[string]struct {
		kind notify.Kind
		answer
	}{
		"a date":   {notify.Webhook, answer{status: 503, header: "Retry-After"}},
		"slack":    {notify.Slack, answer{status: 429, body: "rate_limited", header: "Retry-After", headerValue: "1"}},
		"discord":  {notify.Discord, answer{status: 429, body: discordRateLimit}},
		"telegram": {notify.Telegram, answer{status: 429, body: telegramRateLimit}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := startService(t, tc.kind)
			target.fail(func(string) *answer {
				// The fault ends itself. It runs under the service's mutex.
				target.fault = nil
				if name == "a date" {
					tc.headerValue = time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat)
				}
				return &tc.answer
			})
			notifier := startNotifier(t, target.item())
			first := notifier.raise(verdict.Warning, "first")
			eventually(t, "a failure", func() bool { return strings.Contains(notifier.logged(), "not delivered") })
			target.expect(t, first, notifier.raise(verdict.Warning, "second"))
			if tries, _ := target.seen(); len(tries) != 3 || tries[1].Sub(tries[0]) < time.Second {
				t.Errorf("tried at %v", tries)
			}
		})
	}
}

func TestRefusedAlertsBlockNothing(t *testing.T) {
	t.Parallel()
	target := startService(t, notify.Webhook)
	target.fail(func(body string) *answer {
		if strings.Contains(body, "unwelcome") {
			return &answer{status: 422}
		}
		return nil
	})
	notifier := startNotifier(t, target.item())
	lost := notifier.raise(verdict.Warning, "unwelcome 1")
	eventually(t, "a failure", func() bool { return notifier.status(0).Error != "" })
	notifier.raise(verdict.Warning, "unwelcome 2")
	target.expect(t, notifier.raise(verdict.Warning, "a"), notifier.raise(verdict.Warning, "b"))
	if got := notifier.awaitEmptyOutbox(); got.Refused != 2 || !strings.Contains(notifier.logged(), lost) {
		t.Errorf("status = %+v, log = %s", got, notifier.logged())
	}
}

func TestRecoveryInTheMiddleOfARoundLosesNothing(t *testing.T) {
	t.Parallel()
	target := startService(t, notify.Webhook)
	recovered := false
	target.fail(func(body string) *answer {
		if strings.Contains(body, "second") {
			recovered = true
		}
		if !recovered {
			return &answer{status: 400}
		}
		return nil
	})
	notifier := startNotifier(t, target.item())
	first := notifier.raise(verdict.Warning, "first")
	second := notifier.raise(verdict.Warning, "second")
	notifier.awaitEmptyOutbox()
	target.expect(t, second, first)
}

func TestFilteredWordSilencesNoAlert(t *testing.T) {
	t.Parallel()
	target := startService(t, notify.Discord)
	target.fail(func(body string) *answer {
		if strings.Contains(body, "airdrop") {
			return &answer{status: 400, body: `{"message": "Message was blocked by automatic moderation", "code": 200000}`}
		}
		return nil
	})
	notifier := startNotifier(t, target.item())
	bodies := target.expect(t, notifier.raise(verdict.Critical, "airdrop"), notifier.raise(verdict.Critical, "plain"))
	if !strings.Contains(bodies[0], "was refused here") || !strings.Contains(bodies[1], "plain") {
		t.Errorf("got %q", bodies)
	}
}

func TestDeadTargetsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(silent.Close)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(closed.Close)
	gone := startService(t, notify.Slack)
	live := startService(t, notify.Telegram)
	gone.fail(always(answer{status: 410, body: "channel_is_archived"}))

	slackAt := func(server *httptest.Server) string {
		return fmt.Sprintf("{kind: slack, url: '%s/%s'}", server.URL, secretPart)
	}
	notifier := startNotifier(t, slackAt(untrusted), slackAt(closed), gone.item(), slackAt(silent), live.item())
	live.expect(t, notifier.raise(verdict.Warning, "a"), notifier.raise(verdict.Warning, "b"))
	for i, want := range []string{"certificate is not trusted", "the connection failed", "channel_is_archived"} {
		eventually(t, want, func() bool { return strings.Contains(notifier.status(i).Error, want) })
	}
	if got := notifier.status(3); got.Behind != 2 || got.Error != "" {
		t.Errorf("the silent target is no longer waited for: %+v", got)
	}
}
