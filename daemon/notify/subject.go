package notify

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Guard is the part of the guard's service that notifications are about, and that buttons act on.
type Guard interface {
	Policy() *policy.Policy
	CheckSettleable(v *verdict.Verdict) error
	Status(id string) (verdict.Status, error)
	Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error)
	Pause(ctx context.Context, wallet *common.Address, by string) (verdict.Pauses, error)
}

// subject is an alert, and what can be done about it now.
type subject struct {
	alert   verdict.Alert
	review  *verdict.Verdict // the alert's verdict if that waits for the operator, or else nil
	network *chain.Network   // nil if the alert's chain is not configured
	policy  *policy.Policy
	// isTextRefused is set once the chat has refused a message, so that the next holds no outside text.
	isTextRefused bool
}

func (o *outbox) subjectOf(alert verdict.Alert) (subject, error) {
	about := subject{alert: alert, network: o.chains.ByID(alert.ChainID), policy: o.guard.Policy()}
	if alert.VerdictID == "" {
		return about, nil
	}
	state, err := o.stateOf(alert.VerdictID)
	if errors.Is(err, store.ErrNotFound) {
		return about, nil
	}
	if state.waits {
		about.review = state.verdict
	}
	return about, err
}

func (s subject) isCritical() bool { return s.alert.Severity == verdict.Critical }

// name shows an address after the name that the operator has given it, if any.
func (s subject) name(address common.Address) string {
	const maxName = 60
	party, _ := s.policy.Wallet(s.alert.ChainID, address)
	return verdict.Named(verdict.Clean(party.Name, maxName), address)
}

// walletToPause returns the alert's wallet if it is one of the operator's. Otherwise it returns nil, which stands for all.
func (s subject) walletToPause() *common.Address {
	if s.alert.Wallet != nil && s.policy.HasWallet(s.alert.ChainID, *s.alert.Wallet) {
		return s.alert.Wallet
	}
	return nil
}

// commands returns those with which the operator can act on the alert.
func (s subject) commands() []string {
	var commands []string
	if s.isCritical() {
		commands = append(commands, commandFor("pause", s.walletToPause()))
	}
	if s.alert.VerdictID != "" {
		commands = append(commands, "clearwatch verdicts "+s.alert.VerdictID)
	}
	if s.review == nil {
		return append(commands, "clearwatch alerts ack "+s.alert.ID)
	}
	if s.review.Wallet != nil {
		commands = append(commands, "clearwatch approve "+s.review.ID)
	}
	return append(commands, "clearwatch deny "+s.review.ID)
}

// commandFor returns a command for one wallet, or with nil for all.
func commandFor(name string, wallet *common.Address) string {
	if wallet == nil {
		return "clearwatch " + name
	}
	return "clearwatch " + name + " --wallet " + wallet.Hex()
}
