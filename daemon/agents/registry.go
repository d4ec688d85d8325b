package agents

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// ErrExists refuses to add an agent under a name that has a token.
var ErrExists = errors.New("rotate it for a new token, or revoke it first to give it other wallets")

// Registry is the agents of a home, in the process that owns it. It is safe for concurrent use.
// Add, Rotate and Revoke are the operator's, and their caller must see to that.
type Registry struct {
	// OnRevoke, if it is set, ends what else an agent holds under its name. If it fails, so does Revoke, and the token has ended anyway.
	OnRevoke func(name string) error

	home    home.Home
	mu      sync.RWMutex
	records []record
	logins  map[string]*Login // by the agent's name
}

// Issued is an agent with its new token, which cannot be shown again.
type Issued struct {
	Agent
	Token string `json:"token"`
}

// Open reads a home's agents. defaultToken is the content of its agent.token.
func Open(h home.Home, defaultToken string) (*Registry, error) {
	records, err := readRecords(h)
	if err != nil {
		return nil, err
	}
	r := &Registry{home: h, records: records, logins: map[string]*Login{}}
	for _, entry := range records {
		switch {
		case entry.IsRevoked():
			continue
		case entry.IsDefault():
			r.logins[entry.Name] = newLogin(entry.Agent, hashOf(defaultToken))
		default:
			r.logins[entry.Name] = newLogin(entry.Agent, entry.TokenHash)
		}
	}
	return r, nil
}

// List returns all agents, the revoked ones included, in the order in which their names were first added.
func (r *Registry) List() []Agent {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var list []Agent
	for _, entry := range r.records {
		list = append(list, entry.Agent)
	}
	return list
}

// Add makes an agent, or brings a revoked one back. Each wallet is an address, or the name of one that is configured.
func (r *Registry) Add(name string, wallets []string, configured policy.Parties) (Issued, error) {
	agent := Agent{Name: name, AddedAt: now()}
	for _, wallet := range wallets {
		address, err := request.AddressOrName(wallet, configured)
		if err != nil {
			return Issued{}, &request.Error{Field: "wallet", Cause: err}
		}
		if !slices.Contains(agent.Wallets, address) {
			agent.Wallets = append(agent.Wallets, address)
		}
	}
	if err := agent.validate(); err != nil {
		return Issued{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logins[name] != nil {
		return Issued{}, fmt.Errorf("the agent %s exists already: %w", name, ErrExists)
	}
	return r.put(agent)
}

// Rotate gives an agent a new token, and ends its old one.
func (r *Registry) Rotate(name string) (Issued, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	agent, err := r.find(name)
	if err != nil {
		return Issued{}, err
	}
	if agent.IsRevoked() {
		return Issued{}, &request.Error{Cause: fmt.Errorf("the agent %s is revoked; add it again for a new token", name)}
	}
	agent.RotatedAt = now()
	return r.put(agent)
}

// Revoke ends an agent's token. It is no error if the agent is revoked already.
func (r *Registry) Revoke(name string) (Agent, error) {
	agent, err := r.endToken(name)
	if err != nil || r.OnRevoke == nil {
		return agent, err
	}
	return agent, r.OnRevoke(name)
}

func (r *Registry) endToken(name string) (Agent, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	agent, err := r.find(name)
	if err != nil {
		return Agent{}, err
	}
	if !agent.IsRevoked() {
		agent.RevokedAt = now()
	}
	_, err = r.put(agent)
	return agent, err
}

func (r *Registry) find(name string) (Agent, error) {
	i := indexOf(r.records, name)
	if i < 0 {
		return Agent{}, fmt.Errorf("agent %s: %w; clearwatch agents list shows them all", verdict.Quote(name), store.ErrNotFound)
	}
	return r.records[i].Agent, nil
}

// put saves an agent, ends its old token, and gives it a new one unless it is revoked. The caller holds the lock.
func (r *Registry) put(agent Agent) (Issued, error) {
	token := rand.Text()
	entry := record{Agent: agent}
	if !agent.IsRevoked() && !agent.IsDefault() {
		entry.TokenHash = hashOf(token)
	}
	records := slices.Clone(r.records)
	if i := indexOf(records, agent.Name); i >= 0 {
		records[i] = entry
	} else {
		records = append(records, entry)
	}
	// The old token ends first, so that a full disk cannot keep it alive.
	if old := r.logins[agent.Name]; old != nil {
		old.end()
		delete(r.logins, agent.Name)
	}
	if err := r.save(records, agent, token); err != nil {
		const failure = "save the agent %s: %w; a token that it had is refused only until the next start, so try again"
		return Issued{}, fmt.Errorf(failure, agent.Name, err)
	}
	if !agent.IsRevoked() {
		r.logins[agent.Name] = newLogin(agent, hashOf(token))
	}
	return Issued{Agent: agent, Token: token}, nil
}

// save replaces agent.token on a revocation too, so that the old token stays dead even if the file of agents is lost.
func (r *Registry) save(records []record, changed Agent, token string) error {
	if err := writeRecords(r.home, records); err != nil {
		return err
	}
	r.records = records
	if changed.IsDefault() {
		return r.home.WriteToken(home.Agent, token)
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
