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

// spelledSecret finds a URL with more than a host, or a key, that is not left to a ${NAME}.
var spelledSecret = regexp.MustCompile(`(?m)^[^#\n]*(://[^\s"',$]*[/?@][\w=-]{12}|\b(secret|token|password): *["']?(\d+:|whsec_|[A-Za-z1-9]))`)

// secrets looks for ways in which an agent could act as the operator.
func (e *exam) secrets() []Check {
	var checks []Check
	closed := func(path string, to fs.FileMode, state State, danger, mode string) {
		if info, err := os.Stat(path); err == nil && info.Mode()&to != 0 {
			checks = append(checks, trouble(state, "modes", fmt.Sprintf("other users can %s", danger), fmt.Sprintf("chmod %s %q", mode, path))...)
		}
	}
	inHome := func(name string) string { return filepath.Join(string(e.Home), name) }
	closed(string(e.Home), 0o022, Failed, "replace the home's files", "700")
	closed(inHome("operator.token"), 0o066, Failed, "get at operator.token, and so approve requests; delete it and restart for a new one", "600")
	closed(inHome("identity.key"), 0o066, Failed, "get at identity.key, and so sign verdicts", "600")
	closed(e.Home.StorePath(), 0o022, Failed, "change the store, and so the budgets", "600")
	closed(e.Config.Path, 0o022, Failed, "change the config, and so the policy", "go-w")
	for _, folder := range e.folders() {
		if info, err := os.Stat(folder); err == nil && info.Mode()&fs.ModeSticky == 0 {
			closed(folder, 0o002, Failed, "put another home or config in place", "o-w")
		}
	}
	if content, _ := os.ReadFile(e.Config.Path); spelledSecret.Match(content) {
		closed(e.Config.Path, 0o004, Warning, "read the config, which seems to hold a key", "o-r")
	}
	if checks == nil {
		checks = found(OK, "modes", "no other user can read the operator's token or the identity key, or change the config")
	}
	if e.Worker { // which has no token
		return checks
	}
	return append(checks, e.agent()...)
}

func (e *exam) agent() []Check {
	const (
		name   = "agent"
		danger = "can read operator.token, and so approve its own requests"
		fix    = "if it has a shell or reads files, run the daemon as a user of its own, and give the agent only the URL and agent.token"
	)
	owner := ownerOf(string(e.Home))
	if e.AgentUser == "" {
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		return trouble(Warning, name, fmt.Sprintf("one that runs as the user %s %s", owner, danger), fix+"; then confirm with --agent-user")
	}
	account, err := user.Lookup(e.AgentUser)
	if err != nil {
		account, err = user.LookupId(e.AgentUser)
	}
	switch {
	case err != nil:
		return trouble(Failed, name, "this machine has no user "+e.AgentUser, "correct --agent-user")
	case account.Uid == "0" || account.Uid == owner:
		return trouble(Failed, name, fmt.Sprintf("as %s it %s", account.Username, danger), fix)
	case account.Uid == ownerOf(e.Config.Path):
		return trouble(Failed, name, account.Username+" owns the config, and so can change the policy", "give the file to root or to the daemon's user")
	}
	for _, folder := range e.folders() {
		if account.Uid == ownerOf(folder) {
			return trouble(Failed, name, account.Username+" owns "+folder+", and so can put another home or config in place", "move them out of that folder")
		}
	}
	return found(OK, name, "%s owns neither the home nor the config, nor a folder above them", account.Username)
}

// folders lists those above the home and the config. Whoever can write to one can swap all that is below it.
func (e *exam) folders() (list []string) {
	for _, named := range []string{string(e.Home), e.Config.Path} {
		linked, _ := filepath.EvalSymlinks(named)
		for _, path := range []string{named, linked} {
			for filepath.IsAbs(path) && path != filepath.Dir(path) {
				if path = filepath.Dir(path); path != string(e.Home) && !slices.Contains(list, path) {
					list = append(list, path)
				}
			}
		}
	}
	return list
}

// ownerOf returns the id of a file's owner, or "" if there is no such file.
func ownerOf(path string) string {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return ""
	}
	return strconv.FormatUint(uint64(stat.Uid), 10)
}
