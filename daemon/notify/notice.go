package notify

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxMessage is more than any chat takes.
const maxMessage = 5000

// notice is an alert as people read it. Only its message holds outside text.
type notice struct {
	title   string
	message string
	details string
}

func newNotice(about subject) notice {
	alert := about.alert
	title := fmt.Sprintf("clearwatch %s: %s", strings.ToUpper(string(alert.Severity)), alert.Code)
	if about.network != nil {
		title += " on " + about.network.Name
	} else if alert.ChainID != 0 {
		title += " on " + chain.Describe(alert.ChainID)
	}
	var details string
	if alert.Wallet != nil {
		details += "\nWallet  " + about.name(*alert.Wallet)
	}
	if alert.Agent != "" {
		details += "\nAgent   " + verdict.Clean(alert.Agent, 60)
	}
	if alert.VerdictID != "" {
		details += "\nVerdict " + alert.VerdictID
	}
	details += "\nAlert   " + alert.ID
	details += "\nTime    " + alert.CreatedAt.UTC().Format(time.RFC3339)
	details += "\nTo act on it:\n  " + strings.Join(about.commands(), "\n  ")
	return notice{
		title:   verdict.Clean(title, 200),
		message: harmless(alert.Message + " " + alert.Remedy),
		details: details,
	}
}

// harmless puts text that a stranger may have had a say in on one line, with no links.
func harmless(text string) string { return defang(verdict.Clean(text, maxMessage)) }

// domainEnding takes in a following underscore, which marks a config key and no domain.
var domainEnding = regexp.MustCompile(`\.\pL{2,}_?`)

// defang breaks links in the text itself, for wherever a service's rules do not
// reach: a phone's notification, a bridge to another chat, a copy.
func defang(text string) string {
	text = strings.ReplaceAll(text, "://", "[:]//")
	return domainEnding.ReplaceAllStringFunc(text, func(ending string) string {
		if strings.HasSuffix(ending, "_") {
			return ending
		}
		return "[.]" + ending[1:]
	})
}

// text escapes the notice, and cuts its message so that the whole is at most limit long.
func (n notice) text(limit int, escape *strings.Replacer) (text string, isWhole bool) {
	head := escape.Replace(n.title) + "\n"
	tail := escape.Replace(n.details)
	room := limit - utf16Length(head+"…"+tail)
	var message strings.Builder
	for _, r := range n.message {
		escaped := escape.Replace(string(r))
		room -= utf16Length(escaped)
		if room < 0 {
			return head + message.String() + "…" + tail, false
		}
		message.WriteString(escaped)
	}
	return head + message.String() + tail, true
}

func (n notice) asMessage(limit int, escape *strings.Replacer) message {
	text, _ := n.text(limit, escape)
	return message{Title: n.title, Text: text}
}

// utf16Length counts UTF-16 code units, as Telegram does. No service counts more.
func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }
