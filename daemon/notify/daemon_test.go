package notify_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// sendToZero has a request rejected, and returns the id of the verdict, which its alert names.
func sendToZero(t *testing.T, conn *client.Conn) string {
	t.Helper()
	sealed, err := conn.Check(t.Context(), []byte(`{"to": "0x0000000000000000000000000000000000000000", "value": "1"}`))
	gt.Must(t, err)
	var v verdict.Verdict
	gt.Must(t, json.Unmarshal(sealed, &v))
	return v.ID
}

func targets(t *testing.T, conn *client.Conn) []notify.Status {
	t.Helper()
	answer, err := conn.Get(t.Context(), "/v1/status", nil)
	gt.Must(t, err)
	if strings.Contains(string(answer), secretPart) {
		t.Errorf("part of a URL shows in %s", answer)
	}
	var status api.Status
	gt.Must(t, json.Unmarshal(answer, &status))
	return status.Notify
}

func TestDaemonDeliversItsBacklog(t *testing.T) {
	t.Parallel()
	h := home.Home(t.TempDir())
	node := gt.StartNode(t, devnet.Options{})
	configWith := func(services ...*service) string {
		var text strings.Builder
		text.WriteString(gt.LocalConfig(node.URL) + "notify:\n")
		for _, s := range services {
			fmt.Fprintf(&text, "  - %s\n", s.item())
		}
		return text.String()
	}
	byCommand := func(configText string) string {
		cfg := parseConfig(t, configText)
		loadConfig := func() (*config.Config, error) { return cfg, nil }
		guest := &daemon.LocalClient{Home: h, Role: home.Agent, Log: gt.Logger(t), Config: loadConfig}
		defer func() { gt.Must(t, guest.Close()) }()
		return sendToZero(t, guest.Client())
	}
	var all []*service
	for _, kind := range kinds {
		all = append(all, startService(t, kind))
	}
	hook := all[0]
	slack := all[1]
	discord := all[2]
	telegram := all[3]

	// This alert is raised before there is any target, so no target is owed it.
	byCommand(configWith())
	ids := []string{byCommand(configWith(hook, slack, discord))}
	if tries, _ := hook.seen(); len(tries) > 0 {
		t.Error("a command delivered an alert")
	}

	slack.fail(always(answer{status: 500, body: "rollup_error"}))
	guard := gt.StartIn(t, h, configWith(hook, slack, discord))
	client := guard.Client(t, home.Agent)
	ids = append(ids, sendToZero(t, client))
	hook.expect(t, ids...)
	discord.expect(t, ids...)
	eventually(t, "a failure", func() bool { return targets(t, client)[1].Error != "" })
	if got := targets(t, client)[1]; got.Key != "notify[1]" || got.Behind != 2 || got.Error != `it answered HTTP 500: "rollup_error"` {
		t.Errorf("status = %+v", got)
	}
	gt.Must(t, guard.Stop())

	slack.fail(nil)
	ids = append(ids, byCommand(configWith(hook, slack, discord)))
	guard = gt.StartIn(t, h, configWith(telegram, discord, slack, hook))
	ids = append(ids, sendToZero(t, guard.Client(t, home.Agent)))
	for _, s := range all[:3] {
		s.expect(t, ids...)
	}
	telegram.expect(t, ids[3])

	gt.Must(t, guard.Stop())
	stored, err := os.ReadFile(h.StorePath())
	gt.Must(t, err)
	if strings.Contains(string(stored), secretPart) {
		t.Error("part of a URL is in the store")
	}
}
