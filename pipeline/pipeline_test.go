package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Whichever stage breaks, and however, the caller gets findings or an error.
func TestBrokenStages(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	b, err := bus.Start(bus.Options{Dir: t.TempDir(), Log: quiet})
	gt.Must(t, err)
	defer b.Stop()
	js, err := jetstream.New(b.Stages)
	gt.Must(t, err)

	stage := func(name string) func(context.Context, *job.Job) error {
		return func(_ context.Context, j *job.Job) error {
			switch j.ID {
			case name + " panics":
				panic("boom")
			case name + " fails":
				return errors.New("no luck")
			case name + " overflows":
				j.Summary = strings.Repeat("x", pipeline.MaxJobBytes)
			}
			return nil
		}
	}
	p, err := pipeline.Start(t.Context(), pipeline.Options{
		JetStream: js, Log: quiet, Verify: stage("verify"), Decode: stage("decode"), Simulate: stage("simulate"),
		Sign: func(j *job.Job) (json.RawMessage, error) {
			if err := stage("sign")(t.Context(), j); err != nil {
				return nil, err
			}
			facts := job.Facts{Job: j, Network: chain.Known()[0], Policy: new(policy.Policy)}
			return json.Marshal(rules.Apply(rules.Input{Facts: facts}))
		},
	})
	gt.Must(t, err)
	defer p.Stop()

	for id, want := range map[string]string{
		"verify panics":    "In verify: an internal error",
		"decode fails":     "In decode: no luck",
		"simulate panics":  "In simulate: an internal error",
		"nothing was run":  "did not pass through every stage",
		"decode overflows": "could not give a verdict: the findings on this request exceed the limit",
		"sign panics":      "could not give a verdict: an internal error",
		"sign fails":       "could not give a verdict: no luck",
	} {
		subject := verdict.Subject{Kind: verdict.Transaction, From: &chain.QuerySender, Tx: new(verdict.Tx)}
		j := &job.Job{ID: id, Request: verdict.Request{Subject: subject}}
		findings, err := p.Judge(t.Context(), j)
		if errors.Is(err, pipeline.ErrUnavailable) {
			findings = []byte(err.Error())
		}
		if !strings.Contains(string(findings), want) {
			t.Errorf("%s: got %s, %v, want %q", id, findings, err, want)
		}
	}
}
