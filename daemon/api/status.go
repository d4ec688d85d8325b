package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// Status is the answer of /v1/status and get_status.
type Status struct {
	Version    string            `json:"version"`
	DID        string            `json:"did"`
	Daemon     bool              `json:"daemon"` // false when a command runs the engine for itself
	StartedAt  time.Time         `json:"startedAt"`
	HTTP       string            `json:"http,omitempty"`
	NATS       string            `json:"nats,omitempty"`
	Console    string            `json:"console,omitempty"` // a link that signs in once, for the operator alone
	Chains     []ChainStatus     `json:"chains"`
	Watchers   []watchers.Status `json:"watchers"`
	Wallets    policy.Parties    `json:"wallets"`
	Watched    policy.Parties    `json:"watched"` // the untrusted addresses that agents added
	Metadata   catalog.Status    `json:"metadata"`
	OFAC       *ofac.Status      `json:"ofac,omitempty"` // nil if the list is off
	Reverify   reverify.Status   `json:"reverify"`
	PolicyHash string            `json:"policyHash"`
	Verdicts   uint64            `json:"verdicts"`
	Alerts     uint64            `json:"alerts"`

	Paused verdict.Pauses `json:"paused"`

	Notify []notify.Status `json:"notify"`
	// Config says where the config file differs from what is in force. It is for the operator alone.
	Config *settings.Drift `json:"config,omitempty"`
	// Restored is set from a restore until the operator says to proceed. Every request is review meanwhile.
	Restored *store.Restoration `json:"restored,omitempty"`
}

// Within returns what a caller may see of the status. It names what a limited agent gets, so a new field is kept from it.
func (s Status) Within(scope guard.Scope) Status {
	if !scope.IsLimited() {
		return s
	}
	isOthers := func(party policy.Party) bool { return !scope.Allows(party.Address) }
	// The watcher of a Safe's queue is named after that Safe.
	isOfOneWallet := func(watcher watchers.Status) bool {
		return watcher.Name != watchers.Blocks && watcher.Name != watchers.Pending
	}
	return Status{
		Version:    s.Version,
		DID:        s.DID,
		Daemon:     s.Daemon,
		StartedAt:  s.StartedAt,
		HTTP:       s.HTTP,
		NATS:       s.NATS,
		Chains:     s.Chains,
		Watchers:   slices.DeleteFunc(slices.Clone(s.Watchers), isOfOneWallet),
		Wallets:    slices.DeleteFunc(slices.Clone(s.Wallets), isOthers),
		Watched:    slices.DeleteFunc(slices.Clone(s.Watched), isOthers),
		Metadata:   s.Metadata,
		OFAC:       s.OFAC,
		PolicyHash: s.PolicyHash,
		Verdicts:   s.Verdicts,
		Alerts:     s.Alerts,
		Paused:     pausesWithin(s.Paused, scope),
		Restored:   s.Restored,
	}
}

// pausesWithin keeps the pause of all and those of the caller's own wallets, and names no other wallet.
func pausesWithin(pauses verdict.Pauses, scope guard.Scope) (within verdict.Pauses) {
	isOthers := func(wallet common.Address) bool { return !scope.Allows(wallet) }
	for _, pause := range pauses {
		if pause.Wallet != nil && isOthers(*pause.Wallet) {
			continue
		}
		pause.Except = slices.DeleteFunc(slices.Clone(pause.Except), isOthers)
		within = append(within, pause)
	}
	return within
}

// ChainStatus is how the latest use of a chain went.
type ChainStatus struct {
	Name    string     `json:"name"`
	ChainID uint64     `json:"chainId"`
	State   ChainState `json:"state"`
	Block   uint64     `json:"block,omitzero"`
	Error   string     `json:"error,omitempty"`
}

// ChainState sums up a ChainStatus.
type ChainState string

const (
	// ChainUnused means that no block has been read from the chain, and no call has failed.
	ChainUnused ChainState = "unused"
	// ChainOK means that a block has been read, and that the latest call to a node succeeded.
	ChainOK ChainState = "ok"
	// ChainFailing means that the latest call to a node failed.
	ChainFailing ChainState = "failing"
)

func (s *Server) status(r *http.Request) (any, error) {
	status, err := s.Status()
	if err != nil {
		return nil, err
	}
	status = status.Within(guard.ScopeOf(r.Context()))
	role, _ := s.Access.roleOf(r)
	if role == home.Operator {
		status.Config = new(s.Settings.Drift())
	}
	if role == home.Operator && s.SignIn != nil {
		status.Console = s.SignIn()
	}
	encoded, err := jsonv2.Marshal(status)
	return json.RawMessage(encoded), err
}
