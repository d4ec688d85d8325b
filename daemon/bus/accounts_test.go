package bus

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

// The users and subjects in these tests are those of the section on NATS in the manual's page on interfaces.

// wasRefused reports whether the server has refused anything that a connection has sent so far.
func wasRefused(t *testing.T, conn *nats.Conn) bool {
	t.Helper()
	// The server answers in order, so a refusal has arrived by the time that the flush returns.
	must(t, conn.Flush())
	return errors.Is(conn.LastError(), nats.ErrPermissionViolation)
}

func TestAUsersPasswordIsItsOwnToken(t *testing.T) {
	b := startBus(t, t.TempDir())
	logIn(t, b, "agent")
	logIn(t, b, "subscriber")
	for name, login := range map[string]nats.Option{
		"no login":                            nats.UserInfo("", ""),
		"the agent with no password":          nats.UserInfo("agent", ""),
		"the agent with the other token":      nats.UserInfo("agent", subscriberToken),
		"the subscriber with the other token": nats.UserInfo("subscriber", agentToken),
	} {
		conn, err := nats.Connect(b.Address(), login)
		if !errors.Is(err, nats.ErrAuthorization) {
			conn.Close()
			t.Errorf("%s gets %v, want a refusal", name, err)
		}
	}
}

func TestWhoMayPublish(t *testing.T) {
	b := startBus(t, t.TempDir())
	for _, tc := range []struct {
		user      string
		subject   string
		isAllowed bool
	}{
		{user: "agent", subject: "clearwatch.intent", isAllowed: true},
		{user: "agent", subject: "clearwatch.verdict.1.safe.unknown"},
		{user: "agent", subject: "stage.sign.asked"},
		{user: "agent", subject: "login.another"},
		{user: "agent", subject: "_INBOX.of-another-agent"},
		{user: "subscriber", subject: "$JS.API.STREAM.INFO.VERDICTS", isAllowed: true},
		{user: "subscriber", subject: "$JS.API.CONSUMER.CREATE.VERDICTS.reader", isAllowed: true},
		{user: "subscriber", subject: "clearwatch.intent"},
		{user: "subscriber", subject: "clearwatch.verdict.1.safe.unknown"},
		{user: "subscriber", subject: "clearwatch.alert.info.1.unknown"},
		{user: "subscriber", subject: "_R_.clearwatch.verdict.1.safe.unknown"},
		{user: "subscriber", subject: "$JS.API.STREAM.CREATE.OTHER"},
		{user: "subscriber", subject: "$JS.API.STREAM.UPDATE.VERDICTS"},
		{user: "subscriber", subject: "$JS.API.STREAM.DELETE.VERDICTS"},
		{user: "subscriber", subject: "$JS.API.STREAM.PURGE.VERDICTS"},
		{user: "subscriber", subject: "$JS.API.STREAM.MSG.DELETE.VERDICTS"},
	} {
		conn := logIn(t, b, tc.user)
		must(t, conn.Publish(tc.subject, nil))
		if wasRefused(t, conn) == tc.isAllowed {
			t.Errorf("the %s publishes on %s: got %v, want allowed = %t", tc.user, tc.subject, conn.LastError(), tc.isAllowed)
		}
	}
}

func TestWhoMaySubscribe(t *testing.T) {
	b := startBus(t, t.TempDir())
	for _, tc := range []struct {
		user      string
		subject   string
		isAllowed bool
	}{
		{user: "agent", subject: "_INBOX.mine", isAllowed: true},
		{user: "agent", subject: "clearwatch.intent"},
		{user: "agent", subject: "clearwatch.verdict.>"},
		{user: "agent", subject: "stage.>"},
		{user: "subscriber", subject: "clearwatch.verdict.>", isAllowed: true},
		{user: "subscriber", subject: "clearwatch.alert.>", isAllowed: true},
		{user: "subscriber", subject: "stage.>"},
	} {
		conn := logIn(t, b, tc.user)
		subscribe(t, conn, tc.subject)
		if wasRefused(t, conn) == tc.isAllowed {
			t.Errorf("the %s subscribes to %s: got %v, want allowed = %t", tc.user, tc.subject, conn.LastError(), tc.isAllowed)
		}
	}
}

func TestTheDaemonRepliesOnlyToTheAgentsAccount(t *testing.T) {
	b := startBus(t, t.TempDir())
	requests := subscribe(t, b.Intents, b.IntentsSubject())
	agent := logIn(t, b, "agent")
	replies := subscribe(t, agent, "_INBOX.mine")

	must(t, agent.PublishRequest("clearwatch.intent", "_INBOX.mine", nil))
	must(t, nextMessage(t, requests).Respond([]byte("the verdict")))
	if reply := nextMessage(t, replies); string(reply.Data) != "the verdict" {
		t.Errorf("the agent gets %q", reply.Data)
	}

	must(t, agent.PublishRequest("clearwatch.intent", "login.another", nil))
	if reply := nextMessage(t, requests).Reply; !strings.HasPrefix(reply, "_R_.") {
		t.Errorf("an agent has the daemon reply on %s, in the daemon's own account", reply)
	}
}

func TestSubjectsDoNotCrossAccounts(t *testing.T) {
	b := startBus(t, t.TempDir())
	subscribe(t, b.Stages, "clearwatch.intent")
	subscribe(t, logIn(t, b, "subscriber"), "clearwatch.intent")
	if _, err := logIn(t, b, "agent").Request("clearwatch.intent", nil, waitTimeout); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("an agent's request reaches the stages or a subscriber: %v", err)
	}

	subscribe(t, b.Stages, "$JS.ACK.anything")
	if _, err := logIn(t, b, "subscriber").Request("$JS.ACK.anything", nil, waitTimeout); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("a subscriber's request reaches the stages: %v", err)
	}
}

func TestACommandsServerOpensNoPort(t *testing.T) {
	b, err := Start(Options{Dir: t.TempDir(), Log: discardLog})
	must(t, err)
	defer b.Stop()
	if address := b.server.Addr(); address != nil {
		t.Errorf("it listens on %s", address)
	}
}
