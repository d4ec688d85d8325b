package authority

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// The lifetimes of a grant.
const (
	DefaultLifetime = time.Hour
	MaxLifetime     = 365 * 24 * time.Hour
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
	// Holder is empty for a grant to whoever has the agent's token, which has no Credential.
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
	b.Requests = slices.DeleteFunc(append([]Request{}, b.Requests...), func(r Request) bool { return now.After(r.ExpiresAt) })
	b.Grants = slices.DeleteFunc(append([]Grant{}, b.Grants...), func(g Grant) bool { return now.After(g.ExpiresAt) })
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

// List is for the operator.
func (a *Authority) List() (Book, error) {
	b, err := book.Read(a.Store)
	b.prune(a.now())
	return b, err
}

func (a *Authority) change(change func(*Book) error) error {
	err := book.Change(a.Store, func(b *Book) error {
		b.prune(a.now())
		return change(b)
	})
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.list = nil
	}
	return err
}

// Request returns one that has not been granted, or an error that is store.ErrNotFound.
func (a *Authority) Request(id string) (Request, error) {
	b, readErr := a.List()
	r, err := b.request(id)
	if err != nil {
		return Request{}, cmp.Or(readErr, err)
	}
	return *r, nil
}

// Consent is the operator's decision to grant: either a Request, or Scopes to a Holder.
type Consent struct {
	Request  string        `json:"request,omitempty"`
	Holder   string        `json:"holder,omitempty"`
	Scopes   []string      `json:"scopes,omitempty"`
	Lifetime time.Duration `json:"-"` // zero for DefaultLifetime
	// AnyArguments widens a grant to a client with no key from its one call to the whole scope.
	AnyArguments bool `json:"anyArguments,omitzero"`
}

func (a *Authority) vet(c Consent) error {
	fail := func(field string, cause error) error { return &request.Error{Field: field, Cause: cause} }
	_, didErr := proof.PublicKey(c.Holder)
	switch {
	case c.Lifetime < time.Second || c.Lifetime > MaxLifetime:
		return fail("lifetime", errors.New("it must be from a second to 365 days"))
	case c.Request != "" && (c.Holder != "" || len(c.Scopes) > 0):
		return fail("request", errors.New("it has its own holder and scope; give it alone, or give a DID and scopes"))
	case c.Request != "":
		return nil
	case didErr != nil:
		return fail("holder", didErr)
	case c.Holder == a.Identity.DID():
		return fail("holder", errors.New("that is the guard's own DID; give the agent's"))
	case len(c.Scopes) == 0 || slices.ContainsFunc(c.Scopes, func(scope string) bool { return !slices.Contains(a.Scopes, scope) }):
		return fail("scopes", fmt.Errorf("name one or more of %s", strings.Join(a.Scopes, ", ")))
	default:
		return nil
	}
}

// Grant is for the operator. A Consent that cannot be used gives a *request.Error.
func (a *Authority) Grant(c Consent) (g Grant, err error) {
	c.Lifetime = cmp.Or(c.Lifetime, DefaultLifetime)
	if err := a.vet(c); err != nil {
		return g, err
	}
	now := a.now()
	g = Grant{ID: uuid.NewString(), Holder: c.Holder, Scopes: c.Scopes, CreatedAt: now, ExpiresAt: now.Add(c.Lifetime).Truncate(time.Second)}
	err = a.change(func(b *Book) (err error) {
		if c.Request != "" {
			r, err := b.request(c.Request)
			if err != nil {
				return err
			}
			if g.ID, g.Holder, g.Scopes = r.ID, r.Holder, []string{r.Scope}; r.Holder == "" && !c.AnyArguments {
				g.Only = new(r.Call)
			}
			b.Requests = slices.DeleteFunc(b.Requests, func(r Request) bool { return r.ID == g.ID })
		}
		if g.Holder != "" {
			b.Issued++
			g.ListURL, g.Index = a.URL(StatusListPath), b.Issued
			g.Credential, err = a.Identity.Delegate(proof.Terms{
				ID: g.ID, Holder: g.Holder, Scopes: g.Scopes, From: now, Until: g.ExpiresAt, ListURL: g.ListURL, Index: g.Index,
			})
		}
		b.Grants = append(b.Grants, g)
		return err
	})
	return g, err
}

// Deny is for the operator. The request stays for a while, so that the agent learns of it and does not ask again.
func (a *Authority) Deny(id string) (denied Request, err error) {
	err = a.change(func(b *Book) error {
		r, err := b.request(id)
		if err == nil {
			r.Denied, r.ExpiresAt = true, a.now().Add(requestLifetime)
			denied = *r
		}
		return err
	})
	return denied, err
}

// Revoke is for the operator. It ends a grant, and all that its holder has passed on.
func (a *Authority) Revoke(id string) (revoked Grant, err error) {
	err = a.change(func(b *Book) error {
		g, err := b.grant(id)
		if err == nil {
			g.Revoked = true
			revoked = *g
		}
		return err
	})
	return revoked, err
}

// StatusList returns the signed list of revocations. Anyone may ask for it,
// so it is signed anew only after a change, or a minute.
func (a *Authority) StatusList() (json.RawMessage, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.list != nil && a.now().Sub(a.listedAt).Abs() < time.Minute {
		return a.list, nil
	}
	b, err := a.List()
	if err != nil {
		return nil, err
	}
	a.list, err = a.statusList(b, a.URL(StatusListPath))
	a.listedAt = a.now()
	return a.list, err
}

func (a *Authority) statusList(b Book, url string) (json.RawMessage, error) {
	var revoked []int
	for index := 1; index <= b.EndedUpTo; index++ {
		revoked = append(revoked, index)
	}
	for _, g := range b.Grants {
		if g.Revoked && g.Credential != nil {
			revoked = append(revoked, g.Index)
		}
	}
	return a.Identity.StatusList(url, b.Issued+1, revoked, a.now())
}
