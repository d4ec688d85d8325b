//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// installSubscriber returns a copy of the example, with the very packages that it asks for.
func installSubscriber(t *testing.T) (dir string) {
	t.Helper()
	dir = newNodeProject(t, "@nats-io")
	gt.Must(t, os.WriteFile(filepath.Join(dir, "subscriber.mjs"), must(os.ReadFile("../../examples/subscriber.mjs")), 0o600))
	var theirs, ours struct{ Dependencies map[string]string }
	gt.Must(t, json.Unmarshal(must(os.ReadFile("../../examples/package.json")), &theirs))
	gt.Must(t, json.Unmarshal(must(os.ReadFile("package.json")), &ours))
	ours.Dependencies["@clearwatch/client"] = "file:../client/typescript"
	for name, version := range theirs.Dependencies {
		if ours.Dependencies[name] != version {
			t.Errorf("the example asks for %s %s, and is tested with %q", name, version, ours.Dependencies[name])
		}
	}
	return dir
}

func TestExampleSubscriber(t *testing.T) {
	dir := installSubscriber(t)
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	guard := gt.Start(t, config)
	// follow runs the subscriber until it has printed a line that starts as wanted, and returns all that it printed.
	follow := func(did string, last func() string) (lines []string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "node", "subscriber.mjs")
		cmd.Dir = dir
		cmd.Env = []string{"NATS_URL=" + guard.NATSURL, "CLEARWATCH_TOKEN=" + guard.Token(t, home.Subscriber), "CLEARWATCH_DID=" + did}
		output := must(cmd.StdoutPipe())
		cmd.Stderr = cmd.Stdout
		gt.Must(t, cmd.Start())
		killer := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		defer func() {
			killer.Reset(0)
			_ = cmd.Wait()
		}()
		want := []byte(last())
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines = append(lines, scanner.Text())
			if bytes.HasPrefix(scanner.Bytes(), want) {
				return lines
			}
		}
		t.Fatalf("no %s in %q", want, lines)
		return nil
	}
	line := func(v *verdict.Verdict) string { return v.ID + " " + string(v.Decision) + " " + v.Summary }

	missed := guard.Check(t, gt.Tx{Value: ether(1)})
	lines := follow(guard.DID, func() string { return line(guard.Check(t, gt.Tx{To: friend, Value: ether(1)})) })
	if !slices.Contains(lines, line(missed)) {
		t.Errorf("the verdict from before its start is not in %q", lines)
	}
	follow(gt.Start(t, config).DID, func() string {
		guard.Check(t, gt.Tx{To: friend})
		return "Skipped message 3: clearwatch: the verdict is not signed by the pinned DID"
	})
}
