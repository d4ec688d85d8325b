// Package chattest has stand-ins for Telegram's Bot API, and for Slack's Web API and Socket Mode, on loopback.
//
// Each checks requests and fails as its service's documentation says. Neither shares a type with the code under test.
package chattest

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"unicode/utf16"
)

// Secret is part of every token and socket URL, and must show up nowhere else.
const Secret = "Hush0Hush0"

// Chat is either stand-in.
type Chat interface {
	// Entry is the chat as an item of notify, in which the user Approver may press buttons.
	Entry() string
	Approver() string
	Stranger() string
	// Press has a user press a button on a message. The data need not be that of any button.
	Press(user string, on Message, data string)

	Messages() []Message
	Replies() []Reply
	Calls(method string) int
	Delete(Message)
	Filter(word string)
	Fail(method string, fault *Fault)
	Close()
}

// Message is what people see in the chat.
type Message struct {
	ID      string
	Text    string
	Buttons []Button
	Edits   int
}

// Button is a button under a message.
type Button struct{ Label, Data string }

// Labels returns those of the message's buttons.
func (m Message) Labels() (labels []string) {
	for _, button := range m.Buttons {
		labels = append(labels, button.Label)
	}
	return labels
}

// Data returns that of the button with a label, or "".
func (m Message) Data(label string) string {
	if i := slices.Index(m.Labels(), label); i >= 0 {
		return m.Buttons[i].Data
	}
	return ""
}

// Reply is a text that only one user is shown.
type Reply struct{ User, Text string }

// Fault is an answer to a call.
type Fault struct {
	Status     int
	Body       string
	RetryAfter string
}

func (f Fault) write(w http.ResponseWriter) {
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.Status)
	_, _ = io.WriteString(w, f.Body)
}

// room is what both stand-ins keep.
type room struct {
	mu       sync.Mutex
	messages []Message
	replies  []Reply
	calls    map[string]int
	faults   map[string]*Fault
	filtered string
}

func newRoom() *room { return &room{calls: map[string]int{}, faults: map[string]*Fault{}} }

// Messages returns them all, oldest first.
func (r *room) Messages() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

// Replies returns them all, oldest first.
func (r *room) Replies() []Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.replies)
}

// Calls says how often a method has been called. Connecting to a socket of Slack counts as "link".
func (r *room) Calls(method string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[method]
}

// Delete removes a message, as a member of the chat may.
func (r *room) Delete(message Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages = slices.DeleteFunc(r.messages, func(m Message) bool { return m.ID == message.ID })
}

// Filter has every message that holds a word refused.
func (r *room) Filter(word string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.filtered = word
}

// Fail has a method answer with a fault, or with nil work again.
func (r *room) Fail(method string, fault *Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[method] = fault
}

// count notes a call, and returns the method's fault or nil.
func (r *room) count(method string) *Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[method]++
	return r.faults[method]
}

// find returns a message or nil. The caller holds mu.
func (r *room) find(id string) *Message {
	if i := slices.IndexFunc(r.messages, func(m Message) bool { return m.ID == id }); i >= 0 {
		return &r.messages[i]
	}
	return nil
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// object is a JSON object.
type object = map[string]any
