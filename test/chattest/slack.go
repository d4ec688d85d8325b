package chattest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/gorilla/websocket"
)

const (
	slackBotToken = "xoxb-1-" + Secret
	slackAppToken = "xapp-1-" + Secret
	slackChannel  = "C0123456789"
)

// Slack stands in for the Web API and Socket Mode, with one app in one channel.
type Slack struct {
	*room
	server *httptest.Server

	// The room's mutex guards these too, and writing to the sockets.
	serial  int
	scopes  string
	tickets map[string]bool
	sockets []*websocket.Conn
	unacked map[string]bool
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type slackArguments struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	User    string `json:"user"`
	Text    string `json:"text"`
	Blocks  []struct {
		Type     string    `json:"type"`
		Text     slackText `json:"text"`
		Elements []struct {
			Type     string    `json:"type"`
			Text     slackText `json:"text"`
			ActionID string    `json:"action_id"`
			Value    string    `json:"value"`
		} `json:"elements"`
	} `json:"blocks"`
}

// StartSlack listens on loopback until Close.
func StartSlack() *Slack {
	s := &Slack{room: newRoom(), scopes: "commands,chat:write", tickets: map[string]bool{}, unacked: map[string]bool{}}
	s.server = httptest.NewServer(s)
	return s
}

// Close ends the sockets too.
func (s *Slack) Close() {
	s.server.Close()
	s.Drop()
}

// Entry is the app as an item of notify.
func (s *Slack) Entry() string {
	const format = "{kind: slack, url: %q, token: %s, app_token: %s, chat: %s, approvers: [%s]}"
	return fmt.Sprintf(format, s.server.URL+"/api", slackBotToken, slackAppToken, slackChannel, s.Approver())
}

// Approver is a member of the channel.
func (s *Slack) Approver() string { return "U0APPROVER" }

// Stranger is another.
func (s *Slack) Stranger() string { return "U0STRANGER" }

// SetScopes changes those of the bot token.
func (s *Slack) SetScopes(scopes string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes = scopes
}

// Sockets counts the app's connections.
func (s *Slack) Sockets() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}

// Unanswered counts the envelopes that have not been acknowledged.
func (s *Slack) Unanswered() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.unacked)
}

// Disconnect tells each socket that it is about to end.
func (s *Slack) Disconnect(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.sockets {
		_ = socket.WriteJSON(object{"type": "disconnect", "reason": reason})
	}
	s.sockets = nil
}

// Drop ends each socket with no word.
func (s *Slack) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.sockets {
		_ = socket.Close()
	}
	s.sockets = nil
}

// Press goes to any one socket. With none, it is lost.
func (s *Slack) Press(user string, on Message, data string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sockets) == 0 {
		return
	}
	s.serial++
	envelope := fmt.Sprint("envelope-", s.serial)
	s.unacked[envelope] = true
	_ = s.sockets[s.serial%len(s.sockets)].WriteJSON(object{"type": "interactive", "envelope_id": envelope, "payload": object{
		"type":      "block_actions",
		"user":      object{"id": user, "username": "owner", "team_id": "T01"},
		"team":      object{"id": "T01"},
		"container": object{"type": "message", "channel_id": slackChannel, "message_ts": on.ID},
		"actions":   []object{{"type": "button", "action_id": "any", "value": data}},
	}})
}

// SlackError is a failure in the Web API's form, which has the status 200.
func SlackError(code string) Fault {
	return Fault{Status: http.StatusOK, Body: fmt.Sprintf(`{"ok":false,"error":%q}`, code)}
}

func slackResult(fields object) Fault {
	fields["ok"] = true
	body, _ := jsonv2.Marshal(fields)
	return Fault{Status: http.StatusOK, Body: string(body)}
}

func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/link" {
		s.count("link")
		s.serveSocket(w, r)
		return
	}
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	wanted := slackBotToken
	if method == "apps.connections.open" {
		wanted = slackAppToken
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	fault := s.count(method)
	var arguments slackArguments
	err := jsonv2.UnmarshalRead(r.Body, &arguments)
	switch {
	case fault != nil:
		fault.write(w)
	case token == "":
		SlackError("not_authed").write(w)
	case token != slackBotToken && token != slackAppToken:
		SlackError("invalid_auth").write(w)
	case token != wanted:
		SlackError("not_allowed_token_type").write(w)
	case err != nil:
		SlackError("invalid_json").write(w)
	default:
		s.call(w.Header(), method, arguments).write(w)
	}
}

