package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/notify"
)

const (
	signingKey = "a key of twenty-four bytes or more"
	// secretPart is in every URL and token, and must show up nowhere else.
	secretPart = "Hush0Hush0"
)

var kinds = []notify.Kind{notify.Webhook, notify.Slack, notify.Discord, notify.Telegram}

// answer is what a service says in place of accepting a message.
type answer struct {
	status      int
	body        string
	header      string
	headerValue string
}

// service stands in for a receiver of one kind, and checks requests as that one does.
type service struct {
	*httptest.Server
	kind notify.Kind

	mu       sync.Mutex
	fault    func(body string) *answer
	tries    []time.Time
	accepted []string // the bodies of the requests
}

func startService(t *testing.T, kind notify.Kind) *service {
	s := &service{kind: kind}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

// item is the service as an item of notify.
func (s *service) item(more ...string) string {
	keys := fmt.Sprintf(`url: "%s/hooks/%s?thread_id=7"`, s.URL, secretPart)
	switch s.kind {
	case notify.Webhook:
		keys += ", secret: whsec_" + base64.StdEncoding.EncodeToString([]byte(signingKey))
	case notify.Telegram:
		keys = fmt.Sprintf(`url: "%s/", token: "123456:%s", chat: -1001234567890`, s.URL, secretPart)
	}
	return fmt.Sprintf("{kind: %s, %s}", s.kind, strings.Join(append(more, keys), ", "))
}

func (s *service) fail(fault func(body string) *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

func always(a answer) func(string) *answer { return func(string) *answer { return &a } }

func (s *service) seen() (tries []time.Time, accepted []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tries), slices.Clone(s.accepted)
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tries = append(s.tries, time.Now())
	reply := s.usualAnswer(r, body)
	var fault *answer
	if s.fault != nil {
		fault = s.fault(string(body))
	}
	if fault != nil {
		reply = *fault
	} else if reply.status == http.StatusOK {
		// Only 200 counts, because Discord's 204 promises nothing.
		s.accepted = append(s.accepted, string(body))
	}
	if reply.header != "" {
		w.Header().Set(reply.header, reply.headerValue)
	}
	w.WriteHeader(reply.status)
	_, _ = io.WriteString(w, reply.body)
}

// usualAnswer is what the service says while it has no fault.
func (s *service) usualAnswer(r *http.Request, body []byte) answer {
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		return answer{status: http.StatusUnsupportedMediaType}
	}
	switch s.kind {
	case notify.Webhook:
		return asWebhook(r, body)
	case notify.Slack:
		return asSlack(r, body)
	case notify.Discord:
		return asDiscord(r, body)
	default:
		return asTelegram(r, body)
	}
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// asWebhook verifies by the Standard Webhooks specification, without the library that signs.
func asWebhook(r *http.Request, body []byte) answer {
	id := r.Header.Get("webhook-id")
	stamp := r.Header.Get("webhook-timestamp")
	mac := hmac.New(sha256.New, []byte(signingKey))
	fmt.Fprintf(mac, "%s.%s.%s", id, stamp, body)
	signature := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	isSigned := slices.Contains(strings.Fields(r.Header.Get("webhook-signature")), signature)
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	var event struct {
		Type      string
		Timestamp time.Time
		Data      struct{ ID string }
	}
	err := json.Unmarshal(body, &event)
	isRecent := time.Since(time.Unix(seconds, 0)).Abs() <= 5*time.Minute
	isAlert := err == nil && event.Type == "clearwatch.alert" && !event.Timestamp.IsZero() && event.Data.ID == id
	if !isSigned || !isRecent || !isAlert {
		return answer{status: http.StatusBadRequest}
	}
	return answer{status: http.StatusOK}
}

type slackMessage struct {
	Text        string
	Mrkdwn      *bool
	UnfurlLinks *bool `json:"unfurl_links"`
	UnfurlMedia *bool `json:"unfurl_media"`
	Blocks      []struct {
		Type string
		Text struct {
			Type, Text string
			Emoji      *bool
		}
	}
}

func asSlack(r *http.Request, body []byte) answer {
	var message slackMessage
	switch {
	case r.URL.Path != "/hooks/"+secretPart:
		return answer{status: 404, body: "no_service"}
	case json.Unmarshal(body, &message) != nil:
		return answer{status: 400, body: "invalid_payload"}
	case message.Text == "" && message.Blocks == nil:
		return answer{status: 400, body: "no_text"}
	}
	for _, block := range message.Blocks {
		if n := utf16Length(block.Text.Text); block.Type != "section" || n < 1 || n > 3000 {
			return answer{status: 400, body: "invalid_blocks"}
		}
	}
	return answer{status: 200, body: "ok"}
}

type discordMessage struct {
	Content         string
	Flags           int
	AllowedMentions struct{ Parse []string } `json:"allowed_mentions"`
}

// Discord's documentation asks for this form, and warns that a request without it may be blocked.
var discordAgent = regexp.MustCompile(`^DiscordBot \(https://\S+, \S+\)`)

func asDiscord(r *http.Request, body []byte) answer {
	var message discordMessage
	switch {
	case !discordAgent.MatchString(r.UserAgent()):
		return answer{status: 403, body: "error code: 1010"}
	case r.URL.Path != "/hooks/"+secretPart:
		return answer{status: 404, body: `{"message": "Unknown Webhook", "code": 10015}`}
	case r.URL.Query().Get("thread_id") == "":
		const refusal = `{"message": "Webhooks posted to forum channels must have a thread_name or thread_id", "code": 220001}`
		return answer{status: 400, body: refusal}
	case json.Unmarshal(body, &message) != nil || utf16Length(message.Content) > 2000:
		return answer{status: 400, body: `{"message": "Invalid Form Body", "code": 50035}`}
	case message.Content == "":
		return answer{status: 400, body: `{"message": "Cannot send an empty message", "code": 50006}`}
	}
	if r.URL.Query().Get("wait") != "true" {
		return answer{status: 204}
	}
	return answer{status: 200, body: `{"id": "1"}`}
}

type telegramMessage struct {
	ChatID    string `json:"chat_id"`
	ParseMode string `json:"parse_mode"`
	Text      string
	Entities  []struct {
		Type           string
		Offset, Length int
	}
	Preview struct {
		IsDisabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

func telegramError(status int, description string) answer {
	return answer{status: status, body: fmt.Sprintf(`{"ok":false,"error_code":%d,"description":%q}`, status, description)}
}

// formerGroup has become the supergroup that the other tests post to.
const formerGroup = "-4567"

func asTelegram(r *http.Request, body []byte) answer {
	var message telegramMessage
	switch {
	case r.URL.Path != "/bot123456:"+secretPart+"/sendMessage":
		return telegramError(401, "Unauthorized")
	case json.Unmarshal(body, &message) != nil || message.Text == "":
		return telegramError(400, "Bad Request: message text is empty")
	case message.ChatID == formerGroup:
		return answer{status: 400, body: `{"ok":false,"error_code":400,` +
			`"description":"Bad Request: group chat was upgraded to a supergroup chat","parameters":{"migrate_to_chat_id":-1001234567890}}`}
	case message.ChatID != "-1001234567890":
		return telegramError(400, "Bad Request: chat not found")
	case utf16Length(message.Text) > 4096:
		return telegramError(400, "Bad Request: message is too long")
	}
	return answer{status: 200, body: `{"ok":true,"result":{"message_id":1}}`}
}
