package watchers

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/shield"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Status is how one watcher is doing.
type Status struct {
	Name    string `json:"name"` // blocks, pending, or a Safe's queue
	ChainID uint64 `json:"chainId"`
	State   State  `json:"state"`
	// Detail says how it watches, or why it cannot.
	Detail string    `json:"detail"`
	Since  time.Time `json:"since"`
	SeenAt time.Time `json:"seenAt,omitzero"` // the time of the last round that succeeded
	Behind uint64    `json:"behind,omitzero"` // the number of blocks that it was behind then
}

// Reservations is the watcher that ends reservations. It is listed only once it has panicked.
const Reservations = "reservations"

// The watchers that every chain has.
const (
	Blocks       = "blocks"
	Pending      = "pending"
	Attestations = "attestations"
)

// State says whether a watcher can see.
type State string

const (
	// Watching means that its last round succeeded.
	Watching State = "watching"
	// Failing means that it has failed for less than the chain's BlindAfter.
	Failing State = "failing"
	// Blind means that it has failed for longer, or in a way that waiting will not cure.
	Blind State = "blind"
	// Off means that there is nothing that it could watch.
	Off State = "off"
)

// Health keeps the watchers' states, and makes an alert of blindness: a watcher
// that cannot see must not look like a quiet wallet.
type Health struct {
	Store *store.Store
	Log   *slog.Logger

	mu       sync.Mutex
	statuses map[string]Status
	panicked sync.Map // the time.Time of each watcher's last panic, by its key
	behind   map[string]uint64
	// pendingFaults is by chain id.
	pendingFaults map[uint64]pendingFault
}

// Statuses lists the watchers that have reported.
func (h *Health) Statuses() (list []Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, status := range h.statuses {
		status.Behind = h.behind[key]
		list = append(list, status)
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Or(cmp.Compare(a.ChainID, b.ChainID), cmp.Compare(a.Name, b.Name)) })
	return list
}

// ReportWatching reports a round that succeeded.
// It does not count soon after a panic, which a watcher's other work would otherwise hide at once.
func (h *Health) ReportWatching(network *chain.Network, name, how string) {
	at, hasPanicked := h.panicked.Load(keyOf(network, name))
	if hasPanicked && time.Since(at.(time.Time)) < network.BlindAfter/2 {
		return
	}
	h.set(network, name, Watching, how)
}

// Shield runs a piece of a watcher's work. A panic in it is reported as that watcher's failure, and returned.
func (h *Health) Shield(network *chain.Network, name string, work func()) error {
	err := shield.Do(func() error {
		work()
		return nil
	})
	if err != nil {
		h.panicked.Store(keyOf(network, name), time.Now())
		h.Log.Error("a watcher panicked", "watcher", name, "chain", network.Name, "err", err)
		h.ReportFailing(network, name, err)
	}
	return err
}

// SetBlocksBehind notes how many blocks a watcher is behind.
// Call it before ReportWatching, so that a watcher never seems caught up while it is not.
func (h *Health) SetBlocksBehind(network *chain.Network, name string, blocks uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.behind == nil {
		h.behind = map[string]uint64{}
	}
	h.behind[keyOf(network, name)] = blocks
}

// keyOf names a watcher. It is also the name of the cursor that holds its open alert, so it is part of the file format.
func keyOf(network *chain.Network, name string) string {
	return fmt.Sprint("blind ", network.ID, " ", name)
}

// ReportOff reports that there is nothing to watch, and why.
func (h *Health) ReportOff(network *chain.Network, name, why string) { h.set(network, name, Off, why) }

// ReportFailing reports a round that failed. The cause must hold no URL or key.
func (h *Health) ReportFailing(network *chain.Network, name string, cause error) {
	h.set(network, name, Failing, cause.Error())
}

// ReportBlind reports a failure that waiting will not cure, such as a mistake in the set-up.
func (h *Health) ReportBlind(network *chain.Network, name string, cause error) {
	h.set(network, name, Blind, cause.Error())
}

func (h *Health) set(network *chain.Network, name string, state State, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := keyOf(network, name)
	previous := h.statuses[key]
	now := time.Now().UTC().Truncate(time.Millisecond)
	hasFailedTooLong := previous.State == Failing && now.Sub(previous.Since) >= network.BlindAfter
	if state == Failing && (previous.State == Blind || hasFailedTooLong) {
		state = Blind
	}
	status := Status{
		Name:    name,
		ChainID: network.ID,
		State:   state,
		Detail:  verdict.Clean(detail, 400),
		Since:   previous.Since,
		SeenAt:  previous.SeenAt,
	}
	if state == Watching {
		status.SeenAt = now
	}
	if state != previous.State {
		status.Since = now
	}
	h.notePendingFault(network, name, state)
	mayNeedAlert := state != previous.State
	if state == Blind {
		mayNeedAlert = !h.sharesOutageWithBlocks(network, name)
	}
	if mayNeedAlert {
		if err := h.announce(key, network, status); err != nil {
			// The status is not kept, so that the next report tries again.
			h.Log.Error("an alert could not be stored", "err", err)
			return
		}
	}
	if h.statuses == nil {
		h.statuses = map[string]Status{}
	}
	h.statuses[key] = status
}

// announce raises an alert when a watcher goes blind, and another when that ends, which resolves the first.
// It keeps the id of the open alert in the store, so that a restart neither repeats it nor forgets its end.
func (h *Health) announce(key string, network *chain.Network, status Status) error {
	var openAlertID string
	if err := h.Store.Cursor(key, &openAlertID); err != nil {
		return err
	}
	wasBlind := openAlertID != ""
	isBlind := status.State == Blind
	if status.State == Failing || wasBlind == isBlind {
		return nil
	}
	// The cursor keeps the alert from being repeated, so its id need only be new.
	event := rand.Text()
	var alert verdict.Alert
	var nextOpenID string
	if isBlind {
		message := fmt.Sprintf("The watcher of %s on %s cannot see: %s.", status.Name, network.Name, status.Detail)
		alert = verdict.NewAlert(event, verdict.AlertWatcherBlind, verdict.Critical, network.ID, message)
		nextOpenID = alert.ID
	} else {
		message := fmt.Sprintf("The watcher of %s on %s is no longer blind: %s.", status.Name, network.Name, status.Detail)
		alert = verdict.NewAlert(event, verdict.AlertWatcherRecovered, verdict.Info, network.ID, message)
	}
	h.Log.Warn(alert.Message)
	return h.Store.Update(func(tx store.Tx) error {
		return cmp.Or(tx.ResolveAlert(openAlertID, alert.CreatedAt), tx.AddAlert(alert), tx.SetCursor(key, nextOpenID))
	})
}
