//go:build interop

package interop

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// binary is clearwatch, built as it is shipped.
var binary string

func TestMain(m *testing.M) {
	// These are defaults, so -rapid.seed=0 -rapid.checks=100 searches further.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "6")); err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "interop-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "clearwatch")
	build := exec.Command("go", "build", "-o", dir, "../../cmd/clearwatch", "../../cmd/clearwatch-signer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// installation is a home with a config file.
type installation struct {
	home home.Home
	// program is empty unless the daemon is another build.
	program string
}

func install(t testing.TB, config string) installation {
	t.Helper()
	dir := t.TempDir()
	gt.WriteConfig(t, filepath.Join(dir, "clearwatch.yaml"), config)
	return installation{home: home.Home(dir)}
}

func (in installation) command(t testing.TB, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = []string{"CLEARWATCH_HOME=" + string(in.home)}
	cmd.Stderr = t.Output()
	return cmd
}

// run starts the daemon, and returns it with its URL and the agent's token.
func (in installation) run(t testing.TB) (daemon *exec.Cmd, url, token string) {
	t.Helper()
	daemon = in.command(t, cmp.Or(in.program, binary), "run")
	url = regexp.MustCompile(`http://\S+`).FindString(awaitLine(t, daemon, "is running"))
	token, err := in.home.Token(home.Agent)
	gt.Must(t, err)
	return daemon, url, token
}

// check runs clearwatch check, and holds its exit status to the decision.
func (in installation) check(t *testing.T, request any) (v *verdict.Verdict) {
	t.Helper()
	cmd := in.command(t, binary, "check", "--json")
	cmd.Stdin = strings.NewReader(string(gt.JSON(t, request)))
	output, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		gt.Must(t, err)
	}
	gt.Must(t, json.Unmarshal(output, &v))
	exitCodes := map[verdict.Decision]int{verdict.Safe: 0, verdict.Reject: 1, verdict.Review: 3}
	if cmd.ProcessState.ExitCode() != exitCodes[v.Decision] {
		t.Errorf("%s exits with %d", v.Decision, cmd.ProcessState.ExitCode())
	}
	return v
}

// agent is a running mcp-client.mjs.
type agent struct {
	cmd     *exec.Cmd
	calls   io.WriteCloser
	answers *json.Decoder
}

func (in installation) agent(t *testing.T, args ...string) agent {
	t.Helper()
	cmd := in.command(t, "node", append([]string{"mcp-client.mjs"}, args...)...)
	calls, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	gt.Must(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	return agent{cmd, calls, json.NewDecoder(answers)}
}

func (a agent) call(t *testing.T, tool string, arguments, answer any) {
	t.Helper()
	_, err := fmt.Fprintf(a.calls, `{"name":%q,"arguments":%s}`+"\n", tool, gt.JSON(t, arguments))
	gt.Must(t, errors.Join(err, a.answers.Decode(answer)))
}

// check asks for a verdict, and then for its full text.
func (a agent) check(t *testing.T, request any) (v *verdict.Verdict) {
	t.Helper()
	var judged struct {
		VerdictID, Error string
		Decision         verdict.Decision
	}
	a.call(t, "clear_sign_payload", request, &judged)
	if judged.Error != "" {
		t.Fatal(judged.Error)
	}
	a.call(t, "get_verdict", map[string]string{"id": judged.VerdictID}, &v)
	if v.Decision != judged.Decision {
		t.Errorf("the tool says %s, and the verdict %s", judged.Decision, v.Decision)
	}
	return v
}

func (a agent) quit(t *testing.T) {
	t.Helper()
	gt.Must(t, errors.Join(a.calls.Close(), a.cmd.Wait()))
}
