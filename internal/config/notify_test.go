package config

import (
	"strings"
	"testing"
)

const hookSecret = "whsec_aHVzaGh1c2hodXNoaHVzaGh1c2hodXNo"

func TestTargetKeepsItsIDWhenSecretsChange(t *testing.T) {
	id := func(keys string) string { return parse(t, "notify: [{"+keys+"}]").Notify[0].ID() }
	const hook, bot = "kind: webhook, url: 'http://127.0.0.1/a', secret: " + hookSecret, "kind: telegram, token: '1:a', chat: -5"
	const app = "kind: slack, token: xoxb-a, app_token: xapp-a, chat: C0123456789, approvers: U0123456789"
	for _, tc := range []struct {
		keys, old, new string
		same           bool
	}{
		{hook, "whsec_aH", "bH", true},
		{hook, "webhook", "Webhook, min_severity: critical", true},
		{hook, "/a", "/b", false},
		{bot, "1:a", "1:b", true},
		{bot, "1:a", "2:a", false},
		{bot, "-5", "'@channel'", false},
		{bot, "-5", "-5, approvers: [7, 8]", true},
		{app, "xoxb-a", "xoxb-b", true},
		{app, "C0", "C1", false},
	} {
		if same := id(tc.keys) == id(strings.Replace(tc.keys, tc.old, tc.new, 1)); same != tc.same {
			t.Errorf("%s for %s: same = %t", tc.new, tc.old, same)
		}
	}
}

func TestNotifyMistakes(t *testing.T) {
	const (
		url = "url: 'http://127.0.0.1/hush'"
		bot = "kind: telegram, token: '1:hush', chat: 5"
		app = "kind: slack, token: xoxb-hush, app_token: xapp-hush"
	)
	for keys, want := range map[string]string{
		url:                                   "line 2: notify[0].kind: it must be webhook",
		"kind: hush":                          "notify[0].kind",
		"kind: slack":                         "line 2: notify[0].url",
		"kind: slack, url: off":               "notify[0].url",
		"kind: discord, url: host/hush":       "notify[0].url",
		"kind: webhook, " + url:               "notify[0].secret",
		"kind: webhook, secret: hush, " + url: "at least 24",
		"kind: webhook, secret: " + hookSecret + "-hush, " + url:     "in base64",
		"kind: slack, secret: hush, " + url:                          "only a webhook",
		"kind: discord, chat: hush, " + url:                          "only telegram and slack",
		"kind: discord, approvers: 5, " + url:                        "only telegram and slack",
		"kind: slack, token: hush, " + url:                           "notify[0].token: it must be the app's bot token",
		"kind: slack, min_severity: high, " + url:                    "info, warning or critical",
		"kind: slack, severity: critical, " + url:                    `unknown key "severity"`,
		"kind: telegram, token: '1:hush'":                            "notify[0].chat",
		"kind: telegram, token: '1:hush/x', chat: 5":                 "notify[0].token",
		"kind: telegram, token: '1:hush', chat: 5, url: 'host/hush'": "notify[0].url",
		"kind: slack, " + url + "}, {kind: slack, " + url:            "notify[1]: it is the same target as notify[0]",

		bot + ", approvers: ['@hush']": "notify[0].approvers: each must be one user's id",
		bot + ", approvers: -100":      "notify[0].approvers",
		bot + ", approvers: '5, 6'":    "notify[0].approvers",
		bot + ", app_token: xapp-hush": "only slack",
		bot + ", approvers: 5}, {" + strings.Replace(bot, "5", "6", 1) + ", approvers: 5": "notify[0] takes this bot's presses already",

		app + ", chat: C0123456789":                           "notify[0].approvers: it must list",
		app + ", chat: C0123456789, approvers: [hush]":        "notify[0].approvers: each must",
		app + ", chat: '#hush'":                               "not its name",
		app + ", url: 'http://127.0.0.1/services/hush'":       "an incoming webhook cannot have buttons",
		"kind: slack, token: xoxb-hush":                       "notify[0].app_token",
		"kind: slack, token: xapp-hush, app_token: xoxb-hush": "notify[0].token",
	} {
		_, err := Parse([]byte("\nnotify: [{" + keys + "}]"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q\n got %v\nwant %s", keys, err, want)
		}
	}
}
