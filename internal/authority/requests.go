package authority

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
)

const (
	requestLifetime = 15 * time.Minute
	maxRequests     = 32
	maxArguments    = 1024 // bytes, all of which the operator must be able to read
)

// Pending is the error of a call that waits for the operator's consent.
type Pending struct {
	Request
	URL string // of its consent page
}

func (p *Pending) Error() string {
	return fmt.Sprintf("%s needs the scope %s. Ask the operator to consent with: clearwatch delegations grant %s; then make the same call again.", p.Tool, p.Scope, p.ID)
}

// ask files a request, unless the same one is there. It returns a *Pending if nothing is wrong.
func (a *Authority) ask(holder, scope string, call Call) error {
	if len(call.Arguments) > maxArguments {
		return &Refusal{PolicyDenied, fmt.Sprintf("the arguments are over the limit of %d bytes for a request for consent", maxArguments)}
	}
	now := a.now()
	filed := Request{ID: uuid.NewString(), Holder: holder, Scope: scope, Call: call, CreatedAt: now, ExpiresAt: now.Add(requestLifetime)}
	err := a.change(func(b *Book) error {
		switch i := slices.IndexFunc(b.Requests, func(r Request) bool { return r.Holder == holder && r.Call == call }); {
		case i >= 0 && b.Requests[i].Denied:
			return &Refusal{PolicyDenied, "the operator has denied this call; do not ask again"}
		case i >= 0:
			return a.pending(b.Requests[i])
		case len(b.Requests) >= maxRequests:
			return &Refusal{PolicyDenied, fmt.Sprintf("%d requests are before the operator already; wait until they are granted or expire", maxRequests)}
		}
		b.Requests = append(b.Requests, filed)
		return nil
	})
	if err != nil {
		return err
	}
	return a.pending(filed)
}

func (a *Authority) pending(r Request) *Pending { return &Pending{r, a.URL(ConsentPath + r.ID)} }

// Progress is what an agent may learn of its request.
type Progress struct {
	Status    string    `json:"status"` // pending, denied, granted, revoked or expired
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Credential is no secret, as it is of use only with its holder's key.
	Credential json.RawMessage `json:"credential,omitempty"`
}

// Resume says what has become of a request.
func (a *Authority) Resume(token string) (Progress, error) {
	b, err := a.List()
	r, _ := b.request(token)
	switch g, _ := b.grant(token); {
	case r != nil && r.Denied:
		return Progress{Status: "denied"}, nil
	case r != nil:
		return Progress{Status: "pending", ExpiresAt: r.ExpiresAt}, nil
	case g != nil && g.Revoked:
		return Progress{Status: "revoked"}, nil
	case g != nil:
		return Progress{"granted", g.ExpiresAt, g.Credential}, nil
	default:
		return Progress{Status: "expired"}, err
	}
}
