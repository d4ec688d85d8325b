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

// terminalProcess is a command on a terminal of its own.
type terminalProcess struct {
	*exec.Cmd
	keyboard *os.File
	screen   *bufio.Reader
}

func onTerminal(t *testing.T, env []string, args ...string) terminalProcess {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	cmd := exec.CommandContext(t.Context(), "clearwatch", args...)
	cmd.Env = env
	cmd.Stdin = terminal
	cmd.Stdout = terminal
	cmd.Stderr = terminal
	gt.Must(t, cmd.Start())
	gt.Must(t, terminal.Close())
	overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { overdue.Stop() })
	return terminalProcess{Cmd: cmd, keyboard: keyboard, screen: bufio.NewReader(keyboard)}
}

// readUntil returns what is shown up to some text.
func (process terminalProcess) readUntil(t *testing.T, text string) (shown string) {
	t.Helper()
	for !strings.HasSuffix(shown, text) {
		r, _, err := process.screen.ReadRune()
		shown += string(r)
		if err != nil {
			t.Fatalf("no %q in %q", text, shown)
		}
	}
	return shown
}

func (process terminalProcess) readToEnd() string {
	// The error is ignored, since reading a terminal always ends in EIO.
	shown, _ := io.ReadAll(process.screen)
	_ = process.Wait()
	return string(shown)
}

func TestInitAsks(t *testing.T) {
	home := t.TempDir()
	env := []string{"CLEARWATCH_HOME=" + home}
	path := filepath.Join(home, "clearwatch.yaml")
	process := onTerminal(t, env, "init")
	process.readUntil(t, "address")
	gt.Must(t, process.Process.Signal(syscall.SIGINT))
	if shown := process.readToEnd(); process.ProcessState.ExitCode() != 130 || !strings.Contains(shown, "Nothing was written") {
		t.Error(shown)
	}

	gt.Must(t, os.WriteFile(path, nil, 0o644))
	// The config names public chains, but init dials nothing.
	process = onTerminal(t, env, "init", "--force")
	for _, turn := range []struct{ prompt, answer string }{
		{"address", "0x12"},
		{"not 40", strings.ToLower(devnet.Wallet.Address.Hex())},
		{"[wallet]", ""},
		{"[base]", "bsae"},
		{"none of", "Base, optimism"},
		{"node for base", "127.0.0.1"},
		{"must be a URL", "http://127.0.0.1:1/key"},
		{"node for optimism", ""},
		{"usd=500]", "USDC=100 native=0.05"},
	} {
		process.readUntil(t, turn.prompt)
		_, err := process.keyboard.WriteString(turn.answer + "\n")
		gt.Must(t, err)
	}
	if shown := process.readToEnd(); process.ProcessState.ExitCode() != 0 || !strings.Contains(shown, "100 USDC a day on optimism") {
		t.Fatal(shown)
	}
	cfg, err := config.Load(path)
	gt.Must(t, err)
	const wantChains = "base (8453), ethereum (1), optimism (10), sepolia (11155111)"
	if got := cfg.Chains.String(); got != wantChains || cfg.Chains[0].Endpoints[0].URL != "http://127.0.0.1:1/key" {
		t.Errorf("chains = %s", got)
	}
	if wallet := cfg.Policy.Wallets[0]; !wallet.On(10) || wallet.On(1) || wallet.On(11155111) || len(cfg.Policy.Limits) != 4 {
		t.Errorf("policy = %+v", cfg.Policy)
	}
	if limit, _ := cfg.Policy.DollarLimitOn(devnet.Wallet.Address); limit.PerDay != "500" {
		t.Errorf("the usd limit is %+v", limit)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("mode = %v, %v", info.Mode(), err)
	}
}

func TestOnATerminal(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	home := t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(home, "clearwatch.yaml"), []byte(gt.LocalConfig(node.URL)), 0o600))
	env := []string{"CLEARWATCH_HOME=" + home}

	daemon := onTerminal(t, env, "run")
	greeting := daemon.readUntil(t, "on local")
	if !regexp.MustCompile(`(?s)^clearwatch \S+ is running at http://.*Console +http://.*Watching +agent`).MatchString(greeting) {
		t.Error(greeting)
	}
	defer daemon.readToEnd()
	defer daemon.Process.Signal(syscall.SIGTERM) //nolint:errcheck // if it has gone, the test has failed

	shown := onTerminal(t, env, "check", "--to", "0x0000000000000000000000000000000000000000", "--value", "1").readToEnd()
	if !strings.HasPrefix(shown, "\x1b[31mREJECT\x1b[0m") {
		t.Errorf("%q", shown)
	}
	coloured := onTerminal(t, env, "verdicts").readToEnd()
	plain := onTerminal(t, append(env, "NO_COLOR=1"), "verdicts").readToEnd()
	if coloured == plain || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("colour changes more than the colour:\n%q\n%q", coloured, plain)
	}

	release := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer slow.Close()
	syncing := onTerminal(t, env, "metadata", "sync", slow.URL)
	defer syncing.readToEnd()
	defer close(release)
	syncing.readUntil(t, "Fetching and checking descriptors, ")
}

func TestRunWritesNoSignInLink(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	home := t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(home, "clearwatch.yaml"), []byte(gt.LocalConfig(node.URL)), 0o600))
	env := []string{"CLEARWATCH_HOME=" + home}
	intoPipe := func() terminalProcess {
		cmd := exec.CommandContext(t.Context(), "clearwatch", "run")
		cmd.Env = env
		log, err := cmd.StderrPipe()
		gt.Must(t, err)
		gt.Must(t, cmd.Start())
		return terminalProcess{Cmd: cmd, screen: bufio.NewReader(log)}
	}
	// A terminal is a log too, under docker run -t.
	intoTerminal := func() terminalProcess { return onTerminal(t, env, "run") }
	for _, start := range []func() terminalProcess{intoPipe, intoTerminal} {
		daemon := start()
		logged := daemon.readUntil(t, "clearwatch status")
		status := onTerminal(t, env, "status").readToEnd()
		gt.Must(t, daemon.Process.Signal(syscall.SIGTERM))
		logged += daemon.readToEnd()
		if strings.Contains(logged, "/login") || !strings.Contains(status, "/login?code=") {
			t.Errorf("run writes %s, and status %s", logged, status)
		}
	}
}
