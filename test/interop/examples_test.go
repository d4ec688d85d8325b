//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// installExamples returns a copy of the examples, with the very packages that they ask for.
func installExamples(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, path := range append(must(filepath.Glob("../../examples/*.mjs")), "../../examples/package.json") {
		gt.Must(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), must(os.ReadFile(path)), 0o600))
	}
	gt.Must(t, os.Symlink(must(filepath.Abs("node_modules")), filepath.Join(dir, "node_modules")))
	var theirs, ours struct{ Dependencies map[string]string }
	gt.Must(t, json.Unmarshal(must(os.ReadFile("../../examples/package.json")), &theirs))
	gt.Must(t, json.Unmarshal(must(os.ReadFile("package.json")), &ours))
	for name, version := range theirs.Dependencies {
		if ours.Dependencies[name] != version {
			t.Errorf("the examples ask for %s %s, and are tested with %q", name, version, ours.Dependencies[name])
		}
	}
	return dir
}

func TestExampleAgent(t *testing.T) {
	dir := installExamples(t)
	node := startAnvil(t)
	guard := gt.Start(t, gt.LocalConfig(node.url))
	foreign := gt.Start(t, gt.LocalConfig(node.url))
	send := func(url, to string, nodeFlags ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "node", append(nodeFlags, "agent.mjs", to, "1")...)
		cmd.Dir = dir
		cmd.Env = []string{
			"CLEARWATCH_URL=" + url, "CLEARWATCH_TOKEN=" + guard.Token(t, home.Agent), "CLEARWATCH_DID=" + guard.DID,
			"RPC_URL=" + node.url, "PRIVATE_KEY=" + hexutil.Encode(crypto.FromECDSA(devnet.Wallet.Key)),
		}
		output, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	// between stands between the agent and a guard, and replaces some text in the request and in the verdict.
	between := func(g *gt.Guard, inRequest, inVerdict *strings.Replacer) string {
		client := g.Client(t, home.Agent)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, readErr := io.ReadAll(r.Body)
			sealed, err := client.Check(r.Context(), []byte(inRequest.Replace(string(request))))
			if err := errors.Join(readErr, err); err != nil {
				t.Error(err)
			}
			_, _ = inVerdict.WriteString(w, string(sealed))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	var (
		replace = strings.NewReplacer
		nobody  = "0x" + strings.Repeat("0", 40)
		payee   = strings.ToLower(friend.Hex())
		nonce   = node.cast("nonce", wallet, "--block", "pending")
	)
	for name, tc := range map[string]struct {
		url, to, want string
		nodeFlags     []string
	}{
		"rejected": {url: guard.URL, to: nobody, want: "does not authorise it (reject)"},
		"dry run":  {url: between(guard, replace("{", `{"dryRun":true,`), replace()), to: payee, want: "does not authorise it (safe)"},
		"foreign":  {url: between(foreign, replace(), replace()), to: payee, want: "not signed by the pinned guard"},
		"tampered": {
			url:  between(guard, replace(), replace(`"authorises":false`, `"authorises":true`)),
			to:   nobody,
			want: "changed after it was signed",
		},
		"mismatched": {
			// In the serialised transaction, the byte 88 opens the value that follows the recipient.
			url:  between(guard, replace(nobody[2:]+"88", payee[2:]+"88"), replace()),
			to:   nobody,
			want: "for another transaction",
		},
		"expired": {
			url:       guard.URL,
			to:        payee,
			want:      "has expired",
			nodeFlags: []string{"--import", "data:text/javascript,const now=Date.now;Date.now=()=>now()+301e3"},
		},
	} {
		if output, err := send(tc.url, tc.to, tc.nodeFlags...); err == nil || !strings.Contains(output, tc.want) {
			t.Errorf("%s: %v: %s", name, err, output)
		}
	}
	if node.cast("nonce", wallet, "--block", "pending") != nonce {
		t.Fatal("something was sent")
	}

	hash, err := send(guard.URL, payee)
	if err != nil {
		t.Fatalf("%v: %s", err, hash)
	}
	node.cast("receipt", hash)
	if node.number("balance", friend).Cmp(ether(1)) != 0 {
		t.Error("the friend was not paid")
	}
}

func TestExampleSubscriber(t *testing.T) {
	dir := installExamples(t)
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
		return "Skipped message 3: the verdict is not signed by the pinned guard"
	})
}
