package chattest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
)

const (
	telegramToken = "123456:" + Secret
	telegramChat  = -1001234567890
)

// Telegram stands in for the Bot API, with one bot in one group.
type Telegram struct {
	*room
	server *httptest.Server

	// The room's mutex guards these too.
	lastMessage int
	lastUpdate  int
	updates     []telegramUpdate
	unanswered  map[string]string // the user of each press, by its id
	webhook     string
	poll        *telegramPoll // the poll that waits, or nil
}

type telegramUpdate struct {
	ID    int    `json:"update_id"`
	Press object `json:"callback_query"`
}

// telegramPoll is ended by an update, or by another poll.
type telegramPoll struct{ ended chan Fault }

type telegramArguments struct {
	ChatID    string `json:"chat_id"`
	MessageID int    `json:"message_id"`
	Text      string `json:"text"`
	ParseMode string `json:"parse_mode"`
	Entities  []struct {
		Type   string `json:"type"`
		Offset int    `json:"offset"`
		Length int    `json:"length"`
	} `json:"entities"`
	Markup struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	} `json:"reply_markup"`
	PressID string `json:"callback_query_id"`
	Offset  int    `json:"offset"`
	Limit   int    `json:"limit"`
	Timeout int    `json:"timeout"`
}

// StartTelegram listens on loopback until Close.
func StartTelegram() *Telegram {
	t := &Telegram{room: newRoom(), lastUpdate: 5000, unanswered: map[string]string{}}
	t.server = httptest.NewServer(t)
	return t
}

// Close ends any poll.
func (t *Telegram) Close() {
	t.server.CloseClientConnections()
	t.server.Close()
}

// Entry is the bot as an item of notify.
func (t *Telegram) Entry() string {
	const format = "{kind: telegram, url: %q, token: %q, chat: %d, approvers: [%s]}"
	return fmt.Sprintf(format, t.server.URL, telegramToken, telegramChat, t.Approver())
}

// Approver has an id that is too large for 32 bits, as many are.
func (t *Telegram) Approver() string { return "7000000001" }

// Stranger is another member of the group.
func (t *Telegram) Stranger() string { return "7000000002" }

// SetWebhook gives the bot a webhook, or with "" takes it away.
func (t *Telegram) SetWebhook(url string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.webhook = url
	if url != "" {
		t.endPoll(TelegramError(http.StatusConflict, "Conflict: terminated by setWebhook request"))
	}
}

// RestartIDs gives the next updates lower ids, as may happen after a week with none.
func (t *Telegram) RestartIDs() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastUpdate = 10
}

// IsPolled reports whether a poll waits.
func (t *Telegram) IsPolled() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.poll != nil
}

// TimeOutPoll ends the poll that waits as if its time were up, and reports whether there was one.
func (t *Telegram) TimeOutPoll() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasPolled := t.poll != nil
	t.endPoll(telegramResult([]telegramUpdate{}))
	return wasPolled
}

// Unanswered counts the buttons that still spin.
func (t *Telegram) Unanswered() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.unanswered)
}

// Press queues an update until a poll confirms it. Everyone has the same user name, which must count for nothing.
func (t *Telegram) Press(user string, on Message, data string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastUpdate++
	userID, _ := strconv.ParseInt(user, 10, 64)
	messageID, _ := strconv.Atoi(on.ID)
	pressID := fmt.Sprint("press-", t.lastUpdate)
	t.unanswered[pressID] = user
	t.updates = append(t.updates, telegramUpdate{ID: t.lastUpdate, Press: object{
		"id":            pressID,
		"from":          object{"id": userID, "is_bot": false, "username": "owner"},
		"message":       object{"message_id": messageID, "chat": object{"id": telegramChat}, "date": 1, "text": on.Text},
		"chat_instance": "1",
		"data":          data,
	}})
	t.endPoll(telegramResult(t.updates))
}

// TelegramError is a failure in the Bot API's form.
func TelegramError(status int, description string) Fault {
	return Fault{Status: status, Body: fmt.Sprintf(`{"ok":false,"error_code":%d,"description":%q}`, status, description)}
}

func badRequest(what string) Fault { return TelegramError(http.StatusBadRequest, "Bad Request: "+what) }

func telegramResult(result any) Fault {
	body, _ := jsonv2.Marshal(object{"ok": true, "result": result})
	return Fault{Status: http.StatusOK, Body: string(body)}
}

func (t *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, isOurs := strings.CutPrefix(r.URL.Path, "/bot"+telegramToken+"/")
	fault := t.count(method)
	var arguments telegramArguments
	err := jsonv2.UnmarshalRead(r.Body, &arguments)
	switch {
	case !isOurs:
		TelegramError(http.StatusUnauthorized, "Unauthorized").write(w)
	case fault != nil:
		fault.write(w)
	case err != nil:
		badRequest("can't parse JSON object").write(w)
	case method == "getUpdates":
		t.getUpdates(r, arguments).write(w)
	default:
		t.call(method, arguments).write(w)
	}
}

