package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// outcomeRoom is kept free in a message with buttons, for the lines that edits put above it.
	outcomeRoom = 400
	// maxPauseButtons is how many messages are remembered for their Pause button alone.
	maxPauseButtons = 1000
)

// approvals sends a target's messages that have buttons, takes the presses on them, and edits them.
type approvals struct {
	outbox *outbox

	pressHealth, editHealth health
	isListening             atomic.Bool

	// refusing has a slot for each refusal that is being answered, and logRefusal thins their log. Anyone in a chat can press.
	refusing   chan struct{}
	logRefusal rate.Sometimes
	handling   sync.WaitGroup
	wakeEditor chan struct{}

	// sending is read-locked from sending a message until it is remembered, so that a quick press can wait for that.
	sending sync.RWMutex

	// mu guards messages, which is a copy of what the store has.
	mu       sync.Mutex
	messages map[messageID]sentMessage
}

// sentMessage is what a press is checked against. It is kept until it has no buttons, and shows that.
type sentMessage struct {
	ID      messageID       `json:"id"`
	SentAt  time.Time       `json:"sentAt"`
	Alert   verdict.Alert   `json:"alert"`
	Wallet  *common.Address `json:"wallet,omitempty"` // what Pause pauses; nil for all
	Content message         `json:"content"`          // its text as it was sent, and the buttons that are left

	// DecidedBy is the user whose press has settled the review.
	DecidedBy string `json:"decidedBy,omitempty"`
	// These are the lines above the text: what came of the review, and of a press on Pause.
	ReviewLine string `json:"reviewLine,omitempty"`
	PauseLine  string `json:"pauseLine,omitempty"`
	// Edited is the lines that the chat is known to show.
	Edited string `json:"edited,omitempty"`

	// isSettling is set while a press on Approve or Deny is under way.
	isSettling bool
}

func (m sentMessage) has(wanted action) bool {
	return slices.ContainsFunc(m.Content.Buttons, func(b button) bool { return b.Action == wanted })
}

func (m *sentMessage) removeButtons(actions ...action) {
	isRemoved := func(b button) bool { return slices.Contains(actions, b.Action) }
	m.Content.Buttons = slices.DeleteFunc(slices.Clone(m.Content.Buttons), isRemoved)
}

func (m sentMessage) lines() string { return strings.TrimSpace(m.ReviewLine + "\n" + m.PauseLine) }

func newApprovals(o *outbox) *approvals {
	const maxRefusing = 4
	return &approvals{
		outbox:      o,
		pressHealth: health{log: o.log, failed: "presses on buttons may not arrive", recovered: "presses on buttons arrive again"},
		editHealth:  health{log: o.log, failed: "messages are not edited with their outcome", recovered: "messages are edited again"},
		refusing:    make(chan struct{}, maxRefusing),
		logRefusal:  rate.Sometimes{First: 10, Interval: time.Minute},
		wakeEditor:  make(chan struct{}, 1),
		messages:    map[messageID]sentMessage{},
	}
}

func (a *approvals) load() error {
	records, err := a.outbox.store.ChatMessages(a.outbox.target.ID())
	if err != nil {
		return err
	}
	for _, record := range records {
		var sent sentMessage
		if err := json.Unmarshal(record, &sent); err != nil {
			return err
		}
		a.messages[sent.ID] = sent
	}
	return nil
}

// run returns once ctx has ended, and the presses under way are done.
func (a *approvals) run(ctx context.Context) {
	var editing sync.WaitGroup
	editing.Go(func() { a.keepEdited(ctx) })
	a.listen(ctx)
	a.handling.Wait()
	editing.Wait()
}

func (a *approvals) status() *ButtonStatus {
	status := &ButtonStatus{Listening: a.isListening.Load()}
	status.Error, status.FailingSince = a.pressHealth.current()
	if failure, since := a.editHealth.current(); status.Error == "" && failure != "" {
		status.Error = "messages are not edited: " + failure
		status.FailingSince = since
	}
	return status
}

// offer sends a message with buttons, and remembers it.
func (a *approvals) offer(ctx context.Context, about subject) error {
	content := a.compose(about)
	a.sending.RLock()
	defer a.sending.RUnlock()
	id, err := a.outbox.bot.send(ctx, content)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	about.alert.Proof = nil
	a.keep(sentMessage{ID: id, SentAt: time.Now(), Alert: about.alert, Wallet: about.walletToPause(), Content: content})
	a.forgetOldestPauseButton()
	return nil
}

// compose offers Approve only on a message that shows the whole review.
func (a *approvals) compose(about subject) message {
	limit, escape := a.outbox.bot.format()
	limit -= outcomeRoom
	content := newNotice(about)
	var buttons []button
	if review := about.review; review != nil {
		if !about.isTextRefused {
			content.message = describeReview(about)
		}
		_, isWhole := content.text(limit, escape)
		if !isWhole || about.isTextRefused {
			content.details = "\nIt cannot be shown in full here, so there is no Approve button." + content.details
		} else if review.Wallet != nil {
			buttons = append(buttons, newButton(approve, "Approve", review.ID))
		}
		buttons = append(buttons, newButton(deny, "Deny", review.ID))
	}
	if about.isCritical() && about.walletToPause() != nil {
		buttons = append(buttons, newButton(pause, "Pause this wallet", about.alert.ID))
	} else if about.isCritical() {
		buttons = append(buttons, newButton(pause, "Pause all wallets", about.alert.ID))
	}
	composed := content.asMessage(limit, escape)
	composed.Buttons = buttons
	return composed
}

func newButton(does action, label, id string) button {
	return button{Action: does, Label: label, Data: fmt.Sprint(does, ":", id)}
}

// forgetOldestPauseButton bounds what is remembered. The caller holds mu.
func (a *approvals) forgetOldestPauseButton() {
	isOther := func(m sentMessage) bool { return m.has(deny) || !m.has(pause) }
	onlyPause := slices.DeleteFunc(slices.Collect(maps.Values(a.messages)), isOther)
	if len(onlyPause) > maxPauseButtons {
		a.forget(slices.MinFunc(onlyPause, func(x, y sentMessage) int { return x.SentAt.Compare(y.SentAt) }).ID)
	}
}

// update changes a message, if it is still remembered, and has the editor look at it.
func (a *approvals) update(id messageID, change func(*sentMessage)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	sent, isKnown := a.messages[id]
	if !isKnown {
		return
	}
	change(&sent)
	if len(sent.Content.Buttons) == 0 && sent.Edited == sent.lines() {
		a.forget(id)
		return
	}
	a.keep(sent)
	a.wake()
}

// keep and forget only log a failure of the store, since the buttons still work until a restart. The caller holds mu.
func (a *approvals) keep(sent sentMessage) {
	a.messages[sent.ID] = sent
	if err := a.outbox.store.PutChatMessage(a.outbox.target.ID(), sent.ID.String(), sent); err != nil {
		a.outbox.log.Error("a message with buttons could not be stored", "err", err)
	}
}

func (a *approvals) forget(id messageID) {
	delete(a.messages, id)
	if err := a.outbox.store.DeleteChatMessage(a.outbox.target.ID(), id.String()); err != nil {
		a.outbox.log.Error("a message with buttons could not be deleted from the store", "err", err)
	}
}
