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

func targets(files []targetFile) ([]notify.Target, error) {
	var list []notify.Target
	for i, given := range files {
		target, err := given.target(fmt.Sprintf("notify[%d]", i))
		if err != nil {
			return nil, err
		}
		duplicate := slices.IndexFunc(list, func(other notify.Target) bool { return other.ID() == target.ID() })
		if duplicate >= 0 {
			return nil, given.Kind.errorf("%s: it is the same target as notify[%d]; remove one", target.Key, duplicate)
		}
		list = append(list, target)
	}
	return list, nil
}

// target quotes no value in its errors, since a secret may be under the wrong key.
func (f targetFile) target(key string) (notify.Target, error) {
	// A key that is missing has no line of its own.
	mistake := func(at text, name, problem string) error {
		return cmp.Or(at, f.Kind, f.URL).errorf("%s.%s: %s", key, name, problem)
	}
	target := notify.Target{
		Key:         key,
		Kind:        notify.Kind(strings.ToLower(f.Kind.value)),
		Token:       f.Token.value,
		Chat:        f.Chat.value,
		MinSeverity: cmp.Or(verdict.AlertSeverity(strings.ToLower(f.MinSeverity.value)), verdict.Info),
	}
	defaultURL := ""
	if target.Kind == notify.Telegram {
		defaultURL = "https://api.telegram.org"
	}
	// A URL that is not valid comes back empty, and is reported below.
	target.URL, _ = f.URL.url(key, defaultURL, "http", "https")
	secret, secretErr := base64.StdEncoding.DecodeString(strings.TrimPrefix(f.Secret.value, "whsec_"))
	target.Secret = secret

	switch {
	case !slices.Contains([]notify.Kind{notify.Webhook, notify.Slack, notify.Discord, notify.Telegram}, target.Kind):
		return target, mistake(f.Kind, "kind", "it must be webhook, slack, discord or telegram")
	case target.URL == "":
		return target, mistake(f.URL, "url", "it must be a URL that starts with https:// or http://")
	case !slices.Contains(verdict.AlertSeverities, target.MinSeverity):
		return target, mistake(f.MinSeverity, "min_severity", "it must be info, warning or critical")
	case target.Kind == notify.Webhook && (secretErr != nil || len(target.Secret) < minSecret):
		return target, mistake(f.Secret, "secret", "it must be at least 24 random bytes in base64; "+
			"make one with: echo whsec_$(openssl rand -base64 32)")
	case target.Kind != notify.Webhook && f.Secret.value != "":
		return target, mistake(f.Secret, "secret", "only a webhook has one")
	case target.Kind == notify.Telegram && !botToken.MatchString(target.Token):
		return target, mistake(f.Token, "token", "it must be the bot's token from BotFather: digits, a colon, and the rest")
	case target.Kind == notify.Telegram && !chatID.MatchString(target.Chat):
		return target, mistake(f.Chat, "chat", `it must be a chat's id, such as -1001234567890, or a channel's "@name"`)
	case target.Kind != notify.Telegram && target.Token != "":
		return target, mistake(f.Token, "token", "only telegram has one")
	case target.Kind != notify.Telegram && target.Chat != "":
		return target, mistake(f.Chat, "chat", "only telegram has one")
	}
	return target, nil
}
