package authority

import (
	"fmt"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"
)

const (
	requestLifetime = 15 * time.Minute
	maxRequests     = 32 // of each agent
	// maxArguments bounds the bytes of a request's arguments, since the operator must be able to read all of them.
	maxArguments = 1024
)

var errCallDenied = refusef(PolicyDenied, "the operator has denied this call; do not ask again")

// Pending is the error of a call that waits for the operator's consent.
type Pending struct {
	Request
	URL string // of its consent page
}

func (p *Pending) Error() string {
	return fmt.Sprintf("%s needs the scope %s. "+
		"Ask the operator to consent with: clearwatch delegations grant %s; then make the same call again.", p.Tool, p.Scope, p.ID)
}

// requestConsent files a request, unless the same one is there. It returns a *Pending if nothing is wrong.
func (a *Authority) requestConsent(filed Request) error {
	if len(filed.Arguments) > maxArguments {
		return refusef(PolicyDenied, "the arguments are over the limit of %d bytes for a request for consent", maxArguments)
	}
	filed.ID = uuid.NewString()
	filed.CreatedAt = a.now()
	filed.ExpiresAt = filed.CreatedAt.Add(requestLifetime)
	err := a.change(func(b *Book) error {
		own := slices.DeleteFunc(slices.Clone(b.Requests), func(r Request) bool { return r.Agent != filed.Agent })
		i := slices.IndexFunc(own, func(r Request) bool { return r.Holder == filed.Holder && r.Call == filed.Call })
		switch {
		case i >= 0 && own[i].Denied:
			return errCallDenied
		case i >= 0:
			return a.pending(own[i])
		case len(own) >= maxRequests:
			return refusef(PolicyDenied, "%d requests are before the operator already; wait until they are granted or expire", maxRequests)
		}
		b.Requests = append(b.Requests, filed)
		return nil
	})
	if err != nil {
		return err
	}
	return a.pending(filed)
}

func (a *Authority) pending(r Request) *Pending {
	return &Pending{Request: r, URL: a.URL(ConsentPath + r.ID)}
}

// RequestStatus is what has become of a request.
type RequestStatus string

// The statuses of a request. One that the guard does not know counts as expired.
const (
	StatusPending RequestStatus = "pending"
	StatusDenied  RequestStatus = "denied"
	StatusGranted RequestStatus = "granted"
	StatusRevoked RequestStatus = "revoked"
	StatusExpired RequestStatus = "expired"
)

// Progress is what an agent may learn of its request.
type Progress struct {
	Status    RequestStatus `json:"status"`
	ExpiresAt time.Time     `json:"expiresAt,omitzero"`
	// Credential is no secret, as it is of use only with its holder's key.
	Credential json.RawMessage `json:"credential,omitempty"`
}

// Resume says what has become of a request.
func (a *Authority) Resume(token string) (Progress, error) {
	b, err := a.List()
	asked, _ := b.request(token)
	grant, _ := b.grant(token)
	switch {
	case asked != nil && asked.Denied:
		return Progress{Status: StatusDenied}, nil
	case asked != nil:
		return Progress{Status: StatusPending, ExpiresAt: asked.ExpiresAt}, nil
	case grant != nil && grant.Revoked:
		return Progress{Status: StatusRevoked}, nil
	case grant != nil:
		return Progress{Status: StatusGranted, ExpiresAt: grant.ExpiresAt, Credential: grant.Credential}, nil
	default:
		return Progress{Status: StatusExpired}, err
	}
}
