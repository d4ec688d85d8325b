package daemon_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const waitTimeout = 10 * time.Second

var (
	friend        = devnet.NewAccount("friend").Address
	payment       = fmt.Sprintf(`{"to": %q, "value": "1"}`, friend)
	paymentToZero = `{"to": "0x0000000000000000000000000000000000000000", "value": "1"}`
)

// eventually asks until it is told of no problem, and fails the test with the last one if that takes too long.
func eventually(t *testing.T, timeout time.Duration, problem func() error) {
	t.Helper()
	var err error
	gt.Eventually(timeout, func() bool {
		err = problem()
		return err == nil
	})
	gt.Must(t, err)
}

func parseConfig(t *testing.T, configText string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	return cfg
}

// localConfig starts a node, and returns a config that guards its wallet.
func localConfig(t *testing.T) string {
	t.Helper()
	return gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
}

func startGuard(t *testing.T, moreConfig string) *gt.Guard {
	t.Helper()
	return gt.Start(t, localConfig(t)+moreConfig)
}

// send makes a request with the agent's token. Headers come as name and value, in turn.
func send(t *testing.T, guard *gt.Guard, route, body string, headers ...string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, guard.URL+path, strings.NewReader(body))
	gt.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+guard.Token(t, home.Agent))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	gt.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gt.Must(t, err)
	return response.StatusCode, string(answer)
}

func list[T any](t *testing.T, guard *gt.Guard, path string) (page verdict.Page[T]) {
	t.Helper()
	status, body := send(t, guard, "GET "+path, "")
	if status != http.StatusOK {
		t.Fatalf("%s: %d %s", path, status, body)
	}
	gt.Must(t, json.Unmarshal([]byte(body), &page))
	return page
}

func startAndStop(t *testing.T, h home.Home, configText string) error {
	t.Helper()
	d, err := daemon.Start(t.Context(), h, parseConfig(t, configText), gt.Logger(t))
	if err == nil {
		gt.Must(t, d.Stop())
	}
	return err
}

func newGuest(t *testing.T, h home.Home, configText string) *daemon.LocalClient {
	t.Helper()
	cfg := parseConfig(t, configText)
	guest := &daemon.LocalClient{
		Home:   h,
		Role:   home.Operator,
		Log:    gt.Logger(t),
		Config: func() (*config.Config, error) { return cfg, nil },
	}
	t.Cleanup(func() { gt.Must(t, guest.Close()) })
	return guest
}

func expectAuthorised(t *testing.T, guest *daemon.LocalClient) {
	t.Helper()
	sealed, err := guest.Client().Check(t.Context(), []byte(payment))
	if err != nil || !strings.Contains(string(sealed), `"authorises":true`) {
		t.Errorf("got %s, %v", sealed, err)
	}
}

func connect(t *testing.T, guard *gt.Guard, role home.Role) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(guard.NATSURL, nats.UserInfo(string(role), guard.Token(t, role)), nats.NoReconnect(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	gt.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func askOverNATS(t *testing.T, conn *nats.Conn, request string) string {
	t.Helper()
	reply, err := conn.Request("clearwatch.intent", []byte(request), waitTimeout)
	gt.Must(t, err)
	return string(reply.Data)
}
