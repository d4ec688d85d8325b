package notify

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxMessage is more than any chat takes.
const maxMessage = 5000

// notice is an alert as people read it. Only its message holds outside text.
type notice struct{ title, message, details string }

func newNotice(alert verdict.Alert, chains chain.Networks) notice {
	title := fmt.Sprintf("clearwatch %s: %s", strings.ToUpper(string(alert.Severity)), alert.Code)
	if network := chains.Find(strconv.FormatUint(alert.ChainID, 10)); network != nil {
		title += " on " + network.Name
	} else if alert.ChainID != 0 {
		title += fmt.Sprint(" on chain ", alert.ChainID)
	}
	var details string
	if alert.Wallet != nil {
		details += "\nWallet  " + alert.Wallet.Hex()
	}
	if alert.VerdictID != "" {
		details += "\nVerdict " + alert.VerdictID
	}
	details += "\nAlert   " + alert.ID + "\nTime    " + alert.CreatedAt.UTC().Format(time.RFC3339)
	return notice{verdict.Clean(title, 200), defang(verdict.Clean(alert.Message, maxMessage)), details}
}

// domainEnding takes in a following underscore, which marks a config key and no domain.
var domainEnding = regexp.MustCompile(`\.\pL{2,}_?`)

// defang breaks links in the text itself, for wherever a service's rules do not
// reach: a phone's notification, a bridge to another chat, a copy.
func defang(text string) string {
	return domainEnding.ReplaceAllStringFunc(strings.ReplaceAll(text, "://", "[:]//"), func(ending string) string {
		if strings.HasSuffix(ending, "_") {
			return ending
		}
		return "[.]" + ending[1:]
	})
}

// text escapes the notice, and cuts its message so that the whole is at most limit long.
func (n notice) text(limit int, escape *strings.Replacer) string {
	head, tail := escape.Replace(n.title)+"\n", escape.Replace(n.details)
	room := limit - length(head+"…"+tail)
	var message strings.Builder
	for _, r := range n.message {
		escaped := escape.Replace(string(r))
		if room -= length(escaped); room < 0 {
			message.WriteString("…")
			break
		}
		message.WriteString(escaped)
	}
	return head + message.String() + tail
}

// length counts UTF-16 code units, as Telegram does. No service counts more.
func length(text string) int { return len(utf16.Encode([]rune(text))) }
