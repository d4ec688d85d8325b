package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// longestOutage bounds the wait between attempts to listen. Telegram keeps a press for only 150 seconds.
const longestOutage = 20 * time.Second

// listen takes presses until ctx ends, and rides out failures.
func (a *approvals) listen(ctx context.Context) {
	defer a.isListening.Store(false)
	retries := newBackOff(longestOutage)
	onState := func(err error) {
		a.isListening.Store(err == nil)
		a.pressHealth.record(err)
	}
	for {
		began := time.Now()
		err := a.outbox.bot.listen(ctx, func(p press) { a.take(ctx, p) }, onState)
		if ctx.Err() != nil {
			return
		}
		hasLasted := time.Since(began) > longestOutage
		if hasLasted {
			retries.Reset()
		}
		if err != nil {
			onState(err)
		}
		if err != nil || !hasLasted {
			clock.Sleep(ctx, waitAfter(err, retries))
		}
	}
}

// take gives a press a goroutine, so that Pause never waits behind an approval.
func (a *approvals) take(ctx context.Context, p press) {
	if slices.Contains(a.outbox.target.Approvers, p.user) {
		a.handling.Go(func() { a.handle(ctx, p) })
		return
	}
	user := verdict.Clean(p.user, 40)
	a.logRefusal.Do(func() {
		a.outbox.log.Warn("a press was refused, since its user is not among the approvers", "user", user)
	})
	select {
	case a.refusing <- struct{}{}:
		a.handling.Go(func() {
			a.answer(ctx, p, fmt.Sprintf("Nothing was done: your id, %s, is not among the approvers.", user))
			<-a.refusing
		})
	default:
	}
}

// answer only logs a failure. An answer that comes late is refused, which undoes nothing.
func (a *approvals) answer(ctx context.Context, p press, refusal string) {
	if err := p.answer(ctx, refusal); err != nil {
		a.outbox.log.Debug("a press could not be answered", "err", err)
	}
}

// handle acts on an approver's press. What it acts on comes from our own record of the message, never from the press.
func (a *approvals) handle(ctx context.Context, p press) {
	sent, does, refusal := a.claim(p)
	if refusal != "" {
		a.answer(ctx, p, refusal)
		return
	}
	a.handling.Go(func() { a.answer(ctx, p, "") })
	a.outbox.log.Info("a button was pressed", "action", does, "user", p.user, "alert", sent.Alert.ID, "verdict", sent.Alert.VerdictID)
	// A stop waits for this, so that a press that was taken is not left half done.
	lasting := context.WithoutCancel(ctx)
	if does == pause {
		a.pause(lasting, sent, p.user)
	} else {
		a.settle(lasting, sent, does, p.user)
	}
}

// claim finds the button of a press, or says why there is none. Only one press at a time can claim a review.
func (a *approvals) claim(p press) (sent sentMessage, does action, refusal string) {
	a.awaitRecord(p.message)
	a.mu.Lock()
	defer a.mu.Unlock()
	sent = a.messages[p.message]
	i := slices.IndexFunc(sent.Content.Buttons, func(b button) bool { return b.Data == p.data })
	if i < 0 {
		return sent, "", "Nothing was done: this button is not in force. See what waits with: clearwatch reviews"
	}
	does = sent.Content.Buttons[i].Action
	if does == pause {
		return sent, does, ""
	}
	if sent.isSettling {
		return sent, "", "Nothing was done: an earlier press is deciding this review."
	}
	state, err := a.outbox.stateOf(sent.Alert.VerdictID)
	if err != nil {
		return sent, "", "Nothing was done: the review could not be read."
	}
	if !state.waits {
		a.wake()
		return sent, "", "Nothing was done: this review no longer waits."
	}
	sent.isSettling = true
	a.messages[sent.ID] = sent
	return sent, does, ""
}

// awaitRecord waits for the messages that are being sent, unless this one is remembered already.
func (a *approvals) awaitRecord(id messageID) {
	a.mu.Lock()
	_, isKnown := a.messages[id]
	a.mu.Unlock()
	if !isKnown {
		a.sending.Lock()
		defer a.sending.Unlock()
	}
}

// settle leaves the outcome to the editor, which reads it from the store, wherever a review was decided.
func (a *approvals) settle(ctx context.Context, sent sentMessage, does action, user string) {
	_, err := a.outbox.guard.Settle(ctx, sent.Alert.VerdictID, does == approve)
	a.update(sent.ID, func(m *sentMessage) {
		m.isSettling = false
		switch {
		case err == nil:
			m.DecidedBy = user
		case !errors.Is(err, store.ErrSettled):
			m.ReviewLine = a.failure(does, err)
		}
	})
}

func (a *approvals) pause(ctx context.Context, sent sentMessage, user string) {
	_, err := a.outbox.guard.Pause(ctx, sent.Wallet, fmt.Sprintf("%s user %s", a.outbox.target.Kind, user))
	a.update(sent.ID, func(m *sentMessage) {
		if err != nil {
			m.PauseLine = a.failure(pause, err)
			return
		}
		m.removeButtons(pause)
		m.PauseLine = fmt.Sprintf("PAUSED by user %s at %s. To go on: %s", user, timeNow(), commandFor("resume", m.Wallet))
	})
}

// failure logs why a press has failed, and returns the line that tells the chat. The cause may hold outside text.
func (a *approvals) failure(does action, err error) string {
	a.outbox.log.Error("a press has failed", "action", does, "err", err)
	return fmt.Sprintf("FAILED to %s at %s. Press again, or run the command below, which says why.", does, timeNow())
}

func timeNow() string { return time.Now().UTC().Format(time.RFC3339) }
