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
	AppToken                       text `yaml:"app_token"`
	Approvers                      texts
}

// minSecret is the shortest key that Standard Webhooks allows.
const minSecret = 24

var (
	telegramToken = regexp.MustCompile(`^\d+:[\w-]+$`)
	telegramChat  = regexp.MustCompile(`^(-?\d+|@\w+)$`)
	telegramUser  = regexp.MustCompile(`^[1-9]\d*$`)
	slackBotToken = regexp.MustCompile(`^xoxb-[\w-]+$`)
	slackAppToken = regexp.MustCompile(`^xapp-[\w-]+$`)
	slackChannel  = regexp.MustCompile(`^[CDGUW][A-Z0-9]{6,}$`)
	slackUser     = regexp.MustCompile(`^[UW][A-Z0-9]{6,}$`)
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
		// A chat gives each press to only one of those who listen as a bot.
		rival := slices.IndexFunc(list, func(other notify.Target) bool { return listenAsOneBot(other, target) })
		if rival >= 0 {
			const problem = "%s: notify[%d] takes this bot's presses already; give each entry with approvers a bot of its own"
			return nil, given.Kind.errorf(problem, target.Key, rival)
		}
		list = append(list, target)
	}
	return list, nil
}

func listenAsOneBot(a, b notify.Target) bool {
	haveOneApp := a.AppToken != "" && a.AppToken == b.AppToken
	return len(a.Approvers) > 0 && len(b.Approvers) > 0 && (a.Token == b.Token || haveOneApp)
}

// mistake quotes no value, since a secret may be under the wrong key. A key that is missing has no line of its own.
func (f targetFile) mistake(at text, key, problem string) error {
	return cmp.Or(at, f.Kind, f.URL).errorf("%s: %s", key, problem)
}

func (f targetFile) target(key string) (notify.Target, error) {
	target := notify.Target{
		Key:         key,
		Kind:        notify.Kind(strings.ToLower(f.Kind.value)),
		Token:       f.Token.value,
		AppToken:    f.AppToken.value,
		Chat:        f.Chat.value,
		Approvers:   f.Approvers.values(),
		MinSeverity: cmp.Or(verdict.AlertSeverity(strings.ToLower(f.MinSeverity.value)), verdict.Info),
	}
	hasBotKeys := target.Token != "" || target.AppToken != "" || target.Chat != "" || len(target.Approvers) > 0
	isSlackApp := target.Kind == notify.Slack && hasBotKeys
	defaultURL := ""
	if target.Kind == notify.Telegram {
		defaultURL = "https://api.telegram.org"
	} else if isSlackApp {
		defaultURL = "https://slack.com/api"
	}
	// A URL that is not valid comes back empty, and is reported below.
	target.URL, _ = f.URL.url(key, defaultURL, "http", "https")
	secret, secretErr := base64.StdEncoding.DecodeString(strings.TrimPrefix(f.Secret.value, "whsec_"))
	target.Secret = secret

	switch {
	case !slices.Contains([]notify.Kind{notify.Webhook, notify.Slack, notify.Discord, notify.Telegram}, target.Kind):
		return target, f.mistake(f.Kind, key+".kind", "it must be webhook, slack, discord or telegram")
	case target.URL == "":
		return target, f.mistake(f.URL, key+".url", "it must be a URL that starts with https:// or http://")
	case !slices.Contains(verdict.AlertSeverities, target.MinSeverity):
		return target, f.mistake(f.MinSeverity, key+".min_severity", "it must be info, warning or critical")
	case target.Kind == notify.Webhook && (secretErr != nil || len(target.Secret) < minSecret):
		return target, f.mistake(f.Secret, key+".secret", "it must be at least 24 random bytes in base64; "+
			"make one with: echo whsec_$(openssl rand -base64 32)")
	case target.Kind != notify.Webhook && f.Secret.value != "":
		return target, f.mistake(f.Secret, key+".secret", "only a webhook has one")
	case target.Kind == notify.Telegram:
		return target, f.checkTelegram(key)
	case isSlackApp:
		return target, f.checkSlackApp(key)
	case hasBotKeys:
		return target, f.mistake(cmp.Or(f.Token, f.AppToken, f.Chat), key, "only telegram and slack have a token, a chat or approvers")
	}
	return target, nil
}

func (f targetFile) checkTelegram(key string) error {
	switch {
	case !telegramToken.MatchString(f.Token.value):
		return f.mistake(f.Token, key+".token", "it must be the bot's token from BotFather: digits, a colon, and the rest")
	case !telegramChat.MatchString(f.Chat.value):
		return f.mistake(f.Chat, key+".chat", `it must be a chat's id, such as -1001234567890, or a channel's "@name"`)
	case f.AppToken.value != "":
		return f.mistake(f.AppToken, key+".app_token", "only slack has one")
	}
	return f.checkApprovers(key, telegramUser, "123456789")
}

func (f targetFile) checkSlackApp(key string) error {
	switch {
	case strings.Contains(f.URL.value, "/services/"):
		return f.mistake(f.URL, key+".url", "an incoming webhook cannot have buttons; give only url, or else only the app's keys: "+
			"token, app_token, chat and approvers")
	case !slackBotToken.MatchString(f.Token.value):
		return f.mistake(f.Token, key+".token", "it must be the app's bot token, which starts with xoxb-")
	case !slackAppToken.MatchString(f.AppToken.value):
		return f.mistake(f.AppToken, key+".app_token", "it must be an app-level token for Socket Mode, which starts with xapp-")
	case !slackChannel.MatchString(f.Chat.value):
		return f.mistake(f.Chat, key+".chat", "it must be a channel's id, such as C0123456789, and not its name")
	case len(f.Approvers) == 0:
		return f.mistake(f.Kind, key+".approvers", "it must list the ids of those who may press buttons, such as [U0123456789]")
	}
	return f.checkApprovers(key, slackUser, "U0123456789")
}

// checkApprovers takes no user names, since a name can pass to someone else.
func (f targetFile) checkApprovers(key string, userID *regexp.Regexp, example string) error {
	for _, approver := range f.Approvers {
		if !userID.MatchString(approver.value) {
			return f.mistake(approver, key+".approvers", "each must be one user's id, such as "+example+", and not a name")
		}
	}
	return nil
}
