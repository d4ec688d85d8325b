package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

type stage = func(context.Context, *job.Job) error

// rig is a NATS server on which several pipelines stand for several processes.
type rig struct {
	*testing.T
	js     jetstream.JetStream
	signed atomic.Int32
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	b, err := bus.Start(bus.Options{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	gt.Must(t, err)
	t.Cleanup(b.Stop)
	js, err := jetstream.New(b.Stages)
	gt.Must(t, err)
	return &rig{T: t, js: js}
}

func (r *rig) start(options pipeline.Options) *pipeline.Pipeline {
	options.JetStream = r.js
	options.Log = slog.New(slog.DiscardHandler)
	p, err := pipeline.Start(r.Context(), options)
	gt.Must(r, err)
	r.Cleanup(p.Stop)
	return p
}

func idle(context.Context, *job.Job) error { return nil }

// echo is a sign stage whose verdict is the job that it is given.
func echo(j *job.Job) (json.RawMessage, error) { return json.Marshal(j) }

// owner leaves decode to workers. Its verdict is the job, as sign was given it.
func (r *rig) owner() *pipeline.Pipeline {
	return r.start(pipeline.Options{Verify: idle, Simulate: idle, Sign: func(j *job.Job) (json.RawMessage, error) {
		r.signed.Add(1)
		return json.Marshal(j)
	}})
}

// judge gives up long before the pipeline would.
func (r *rig) judge(p *pipeline.Pipeline, id string, source verdict.Source) (job.Job, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 12*time.Second)
	defer cancel()
	sealed, err := p.Judge(ctx, &job.Job{ID: id, Source: source, Request: verdict.Request{DryRun: true}})
	if err != nil {
		return job.Job{}, err
	}
	var signed job.Job
	err = json.Unmarshal(sealed, &signed)
	return signed, err
}

func (r *rig) expect(p *pipeline.Pipeline, id, wantErr string) job.Job {
	r.Helper()
	signed, err := r.judge(p, id, verdict.Intent)
	if (err == nil) != (wantErr == "") || !strings.Contains(fmt.Sprint(err), wantErr) || len(signed.Failures) > 0 {
		r.Errorf("%s: got %v, %v, want the error %q", id, signed.Failures, err, wantErr)
	}
	return signed
}

// stalling is a stage that says when it has a job, and keeps it until it is stopped.
func stalling() (stage, <-chan struct{}) {
	taken := make(chan struct{}, 1000)
	return func(ctx context.Context, _ *job.Job) error {
		taken <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	}, taken
}

func TestAWorkerCannotChangeWhatWasAsked(t *testing.T) {
	r := newRig(t)
	changes := map[string]func(*job.Job){
		"id":         func(j *job.Job) { j.ID = "another" },
		"source":     func(j *job.Job) { j.Source = verdict.ByOperator },
		"dry run":    func(j *job.Job) { j.DryRun = false },
		"subject":    func(j *job.Job) { j.Subject.ChainID++ },
		"settlement": func(j *job.Job) { j.Settles = &job.Settlement{VerdictID: "open", Approve: true} },
	}
	owner := r.owner()
	r.start(pipeline.Options{Decode: func(_ context.Context, current *job.Job) error {
		if change := changes[current.ID]; change != nil {
			change(current)
		}
		current.Sent = new(job.Sent)
		current.Rechecks = "another"
		return nil
	}})
	for id := range changes {
		r.expect(owner, id, "another request than it was given")
	}
	signed := r.expect(owner, "the rest", "")
	if signed.Sent != nil || signed.Rechecks != "" || r.signed.Load() != 1 {
		t.Errorf("%d were signed, the last as %+v", r.signed.Load(), signed)
	}
}

func TestOnlyAnAwaitedJobIsSigned(t *testing.T) {
	r := newRig(t)
	owner := r.owner()
	r.start(pipeline.Options{Decode: idle})
	spy, err := r.js.Conn().SubscribeSync("stage.sign.asked")
	gt.Must(t, err)
	r.expect(owner, "honest", "")
	genuine, err := spy.NextMsg(time.Second)
	gt.Must(t, err)
	for _, header := range []nats.Header{genuine.Header, nil, {"Clearwatch-Slip": {`{"Ticket": "honest"}`}}} {
		_, err := r.js.PublishMsg(t.Context(), &nats.Msg{Subject: genuine.Subject, Data: genuine.Data, Header: header})
		gt.Must(t, err)
	}
	r.expect(owner, "honest", "")
	if r.signed.Load() != 2 {
		t.Errorf("%d were signed", r.signed.Load())
	}
}

func TestAWorkersFailureReachesTheCaller(t *testing.T) {
	r := newRig(t)
	owner := r.owner()
	r.start(pipeline.Options{Decode: func(_ context.Context, j *job.Job) error {
		j.Summary = strings.Repeat("x", pipeline.MaxJobBytes)
		return nil
	}})
	_, err := r.judge(owner, "large", verdict.Intent)
	if !errors.Is(err, pipeline.ErrUnavailable) || !errors.Is(err, pipeline.ErrUnjudgeable) {
		t.Errorf("got %v", err)
	}
}

func TestAStageWithNoWorker(t *testing.T) {
	r := newRig(t)
	owner := r.owner()
	r.expect(owner, "early", "no worker runs decode")
	r.start(pipeline.Options{Decode: idle})
	deadline := time.Now().Add(10 * time.Second)
	for owner.CheckWorkers() != nil && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	r.expect(owner, "late", "")
}

func TestAStoppedWorkerHandsItsJobBack(t *testing.T) {
	r := newRig(t)
	decode, taken := stalling()
	owner := r.owner()
	first := r.start(pipeline.Options{Decode: decode})
	var caller sync.WaitGroup
	caller.Go(func() { r.expect(owner, "job", "") })
	<-taken
	r.start(pipeline.Options{Decode: idle})
	first.Stop()
	caller.Wait()
}

func TestASlowStageKeepsItsJob(t *testing.T) {
	r := newRig(t)
	var runs atomic.Int32
	r.start(pipeline.Options{Decode: func(context.Context, *job.Job) error {
		runs.Add(1)
		// This is longer than a silent worker is given.
		time.Sleep(4 * time.Second)
		return nil
	}})
	r.expect(r.owner(), "job", "")
	if runs.Load() != 1 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

func TestQueuesThatVanishComeBack(t *testing.T) {
	r := newRig(t)
	owner := r.owner()
	decode, taken := stalling()
	var stalls atomic.Bool
	r.start(pipeline.Options{Decode: func(ctx context.Context, j *job.Job) error {
		if stalls.Swap(false) {
			return decode(ctx, j)
		}
		return nil
	}})
	for id, remove := range map[string]func() error{
		"streams": func() error {
			return errors.Join(r.js.DeleteStream(t.Context(), "DECODE_ASKED"), r.js.DeleteStream(t.Context(), "SIGN_ASKED"))
		},
		"consumer": func() error { return r.js.DeleteConsumer(t.Context(), "DECODE_ASKED", "decode") },
	} {
		stalls.Store(true)
		var caller sync.WaitGroup
		caller.Go(func() { r.expect(owner, id, "") })
		<-taken
		gt.Must(t, remove())
		caller.Wait()
	}
	if r.signed.Load() != 2 {
		t.Errorf("%d were signed", r.signed.Load())
	}
}

func TestAJobStartsAgainWhenTheBasisChanges(t *testing.T) {
	r := newRig(t)
	var owners, workers atomic.Value
	owners.Store("old")
	workers.Store("")
	fingerprints := func(policy *atomic.Value) func() pipeline.Fingerprints {
		return func() pipeline.Fingerprints { return pipeline.Fingerprints{Policy: policy.Load().(string)} }
	}
	r.start(pipeline.Options{
		Fingerprints:  fingerprints(&workers),
		SyncWithOwner: func(_ context.Context, b pipeline.Fingerprints) { workers.Store(b.Policy) },
		Decode:        idle,
		Verify:        idle,
		Simulate: func(_ context.Context, j *job.Job) error {
			j.Summary = workers.Load().(string)
			owners.Store("new")
			return nil
		},
	})
	owner := r.start(pipeline.Options{Fingerprints: fingerprints(&owners), Sign: echo})
	if signed := r.expect(owner, "job", ""); signed.Summary != "new" {
		t.Errorf("what was signed was found under the %s policy", signed.Summary)
	}
}

func TestAJobStartsAgainAfterAReloadJustBeforeItsCommit(t *testing.T) {
	r := newRig(t)
	var policy atomic.Value
	policy.Store("old")
	owner := r.start(pipeline.Options{
		Verify: idle, Decode: idle, Simulate: idle,
		Fingerprints: func() pipeline.Fingerprints { return pipeline.Fingerprints{Policy: policy.Load().(string)} },
		Sign: func(j *job.Job) (json.RawMessage, error) {
			policy.Store("new")
			if j.PolicyHash != "new" {
				return nil, pipeline.ErrReloaded
			}
			return json.Marshal(j)
		},
	})
	r.expect(owner, "job", "")
}

func TestAFullLaneLeavesRoomInTheOther(t *testing.T) {
	r := newRig(t)
	owner := r.start(pipeline.Options{Sign: func(*job.Job) (json.RawMessage, error) { return []byte("{}"), nil }})
	for range 10_000 {
		gt.Must(t, r.js.Conn().Publish("stage.verify.watched", nil))
	}
	if _, err := r.judge(owner, "event", verdict.FromBlock); !strings.Contains(fmt.Sprint(err), "the verify queue is full") {
		t.Errorf("got %v", err)
	}
	_, err := r.js.Publish(t.Context(), "stage.verify.asked", nil)
	gt.Must(t, err)
}

func TestWatchedJobsWaitForANodeSideBySide(t *testing.T) {
	r := newRig(t)
	decode, taken := stalling()
	owner := r.owner()
	r.start(pipeline.Options{Decode: decode})
	const jobs = 100
	for i := range jobs {
		go func() { _, _ = r.judge(owner, fmt.Sprint(i), verdict.FromBlock) }()
	}
	for i := range jobs {
		select {
		case <-taken:
		case <-time.After(10 * time.Second):
			t.Fatalf("only %d were under way at once", i)
		}
	}
}

func TestSignIsToldOfUnansweredRequestsButNotOfWatchedJobs(t *testing.T) {
	r := newRig(t)
	stall, taken := stalling()
	decode := func(ctx context.Context, j *job.Job) error {
		if j.ID == "last" {
			return nil
		}
		return stall(ctx, j)
	}
	count := func(j *job.Job) (json.RawMessage, error) { return json.Marshal(j.Unanswered) }
	owner := r.start(pipeline.Options{Verify: idle, Decode: decode, Simulate: idle, Sign: count})
	for i, source := range []verdict.Source{verdict.Intent, verdict.Intent, verdict.FromBlock} {
		go func() { _, _ = r.judge(owner, fmt.Sprint(i), source) }()
		<-taken
	}
	got, err := owner.Judge(t.Context(), &job.Job{ID: "last", Source: verdict.Intent})
	if string(got) != "3" {
		t.Errorf("got %s, %v, want 3", got, err)
	}
}

// Asking again would not help, so a watcher must raise an alert and go on.
func TestAJobThatCannotBeReadBackIsUnjudgeable(t *testing.T) {
	r := newRig(t)
	owner := r.owner()
	r.start(pipeline.Options{Decode: func(_ context.Context, j *job.Job) error {
		// The keys of this entry are written as null, which the reader refuses.
		j.Subject.Tx = &verdict.Tx{AccessList: types.AccessList{{}}}
		if j.ID == "unwritable" {
			j.Subject.TypedData = []byte("{")
		}
		return nil
	}})
	for _, id := range []string{"unreadable", "unwritable"} {
		if _, err := r.judge(owner, id, verdict.FromBlock); !errors.Is(err, pipeline.ErrUnjudgeable) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}
