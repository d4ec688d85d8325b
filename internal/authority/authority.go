// Package authority decides who may call a protected tool.
//
// Only the operator grants. An agent with a key gets a KYA-OS credential that is
// of no use without that key. One with no key gets no credential: the operator
// consents to its call, which it then makes again. All of this is kept in the
// store, and bounded, since any agent can add to it.
package authority

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// The paths under the daemon's URL that credentials and refusals name.
const (
	ConsentPath    = "/consent/" // followed by a Request's ID
	StatusListPath = "/.well-known/status/1"
)

// Authority is the guard as an issuer and verifier of delegations.
// The methods that say so are the operator's, and their caller must see to that.
type Authority struct {
	Store    *store.Store
	Identity *proof.Identity
	Scopes   []string // all that a tool asks for
	// Site returns the daemon's URL, or the one that it would have if it were running.
	Site func() (url string, running bool)
	Now  func() time.Time

	mu       sync.Mutex
	list     json.RawMessage // the status list as last signed; nil after a change
	listedAt time.Time
}

func (a *Authority) now() time.Time { return a.Now().UTC().Truncate(time.Second) }

// URL returns the address of one of the daemon's paths.
func (a *Authority) URL(path string) string {
	site, _ := a.Site()
	return site + path
}

// Refusal is a KYA-OS denial.
type Refusal struct {
	Code   string
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// The codes of a Refusal.
const (
	DelegationInvalid   = "delegation_invalid"
	InsufficientScope   = "insufficient_scope"
	HolderBindingFailed = "holder_binding_failed"
	PolicyDenied        = "policy_denied"
	HandshakeFailed     = "handshake_failed"
	NonceReplay         = "nonce_replay"
)
