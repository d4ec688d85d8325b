package daemon_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestNATS(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	agent := connect(t, guard, home.Agent)
	subscriber := connect(t, guard, home.Subscriber)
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
	answer := askOverNATS(t, agent, paymentToZero)
	doc, err := proof.Open([]byte(answer), proof.Expect{DID: guard.DID})
	gt.Must(t, err)
	if message, err := verdicts.NextMsg(waitTimeout); err != nil || string(message.Data) != answer {
		t.Errorf("the subscriber got %v, %v", message, err)
	}
	if message, err := alerts.NextMsg(waitTimeout); err != nil || !strings.Contains(string(message.Data), doc.Verdict.ID) {
		t.Errorf("the subscriber got %v, %v", message, err)
	}
}

func TestNATSNeedsTheRightToken(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	agentToken := guard.Token(t, home.Agent)
	logins := []nats.Option{nats.Name("none"), nats.UserInfo("subscriber", agentToken), nats.UserInfo("daemon-stages", agentToken)}
	for _, login := range logins {
		if conn, err := nats.Connect(guard.NATSURL, login); !errors.Is(err, nats.ErrAuthorization) {
			conn.Close()
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestStagesAreOutOfReach(t *testing.T) {
	t.Parallel()
	guard := startGuard(t, "")
	gt.ExpectNoForgery(t, guard.StagesConn(), connect(t, guard, home.Agent), connect(t, guard, home.Subscriber), paymentToZero)
	if stored := list[verdict.Verdict](t, guard, "/v1/verdicts").Items; len(stored) != 2 {
		t.Errorf("stored: %+v", stored)
	}
}

func TestDurableConsumerMissesNothing(t *testing.T) {
	t.Parallel()
	h := home.Home(t.TempDir())
	config := localConfig(t)
	expect := func(guard *gt.Guard, want ...uint64) {
		t.Helper()
		js, err := jetstream.New(connect(t, guard, home.Subscriber))
		gt.Must(t, err)
		consumer, err := js.CreateOrUpdateConsumer(t.Context(), "VERDICTS", jetstream.ConsumerConfig{Durable: "reader"})
		gt.Must(t, err)
		for _, seq := range want {
			message, err := consumer.Next(jetstream.FetchMaxWait(waitTimeout))
			gt.Must(t, err)
			var v verdict.Verdict
			gt.Must(t, json.Unmarshal(message.Data(), &v))
			if v.Seq != seq {
				t.Errorf("got verdict %d, want %d", v.Seq, seq)
			}
			gt.Must(t, message.DoubleAck(t.Context()))
		}
		gt.Must(t, guard.Stop())
	}

	guard := gt.StartIn(t, h, config)
	guard.Check(t, payment)
	expect(guard, 1)

	// A command publishes nothing.
	guest := newGuest(t, h, config)
	expectAuthorised(t, guest)
	gt.Must(t, guest.Close())
	guard = gt.StartIn(t, h, config)
	guard.Check(t, payment)
	expect(guard, 2, 3)

	gt.Must(t, os.RemoveAll(h.NATSDir()))
	expect(gt.StartIn(t, h, config), 1, 2, 3)
}

func TestDurableConsumerMissesNoAlert(t *testing.T) {
	t.Parallel()
	h := home.Home(t.TempDir())
	config := localConfig(t)
	expect := func(guard *gt.Guard, verdictIDs ...string) {
		t.Helper()
		js, err := jetstream.New(connect(t, guard, home.Subscriber))
		gt.Must(t, err)
		consumer, err := js.CreateOrUpdateConsumer(t.Context(), "ALERTS", jetstream.ConsumerConfig{Durable: "pager"})
		gt.Must(t, err)
		for _, id := range verdictIDs {
			message, err := consumer.Next(jetstream.FetchMaxWait(waitTimeout))
			gt.Must(t, err)
			if !strings.Contains(string(message.Data()), id) {
				t.Errorf("got %s, want the alert for %s", message.Data(), id)
			}
			gt.Must(t, message.DoubleAck(t.Context()))
		}
	}

	guard := gt.StartIn(t, h, config)
	expect(guard, guard.Check(t, paymentToZero).ID)
	unread := guard.Check(t, paymentToZero).ID
	gt.Must(t, guard.Stop())

	// A command publishes nothing.
	guest := newGuest(t, h, config)
	sealed, err := guest.Client().Check(t.Context(), []byte(paymentToZero))
	gt.Must(t, err)
	var unpublished verdict.Verdict
	gt.Must(t, errors.Join(json.Unmarshal(sealed, &unpublished), guest.Close()))

	guard = gt.StartIn(t, h, config)
	expect(guard, unread, unpublished.ID, guard.Check(t, paymentToZero).ID)
}
