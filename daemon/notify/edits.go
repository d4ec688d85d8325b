package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// lapseCheck is how often reviews are looked at while nothing is stored, since time alone can end one.
const lapseCheck = 15 * time.Second

// keepEdited has each message show what has become of it, until ctx ends.
func (a *approvals) keepEdited(ctx context.Context) {
	retries := newBackOff(time.Minute)
	for ctx.Err() == nil {
		changed := a.outbox.store.Changed()
		began := time.Now()
		err := a.closeEndedReviews(ctx)
		// Every commit brings a round, so a busy store must not keep a core reading reviews.
		rest := min(100*time.Millisecond+20*time.Since(began), lapseCheck)
		if err == nil {
			err = a.editAll(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		a.editHealth.record(err)
		if err != nil {
			clock.Sleep(ctx, waitAfter(err, retries))
			continue
		}
		retries.Reset()
		clock.Sleep(ctx, rest)
		select {
		case <-changed:
		case <-a.wakeEditor:
		case <-time.After(lapseCheck):
		case <-ctx.Done():
		}
	}
}

func (a *approvals) wake() {
	select {
	case a.wakeEditor <- struct{}{}:
	default:
	}
}

func (a *approvals) remembered() []sentMessage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.messages))
}

// closeEndedReviews takes Approve and Deny from each message whose review no longer waits, and gives it the outcome.
func (a *approvals) closeEndedReviews(ctx context.Context) error {
	for _, sent := range a.remembered() {
		if !sent.has(deny) || sent.isSettling {
			continue
		}
		state, err := a.outbox.stateOf(sent.Alert.VerdictID)
		if errors.Is(err, store.ErrNotFound) {
			// Retention has dropped the review, long after it ended, and so a press can do nothing.
			a.mu.Lock()
			a.forget(sent.ID)
			a.mu.Unlock()
			continue
		}
		if err != nil {
			return err
		}
		if state.waits {
			continue
		}
		if err := a.offerSuccessor(ctx, sent.Alert, state.successor); err != nil && !isRefusal(err) {
			return err
		}
		a.update(sent.ID, func(m *sentMessage) {
			// A press that came meanwhile has yet to say whose it was.
			if !m.isSettling {
				m.removeButtons(approve, deny)
				m.ReviewLine = state.outcome(m.DecidedBy)
			}
		})
	}
	return nil
}

// offerSuccessor sends a review that has taken the place of another, and has raised no alert because its findings are the same.
// It gets a message of its own, so that the words above an Approve button never change.
func (a *approvals) offerSuccessor(ctx context.Context, alert verdict.Alert, successor *verdict.Verdict) error {
	if successor == nil || successor.Decision != verdict.Review {
		return nil
	}
	var hasAlert bool
	err := a.outbox.store.View(func(view store.View) error {
		hasAlert = view.HasAlert(verdict.AlertID(successor.ID))
		return nil
	})
	if err != nil || hasAlert {
		return err
	}
	alert.VerdictID = successor.ID
	alert.Message = successor.Summary
	alert.CreatedAt = successor.CreatedAt
	about, err := a.outbox.subjectOf(alert)
	if err != nil || about.review == nil {
		return err
	}
	return a.outbox.deliverToChat(ctx, about)
}

// editAll gives up an edit that the chat refuses, as it does for a message that has been deleted.
func (a *approvals) editAll(ctx context.Context) error {
	_, escape := a.outbox.bot.format()
	for _, sent := range a.remembered() {
		lines := sent.lines()
		if lines == sent.Edited {
			continue
		}
		content := sent.Content
		content.Text = escape.Replace(lines) + "\n\n" + content.Text
		err := a.outbox.bot.edit(ctx, sent.ID, content)
		if isRefusal(err) {
			a.outbox.log.Warn("a message could not be edited with its outcome", "alert", sent.Alert.ID, "err", err)
		} else if err != nil {
			return err
		}
		a.update(sent.ID, func(m *sentMessage) { m.Edited = lines })
	}
	return nil
}
