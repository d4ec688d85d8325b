package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Role is whom a token belongs to.
type Role string

// The roles. Each has a token in the file <role>.token.
const (
	Agent      Role = "agent"
	Subscriber Role = "subscriber"
	Operator   Role = "operator"
)

const minTokenLength = 16

// Token reads a role's token.
func (h Home) Token(role Role) (string, error) {
	path := h.path(string(role) + ".token")
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(content))
	if len(token) < minTokenLength {
		return "", fmt.Errorf("%s is shorter than %d characters: delete it to get a new one", path, minTokenLength)
	}
	return token, nil
}

// WriteToken replaces a role's token. Only the owner may call it.
func (h Home) WriteToken(role Role, token string) error {
	return h.write(string(role)+".token", []byte(token+"\n"))
}

// Tokens returns every role's token, and makes those that are missing. Only the
// owner may call it.
func (h Home) Tokens() (map[Role]string, error) {
	tokens := map[Role]string{}
	holders := map[string]Role{}
	for _, role := range []Role{Agent, Subscriber, Operator} {
		token, err := h.Token(role)
		if errors.Is(err, fs.ErrNotExist) {
			token = rand.Text()
			err = h.WriteToken(role, token)
		}
		if err != nil {
			return nil, err
		}
		if other, ok := holders[token]; ok {
			return nil, fmt.Errorf("%s.token and %s.token are the same: delete one to get a new one", other, role)
		}
		tokens[role] = token
		holders[token] = role
	}
	return tokens, nil
}
