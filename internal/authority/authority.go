// Package authority decides who may call a protected tool.
//
// Only the operator grants. An agent with a key gets a KYA-OS credential that is
// of no use without that key. One with no key gets no credential: the operator
// consents to its call, which it then makes again. All of this is kept in the
// store, and bounded, since any agent can add to it.
package authority

import (
	"fmt"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"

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
	Scopes   []string // every scope that some tool requires
	// Site returns the daemon's URL, or the one that it would have if it were running.
	Site func() (url string, running bool)
	Now  func() time.Time

	mu sync.Mutex
	// signedList is the status list as it was last signed. It is nil after a change.
	signedList   json.RawMessage
	listSignedAt time.Time
}

func (a *Authority) now() time.Time { return a.Now().UTC().Truncate(time.Second) }

// URL returns the address of one of the daemon's paths.
func (a *Authority) URL(path string) string {
	site, _ := a.Site()
	return site + path
}

// Refusal is a KYA-OS denial.
type Refusal struct {
	Code   RefusalCode
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// RefusalCode is KYA-OS's name for the cause of a Refusal.
type RefusalCode string

// The codes of a Refusal.
const (
	DelegationInvalid   RefusalCode = "delegation_invalid"
	InsufficientScope   RefusalCode = "insufficient_scope"
	HolderBindingFailed RefusalCode = "holder_binding_failed"
	PolicyDenied        RefusalCode = "policy_denied"
	HandshakeFailed     RefusalCode = "handshake_failed"
	NonceReplay         RefusalCode = "nonce_replay"
)

func refusef(code RefusalCode, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}
