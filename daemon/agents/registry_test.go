package agents

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

var configured = policy.Parties{
	{Name: "hot", Address: common.Address{1}},
	{Name: "twin", Address: common.Address{2}, Chains: []uint64{1}},
	{Name: "twin", Address: common.Address{3}, Chains: []uint64{10}},
	{Address: common.Address{4}},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start does what a new owner of the home does.
func start(t *testing.T, h home.Home) (r *Registry, defaultToken string) {
	t.Helper()
	tokens, err := h.Tokens()
	must(t, err)
	r, err = Open(h, tokens[home.Agent])
	must(t, err)
	return r, tokens[home.Agent]
}

func TestOnlyTheNewestTokenOutlastsARestartAndNoneIsStored(t *testing.T) {
	h := home.Home(t.TempDir())
	r, _ := start(t, h)
	first, addErr := r.Add("trader", []string{"hot", " " + common.Address{1}.Hex(), common.Address{9}.Hex()}, configured)
	second, rotateErr := r.Rotate("trader")
	must(t, errors.Join(addErr, rotateErr))
	text, err := os.ReadFile(h.AgentsPath())
	must(t, err)
	if strings.Contains(string(text), second.Token) {
		t.Errorf("the file holds the token: %s", text)
	}

	r, _ = start(t, h)
	login := r.ByToken(second.Token)
	if r.ByToken(first.Token) != nil || login == nil || !slices.Equal(login.Wallets, []common.Address{{1}, {9}}) {
		t.Fatalf("the new token gives %+v, and the old one %+v", login, r.ByToken(first.Token))
	}
	_, err = r.Revoke("trader")
	must(t, err)
	r, _ = start(t, h)
	if r.ByToken(second.Token) != nil || r.ByToken("") != nil {
		t.Error("a revoked agent gets in")
	}
}

func TestTheDefaultAgentStaysRevokedUntilItIsAdded(t *testing.T) {
	h := home.Home(t.TempDir())
	r, old := start(t, h)
	_, err := r.Revoke("agent")
	must(t, err)
	r, current := start(t, h)
	if current == old || r.ByToken(old) != nil || r.ByToken(current) != nil {
		t.Fatal("agent.token is unchanged, or still works")
	}
	added, err := r.Add("agent", nil, configured)
	must(t, err)
	r, current = start(t, h)
	if login := r.ByToken(current); current != added.Token || login == nil || login.IsLimited() {
		t.Errorf("agent.token gives %+v, want all wallets", login)
	}
}

func TestBadInputAddsNoAgent(t *testing.T) {
	r, _ := start(t, home.Home(t.TempDir()))
	for _, tc := range [][]string{
		{"trader"}, {"trader", ""}, {"trader", "cold"}, {"trader", "twin"}, {"trader", "0x12"},
		{"", "hot"}, {"Trader", "hot"}, {"a b", "hot"}, {"../x", "hot"}, {strings.Repeat("a", 33), "hot"},
		{"operator", "hot"}, {"subscriber", "hot"},
	} {
		_, err := r.Add(tc[0], tc[1:], configured)
		if _, isBadInput := errors.AsType[*request.Error](err); !isBadInput || len(r.List()) != 1 {
			t.Errorf("%q gives %v, and the agents %v", tc, err, r.List())
		}
	}
}

func TestADamagedFileLetsNobodyIn(t *testing.T) {
	for _, text := range []string{
		``, `[]`, `[{"name":"agent"`, `[{"name":"agent","revokedAT":"2027-01-01T00:00:00Z"}]`,
		`[{"name":"agent"},{"name":"trader","wallets":[]}]`, `[{"name":"agent"},{"name":"agent"}]`,
	} {
		h := home.Home(t.TempDir())
		must(t, os.WriteFile(h.AgentsPath(), []byte(text), 0o600))
		if _, err := Open(h, "a-token-of-some-length"); err == nil || !strings.Contains(err.Error(), "agents.json is damaged") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
