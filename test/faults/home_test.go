//go:build linux

package faults

import (
	"bytes"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// budgetedHome returns a home whose wallet may spend 10 ETH a day.
func budgetedHome(t *testing.T) home.Home {
	t.Helper()
	dir := t.TempDir()
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_day: 10}")
	gt.WriteConfig(t, filepath.Join(dir, "clearwatch.yaml"), config)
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
	// ProcessState has the outcome.
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s ended with %s, want %d: %.600s", args[0], cmd.ProcessState, status, &output)
	}
	return output.String()
}

func namesBothWaysOut(output string) bool {
	namesRestore := strings.Contains(output, "backup") && strings.Contains(output, "clearwatch restore")
	return namesRestore && strings.Contains(output, "clearwatch reset")
}

// freeTheBudget turns the 9 ETH that are reserved into 1.
func freeTheBudget(content []byte) []byte {
	// The ledger has an amount as its bytes, and these two are of one length.
	return bytes.ReplaceAll(content, big.NewInt(9e18).Bytes(), big.NewInt(1e18).Bytes())
}

func TestALostStoreStopsEveryCommand(t *testing.T) {
	t.Parallel()
	dir := budgetedHome(t)
	expectExit(t, dir, 0, "check", nineEther(t))
	whole, err := os.ReadFile(dir.StorePath())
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
			gt.Must(t, os.RemoveAll(dir.StorePath()))
			if content != nil {
				gt.Must(t, os.WriteFile(dir.StorePath(), content, 0o600))
			}
			for _, args := range [][]string{{"audit"}, {"check", nineEther(t)}, {"backup", filepath.Join(t.TempDir(), "backup")}, {"run"}} {
				output := expectExit(t, dir, 2, args...)
				if !namesBothWaysOut(output) || strings.Count(output, "\n") != 1 {
					t.Fatalf("%s says: %.600s", args[0], output)
				}
			}
			after, _ := os.ReadFile(dir.StorePath())
			if !bytes.Equal(after, content) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestBothWaysOutOfALostStore(t *testing.T) {
	t.Parallel()
	dir := budgetedHome(t)
	backup := filepath.Join(t.TempDir(), "backup")
	expectExit(t, dir, 0, "check", nineEther(t))
	expectExit(t, dir, 0, "backup", backup)
	// The store is sound, so neither command may replace it.
	expectExit(t, dir, 2, "reset")
	expectExit(t, dir, 2, "restore", backup)

	gt.Must(t, os.Truncate(dir.StorePath(), 9000))
	expectExit(t, dir, 1, "doctor")
	expectExit(t, dir, 0, "restore", backup)
	kept, err := filepath.Glob(filepath.Join(string(dir), "lost-*", "clearwatch.db"))
	if err != nil || len(kept) != 1 {
		t.Errorf("the damaged file was not kept: %v, %v", kept, err)
	}
	if output := expectExit(t, dir, 3, "check", nineEther(t)); !strings.Contains(output, "spend-limit") {
		t.Errorf("the backup's budget does not count: %s", output)
	}
	for _, command := range []string{"status", "doctor"} {
		output, _ := program(dir, command).CombinedOutput()
		if !bytes.Contains(output, []byte("clearwatch proceed")) {
			t.Errorf("%s does not show that requests are held: %s", command, output)
		}
	}
	// The hold cannot be lifted, as no watcher has run.
	expectExit(t, dir, 2, "proceed")

	gt.Must(t, os.Remove(dir.StorePath()))
	expectExit(t, dir, 0, "reset")
	expectExit(t, dir, 0, "check", nineEther(t))
}

func TestDamageUnderARunningDaemon(t *testing.T) {
	t.Parallel()
	dir := budgetedHome(t)
	daemon := launch(t, dir)
	defer daemon.kill()
	if !daemon.starts() {
		t.Fatal(daemon.log())
	}
	expectExit(t, dir, 0, "check", nineEther(t))

	file, err := os.OpenFile(dir.StorePath(), os.O_RDWR, 0)
	gt.Must(t, err)
	defer file.Close()
	content, err := os.ReadFile(dir.StorePath())
	gt.Must(t, err)
	for offset, changed := range freeTheBudget(content) {
		if changed != content[offset] {
			_, err := file.WriteAt([]byte{changed}, int64(offset))
			gt.Must(t, err)
		}
	}
	if output := expectExit(t, dir, 1, "audit"); !strings.Contains(output, "ledger") {
		t.Errorf("audit says: %s", output)
	}
	expectExit(t, dir, 2, "check", nineEther(t))
	expectExit(t, dir, 2, "backup", filepath.Join(t.TempDir(), "backup"))

	token, err := dir.Token(home.Operator)
	gt.Must(t, errors.Join(err, file.Truncate(0)))
	conn := &client.Conn{URL: daemon.http, Token: token}
	// The request only has to touch the store, so its answer does not matter.
	go func() { _, _ = conn.Get(t.Context(), "/v1/verdicts", nil) }()
	select {
	case <-daemon.ended:
	case <-time.After(resumeLimit):
		t.Fatal("the daemon goes on without its store")
	}
	if daemon.ProcessState.ExitCode() != 2 || !namesBothWaysOut(daemon.log()) {
		t.Errorf("the daemon ended with %s: %s", daemon.ProcessState, daemon.log())
	}
}
