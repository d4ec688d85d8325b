package authority

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

const (
	sessionIdle = 30 * time.Minute
	maxSessions = 64
	maxNonces   = 256 // of strangers, and as many again of holders
)

// A session ties proofs to a conversation. It grants nothing, as a handshake is not signed.
type session struct {
	ID     string    `json:"id"`
	UsedAt time.Time `json:"usedAt"` // to the minute
}

type nonce struct {
	Until  int64 `json:"until"`
	Holder bool  `json:"holder,omitzero"`
}

const (
	sessions store.Value[[]session]        = "sessions"
	nonces   store.Value[map[string]nonce] = "nonces"
)

// Handshake is a client's request for a session.
type Handshake struct {
	Nonce     string `json:"nonce"`
	Audience  string `json:"audience"`
	Timestamp int64  `json:"timestamp"`
	AgentDID  string `json:"agentDid"`
}

// Shake opens a session. When there are too many, the one that has idled longest ends.
func (a *Authority) Shake(h Handshake) (sessionID string, err error) {
	now := a.now()
	switch {
	case h.Nonce == "":
		return "", &Refusal{HandshakeFailed, "nonce is missing; send 16 random bytes as base64url"}
	case h.Audience != a.Identity.DID():
		return "", &Refusal{HandshakeFailed, "audience must be " + a.Identity.DID()}
	case now.Sub(time.Unix(h.Timestamp, 0)).Abs() > proof.Skew:
		return "", &Refusal{HandshakeFailed, fmt.Sprintf("timestamp must be Unix seconds, within %.0f of %d", proof.Skew.Seconds(), now.Unix())}
	}
	switch err := a.admit("handshake "+h.AgentDID, h.Nonce, h.Timestamp, false); {
	case errors.Is(err, errReplay):
		return "", &Refusal{NonceReplay, err.Error()}
	case errors.Is(err, errBusy):
		return "", &Refusal{HandshakeFailed, err.Error()}
	case err != nil:
		return "", err
	}
	opened := session{"kyaos_" + uuid.NewString(), now}
	return opened.ID, sessions.Change(a.Store, func(all *[]session) error {
		slices.SortStableFunc(*all, func(a, b session) int { return a.UsedAt.Compare(b.UsedAt) })
		*all = append((*all)[max(0, len(*all)-maxSessions+1):], opened)
		return nil
	})
}

// Session returns the live session that a call names, or the only one if it names
// none. Otherwise it returns "", and the call belongs to the automatic session.
func (a *Authority) Session(named string) (string, error) {
	now := a.now()
	all, err := sessions.Read(a.Store)
	all = slices.DeleteFunc(all, func(s session) bool { return now.Sub(s.UsedAt) > sessionIdle || named != "" && s.ID != named })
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

var (
	errReplay = errors.New("the nonce has been used before; send a new one each time")
	errBusy   = fmt.Errorf("over the limit of %d nonces that are still fresh; try again in two minutes", maxNonces)
)

// admit uses a nonce up. None is forgotten while its message could still pass, so
// a full cache refuses. Holders of a grant have their own share, which strangers cannot fill.
func (a *Authority) admit(sender, value string, sentAt int64, holder bool) error {
	key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", sender, value)))
	return nonces.Change(a.Store, func(seen *map[string]nonce) error {
		if *seen == nil {
			*seen = map[string]nonce{}
		}
		now, taken := a.now().Unix(), 0
		maps.DeleteFunc(*seen, func(_ string, n nonce) bool { return n.Until < now })
		for _, n := range *seen {
			if n.Holder == holder {
				taken++
			}
		}
		if _, used := (*seen)[key]; used {
			return errReplay
		}
		if taken >= maxNonces {
			return errBusy
		}
		const margin = 30 // seconds, for a message that was checked just before it went stale
		(*seen)[key] = nonce{sentAt + int64(proof.Skew.Seconds()) + margin, holder}
		return nil
	})
}
