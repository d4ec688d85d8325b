package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/verdict"
)

type targetFile struct {
	Kind, URL, Secret, Token, Chat text
	MinSeverity                    text `yaml:"min_severity"`
}

// minSecret is the shortest key that Standard Webhooks allows.
const minSecret = 24

var (
	botToken = regexp.MustCompile(`^\d+:[\w-]+$`)
	chatID   = regexp.MustCompile(`^(-?\d+|@\w+)$`)
)

func targets(files []targetFile) (list []notify.Target, _ error) {
	for i, f := range files {
		target, err := f.target(fmt.Sprintf("notify[%d]", i))
		if err != nil {
			return nil, err
		}
		if same := slices.IndexFunc(list, func(t notify.Target) bool { return t.ID() == target.ID() }); same >= 0 {
			return nil, f.Kind.errorf("%s: it is the same target as notify[%d]; remove one", target.Key, same)
		}
		list = append(list, target)
	}
	return list, nil
}

// target quotes no value in its errors, since a secret may be under the wrong key.
func (f targetFile) target(key string) (t notify.Target, err error) {
	// A key that is missing has no line of its own.
	mistake := func(at text, name, problem string) error {
		return cmp.Or(at, f.Kind, f.URL).errorf("%s.%s: %s", key, name, problem)
	}
	t = notify.Target{
		Key: key, Kind: notify.Kind(strings.ToLower(f.Kind.value)), Token: f.Token.value, Chat: f.Chat.value,
		MinSeverity: cmp.Or(verdict.AlertSeverity(strings.ToLower(f.MinSeverity.value)), verdict.Info),
	}
	hosted := ""
	if t.Kind == notify.Telegram {
		hosted = "https://api.telegram.org"
	}
	t.URL, _ = f.URL.url(key, hosted, "http", "https")
	t.Secret, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(f.Secret.value, "whsec_"))

	switch {
	case !slices.Contains([]notify.Kind{notify.Webhook, notify.Slack, notify.Discord, notify.Telegram}, t.Kind):
		return t, mistake(f.Kind, "kind", "it must be webhook, slack, discord or telegram")
	case t.URL == "":
		return t, mistake(f.URL, "url", "it must be a URL that starts with https:// or http://")
	case !slices.Contains(verdict.AlertSeverities, t.MinSeverity):
		return t, mistake(f.MinSeverity, "min_severity", "it must be info, warning or critical")
	case t.Kind == notify.Webhook && (err != nil || len(t.Secret) < minSecret):
		return t, mistake(f.Secret, "secret", "it must be at least 24 random bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)")
	case t.Kind != notify.Webhook && f.Secret.value != "":
		return t, mistake(f.Secret, "secret", "only a webhook has one")
	case t.Kind == notify.Telegram && !botToken.MatchString(t.Token):
		return t, mistake(f.Token, "token", "it must be the bot's token from BotFather: digits, a colon, and the rest")
	case t.Kind == notify.Telegram && !chatID.MatchString(t.Chat):
		return t, mistake(f.Chat, "chat", `it must be a chat's id, such as -1001234567890, or a channel's "@name"`)
	case t.Kind != notify.Telegram && t.Token != "":
		return t, mistake(f.Token, "token", "only telegram has one")
	case t.Kind != notify.Telegram && t.Chat != "":
		return t, mistake(f.Chat, "chat", "only telegram has one")
	}
	return t, nil
}
