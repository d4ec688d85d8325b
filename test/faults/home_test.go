//go:build linux

package faults

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// budgetedHome returns a home whose wallet may spend 10 ETH a day.
func budgetedHome(t *testing.T) home.Home {
	t.Helper()
	dir := t.TempDir()
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_day: 10}")
	gt.Must(t, os.WriteFile(filepath.Join(dir, "clearwatch.yaml"), []byte(config), 0o600))
	return home.Home(dir)
}

// nineEther fits the budget of a budgetedHome once.
func nineEther(t *testing.T) string {
	return string(gt.JSON(t, gt.Tx{To: friend, Value: devnet.Units(9, 18)}))
}

// expectExit runs a command, and returns what it printed.
func expectExit(t *testing.T, h home.Home, status int, args ...string) string {
	t.Helper()
	var output bytes.Buffer
	cmd := program(h, args...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	gt.Must(t, cmd.Start())
	overdue := time.AfterFunc(resumeLimit, func() { _ = cmd.Process.Kill() })
	defer overdue.Stop()
	_ = cmd.Wait() // ProcessState has the outcome.
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s ended with %s, want %d: %.600s", args[0], cmd.ProcessState, status, &output)
	}
	return output.String()
}

func namesBothWaysOut(output string) bool {
	return strings.Contains(output, "backup") && strings.Contains(output, "clearwatch restore") && strings.Contains(output, "clearwatch reset")
}

// freeTheBudget flips the one bit that turns a total of 9 ETH into 1.
func freeTheBudget(content []byte) []byte {
	return bytes.ReplaceAll(content, []byte(`"reserved":"9000`), []byte(`"reserved":"1000`))
}

func TestALostStoreStopsEveryCommand(t *testing.T) {
	t.Parallel()
	h := budgetedHome(t)
	expectExit(t, h, 0, "check", nineEther(t))
	whole, err := os.ReadFile(h.StorePath())
	gt.Must(t, err)
	page := os.Getpagesize()
	zeroed := func(from, to int) []byte {
		content := bytes.Clone(whole)
		clear(content[from:to])
		return content
	}

	for name, content := range map[string][]byte{
		"deleted":              nil,
		"emptied":              {},
		"cut in its header":    whole[:page+10],
		"cut after its header": whole[:3*page],
		"cut in half":          whole[:len(whole)/2],
		"first header zeroed":  zeroed(0, page),
		"second header zeroed": zeroed(page, 2*page),
		"pages zeroed":         zeroed(2*page, len(whole)),
		"a total changed":      freeTheBudget(whole),
	} {
		t.Run(name, func(t *testing.T) {
			gt.Must(t, os.RemoveAll(h.StorePath()))
			if content != nil {
				gt.Must(t, os.WriteFile(h.StorePath(), content, 0o600))
			}
			for _, args := range [][]string{{"audit"}, {"check", nineEther(t)}, {"backup", filepath.Join(t.TempDir(), "backup")}, {"run"}} {
				output := expectExit(t, h, 2, args...)
				if !namesBothWaysOut(output) || strings.Count(output, "\n") != 1 {
					t.Fatalf("%s says: %.600s", args[0], output)
				}
			}
			after, _ := os.ReadFile(h.StorePath())
			if !bytes.Equal(after, content) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestBothWaysOutOfALostStore(t *testing.T) {
	t.Parallel()
	h := budgetedHome(t)
	backup := filepath.Join(t.TempDir(), "backup")
	expectExit(t, h, 0, "check", nineEther(t))
	expectExit(t, h, 0, "backup", backup)
	expectExit(t, h, 2, "reset") // The store is sound, so neither command may replace it.
	expectExit(t, h, 2, "restore", backup)

	gt.Must(t, os.Truncate(h.StorePath(), 9000))
	expectExit(t, h, 1, "doctor")
	expectExit(t, h, 0, "restore", backup)
	kept, err := filepath.Glob(filepath.Join(string(h), "lost-*", "clearwatch.db"))
	if err != nil || len(kept) != 1 {
		t.Errorf("the damaged file was not kept: %v, %v", kept, err)
	}
	if output := expectExit(t, h, 3, "check", nineEther(t)); !strings.Contains(output, "spend-limit") {
		t.Errorf("the backup's budget does not count: %s", output)
	}
	for _, command := range []string{"status", "doctor"} {
		output, _ := program(h, command).CombinedOutput()
		if !bytes.Contains(output, []byte("clearwatch proceed")) {
			t.Errorf("%s does not show that requests are held: %s", command, output)
		}
	}
	expectExit(t, h, 2, "proceed") // No watcher has run.

	gt.Must(t, os.Remove(h.StorePath()))
	expectExit(t, h, 0, "reset")
	expectExit(t, h, 0, "check", nineEther(t))
}

func TestDamageUnderARunningDaemon(t *testing.T) {
	t.Parallel()
	h := budgetedHome(t)
	daemon := launch(t, h)
	defer daemon.kill()
	if !daemon.starts() {
		t.Fatal(daemon.log())
	}
	expectExit(t, h, 0, "check", nineEther(t))

	file, err := os.OpenFile(h.StorePath(), os.O_RDWR, 0)
	gt.Must(t, err)
	defer file.Close()
	content, err := os.ReadFile(h.StorePath())
	gt.Must(t, err)
	for offset, changed := range freeTheBudget(content) {
		if changed != content[offset] {
			_, err := file.WriteAt([]byte{changed}, int64(offset))
			gt.Must(t, err)
		}
	}
	if output := expectExit(t, h, 1, "audit"); !strings.Contains(output, "ledger") {
		t.Errorf("audit says: %s", output)
	}
	expectExit(t, h, 2, "check", nineEther(t))
	expectExit(t, h, 2, "backup", filepath.Join(t.TempDir(), "backup"))

	token, err := h.Token(home.Operator)
	gt.Must(t, errors.Join(err, file.Truncate(0)))
	go (&api.Client{URL: daemon.http, Token: token}).Get(t.Context(), "/v1/verdicts", nil) //nolint:errcheck // It only has to touch the store.
	select {
	case <-daemon.ended:
	case <-time.After(resumeLimit):
		t.Fatal("the daemon goes on without its store")
	}
	if daemon.ProcessState.ExitCode() != 2 || !namesBothWaysOut(daemon.log()) {
		t.Errorf("the daemon ended with %s: %s", daemon.ProcessState, daemon.log())
	}
}
