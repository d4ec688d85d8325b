package daemon_test

import (
	"encoding/json"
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

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func newGuest(t *testing.T, h home.Home, configText string) *daemon.Guest {
	t.Helper()
	guest := &daemon.Guest{
		Home: h, Role: home.Operator, Log: gt.Logger(t),
		Config: func() (*config.Config, error) { return config.Parse([]byte(configText)) },
	}
	t.Cleanup(func() { gt.Must(t, guest.Close()) })
	return guest
}

func check(t *testing.T, guest *daemon.Guest) {
	t.Helper()
	if sealed, err := guest.Client().Check(t.Context(), []byte(payment)); err != nil || !strings.Contains(string(sealed), `"authorises":true`) {
		t.Errorf("got %s, %v", sealed, err)
	}
}

func get[T any](t *testing.T, guest *daemon.Guest, path string) (value T) {
	t.Helper()
	answer, err := guest.Client().Get(t.Context(), path, nil)
	gt.Must(t, err)
	gt.Must(t, json.Unmarshal(answer, &value))
	return value
}

func start(t *testing.T, h home.Home, configText string) error {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	gt.Must(t, err)
	d, err := daemon.Start(t.Context(), h, cfg, gt.Logger(t))
	if err == nil {
		gt.Must(t, d.Stop())
	}
	return err
}

func TestOwnershipChangesUnderLoad(t *testing.T) {
	t.Parallel()
	configText := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	for name, folder := range map[string]string{"short path": "h", "path too long for a socket": strings.Repeat("h", 120)} {
		t.Run(name, func(t *testing.T) {
			parent, err := os.MkdirTemp("", "") //nolint:usetesting // its path would always be the long kind
			gt.Must(t, err)
			t.Cleanup(func() { gt.Must(t, os.RemoveAll(parent)) })
			h, err := home.Open(filepath.Join(parent, folder))
			gt.Must(t, err)
			first, others := newGuest(t, h, configText), []*daemon.Guest{newGuest(t, h, configText), newGuest(t, h, configText)}
			did := get[api.Status](t, first, "/v1/status").DID

			var (
				answered atomic.Uint64
				stop     atomic.Bool
				callers  sync.WaitGroup
			)
			for i := range 8 {
				callers.Go(func() {
					for !stop.Load() && !t.Failed() {
						check(t, others[i%2])
						answered.Add(1)
					}
				})
			}
			progress := func() {
				for target := answered.Load() + 20; answered.Load() < target && !t.Failed(); {
					time.Sleep(time.Millisecond)
				}
			}
			progress()
			gt.Must(t, first.Close())
			progress()
			g := gt.StartIn(t, h, configText)
			if !get[api.Status](t, others[0], "/v1/status").Daemon {
				t.Error("the daemon did not take the home over")
			}
			progress()
			gt.Must(t, g.Stop())
			progress()
			stop.Store(true)
			callers.Wait()

			if audit := get[store.Audit](t, others[0], "/v1/audit"); !audit.Valid || audit.Signer != did || audit.Verdicts != answered.Load() {
				t.Errorf("audit = %+v, after %d answers by %s", audit, answered.Load(), did)
			}
		})
	}
}

func TestStopAnswersWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	g := gt.Start(t, gt.LocalConfig(node.URL))
	agent := connect(t, g, home.Agent)
	asked := make(chan struct{}, 100)
	node.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		asked <- struct{}{}
		time.Sleep(100 * time.Millisecond)
		return false
	})
	var stopper sync.WaitGroup
	stopper.Go(func() {
		<-asked
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
	})
	if answer := askOverNATS(t, agent, payment); !strings.Contains(answer, `"authorises":true`) {
		t.Errorf("got %s", answer)
	}
	stopper.Wait()
}

func TestStartRefusals(t *testing.T) {
	t.Parallel()
	configText := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	g := gt.Start(t, configText)
	if err := start(t, g.Home, configText); !errors.Is(err, home.ErrTaken) {
		t.Errorf("a second daemon: %v", err)
	}
	gt.Must(t, g.Stop())

	for _, name := range []string{"identity.key", "agent.token", "subscriber.token", "operator.token", "clearwatch.db"} {
		if info, err := os.Stat(filepath.Join(string(g.Home), name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	gt.Must(t, err)
	defer taken.Close()
	for key, prefix := range map[string]string{"set listen": "listen: ", "set nats.listen": `listen: "`} {
		clash := strings.Replace(configText, prefix+"127.0.0.1:0", prefix+taken.Addr().String(), 1)
		if err := start(t, g.Home, clash); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("a port in use: %v, want advice to %s", err, key)
		}
	}
	gt.Must(t, start(t, g.Home, configText)) // the failures left nothing locked

	gt.Must(t, os.Remove(filepath.Join(string(g.Home), "identity.key")))
	if err := start(t, g.Home, configText); err == nil || !strings.Contains(err.Error(), "identity.key is missing") {
		t.Errorf("a lost key: %v", err)
	}
}