func (t *Telegram) call(method string, arguments telegramArguments) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	namesChat := slices.Contains([]string{"getChat", "sendMessage", "editMessageText"}, method)
	if namesChat && arguments.ChatID != strconv.Itoa(telegramChat) {
		return badRequest("chat not found")
	}
	switch method {
	case "getMe":
		return telegramResult(object{"id": 123456, "is_bot": true, "username": "guard_bot"})
	case "getChat":
		return telegramResult(object{"id": telegramChat, "type": "supergroup"})
	case "getWebhookInfo":
		return telegramResult(object{"url": t.webhook})
	case "answerCallbackQuery":
		return t.answer(arguments)
	case "sendMessage", "editMessageText":
		return t.write(method, arguments)
	}
	return TelegramError(http.StatusNotFound, "Not Found")
}

func (t *Telegram) answer(arguments telegramArguments) Fault {
	user, isOpen := t.unanswered[arguments.PressID]
	switch {
	case !isOpen:
		return badRequest("query is too old and response timeout expired or query ID is invalid")
	case utf16Length(arguments.Text) > 200:
		return badRequest("MESSAGE_TOO_LONG")
	case arguments.Text != "":
		t.replies = append(t.replies, Reply{User: user, Text: arguments.Text})
	}
	delete(t.unanswered, arguments.PressID)
	return telegramResult(true)
}

func (t *Telegram) write(method string, arguments telegramArguments) Fault {
	shown, problem := t.read(arguments)
	if problem != "" {
		return badRequest(problem)
	}
	if method == "sendMessage" {
		t.lastMessage++
		shown.ID = strconv.Itoa(t.lastMessage)
		t.messages = append(t.messages, shown)
		return telegramResult(object{"message_id": t.lastMessage, "chat": object{"id": telegramChat}, "text": shown.Text})
	}
	old := t.find(strconv.Itoa(arguments.MessageID))
	if old == nil {
		return badRequest("message to edit not found")
	}
	if old.Text == shown.Text && slices.Equal(old.Buttons, shown.Buttons) {
		return badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	}
	*old = Message{ID: old.ID, Text: shown.Text, Buttons: shown.Buttons, Edits: old.Edits + 1}
	return telegramResult(object{"message_id": arguments.MessageID, "chat": object{"id": telegramChat}})
}

// read is stricter than Telegram in one thing: it refuses text in which Telegram would look for links and commands.
func (t *Telegram) read(arguments telegramArguments) (shown Message, problem string) {
	length := utf16Length(arguments.Text)
	switch {
	case length == 0:
		return shown, "message text is empty"
	case length > 4096:
		return shown, "message is too long"
	case t.filtered != "" && strings.Contains(arguments.Text, t.filtered):
		return shown, "MESSAGE_BLOCKED"
	case arguments.ParseMode != "" || fmt.Sprint(arguments.Entities) != fmt.Sprintf("[{pre 0 %d}]", length):
		return shown, "the stand-in takes only preformatted text"
	}
	shown.Text = arguments.Text
	for _, button := range slices.Concat(arguments.Markup.Rows...) {
		if len(button.Data) < 1 || len(button.Data) > 64 {
			return shown, "BUTTON_DATA_INVALID"
		}
		shown.Buttons = append(shown.Buttons, Button{Label: button.Text, Data: button.Data})
	}
	return shown, ""
}

func (t *Telegram) getUpdates(r *http.Request, arguments telegramArguments) Fault {
	answer, poll := t.startPoll(arguments)
	if poll == nil {
		return answer
	}
	select {
	case answer = <-poll.ended:
	case <-time.After(time.Duration(min(arguments.Timeout, 50)) * time.Second):
	case <-r.Context().Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.poll == poll {
		t.poll = nil
	}
	return answer
}

// startPoll returns the answer as things stand, and a poll if that is to wait for a better one.
func (t *Telegram) startPoll(arguments telegramArguments) (Fault, *telegramPoll) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.webhook != "" {
		const conflict = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
		return TelegramError(http.StatusConflict, conflict), nil
	}
	t.endPoll(TelegramError(http.StatusConflict,
		"Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"))
	t.updates = slices.DeleteFunc(t.updates, func(update telegramUpdate) bool { return update.ID < arguments.Offset })
	if len(t.updates) == 0 && arguments.Timeout > 0 {
		t.poll = &telegramPoll{ended: make(chan Fault, 1)}
	}
	return telegramResult(t.updates[:min(len(t.updates), max(arguments.Limit, 1))]), t.poll
}

func (t *Telegram) endPoll(answer Fault) {
	if t.poll != nil {
		t.poll.ended <- answer
		t.poll = nil
	}
}
