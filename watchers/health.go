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
	SeenAt time.Time `json:"seenAt,omitzero"` // the last round that succeeded
	Behind uint64    `json:"behind,omitzero"` // blocks, as of then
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

// The states of a watcher.
const (
	Watching State = "watching"
	Failing  State = "failing" // for less than the chain's BlindAfter
	Blind    State = "blind"
	Off      State = "off" // there is nothing that it could watch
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

// Sees reports a round that succeeded.
// It does not count soon after a panic, which a watcher's other work would otherwise hide at once.
func (h *Health) Sees(network *chain.Network, name, how string) {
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
		h.Fails(network, name, err)
	}
	return err
}

// Trails notes how many blocks a watcher is behind. Call it before Sees, so that a watcher never seems caught up while it is not.
func (h *Health) Trails(network *chain.Network, name string, blocks uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.behind == nil {
		h.behind = map[string]uint64{}
	}
	h.behind[keyOf(network, name)] = blocks
}

func keyOf(network *chain.Network, name string) string {
	return fmt.Sprint("blind ", network.ID, " ", name)
}

// Rests reports that there is nothing to watch, and why.
func (h *Health) Rests(network *chain.Network, name, why string) { h.set(network, name, Off, why) }

// Fails reports a round that failed. The cause must hold no URL or key.
func (h *Health) Fails(network *chain.Network, name string, cause error) {
	h.set(network, name, Failing, cause.Error())
}

// Broken reports a failure that waiting will not cure, such as a mistake in the set-up.
func (h *Health) Broken(network *chain.Network, name string, cause error) {
	h.set(network, name, Blind, cause.Error())
}

func (h *Health) set(network *chain.Network, name string, state State, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := keyOf(network, name)
	was, now := h.statuses[key], time.Now().UTC().Truncate(time.Millisecond)
	if state == Failing && (was.State == Blind || was.State == Failing && now.Sub(was.Since) >= network.BlindAfter) {
		state = Blind
	}
	status := Status{Name: name, ChainID: network.ID, State: state, Detail: verdict.Clean(detail, 400), Since: was.Since, SeenAt: was.SeenAt}
	if state == Watching {
		status.SeenAt = now
	}
	if state != was.State {
		status.Since = now
	}
	// Both read one node, and its outage is one alert. So the pending watcher raises its own only once blocks have been read meanwhile.
	blocks := h.statuses[keyOf(network, Blocks)]
	wellAfter := was.Since.Add(network.BlindAfter / 2) // A round that was under way as the node went shows nothing.
	spokenFor := name == Pending && state == Blind && (blocks.State != Watching || blocks.SeenAt.Before(wellAfter))
	spokenFor = spokenFor || name == Attestations && state == Blind && blocks.State == Blind // which may be Off while that one has work
	if (state != was.State || state == Blind) && !spokenFor {
		if err := h.announce(key, network, status); err != nil {
			h.Log.Error("an alert could not be stored", "err", err)
			return // so that the next report tries again
		}
	}
	if h.statuses == nil {
		h.statuses = map[string]Status{}
	}
	h.statuses[key] = status
}

// announce keeps the open alert in the store, so that a restart neither repeats it nor forgets its end.
func (h *Health) announce(key string, network *chain.Network, status Status) error {
	var open string
	if err := h.Store.Cursor(key, &open); err != nil || status.State == Failing || (open != "") == (status.State == Blind) {
		return err
	}
	// The cursor keeps it from being repeated, so its id need only be new.
	alert := verdict.NewAlert(rand.Text(), verdict.AlertWatcherBlind, verdict.Critical, network.ID,
		fmt.Sprintf("The watcher of %s on %s cannot see: %s.", status.Name, network.Name, status.Detail))
	if open = alert.ID; status.State != Blind {
		alert.Code, alert.Severity, open = verdict.AlertWatcherRecovered, verdict.Info, ""
		alert.Message = fmt.Sprintf("The watcher of %s on %s is no longer blind: %s.", status.Name, network.Name, status.Detail)
	}
	h.Log.Warn(alert.Message)
	return h.Store.Update(func(tx store.Tx) error { return cmp.Or(tx.AddAlert(alert), tx.SetCursor(key, open)) })
}
