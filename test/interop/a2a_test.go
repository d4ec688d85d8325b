//go:build interop

package interop

import (
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestA2AClient(t *testing.T) {
	in := install(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	daemon, url, token := in.run(t)
	type task struct {
		ID        string
		Status    struct{ State string }
		Artifacts []struct {
			Parts    []struct{ Text string }
			Metadata json.RawMessage
		}
	}
	ask := func(kind, input string) (done task) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "node", "a2a.mjs", url, token, kind, input)
		cmd.Stderr = t.Output()
		output, err := cmd.Output()
		gt.Must(t, err)
		gt.Must(t, json.Unmarshal(output, &done))
		if done.Status.State != "TASK_STATE_COMPLETED" {
			t.Fatalf("got %s", output)
		}
		return done
	}

	payee := devnet.NewAccount("payee").Address
	preview := ask("data", fmt.Sprintf(`{"sender":%q,"recipient":%q,"amount":"0.25","chainId":1337}`, devnet.Wallet.Address, payee))
	artifact := preview.Artifacts[0]
	text := artifact.Parts[0].Text
	if !strings.Contains(text, `"decision":"READY_FOR_WALLET_REVIEW"`) || !strings.Contains(text, `"value":"250000000000000000"`) {
		t.Errorf("the preview is %s", text)
	}
	check := ask("text", fmt.Sprintf(`{"to":%q,"value":"5"}`, payee))
	doc, err := proof.Open([]byte(check.Artifacts[0].Parts[0].Text), proof.Expect{})
	gt.Must(t, err)
	if !doc.Verdict.Authorises {
		t.Errorf("the verdict is %+v", doc.Verdict)
	}
	asToolResult := fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}],"_meta":%s}`, text, artifact.Metadata)
	_, err = proof.Open(asToolResult, proof.Expect{DID: doc.Proof.Meta.DID})
	gt.Must(t, err)

	gt.Must(t, daemon.Process.Signal(syscall.SIGKILL))
	// The daemon was killed, so an error is expected.
	_ = daemon.Wait()
	_, url, token = in.run(t)
	for _, before := range []task{preview, check} {
		if after := ask("task", before.ID); !reflect.DeepEqual(after, before) {
			t.Errorf("after a restart the task is %+v, not %+v", after, before)
		}
	}
}
