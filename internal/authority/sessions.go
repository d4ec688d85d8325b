package authority

import (
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

const (
	sessionIdle = 30 * time.Minute
	maxSessions = 64
)

// A session ties proofs to a conversation. It grants nothing, as a handshake is not signed.
type session struct {
	ID     string    `json:"id"`
	UsedAt time.Time `json:"usedAt"` // to the minute
}

const sessions store.Value[[]session] = "sessions"

// Handshake is a client's request for a session.
type Handshake struct {
	Nonce     string `json:"nonce"`
	Audience  string `json:"audience"`
	Timestamp int64  `json:"timestamp"`
	AgentDID  string `json:"agentDid"`
}

// OpenSession opens a session. When there are too many, the one that has idled longest ends.
func (a *Authority) OpenSession(handshake Handshake) (sessionID string, err error) {
	now := a.now()
	switch {
	case handshake.Nonce == "":
		return "", refusef(HandshakeFailed, "nonce is missing; send 16 random bytes as base64url")
	case handshake.Audience != a.Identity.DID():
		return "", refusef(HandshakeFailed, "audience must be %s", a.Identity.DID())
	case now.Sub(time.Unix(handshake.Timestamp, 0)).Abs() > proof.Skew:
		return "", refusef(HandshakeFailed, "timestamp must be Unix seconds, within %.0f of %d", proof.Skew.Seconds(), now.Unix())
	}
	err = a.useNonce("handshake "+handshake.AgentDID, handshake.Nonce, handshake.Timestamp, false)
	switch {
	case errors.Is(err, errReplay):
		return "", &Refusal{Code: NonceReplay, Reason: err.Error()}
	case errors.Is(err, errTooManyNonces):
		return "", &Refusal{Code: HandshakeFailed, Reason: err.Error()}
	case err != nil:
		return "", err
	}
	opened := session{ID: "kyaos_" + uuid.NewString(), UsedAt: now}
	return opened.ID, sessions.Change(a.Store, func(all *[]session) error {
		slices.SortStableFunc(*all, func(a, b session) int { return a.UsedAt.Compare(b.UsedAt) })
		excess := max(0, len(*all)+1-maxSessions)
		*all = append((*all)[excess:], opened)
		return nil
	})
}

// Session returns the live session that a call names, or the only one if it names
// none. Otherwise it returns "", and the call belongs to the automatic session.
func (a *Authority) Session(named string) (string, error) {
	now := a.now()
	all, err := sessions.Read(a.Store)
	all = slices.DeleteFunc(all, func(s session) bool {
		hasIdledOut := now.Sub(s.UsedAt) > sessionIdle
		isAnother := named != "" && s.ID != named
		return hasIdledOut || isAnother
	})
	if len(all) != 1 {
		return "", err
	}
	found := all[0]
	if now.Sub(found.UsedAt) < time.Minute {
		return found.ID, nil
	}
	return found.ID, sessions.Change(a.Store, func(all *[]session) error {
		if i := slices.Index(*all, found); i >= 0 {
			(*all)[i].UsedAt = now
		}
		return nil
	})
}
