package daemon_test

import (
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func get[T any](t *testing.T, guest *daemon.LocalClient, path string) (value T) {
	t.Helper()
	answer, err := guest.Client().Get(t.Context(), path, nil)
	gt.Must(t, err)
	gt.Must(t, json.Unmarshal(answer, &value))
	return value
}

func TestOwnershipChangesUnderLoad(t *testing.T) {
	t.Parallel()
	configText := localConfig(t)
	for name, folder := range map[string]string{"short path": "h", "path too long for a socket": strings.Repeat("h", 120)} {
		t.Run(name, func(t *testing.T) {
			parent, err := os.MkdirTemp("", "") //nolint:usetesting // The path of t.TempDir would always be too long for a socket.
			gt.Must(t, err)
			t.Cleanup(func() { gt.Must(t, os.RemoveAll(parent)) })
			h, err := home.Open(filepath.Join(parent, folder))
			gt.Must(t, err)
			changeOwnersUnderLoad(t, h, configText)
		})
	}
}

// changeOwnersUnderLoad passes a home from one command to another, to a daemon and back, while eight callers keep asking.
func changeOwnersUnderLoad(t *testing.T, h home.Home, configText string) {
	first := newGuest(t, h, configText)
	others := []*daemon.LocalClient{newGuest(t, h, configText), newGuest(t, h, configText)}
	did := get[api.Status](t, first, "/v1/status").DID

	var (
		answered atomic.Uint64
		stop     atomic.Bool
		callers  sync.WaitGroup
	)
	for i := range 8 {
		callers.Go(func() {
			for !stop.Load() && !t.Failed() {
				expectAuthorised(t, others[i%2])
				answered.Add(1)
			}
		})
	}
	awaitMoreAnswers := func() {
		target := answered.Load() + 20
		for answered.Load() < target && !t.Failed() {
			time.Sleep(time.Millisecond)
		}
	}
	awaitMoreAnswers()
	gt.Must(t, first.Close())
	awaitMoreAnswers()
	guard := gt.StartIn(t, h, configText)
	if !get[api.Status](t, others[0], "/v1/status").Daemon {
		t.Error("the daemon did not take the home over")
	}
	awaitMoreAnswers()
	gt.Must(t, guard.Stop())
	awaitMoreAnswers()
	stop.Store(true)
	callers.Wait()

	audit := get[store.Audit](t, others[0], "/v1/audit")
	if !audit.Valid || audit.Signer != did || audit.Verdicts != answered.Load() {
		t.Errorf("audit = %+v, after %d answers by %s", audit, answered.Load(), did)
	}
}

func TestStopAnswersWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	guard := gt.Start(t, gt.LocalConfig(node.URL))
	agent := connect(t, guard, home.Agent)

	// The node holds its answers, so that the request stays under way.
	asked := make(chan struct{})
	noteAsked := sync.OnceFunc(func() { close(asked) })
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	node.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		noteAsked()
		<-held
		return false
	})
	inbox, err := agent.SubscribeSync(agent.NewInbox())
	gt.Must(t, err)
	gt.Must(t, agent.PublishRequest("clearwatch.intent", inbox.Subject, []byte(payment)))
	gt.Must(t, agent.Flush())
	<-asked

	stopped := make(chan error, 1)
	go func() { stopped <- guard.Stop() }()
	eventually(t, waitTimeout, func() error {
		_, err := agent.Request("clearwatch.intent", []byte("not a request"), time.Second)
		if !errors.Is(err, nats.ErrNoResponders) {
			return errors.New("the daemon still takes new requests")
		}
		return nil
	})
	release()

	answer, err := inbox.NextMsg(waitTimeout)
	gt.Must(t, err)
	if !strings.Contains(string(answer.Data), `"authorises":true`) {
		t.Errorf("got %s", answer.Data)
	}
	gt.Must(t, <-stopped)
}

func TestStartRefusals(t *testing.T) {
	t.Parallel()
	configText := localConfig(t)
	guard := gt.Start(t, configText)
	if err := startAndStop(t, guard.Home, configText); !errors.Is(err, home.ErrTaken) {
		t.Errorf("a second daemon: %v", err)
	}
	gt.Must(t, guard.Stop())

	for _, name := range []string{"identity.key", "agent.token", "subscriber.token", "operator.token", "clearwatch.db"} {
		if info, err := os.Stat(filepath.Join(string(guard.Home), name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	gt.Must(t, err)
	defer taken.Close()
	for key, prefix := range map[string]string{"set listen": "listen: ", "set nats.listen": `listen: "`} {
		clash := strings.Replace(configText, prefix+"127.0.0.1:0", prefix+taken.Addr().String(), 1)
		if err := startAndStop(t, guard.Home, clash); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("a port in use: %v, want advice to %s", err, key)
		}
	}
	// The failures must have left nothing locked.
	gt.Must(t, startAndStop(t, guard.Home, configText))

	gt.Must(t, os.Remove(filepath.Join(string(guard.Home), "identity.key")))
	if err := startAndStop(t, guard.Home, configText); err == nil || !strings.Contains(err.Error(), "identity.key is missing") {
		t.Errorf("a lost key: %v", err)
	}
}
