package api

import (
	"net/http"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/store"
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

	Notify []notify.Status `json:"notify"`
	// Restored is set from a restore until the operator says to proceed. Every request is review meanwhile.
	Restored *store.Restoration `json:"restored,omitempty"`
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
	role, _ := s.Access.roleOf(r)
	if role == home.Operator && s.SignIn != nil {
		status.Console = s.SignIn()
	}
	encoded, err := jsonv2.Marshal(status)
	return json.RawMessage(encoded), err
}
