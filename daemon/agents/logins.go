package agents

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/guard"
)

// ErrTokenEnded is the cause with which a request ends when its token does.
var ErrTokenEnded = errors.New("the operator has revoked or replaced this token")

// Login is one token of one agent.
type Login struct {
	guard.Scope
	// ID tells the token from any other of the same agent. It is random, and no secret.
	ID string
	// Lifetime ends when the token is revoked or replaced.
	Lifetime context.Context

	tokenHash common.Hash
	end       context.CancelFunc
}

// A token is random, so a fast hash keeps it as secret as a slow one would.
func hashOf(token string) common.Hash { return sha256.Sum256([]byte(token)) }

func newLogin(agent Agent, tokenHash common.Hash) *Login {
	lifetime, end := context.WithCancel(context.Background())
	scope := guard.Scope{Agent: agent.Name, Wallets: agent.Wallets}
	return &Login{Scope: scope, ID: rand.Text(), Lifetime: lifetime, tokenHash: tokenHash, end: end}
}

// Enter returns the context of a request, which has the agent's scope and ends with its token. Call leave once it is answered.
func (l *Login) Enter(ctx context.Context) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(guard.WithScope(ctx, l.Scope))
	stop := context.AfterFunc(l.Lifetime, func() { cancel(ErrTokenEnded) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// ByToken returns nil for a token that no agent has now. It compares hashes, so its timing says nothing of a token.
func (r *Registry) ByToken(token string) *Login {
	hash := hashOf(token)
	return r.findLogin(func(login *Login) bool { return login.tokenHash == hash })
}

// ByID returns nil for a login that has ended.
func (r *Registry) ByID(id string) *Login {
	return r.findLogin(func(login *Login) bool { return login.ID == id })
}

// ByName returns nil for an agent that is unknown or revoked.
func (r *Registry) ByName(name string) *Login {
	return r.findLogin(func(login *Login) bool { return login.Agent == name })
}

// ScopeOf returns the scope that an agent has now, unless it is unknown or revoked.
func (r *Registry) ScopeOf(name string) (_ guard.Scope, isActive bool) {
	login := r.ByName(name)
	if login == nil {
		return guard.Scope{}, false
	}
	return login.Scope, true
}

func (r *Registry) findLogin(matches func(*Login) bool) *Login {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, login := range r.logins {
		if matches(login) {
			return login
		}
	}
	return nil
}
