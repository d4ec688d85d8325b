package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
)

// ErrOutOfScope reports that an agent has named a wallet that is not its own. It comes inside a *request.Error.
var ErrOutOfScope = errors.New("this token may ask and read only for its own wallets")

// Scope says who is calling, and for which wallets. The zero value is that of the operator and of the subscriber.
type Scope struct {
	// Agent is the agent's name, and is empty for any other caller.
	Agent string
	// Wallets is empty for a caller that may act for all wallets.
	Wallets []common.Address
}

// Agents knows the agents as they are now.
type Agents interface {
	// ScopeOf returns the scope of an agent, unless it is unknown or revoked.
	ScopeOf(name string) (_ Scope, isActive bool)
}

type scopeKey struct{}

// WithScope says whose token came with a request.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf returns the caller's scope. A request with none comes from the operator's console, or from the daemon itself.
func ScopeOf(ctx context.Context) Scope {
	scope, _ := ctx.Value(scopeKey{}).(Scope)
	return scope
}

// IsLimited reports whether there are wallets that the caller may not act for.
func (s Scope) IsLimited() bool { return len(s.Wallets) > 0 }

// Allows reports whether the caller may ask and read for a wallet.
func (s Scope) Allows(wallet common.Address) bool {
	return !s.IsLimited() || slices.Contains(s.Wallets, wallet)
}

// Require refuses a wallet that the caller has named, and may not act for. A nil wallet passes.
func (s Scope) Require(wallet *common.Address) error {
	if wallet == nil || s.Allows(*wallet) {
		return nil
	}
	return &request.Error{Cause: fmt.Errorf("%s is not a wallet of the agent %s: %w", *wallet, s.Agent, ErrOutOfScope)}
}
