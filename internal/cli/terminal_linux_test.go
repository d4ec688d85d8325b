package cli

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// session is a command on a terminal of its own.
type session struct {
	*exec.Cmd
	keyboard *os.File
	screen   *bufio.Reader
}

func onTerminal(t *testing.T, env []string, args ...string) session {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	cmd := exec.CommandContext(t.Context(), "clearwatch", args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, terminal, terminal, terminal
	gt.Must(t, cmd.Start())
	gt.Must(t, terminal.Close())
	overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { overdue.Stop() })
	return session{cmd, keyboard, bufio.NewReader(keyboard)}
}

// until returns what is shown up to some text.
func (s session) until(t *testing.T, text string) (shown string) {
	t.Helper()
	for !strings.HasSuffix(shown, text) {
		r, _, err := s.screen.ReadRune()
		if shown += string(r); err != nil {
			t.Fatalf("no %q in %q", text, shown)
		}
	}
	return shown
}

func (s session) rest() string {
	shown, _ := io.ReadAll(s.screen) // it ends in EIO
	_ = s.Wait()
	return string(shown)
}

func TestInitAsks(t *testing.T) {
	home := t.TempDir()
	env, path := []string{"CLEARWATCH_HOME=" + home}, filepath.Join(home, "clearwatch.yaml")
	s := onTerminal(t, env, "init")
	s.until(t, "address")
	gt.Must(t, s.Process.Signal(syscall.SIGINT))
	if shown := s.rest(); s.ProcessState.ExitCode() != 130 || !strings.Contains(shown, "Nothing was written") {
		t.Error(shown)
	}

	gt.Must(t, os.WriteFile(path, nil, 0o644))
	s = onTerminal(t, env, "init", "--force") // which dials nothing
	for _, turn := range [][2]string{
		{"address", "0x12"}, {"not 40", strings.ToLower(devnet.Wallet.Address.Hex())}, {"[wallet]", ""}, {"[base]", "bsae"}, {"none of", "Base, optimism"},
		{"node for base", "127.0.0.1"}, {"must be a URL", "http://127.0.0.1:1/key"}, {"node for optimism", ""}, {"USDC=100]", ""},
	} {
		s.until(t, turn[0])
		_, err := s.keyboard.WriteString(turn[1] + "\n")
		gt.Must(t, err)
	}
	if shown := s.rest(); s.ProcessState.ExitCode() != 0 || !strings.Contains(shown, "100 USDC a day on optimism") {
		t.Fatal(shown)
	}
	cfg, err := config.Load(path)
	gt.Must(t, err)
	if got := cfg.Chains.String(); got != "base (8453), ethereum (1), optimism (10), sepolia (11155111)" || cfg.Chains[0].Endpoints[0].URL != "http://127.0.0.1:1/key" {
		t.Errorf("chains = %s", got)
	}
	if wallet := cfg.Policy.Wallets[0]; !wallet.On(10) || wallet.On(1) || wallet.On(11155111) || len(cfg.Policy.Limits) != 4 {
		t.Errorf("policy = %+v", cfg.Policy)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("mode = %v, %v", info.Mode(), err)
	}
}

func TestOnATerminal(t *testing.T) {
	node, home := gt.StartNode(t, devnet.Options{}), t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(home, "clearwatch.yaml"), []byte(gt.LocalConfig(node.URL)), 0o600))
	env := []string{"CLEARWATCH_HOME=" + home}

	daemon := onTerminal(t, env, "run")
	if greeting := daemon.until(t, "on local"); !regexp.MustCompile(`(?s)^clearwatch \S+ is running at http://.*Console +http://.*Watching +agent`).MatchString(greeting) {
		t.Error(greeting)
	}
	defer daemon.rest()
	defer daemon.Process.Signal(syscall.SIGTERM) //nolint:errcheck // if it has gone, the test has failed

	if shown := onTerminal(t, env, "check", "--to", "0x0000000000000000000000000000000000000000", "--value", "1").rest(); !strings.HasPrefix(shown, "\x1b[31mREJECT\x1b[0m") {
		t.Errorf("%q", shown)
	}
	coloured, plain := onTerminal(t, env, "verdicts").rest(), onTerminal(t, append(env, "NO_COLOR=1"), "verdicts").rest()
	if coloured == plain || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("colour changes more than the colour:\n%q\n%q", coloured, plain)
	}

	release := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer slow.Close()
	syncing := onTerminal(t, env, "metadata", "sync", slow.URL)
	defer syncing.rest()
	defer close(release)
	syncing.until(t, "Fetching and checking descriptors, ")
}

func TestRunWritesNoSignInLink(t *testing.T) {
	node, home := gt.StartNode(t, devnet.Options{}), t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(home, "clearwatch.yaml"), []byte(gt.LocalConfig(node.URL)), 0o600))
	env := []string{"CLEARWATCH_HOME=" + home}
	intoPipe := func() session {
		cmd := exec.CommandContext(t.Context(), "clearwatch", "run")
		cmd.Env = env
		log, err := cmd.StderrPipe()
		gt.Must(t, err)
		gt.Must(t, cmd.Start())
		return session{Cmd: cmd, screen: bufio.NewReader(log)}
	}
	// A terminal is a log too, under docker run -t.
	intoTerminal := func() session { return onTerminal(t, env, "run") }
	for _, start := range []func() session{intoPipe, intoTerminal} {
		daemon := start()
		logged := daemon.until(t, "clearwatch status")
		status := onTerminal(t, env, "status").rest()
		gt.Must(t, daemon.Process.Signal(syscall.SIGTERM))
		logged += daemon.rest()
		if strings.Contains(logged, "/login") || !strings.Contains(status, "/login?code=") {
			t.Errorf("run writes %s, and status %s", logged, status)
		}
	}
}
