package daemon

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/verdict"
)

var errNoLogin = errors.New("the token is missing, wrong or revoked")

func (e *engine) openAgents(defaultToken string) (err error) {
	e.agents, err = agents.Open(e.home, defaultToken)
	if err != nil {
		return err
	}
	// A later agent of the same name may have other wallets, so it inherits nothing.
	e.agents.OnRevoke = func(name string) error { return errors.Join(e.authority.EndFor(name), e.store.DropTasks(name)) }
	return nil
}

// admitIntent holds a request over NATS to the wallets and the limits that its agent has over HTTP.
func (e *engine) admitIntent(message *nats.Msg) (_ context.Context, release func(), _ error) {
	login := e.senderOf(message)
	if login == nil {
		return nil, nil, errNoLogin
	}
	releaseLimits, err := e.server.Access.Admit(login.Agent, len(message.Data))
	if err != nil {
		return nil, nil, err
	}
	ctx, leave := login.Enter(context.Background())
	return ctx, func() {
		leave()
		releaseLimits()
	}, nil
}

// senderOf goes by the connection on the embedded server. A cluster does not say who has sent a message, so there a header does.
func (e *engine) senderOf(message *nats.Msg) *agents.Login {
	if e.cluster == nil {
		return e.agents.ByID(bus.LoginID(message))
	}
	// NATS tells header names apart by case, and a token that is overlooked would give its request the default agent's wallets.
	for name := range message.Header {
		if strings.EqualFold(name, "Authorization") {
			_, token, _ := strings.Cut(message.Header.Get(name), " ")
			return e.agents.ByToken(strings.TrimSpace(token))
		}
	}
	return e.agents.ByName(verdict.DefaultAgent)
}
