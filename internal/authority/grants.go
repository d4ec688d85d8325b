package authority

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
)

// The lifetimes of a grant.
const (
	DefaultLifetime = time.Hour
	MaxLifetime     = 365 * 24 * time.Hour
)

// ErrDenied refuses a Consent with UnlessDenied.
var ErrDenied = errors.New("the request has been denied")

// Consent is the operator's decision to grant: either a Request, or Scopes to a Holder.
type Consent struct {
	Request  string        `json:"request,omitempty"`
	Holder   string        `json:"holder,omitempty"`
	Scopes   []string      `json:"scopes,omitempty"`
	Lifetime time.Duration `json:"-"` // zero for DefaultLifetime
	// AnyArguments widens a grant to a client with no key from its one call to the whole scope.
	AnyArguments bool `json:"anyArguments,omitzero"`
	// UnlessDenied is for a page that shows the request as undecided, and may be out of date.
	UnlessDenied bool `json:"-"`
}

func (a *Authority) validate(consent Consent) error {
	fail := func(field string, cause error) error { return &request.Error{Field: field, Cause: cause} }
	isUnknown := func(scope string) bool { return !slices.Contains(a.Scopes, scope) }
	_, didErr := proof.PublicKey(consent.Holder)
	switch {
	case consent.Lifetime < time.Second || consent.Lifetime > MaxLifetime:
		return fail("lifetime", errors.New("it must be from a second to 365 days"))
	case consent.Request != "" && (consent.Holder != "" || len(consent.Scopes) > 0):
		return fail("request", errors.New("it has its own holder and scope; give it alone, or give a DID and scopes"))
	case consent.Request != "":
		return nil
	case didErr != nil:
		return fail("holder", didErr)
	case consent.Holder == a.Identity.DID():
		return fail("holder", errors.New("that is the guard's own DID; give the agent's"))
	case len(consent.Scopes) == 0 || slices.ContainsFunc(consent.Scopes, isUnknown):
		return fail("scopes", fmt.Errorf("name one or more of %s", strings.Join(a.Scopes, ", ")))
	default:
		return nil
	}
}

// Grant records the operator's consent. It is for the operator. A Consent that cannot be used gives a *request.Error.
func (a *Authority) Grant(consent Consent) (Grant, error) {
	consent.Lifetime = cmp.Or(consent.Lifetime, DefaultLifetime)
	if err := a.validate(consent); err != nil {
		return Grant{}, err
	}
	now := a.now()
	grant := Grant{
		ID:        uuid.NewString(),
		Holder:    consent.Holder,
		Scopes:    consent.Scopes,
		CreatedAt: now,
		ExpiresAt: now.Add(consent.Lifetime).Truncate(time.Second),
	}
	err := a.change(func(b *Book) error {
		if consent.Request != "" {
			if err := b.moveRequestInto(&grant, consent); err != nil {
				return err
			}
		}
		if grant.Holder != "" {
			if err := a.issueCredential(b, &grant); err != nil {
				return err
			}
		}
		b.Grants = append(b.Grants, grant)
		b.upholdDenials()
		return nil
	})
	return grant, err
}

// moveRequestInto takes the request that is consented to out of the book, and gives its terms to the grant.
func (b *Book) moveRequestInto(grant *Grant, consent Consent) error {
	asked, err := b.request(consent.Request)
	if err != nil {
		return err
	}
	if asked.Denied && consent.UnlessDenied {
		return ErrDenied
	}
	grant.ID = asked.ID
	grant.Agent = asked.Agent
	grant.Holder = asked.Holder
	grant.Scopes = []string{asked.Scope}
	if asked.Holder == "" && !consent.AnyArguments {
		grant.Only = new(asked.Call)
	}
	b.Requests = slices.DeleteFunc(b.Requests, func(r Request) bool { return r.ID == grant.ID })
	return nil
}

// issueCredential gives a grant the next place in the status list, and signs its credential.
func (a *Authority) issueCredential(b *Book, grant *Grant) error {
	b.Issued++
	grant.Index = b.Issued
	grant.ListURL = a.URL(StatusListPath)
	var err error
	grant.Credential, err = a.Identity.Delegate(proof.Terms{
		ID:      grant.ID,
		Holder:  grant.Holder,
		Scopes:  grant.Scopes,
		From:    grant.CreatedAt,
		Until:   grant.ExpiresAt,
		ListURL: grant.ListURL,
		Index:   grant.Index,
	})
	return err
}

// Deny is for the operator. The request stays for a while, so that the agent learns of it and does not ask again.
func (a *Authority) Deny(id string) (denied Request, err error) {
	err = a.change(func(b *Book) error {
		asked, err := b.request(id)
		if err != nil {
			return err
		}
		asked.Denied = true
		asked.ExpiresAt = a.now().Add(requestLifetime)
		b.upholdDenials()
		denied = *asked
		return nil
	})
	return denied, err
}

// upholdDenials has each denial last as long as any wider grant that would otherwise allow its call.
func (b *Book) upholdDenials() {
	for i, asked := range b.Requests {
		for _, grant := range b.Grants {
			if asked.Denied && grant.Covers(asked) && grant.ExpiresAt.After(b.Requests[i].ExpiresAt) {
				b.Requests[i].ExpiresAt = grant.ExpiresAt
			}
		}
	}
}

// EndFor drops the requests of an agent, and ends the grants that were made on its requests. It is for the operator.
func (a *Authority) EndFor(agent string) error {
	return a.change(func(b *Book) error {
		b.Requests = slices.DeleteFunc(b.Requests, func(r Request) bool { return r.Agent == agent })
		for i, grant := range b.Grants {
			if grant.Agent == agent {
				b.Grants[i].Revoked = true
			}
		}
		return nil
	})
}

// Revoke is for the operator. It ends a grant, and all that its holder has passed on.
func (a *Authority) Revoke(id string) (revoked Grant, err error) {
	err = a.change(func(b *Book) error {
		grant, err := b.grant(id)
		if err != nil {
			return err
		}
		grant.Revoked = true
		revoked = *grant
		return nil
	})
	return revoked, err
}
