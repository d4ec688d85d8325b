package bus

import (
	"context"
	"crypto/subtle"
	"log/slog"
	"strings"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/intents"
)

// An agent's request reaches the daemon under loginPrefix and the id of its login. The server sets that, and no agent can.
const (
	loginPrefix   = "login."
	loginSubjects = loginPrefix + "*"
)

// IntentsSubject returns the subject on which Intents gets the agents' requests.
func (b *Bus) IntentsSubject() string {
	if b.server == nil {
		return intents.Subject
	}
	return loginSubjects
}

// LoginID returns the id of the login that has sent a request through the embedded server.
func LoginID(request *nats.Msg) string { return strings.TrimPrefix(request.Subject, loginPrefix) }

// authenticator lets clients in to the embedded server, whose own list of users cannot change while it runs.
//
// Each token of an agent gets an account of its own, since all in one account can read each other's inboxes.
type authenticator struct {
	server *server.Server
	users  []*server.User // the daemon's, and the subscriber
	agents *agents.Registry
	log    *slog.Logger

	// mu keeps a second connection out of an account until that is set up.
	mu sync.Mutex
}

// Check implements server.Authentication.
func (a *authenticator) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	for _, user := range a.users {
		if user.Username == given.Username && subtle.ConstantTimeCompare([]byte(user.Password), []byte(given.Password)) == 1 {
			// The server works on a copy of the account that its options name.
			account, err := a.server.LookupAccount(user.Account.Name)
			if err != nil {
				return false
			}
			client.RegisterUser(&server.User{Username: user.Username, Account: account, Permissions: user.Permissions})
			return true
		}
	}
	login := a.agents.ByToken(given.Password)
	if login == nil || given.Username != login.Agent && given.Username != verdict.DefaultAgent {
		return false
	}
	account, err := a.accountOf(login)
	if err != nil {
		a.log.Error("an agent's NATS account could not be made", "agent", login.Agent, "err", err)
		return false
	}
	permissions := &server.Permissions{Publish: allow(intents.Subject), Subscribe: allow(inboxes)}
	client.RegisterUser(&server.User{Username: login.Agent, Account: account, Permissions: permissions})
	// If the token has ended meanwhile, this connection may have come too late to be closed with the others.
	return login.Lifetime.Err() == nil
}

// accountOf makes a login's account when it is first used.
func (a *authenticator) accountOf(login *agents.Login) (*server.Account, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	account, isNew := a.server.LookupOrRegisterAccount("agent-" + login.ID)
	if !isNew {
		return account, nil
	}
	context.AfterFunc(login.Lifetime, func() { a.disconnect(account) })
	daemon, err := a.server.LookupAccount(string(intentsAccount))
	if err != nil {
		return nil, err
	}
	subject := loginPrefix + login.ID
	if err := daemon.AddServiceExport(subject, []*server.Account{account}); err != nil {
		return nil, err
	}
	return account, account.AddServiceImport(daemon, intents.Subject, subject)
}

// disconnect closes every connection of an account.
func (a *authenticator) disconnect(account *server.Account) {
	open, err := a.server.Connz(&server.ConnzOptions{Account: account.Name, Limit: server.DEFAULT_MAX_CONNECTIONS})
	if err != nil {
		a.log.Error("the NATS connections of an ended token could not be closed; its requests are refused", "err", err)
		return
	}
	for _, conn := range open.Conns {
		// This fails only for a connection that has closed already.
		_ = a.server.DisconnectClientByID(conn.Cid)
	}
}