func (s *Slack) call(header http.Header, method string, arguments slackArguments) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	header.Set("X-OAuth-Scopes", s.scopes)
	isChat := strings.HasPrefix(method, "chat.")
	switch {
	case isChat && !strings.Contains(s.scopes, "chat:write"):
		return SlackError("missing_scope")
	case isChat && arguments.Channel != slackChannel:
		return SlackError("channel_not_found")
	case method == "auth.test":
		return slackResult(object{"user": "guard", "team": "Example"})
	case method == "apps.connections.open":
		ticket := fmt.Sprint(Secret, s.serial)
		s.tickets[ticket] = true
		return slackResult(object{"url": "ws" + strings.TrimPrefix(s.server.URL, "http") + "/link?ticket=" + ticket})
	case method == "chat.postEphemeral":
		s.replies = append(s.replies, Reply{User: arguments.User, Text: arguments.Text})
		return slackResult(object{})
	case method == "chat.postMessage" || method == "chat.update":
		return s.write(method, arguments)
	}
	return SlackError("unknown_method")
}

func (s *Slack) write(method string, arguments slackArguments) Fault {
	shown, isValid := readBlocks(arguments)
	if !isValid || s.filtered != "" && strings.Contains(shown.Text, s.filtered) {
		return SlackError("invalid_blocks")
	}
	if method == "chat.postMessage" {
		shown.ID = fmt.Sprintf("1700000000.%06d", s.serial)
		s.messages = append(s.messages, shown)
		return slackResult(object{"channel": slackChannel, "ts": shown.ID})
	}
	old := s.find(arguments.TS)
	if old == nil {
		return SlackError("message_not_found")
	}
	*old = Message{ID: old.ID, Text: shown.Text, Buttons: shown.Buttons, Edits: old.Edits + 1}
	return slackResult(object{"channel": slackChannel, "ts": old.ID})
}

var slackUnescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// readBlocks is stricter than Slack in one thing: it refuses text in which Slack would look for markup.
func readBlocks(arguments slackArguments) (shown Message, isValid bool) {
	for _, block := range arguments.Blocks {
		length := utf16Length(block.Text.Text)
		isPlain := block.Text.Type == "plain_text" && !strings.ContainsAny(block.Text.Text, "<>")
		isSection := block.Type == "section" && isPlain && length >= 1 && length <= 3000
		isActions := block.Type == "actions" && len(block.Elements) > 0 && length == 0
		if !isSection && !isActions {
			return shown, false
		}
		shown.Text += slackUnescape.Replace(block.Text.Text)
		var ids []string
		for _, button := range block.Elements {
			if button.Type != "button" || button.Text.Type != "plain_text" || slices.Contains(ids, button.ActionID) {
				return shown, false
			}
			ids = append(ids, button.ActionID)
			shown.Buttons = append(shown.Buttons, Button{Label: button.Text.Text, Data: button.Value})
		}
	}
	return shown, len(arguments.Blocks) > 0
}

func (s *Slack) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket := s.accept(w, r)
	if socket == nil {
		return
	}
	defer socket.Close()
	for {
		var ack map[string]string
		err := socket.ReadJSON(&ack)
		s.mu.Lock()
		delete(s.unacked, ack["envelope_id"])
		if err != nil {
			s.sockets = slices.DeleteFunc(s.sockets, func(other *websocket.Conn) bool { return other == socket })
		}
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// accept takes each ticket once, and returns nil for any other.
func (s *Slack) accept(w http.ResponseWriter, r *http.Request) *websocket.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket := r.URL.Query().Get("ticket")
	if !s.tickets[ticket] {
		w.WriteHeader(http.StatusUnauthorized)
		return nil
	}
	delete(s.tickets, ticket)
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return nil
	}
	s.sockets = append(s.sockets, socket)
	_ = socket.WriteJSON(object{"type": "hello", "num_connections": len(s.sockets)})
	return socket
}
