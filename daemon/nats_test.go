package daemon_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const patience = 10 * time.Second

func connect(t *testing.T, g *gt.Guard, role home.Role) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(g.NATSURL, nats.UserInfo(string(role), g.Token(t, role)), nats.NoReconnect(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	gt.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func askOverNATS(t *testing.T, conn *nats.Conn, request string) string {
	t.Helper()
	reply, err := conn.Request("clearwatch.intent", []byte(request), patience)
	gt.Must(t, err)
	return string(reply.Data)
}

func TestNATS(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	agent, subscriber := connect(t, g, home.Agent), connect(t, g, home.Subscriber)
	wallet := strings.ToLower(devnet.Wallet.Address.Hex())
	verdicts, err := subscriber.SubscribeSync("clearwatch.verdict.1337.reject." + wallet)
	gt.Must(t, err)
	alerts, err := subscriber.SubscribeSync("clearwatch.alert.critical.1337." + wallet)
	gt.Must(t, err)
	gt.Must(t, subscriber.Flush())

	if answer := askOverNATS(t, agent, `{"to": 1}`); answer != `{"error":"to: it must be a string"}` {
		t.Errorf("bad input gets %s", answer)
	}
	if answer := askOverNATS(t, agent, payment+strings.Repeat(" ", 1<<20)); !strings.Contains(answer, "1 MiB") {
		t.Errorf("an oversized request gets %s", answer)
	}
	answer := askOverNATS(t, agent, burning)
	doc, err := proof.Open([]byte(answer), proof.Expect{DID: g.DID})
	gt.Must(t, err)
	if message, err := verdicts.NextMsg(patience); err != nil || string(message.Data) != answer {
		t.Errorf("the subscriber got %v, %v", message, err)
	}
	if message, err := alerts.NextMsg(patience); err != nil || !strings.Contains(string(message.Data), doc.Verdict.ID) {
		t.Errorf("the subscriber got %v, %v", message, err)
	}
}

func TestNATSNeedsTheRightToken(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	agentToken := g.Token(t, home.Agent)
	for _, login := range []nats.Option{nats.Name("none"), nats.UserInfo("subscriber", agentToken), nats.UserInfo("daemon-stages", agentToken)} {
		if conn, err := nats.Connect(g.NATSURL, login); !errors.Is(err, nats.ErrAuthorization) {
			conn.Close()
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestStagesAreOutOfReach(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "")
	gt.ExpectNoForgery(t, g.StagesConn(), connect(t, g, home.Agent), connect(t, g, home.Subscriber), burning)
	if stored := list[verdict.Verdict](t, g, "/v1/verdicts").Items; len(stored) != 2 {
		t.Errorf("stored: %+v", stored)
	}
}

func TestDurableConsumerMissesNothing(t *testing.T) {
	t.Parallel()
	h, config := home.Home(t.TempDir()), gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	expect := func(g *gt.Guard, want ...uint64) {
		t.Helper()
		js, err := jetstream.New(connect(t, g, home.Subscriber))
		gt.Must(t, err)
		consumer, err := js.CreateOrUpdateConsumer(t.Context(), "VERDICTS", jetstream.ConsumerConfig{Durable: "reader"})
		gt.Must(t, err)
		for _, seq := range want {
			message, err := consumer.Next(jetstream.FetchMaxWait(patience))
			gt.Must(t, err)
			var v verdict.Verdict
			if gt.Must(t, json.Unmarshal(message.Data(), &v)); v.Seq != seq {
				t.Errorf("got verdict %d, want %d", v.Seq, seq)
			}
			gt.Must(t, message.DoubleAck(t.Context()))
		}
		gt.Must(t, g.Stop())
	}

	g := gt.StartIn(t, h, config)
	g.Check(t, payment)
	expect(g, 1)

	guest := newGuest(t, h, config) // which publishes nothing
	check(t, guest)
	gt.Must(t, guest.Close())
	g = gt.StartIn(t, h, config)
	g.Check(t, payment)
	expect(g, 2, 3)

	gt.Must(t, os.RemoveAll(h.NATSDir()))
	expect(gt.StartIn(t, h, config), 1, 2, 3)
}

func TestDurableConsumerMissesNoAlert(t *testing.T) {
	t.Parallel()
	h, config := home.Home(t.TempDir()), gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	expect := func(g *gt.Guard, verdictIDs ...string) {
		t.Helper()
		js, err := jetstream.New(connect(t, g, home.Subscriber))
		gt.Must(t, err)
		consumer, err := js.CreateOrUpdateConsumer(t.Context(), "ALERTS", jetstream.ConsumerConfig{Durable: "pager"})
		gt.Must(t, err)
		for _, id := range verdictIDs {
			message, err := consumer.Next(jetstream.FetchMaxWait(patience))
			gt.Must(t, err)
			if !strings.Contains(string(message.Data()), id) {
				t.Errorf("got %s, want the alert for %s", message.Data(), id)
			}
			gt.Must(t, message.DoubleAck(t.Context()))
		}
	}

	g := gt.StartIn(t, h, config)
	expect(g, g.Check(t, burning).ID)
	unread := g.Check(t, burning).ID
	gt.Must(t, g.Stop())

	guest := newGuest(t, h, config) // which publishes nothing
	sealed, err := guest.Client().Check(t.Context(), []byte(burning))
	gt.Must(t, err)
	var unpublished verdict.Verdict
	gt.Must(t, errors.Join(json.Unmarshal(sealed, &unpublished), guest.Close()))

	g = gt.StartIn(t, h, config)
	expect(g, unread, unpublished.ID, g.Check(t, burning).ID)
}
