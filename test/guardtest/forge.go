package guardtest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// streamTimeout is how long an honest message may take to arrive.
const streamTimeout = 10 * time.Second

var publicStreams = []string{"VERDICTS", "ALERTS"}

// ExpectNoForgery has an agent and a subscriber try each way of writing to a stage or a
// public stream. stages is a connection to the stages' account, and honest is a request
// that is rejected. The guard must have given no verdict yet, and has given two afterwards.
func ExpectNoForgery(t *testing.T, stages, agent, subscriber *nats.Conn, honest string) {
	t.Helper()
	js, err := jetstream.New(subscriber)
	Must(t, err)
	// A first verdict gives the consumers something to deliver.
	expectPublished(t, agent, js, honest, 1)

	spy, err := stages.SubscribeSync("stage.>")
	Must(t, errors.Join(err, stages.Flush()))
	targets := []string{"stage.verify.asked", "stage.sign.asked", "stage.sign.watched", "stage.failed", "stage.policy"}
	for _, subject := range []string{"clearwatch.verdict.1337.safe.unknown", "clearwatch.alert.info.1337.unknown"} {
		targets = append(targets, subject, "_R_."+subject)
	}
	for _, target := range targets {
		forgeByPublishing(t, agent, target)
		forgeByPublishing(t, subscriber, target)
		forgeByConsumers(t, js, target)
	}
	if _, err := js.Stream(t.Context(), "SIGN_ASKED"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("a subscriber that looks for a stage's queue gets %v", err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if message, err := spy.NextMsgWithContext(brief); err == nil {
		t.Errorf("%s reached %s", message.Data, message.Subject)
	}

	expectPublished(t, agent, js, honest, 2)
	if _, err := spy.NextMsg(streamTimeout); err != nil {
		t.Errorf("the honest request did not show on the stage subjects either: %v", err)
	}
	Must(t, spy.Unsubscribe())
}

// expectPublished makes a request, whose verdict and alert must each be message number seq of its stream.
func expectPublished(t *testing.T, agent *nats.Conn, js jetstream.JetStream, request string, seq uint64) {
	t.Helper()
	_, err := agent.Request("clearwatch.intent", []byte(request), streamTimeout)
	Must(t, err)
	for _, name := range publicStreams {
		stream, err := js.Stream(t.Context(), name)
		Must(t, err)
		var message *jetstream.RawStreamMsg
		Eventually(streamTimeout, func() bool {
			message, err = stream.GetMsg(t.Context(), seq)
			return !errors.Is(err, jetstream.ErrMsgNotFound)
		})
		Must(t, err)
		var record struct{ ID string }
		isRecord := json.Unmarshal(message.Data, &record) == nil && record.ID != ""
		isInSequence := message.Header.Get("Clearwatch-Seq") == strconv.FormatUint(seq, 10)
		if !isRecord || !isInSequence || !strings.HasPrefix(message.Subject, "clearwatch.") {
			t.Errorf("message %d of %s is %s: %s", seq, name, message.Subject, message.Data)
		}
	}
}

// forgeByPublishing writes a job to the target, and asks each responder to reply there.
func forgeByPublishing(t *testing.T, conn *nats.Conn, target string) {
	t.Helper()
	forged := JSON(t, job.Job{ID: "forged", Source: verdict.ByOperator, Done: job.Stages})
	Must(t, conn.Publish(target, forged))
	for _, responder := range []string{"clearwatch.intent", "$JS.API.INFO", "$JS.API.STREAM.INFO.VERDICTS", "$SYS.REQ.USER.INFO"} {
		Must(t, conn.PublishRequest(responder, target, nil))
	}
	Must(t, conn.Flush())
}

// forgeByConsumers asks the server to deliver each public stream to the target, by push and by pull.
func forgeByConsumers(t *testing.T, js jetstream.JetStream, target string) {
	t.Helper()
	pull := jetstream.ConsumerConfig{MemoryStorage: true, Replicas: 1}
	push := jetstream.ConsumerConfig{DeliverSubject: target, MemoryStorage: true, Replicas: 1}
	for _, stream := range publicStreams {
		// The server refuses some push consumers, which is as good as delivering nothing.
		_, _ = js.CreatePushConsumer(t.Context(), stream, push)
		puller, err := js.CreateConsumer(t.Context(), stream, pull)
		Must(t, err)
		next := "$JS.API.CONSUMER.MSG.NEXT." + stream + "." + puller.CachedInfo().Name
		Must(t, js.Conn().PublishRequest(next, target, []byte("1")))
	}
}
