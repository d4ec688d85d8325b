package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Call is a tool with its own arguments, in canonical form. They are an agent's text.
type Call struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	// Chain is the caller's default, which stands in for a chainId that the arguments lack.
	Chain uint64 `json:"defaultChainId,omitzero"`
}

// Request is a call that waits for the operator's consent.
type Request struct {
	ID string `json:"id"` // also its resumeToken, and the end of its consent URL
	// Agent is the name of the agent whose token the call came with.
	Agent string `json:"agent,omitempty"`
	// Holder is the DID that proved its key. It is empty for a client that has none.
	Holder string `json:"holder,omitempty"`
	Scope  string `json:"scope"`
	Call
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	Denied    bool      `json:"denied,omitzero"`
}

// Grant is what the operator has allowed.
type Grant struct {
	ID string `json:"id"` // that of its Request, if it had one
	// Agent is that of its Request, if it had one.
	Agent string `json:"agent,omitempty"`
	// Holder is empty for a grant to whoever has that agent's token, which has no Credential.
	Holder     string          `json:"holder,omitempty"`
	Scopes     []string        `json:"scopes"`
	Only       *Call           `json:"only,omitempty"` // nil for any call within the scopes
	CreatedAt  time.Time       `json:"createdAt"`
	ExpiresAt  time.Time       `json:"expiresAt"`
	Revoked    bool            `json:"revoked,omitzero"`
	Credential json.RawMessage `json:"credential,omitempty"`
	ListURL    string          `json:"statusList,omitempty"`
	Index      int             `json:"statusIndex,omitzero"`
}

// Book is the requests and grants that have not expired, oldest first.
type Book struct {
	Requests []Request `json:"requests"`
	Grants   []Grant   `json:"grants"`
	Issued   int       `json:"issued"` // places in the status list that are taken
	// EndedUpTo is the last place that a restore has revoked, with all before it.
	EndedUpTo int `json:"endedUpTo,omitzero"`
}

const book store.Value[Book] = "delegations"

func (b *Book) prune(now time.Time) {
	// The lists are copied onto empty ones, so that JSON has [] and never null.
	b.Requests = slices.DeleteFunc(append([]Request{}, b.Requests...), func(r Request) bool { return now.After(r.ExpiresAt) })
	b.Grants = slices.DeleteFunc(append([]Grant{}, b.Grants...), func(g Grant) bool { return now.After(g.ExpiresAt) })
}

// nameAgents gives to the default agent what an earlier release stored with no name.
func (b *Book) nameAgents() {
	for i, asked := range b.Requests {
		b.Requests[i].Agent = cmp.Or(asked.Agent, verdict.DefaultAgent)
	}
	for i, grant := range b.Grants {
		if grant.Holder == "" {
			b.Grants[i].Agent = cmp.Or(grant.Agent, verdict.DefaultAgent)
		}
	}
}

func (b *Book) request(id string) (*Request, error) {
	if i := slices.IndexFunc(b.Requests, func(r Request) bool { return r.ID == id }); i >= 0 {
		return &b.Requests[i], nil
	}
	return nil, fmt.Errorf("request %s: %w; if it has expired, have the agent ask again", verdict.Quote(id), store.ErrNotFound)
}

func (b *Book) grant(id string) (*Grant, error) {
	if i := slices.IndexFunc(b.Grants, func(g Grant) bool { return g.ID == strings.TrimPrefix(id, "urn:uuid:") }); i >= 0 {
		return &b.Grants[i], nil
	}
	return nil, fmt.Errorf("grant %s: %w; clearwatch delegations lists those that have not expired", verdict.Quote(id), store.ErrNotFound)
}

// Covers reports whether the grant allows the call of a request, if that has not been denied.
func (g Grant) Covers(asked Request) bool {
	fitsHolder := g.Holder == asked.Holder && asked.Holder != "" || g.Holder == "" && g.Agent == asked.Agent
	fitsCall := g.Only == nil || *g.Only == asked.Call
	return !g.Revoked && slices.Contains(g.Scopes, asked.Scope) && fitsHolder && fitsCall
}

// GrantCovering returns the first grant that covers a request, or nil.
func (b *Book) GrantCovering(asked Request) *Grant {
	if i := slices.IndexFunc(b.Grants, func(grant Grant) bool { return grant.Covers(asked) }); i >= 0 {
		return &b.Grants[i]
	}
	return nil
}

// hasDenied reports whether the operator has denied this very call to this very caller.
func (b *Book) hasDenied(asked Request) bool {
	return slices.ContainsFunc(b.Requests, func(r Request) bool {
		return r.Denied && r.Agent == asked.Agent && r.Holder == asked.Holder && r.Call == asked.Call
	})
}

// credentials returns the credentials of all grants, those that are revoked included.
func (b *Book) credentials() []json.RawMessage {
	var credentials []json.RawMessage
	for _, grant := range b.Grants {
		if grant.Credential != nil {
			credentials = append(credentials, grant.Credential)
		}
	}
	return credentials
}

// List returns the requests and grants that have not expired. It is for the operator.
func (a *Authority) List() (Book, error) {
	b, err := book.Read(a.Store)
	b.prune(a.now())
	b.nameAgents()
	return b, err
}

func (a *Authority) change(change func(*Book) error) error {
	err := book.Change(a.Store, func(b *Book) error {
		b.prune(a.now())
		b.nameAgents()
		return change(b)
	})
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.signedList = nil
	return nil
}
