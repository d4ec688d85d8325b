package daemon_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestOnAClusterAHeaderNamesTheAgent(t *testing.T) {
	t.Parallel()
	owner := startSigningOwner(t, gt.StartNode(t, devnet.Options{}))
	startWorker(t, owner.workerConfig)
	trader := owner.AddAgent(t, "trader", devnet.Wallet.Address)
	outsider := owner.AddAgent(t, "outsider", friend)
	conn, err := nats.Connect(owner.url, nats.UserInfo("agent", "secret"))
	gt.Must(t, err)
	defer conn.Close()
	expect := func(header nats.Header, want string) {
		t.Helper()
		request := `{"from":"` + devnet.Wallet.Address.Hex() + `",` + payment[1:]
		reply, err := conn.RequestMsg(&nats.Msg{Subject: "clearwatch.intent", Header: header, Data: []byte(request)}, waitTimeout)
		gt.Must(t, err)
		if !strings.Contains(string(reply.Data), want) {
			t.Errorf("got %.300s, want %s", reply.Data, want)
		}
	}
	expect(nats.Header{"Authorization": {"Bearer " + trader.Token}}, `"agent":"trader"`)
	expect(nats.Header{"authorization": {"Bearer " + outsider.Token}}, "is not a wallet of the agent outsider")
	expect(nil, `"agent":"agent"`)
	owner.RevokeAgent(t, "trader")
	owner.RevokeAgent(t, "agent")
	expect(nats.Header{"Authorization": {"Bearer " + trader.Token}}, "wrong or revoked")
	expect(nil, "wrong or revoked")
}

func TestEachAgentHasItsOwnRateAndQuota(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "storage: {per_day_mib: 1}\nrate_limit: 20")
	busy := guard.AddAgent(t, "busy", devnet.Wallet.Address)
	quiet := guard.AddAgent(t, "quiet", devnet.Wallet.Address)
	large := []byte(`{"to": "` + friend.Hex() + `", "dryRun": true, "data": "0x` + strings.Repeat("00", 300<<10) + `"}`)
	useUp := func(limit string, ask func() error) {
		t.Helper()
		if !gt.Eventually(waitTimeout, func() bool { return strings.Contains(fmt.Sprint(ask()), limit) }) {
			t.Fatalf("the busy agent never reached %s", limit)
		}
		_, err := quiet.Check(t.Context(), []byte(payment))
		gt.Must(t, err)
	}
	useUp("storage.per_day_mib", func() error {
		_, err := busy.Check(t.Context(), large)
		return err
	})
	useUp("rate_limit", func() error {
		_, err := busy.Get(t.Context(), "/v1/status", nil)
		return err
	})
}

// A command with no daemon, such as mcp, owns the home. The operator's commands then reach it through the socket.
func TestAnAttachedCommandLosesItsTokenAtOnce(t *testing.T) {
	t.Parallel()
	config := localConfig(t)
	guard := gt.Start(t, config)
	attached := newGuest(t, guard.Home, config)
	attached.Role = home.Agent
	attached.Token = guard.AddAgent(t, "trader", devnet.Wallet.Address).Token
	gt.Must(t, guard.Stop())
	expectAuthorised(t, attached)

	operator := newGuest(t, guard.Home, config).Client()
	_, err := operator.Post(t.Context(), "/v1/agents/trader/revoke", nil)
	gt.Must(t, err)
	_, err = attached.Client().Check(t.Context(), []byte(payment))
	if refusal, isRefused := errors.AsType[*client.APIError](err); !isRefused || refusal.Status != http.StatusUnauthorized {
		t.Errorf("a revoked token gives %v", err)
	}

	attached.Token = ""
	gt.Must(t, os.Remove(filepath.Join(string(guard.Home), "agent.token")))
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	if _, err := attached.Client().Check(ctx, []byte(payment)); err == nil || !strings.Contains(err.Error(), "agents rotate agent") {
		t.Errorf("a deleted token gives %v", err)
	}
	_, err = operator.Post(t.Context(), "/v1/agents/agent/rotate", nil)
	gt.Must(t, err)
	expectAuthorised(t, attached)
}
