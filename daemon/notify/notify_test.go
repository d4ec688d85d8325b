package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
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

// rig is a notifier on a store that the test raises alerts in.
type rig struct {
	*notify.Notifier
	t       *testing.T
	store   *store.Store
	logPath string
}

func startRig(t *testing.T, items ...string) *rig {
	t.Helper()
	cfg, err := config.Parse([]byte(gt.LocalConfig("http://127.0.0.1:1") + "notify: [" + strings.Join(items, ", ") + "]"))
	gt.Must(t, err)
	r := &rig{t: t, logPath: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(r.logPath)
	gt.Must(t, err)
	r.store, err = store.Open(filepath.Join(t.TempDir(), "db"), "did:key:test")
	gt.Must(t, err)
	r.Notifier, err = notify.Open(r.store, cfg.Notify, cfg.Chains, "1.2.3", slog.New(slog.NewTextHandler(log, nil)))
	gt.Must(t, err)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		if said := r.logged() + fmt.Sprint(r.status(0)); strings.Contains(said, hidden) || strings.Contains(said, "127.0.0.1") {
			t.Errorf("part of a URL shows in %s", said)
		}
		gt.Must(t, log.Close())
		gt.Must(t, r.store.Close())
	})
	return r
}

func (r *rig) raise(severity verdict.AlertSeverity, message string) (id string) {
	alert := verdict.NewAlert(message, "unchecked-transaction", severity, 1337, message)
	gt.Must(r.t, r.store.Raise(alert))
	return alert.ID
}

func (r *rig) status(i int) notify.Status {
	list, err := r.Statuses()
	gt.Must(r.t, err)
	return list[i]
}

func (r *rig) logged() string {
	content, err := os.ReadFile(r.logPath)
	gt.Must(r.t, err)
	return string(content)
}

// settled waits until the first target has nothing left to do.
func (r *rig) settled() (s notify.Status) {
	r.t.Helper()
	eventually(r.t, "an empty outbox", func() bool {
		s = r.status(0)
		return s.Behind == 0 && s.Error == ""
	})
	return s
}

func TestLowestSeverity(t *testing.T) {
	t.Parallel()
	critical, warning, all := startService(t, notify.Slack), startService(t, notify.Discord), startService(t, notify.Webhook)
	r := startRig(t, critical.item("min_severity: critical"), warning.item("min_severity: Warning"), all.item())
	ids := []string{r.raise(verdict.Info, "a"), r.raise(verdict.Critical, "b"), r.raise(verdict.Warning, "c"), r.raise(verdict.Info, "d")}
	r.settled()
	critical.expect(t, ids[1])
	warning.expect(t, ids[1:3]...)
	all.expect(t, ids...)
}

func TestOutsideTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "@everyone <!channel> <@U1> ``` [claim](https://evil.example/x) discord.gg/evil *b*\n\u202e# /start & 0.5 USDC.e, policy.min_trust"
	slack, discord, telegram := startService(t, notify.Slack), startService(t, notify.Discord), startService(t, notify.Telegram)
	r := startRig(t, slack.item(), discord.item(), telegram.item())
	var ids []string
	for _, padding := range []string{"", "x", "🔥", "&", "`"} {
		ids = append(ids, r.raise(verdict.Critical, hostile+strings.Repeat(padding, 6000)))
	}
	check := func(i int, body, text string, inert bool) {
		t.Helper()
		if !inert || strings.Contains(text, "…") != (i > 0) {
			t.Errorf("got %.600s", body)
		}
		for _, want := range []string{"CRITICAL: unchecked-transaction on local\n", "https[:]//evil[.]example/x) discord[.]gg/evil *b* # /start", "0.5 USDC.e, policy.min_trust", ids[i]} {
			if !strings.Contains(text, want) {
				t.Errorf("%.600q lacks %q", text, want)
			}
		}
	}
	off := func(setting *bool) bool { return setting != nil && !*setting }
	for i, body := range slack.expect(t, ids...) {
		var m slackMessage
		gt.Must(t, json.Unmarshal([]byte(body), &m))
		block := m.Blocks[0].Text
		check(i, body, block.Text, m.Text == "clearwatch CRITICAL: unchecked-transaction on local" && off(m.Mrkdwn) && off(m.UnfurlLinks) && off(m.UnfurlMedia) &&
			block.Type == "plain_text" && off(block.Emoji) && !strings.ContainsAny(block.Text, "<>"))
	}
	for i, body := range discord.expect(t, ids...) {
		var m discordMessage
		gt.Must(t, json.Unmarshal([]byte(body), &m))
		check(i, body, m.Content, m.Flags == 4 && m.AllowedMentions.Parse != nil && len(m.AllowedMentions.Parse) == 0 &&
			strings.HasPrefix(m.Content, "```\n") && strings.HasSuffix(m.Content, "\n```") && strings.Count(m.Content, "`") == 6)
	}
	for i, body := range telegram.expect(t, ids...) {
		var m telegramMessage
		gt.Must(t, json.Unmarshal([]byte(body), &m))
		check(i, body, m.Text, m.ParseMode == "" && m.Preview.IsDisabled && fmt.Sprint(m.Entities) == fmt.Sprintf("[{pre 0 %d}]", units(m.Text)))
	}
}

