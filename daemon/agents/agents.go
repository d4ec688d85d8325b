// Package agents keeps the agents of a home: their names, their wallets and the hashes of their tokens.
//
// They are in a file of their own, and not in the store, so that restoring a backup cannot bring a revoked token back.
// The default agent is always among them. Its token is the home's agent.token, and at first it has all wallets.
package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Agent is what the operator is shown of an agent.
type Agent struct {
	Name string `json:"name"`
	// Wallets is empty for all wallets, which only the default agent can have.
	Wallets   []common.Address `json:"wallets"`
	AddedAt   time.Time        `json:"addedAt,omitzero"`
	RotatedAt time.Time        `json:"rotatedAt,omitzero"`
	RevokedAt time.Time        `json:"revokedAt,omitzero"`
}

// IsRevoked reports whether the agent has no token.
func (a Agent) IsRevoked() bool { return !a.RevokedAt.IsZero() }

// IsDefault reports whether the agent's token is the home's agent.token.
func (a Agent) IsDefault() bool { return a.Name == verdict.DefaultAgent }

// HasAllWallets reports whether the agent has a token that is good for any wallet.
func (a Agent) HasAllWallets() bool { return len(a.Wallets) == 0 && !a.IsRevoked() }

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

func (a Agent) validate() error {
	switch {
	case !namePattern.MatchString(a.Name):
		cause := fmt.Errorf("%s is no name for an agent; use up to 32 of a-z, 0-9, - and _, and start with a letter or digit",
			verdict.Quote(a.Name))
		return &request.Error{Field: "name", Cause: cause}
	case a.Name == string(home.Operator) || a.Name == string(home.Subscriber):
		return &request.Error{Field: "name", Cause: fmt.Errorf("%s is the name of another token", a.Name)}
	case len(a.Wallets) == 0 && !a.IsDefault():
		return &request.Error{Cause: fmt.Errorf("the agent %s needs at least one wallet", a.Name)}
	default:
		return nil
	}
}

// record is an entry of the file.
type record struct {
	Agent
	// TokenHash is zero for a revoked agent, and for the default one.
	TokenHash common.Hash `json:"tokenSha256,omitzero"`
}

// readRecords returns the default agent first. A file that it cannot read is an error, since it may say that this agent is revoked.
func readRecords(h home.Home) ([]record, error) {
	text, err := os.ReadFile(h.AgentsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return []record{{Agent: Agent{Name: verdict.DefaultAgent}}}, nil
	}
	if err != nil {
		return nil, err
	}
	records, err := parseRecords(text)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; put a copy in its place, or delete it and add the agents again", h.AgentsPath(), err)
	}
	return records, nil
}

func parseRecords(text []byte) (records []record, _ error) {
	if err := json.Unmarshal(text, &records, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if len(records) == 0 || !records[0].IsDefault() {
		return nil, errors.New("it does not start with the default agent")
	}
	for i, entry := range records {
		if err := entry.validate(); err != nil {
			return nil, err
		}
		if indexOf(records, entry.Name) != i {
			return nil, fmt.Errorf("it has %s twice", entry.Name)
		}
	}
	return records, nil
}

func writeRecords(h home.Home, records []record) error {
	text, err := json.Marshal(records, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return newfile.Replace(h.AgentsPath(), newfile.WithContent(append(text, '\n')))
}

func indexOf(records []record, name string) int {
	return slices.IndexFunc(records, func(entry record) bool { return entry.Name == name })
}

// Default reads the default agent of a home that another process may own.
func Default(h home.Home) (Agent, error) {
	records, err := readRecords(h)
	if err != nil {
		return Agent{}, err
	}
	return records[0].Agent, nil
}
