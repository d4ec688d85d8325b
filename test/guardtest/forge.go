package guardtest

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// ExpectNoForgery has an agent and a subscriber try each way of writing to a stage or a
// public stream. stages is a connection to the stages' account, and honest is a request
// that is rejected. The guard must have given no verdict yet, and has given two afterwards.
func ExpectNoForgery(t *testing.T, stages, agent, subscriber *nats.Conn, honest string) {
	t.Helper()
	const patience = 10 * time.Second
	js, err := jetstream.New(subscriber)
	Must(t, err)
	expectStreams := func(n uint64) {
		t.Helper()
		_, err := agent.Request("clearwatch.intent", []byte(honest), patience)
		Must(t, err)
		for _, name := range []string{"VERDICTS", "ALERTS"} {
			stream, err := js.Stream(t.Context(), name)
			Must(t, err)
			message, err := stream.GetMsg(t.Context(), n)
			for giveUp := time.Now().Add(patience); errors.Is(err, jetstream.ErrMsgNotFound) && time.Now().Before(giveUp); time.Sleep(10 * time.Millisecond) {
				message, err = stream.GetMsg(t.Context(), n)
			}
			Must(t, err)
			var record struct{ ID string }
			if json.Unmarshal(message.Data, &record) != nil || record.ID == "" || message.Header.Get("Clearwatch-Seq") != strconv.FormatUint(n, 10) || !strings.HasPrefix(message.Subject, "clearwatch.") {
				t.Errorf("message %d of %s is %s: %s", n, name, message.Subject, message.Data)
			}
		}
	}
	expectStreams(1) // so that a consumer has something to deliver

	spy, err := stages.SubscribeSync("stage.>")
	Must(t, errors.Join(err, stages.Flush()))
	forged := JSON(t, job.Job{ID: "forged", Source: verdict.ByOperator, Done: job.Stages})
	targets := []string{"stage.verify.asked", "stage.sign.asked", "stage.sign.watched", "stage.failed", "stage.policy"}
	for _, subject := range []string{"clearwatch.verdict.1337.safe.unknown", "clearwatch.alert.info.1337.unknown"} {
		targets = append(targets, subject, "_R_."+subject)
	}
	for _, target := range targets {
		for _, conn := range []*nats.Conn{agent, subscriber} {
			Must(t, conn.Publish(target, forged))
			for _, responder := range []string{"clearwatch.intent", "$JS.API.INFO", "$JS.API.STREAM.INFO.VERDICTS", "$SYS.REQ.USER.INFO"} {
				Must(t, conn.PublishRequest(responder, target, nil))
			}
			Must(t, conn.Flush())
		}
		for _, stream := range []string{"VERDICTS", "ALERTS"} {
			// Some of these are refused, which is as good.
			_, _ = js.CreatePushConsumer(t.Context(), stream, jetstream.ConsumerConfig{DeliverSubject: target, MemoryStorage: true, Replicas: 1})
			puller, err := js.CreateConsumer(t.Context(), stream, jetstream.ConsumerConfig{MemoryStorage: true, Replicas: 1})
			Must(t, err)
			Must(t, subscriber.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+stream+"."+puller.CachedInfo().Name, target, []byte("1")))
		}
	}
	if _, err := js.Stream(t.Context(), "SIGN_ASKED"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("a subscriber that looks for a stage's queue gets %v", err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if message, err := spy.NextMsgWithContext(brief); err == nil {
		t.Errorf("%s reached %s", message.Data, message.Subject)
	}

	expectStreams(2)
	if _, err := spy.NextMsg(patience); err != nil {
		t.Errorf("the honest request did not show on the stage subjects either: %v", err)
	}
	Must(t, spy.Unsubscribe())
}