func TestFailuresLoseNothing(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	for want, tc := range map[string]struct {
		kind notify.Kind
		answer
	}{
		"HTTP 503":                      {notify.Webhook, answer{status: 503, body: "down"}},
		"HTTP 400":                      {notify.Webhook, answer{status: 400, body: "bad signature"}},
		"HTTP 307, a redirect":          {notify.Webhook, answer{status: 307, header: "Location", with: elsewhere.URL}},
		"HTTP 302, a redirect":          {notify.Slack, answer{status: 302, header: "Location", with: elsewhere.URL}},
		`HTTP 404: "no_service"`:        {notify.Slack, answer{status: 404, body: "no_service"}},
		`HTTP 403: "action_prohibited"`: {notify.Slack, answer{status: 403, body: "action_prohibited"}},
		"HTTP 502":                      {notify.Discord, answer{status: 502, body: `{"message": "no route for /hooks/` + hidden + `"}`}},
		"chat not found":                {notify.Telegram, telegramError(400, "Bad Request: chat not found")},
		"not that of the Telegram":      {notify.Telegram, answer{status: 200, body: "<html>Welcome</html>"}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := startService(t, tc.kind)
			s.fail(always(tc.answer))
			r := startRig(t, s.item())
			first := r.raise(verdict.Warning, "first")
			eventually(t, "a failure", func() bool { return r.status(0).Error != "" })
			ids := []string{first, r.raise(verdict.Warning, "second"), r.raise(verdict.Warning, "third")}
			if got := r.status(0); !strings.Contains(got.Error, want) || got.Behind != 3 || got.FailingSince.IsZero() {
				t.Errorf("status = %+v", got)
			}

			// The service recovers between two rounds, which start with the oldest alert.
			tries := 0
			s.fail(func(body string) *answer {
				if strings.Contains(body, "first") {
					tries++
				}
				if tries < 2 {
					return &tc.answer
				}
				return nil
			})
			s.expect(t, ids...)
			if got := r.settled(); got.Refused != 0 || !got.FailingSince.IsZero() {
				t.Errorf("status = %+v", got)
			}
			if log := r.logged(); strings.Count(log, "alerts are not delivered") != 1 || !strings.Contains(log, "target=notify[0]") {
				t.Errorf("log = %s", log)
			}
		})
	}
}

func TestDeletedDiscordWebhookIsLeftAlone(t *testing.T) {
	t.Parallel()
	deleted, down := startService(t, notify.Discord), startService(t, notify.Slack)
	deleted.fail(always(answer{status: 404, body: `{"message": "Unknown Webhook", "code": 10015}`}))
	down.fail(always(answer{status: 503}))
	r := startRig(t, deleted.item(), down.item())
	r.raise(verdict.Warning, "first")
	eventually(t, "a failure", func() bool { return r.status(0).Error != "" })
	r.raise(verdict.Warning, "second")
	eventually(t, "two retries of the other target", func() bool {
		tries, _ := down.seen()
		return len(tries) >= 3
	})
	tries, _ := deleted.seen()
	if got := r.status(0); len(tries) != 1 || got.Behind != 2 || !strings.Contains(got.Error, "Unknown Webhook") {
		t.Errorf("after %d tries, status = %+v", len(tries), got)
	}
}

