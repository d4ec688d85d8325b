//go:build unix

package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
)

const (
	// secretInURL matches a URL that has more than a host.
	secretInURL = `://[^\s"',$]*[/?@][\w=-]{12}`
	// secretInValue matches the value of a key that holds a secret.
	secretInValue = `\b(secret|token|app_token|password): *["']?(\d+:|whsec_|[A-Za-z1-9])`
)

// literalSecret finds a secret, outside of a comment, that the config spells out and does not leave to a ${NAME}.
var literalSecret = regexp.MustCompile(`(?m)^[^#\n]*(` + secretInURL + `|` + secretInValue + `)`)

// checkSecrets looks for ways in which an agent could act as the operator.
func (c *checker) checkSecrets() []Check {
	var checks []Check
	for _, rule := range c.modeRules() {
		checks = append(checks, rule.check()...)
	}
	if checks == nil {
		checks = result(OK, "modes", "no other user can read the operator's token or the identity key, or change the config")
	}
	// A worker has no token for an agent to read.
	if c.Worker {
		return checks
	}
	return append(checks, c.checkAgentUser()...)
}

// modeRule names permission bits that a file must not have.
type modeRule struct {
	path      string
	forbidden fs.FileMode
	state     State  // the state of the check if the file has any of them
	danger    string // what other users can then do
	chmod     string // the argument of chmod that takes them away
}

// check says nothing about a file that keeps to the rule, or is not there.
func (r modeRule) check() []Check {
	info, err := os.Stat(r.path)
	if err != nil || info.Mode()&r.forbidden == 0 {
		return nil
	}
	return problem(r.state, "modes", fmt.Sprintf("other users can %s", r.danger), fmt.Sprintf("chmod %s %q", r.chmod, r.path))
}

func (c *checker) modeRules() []modeRule {
	rules := []modeRule{
		{path: string(c.Home), forbidden: 0o022, state: Failed, chmod: "700", danger: "replace the home's files"},
		{
			path: filepath.Join(string(c.Home), "operator.token"), forbidden: 0o066, state: Failed, chmod: "600",
			danger: "get at operator.token, and so approve requests; delete it and restart for a new one",
		},
		{path: c.Home.KeyPath(), forbidden: 0o066, state: Failed, chmod: "600", danger: "get at identity.key, and so sign verdicts"},
		{path: c.Home.StorePath(), forbidden: 0o022, state: Failed, chmod: "600", danger: "change the store, and so the budgets"},
		{path: c.Home.AgentsPath(), forbidden: 0o022, state: Failed, chmod: "600", danger: "change the agents and their wallets"},
		{path: c.Config.Path, forbidden: 0o022, state: Failed, chmod: "go-w", danger: "change the config, and so the policy"},
	}
	for _, folder := range c.parentFolders() {
		// In a sticky folder, such as /tmp, nobody can move another user's file.
		if info, err := os.Stat(folder); err == nil && info.Mode()&fs.ModeSticky == 0 {
			rules = append(rules, modeRule{
				path: folder, forbidden: 0o002, state: Failed, chmod: "o-w", danger: "put another home or config in place",
			})
		}
	}
	configText, _ := os.ReadFile(c.Config.Path)
	if literalSecret.Match(configText) {
		rules = append(rules, modeRule{
			path: c.Config.Path, forbidden: 0o004, state: Warning, chmod: "o-r", danger: "read the config, which seems to hold a key",
		})
	}
	return rules
}

func (c *checker) checkAgentUser() []Check {
	const (
		name   = "agent"
		danger = "can read operator.token, and so approve its own requests"
		fix    = "if it has a shell or reads files, run the daemon as a user of its own, " +
			"and give the agent only the URL and its token"
	)
	owner := ownerOf(string(c.Home))
	if c.AgentUser == "" {
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		detail := fmt.Sprintf("one that runs as the user %s %s", owner, danger)
		return problem(Warning, name, detail, fix+"; then confirm with --agent-user")
	}
	account, err := lookUpUser(c.AgentUser)
	switch {
	case err != nil:
		return problem(Failed, name, "this machine has no user "+c.AgentUser, "correct --agent-user")
	case account.Uid == "0" || account.Uid == owner:
		return problem(Failed, name, fmt.Sprintf("as %s it %s", account.Username, danger), fix)
	case account.Uid == ownerOf(c.Config.Path):
		detail := account.Username + " owns the config, and so can change the policy"
		return problem(Failed, name, detail, "give the file to root or to the daemon's user")
	}
	for _, folder := range c.parentFolders() {
		if account.Uid == ownerOf(folder) {
			detail := account.Username + " owns " + folder + ", and so can put another home or config in place"
			return problem(Failed, name, detail, "move them out of that folder")
		}
	}
	return result(OK, name, "%s owns neither the home nor the config, nor a folder above them", account.Username)
}

// parentFolders lists the folders above the home and the config, both as they are named and where their links lead.
// Whoever can write to one can swap all that is below it.
func (c *checker) parentFolders() []string {
	var folders []string
	for _, path := range []string{string(c.Home), c.Config.Path} {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, folder := range slices.Concat(ancestorsOf(path), ancestorsOf(resolved)) {
			if folder != string(c.Home) && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// ancestorsOf lists the folders above an absolute path, from the nearest to the root.
func ancestorsOf(path string) []string {
	var folders []string
	for filepath.IsAbs(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		folders = append(folders, path)
	}
	return folders
}

// ownerOf returns the id of a file's owner, or "" if there is no such file.
func ownerOf(path string) string {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return ""
	}
	return strconv.FormatUint(uint64(stat.Uid), 10)
}