func TestTelegramGroupIsFollowedToItsSupergroup(t *testing.T) {
	t.Parallel()
	s := startService(t, notify.Telegram)
	r := startRig(t, strings.Replace(s.item(), "-1001234567890", formerGroup, 1))
	s.expect(t, r.raise(verdict.Warning, "first"), r.raise(verdict.Warning, "second"))
	r.settled()
	if tries, _ := s.seen(); len(tries) != 3 || !strings.Contains(r.logged(), "-1001234567890") {
		t.Errorf("after %d tries, log = %s", len(tries), r.logged())
	}
}

func TestWaitsAsLongAsAsked(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		kind notify.Kind
		answer
	}{
		"a date":   {notify.Webhook, answer{status: 503, header: "Retry-After"}},
		"slack":    {notify.Slack, answer{status: 429, body: "rate_limited", header: "Retry-After", with: "1"}},
		"discord":  {notify.Discord, answer{status: 429, body: `{"message": "You are being rate limited.", "retry_after": 1.05, "global": false}`}},
		"telegram": {notify.Telegram, answer{status: 429, body: `{"ok":false,"error_code":429,"description":"Too Many Requests: retry after 1","parameters":{"retry_after":1}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startService(t, tc.kind)
			s.fail(func(string) *answer {
				if s.fault = nil; name == "a date" {
					tc.with = time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat)
				}
				return &tc.answer
			})
			r := startRig(t, s.item())
			first := r.raise(verdict.Warning, "first")
			eventually(t, "a failure", func() bool { return strings.Contains(r.logged(), "not delivered") })
			s.expect(t, first, r.raise(verdict.Warning, "second"))
			if tries, _ := s.seen(); len(tries) != 3 || tries[1].Sub(tries[0]) < time.Second {
				t.Errorf("tried at %v", tries)
			}
		})
	}
}

func TestRefusedAlertsBlockNothing(t *testing.T) {
	t.Parallel()
	s := startService(t, notify.Webhook)
	s.fail(func(body string) *answer {
		if strings.Contains(body, "unwelcome") {
			return &answer{status: 422}
		}
		return nil
	})
	r := startRig(t, s.item())
	lost := r.raise(verdict.Warning, "unwelcome 1")
	eventually(t, "a failure", func() bool { return r.status(0).Error != "" })
	r.raise(verdict.Warning, "unwelcome 2")
	s.expect(t, r.raise(verdict.Warning, "a"), r.raise(verdict.Warning, "b"))
	if got := r.settled(); got.Refused != 2 || !strings.Contains(r.logged(), lost) {
		t.Errorf("status = %+v, log = %s", got, r.logged())
	}
}

func TestRecoveryInTheMiddleOfARoundLosesNothing(t *testing.T) {
	t.Parallel()
	s, recovered := startService(t, notify.Webhook), false
	s.fail(func(body string) *answer {
		if recovered = recovered || strings.Contains(body, "second"); !recovered {
			return &answer{status: 400}
		}
		return nil
	})
	r := startRig(t, s.item())
	first, second := r.raise(verdict.Warning, "first"), r.raise(verdict.Warning, "second")
	r.settled()
	s.expect(t, second, first)
}

func TestFilteredWordSilencesNoAlert(t *testing.T) {
	t.Parallel()
	s := startService(t, notify.Discord)
	s.fail(func(body string) *answer {
		if strings.Contains(body, "airdrop") {
			return &answer{status: 400, body: `{"message": "Message was blocked by automatic moderation", "code": 200000}`}
		}
		return nil
	})
	r := startRig(t, s.item())
	bodies := s.expect(t, r.raise(verdict.Critical, "airdrop"), r.raise(verdict.Critical, "plain"))
	if !strings.Contains(bodies[0], "clearwatch alerts") || !strings.Contains(bodies[1], "plain") {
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
	gone, live := startService(t, notify.Slack), startService(t, notify.Telegram)
	gone.fail(always(answer{status: 410, body: "channel_is_archived"}))

	at := func(s *httptest.Server) string { return fmt.Sprintf("{kind: slack, url: '%s/%s'}", s.URL, hidden) }
	r := startRig(t, at(untrusted), at(closed), gone.item(), at(silent), live.item())
	live.expect(t, r.raise(verdict.Warning, "a"), r.raise(verdict.Warning, "b"))
	for i, want := range []string{"certificate is not trusted", "the connection failed", "channel_is_archived"} {
		eventually(t, want, func() bool { return strings.Contains(r.status(i).Error, want) })
	}
	if got := r.status(3); got.Behind != 2 || got.Error != "" {
		t.Errorf("the silent target is no longer waited for: %+v", got)
	}
}
