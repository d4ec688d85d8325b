package pipeline

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// handler does a stage's part of a job, and passes the job on.
type handler func(env envelope, data []byte) error

// handlerOf returns nil for a stage that this process does not run.
func (p *Pipeline) handlerOf(stage string) handler {
	switch {
	case stage == job.Verify && p.Verify != nil:
		return p.chainHandler(job.Verify, p.Verify, job.Decode)
	case stage == job.Decode && p.Decode != nil:
		return p.chainHandler(job.Decode, p.Decode, job.Simulate)
	case stage == job.Simulate && p.Simulate != nil:
		return p.chainHandler(job.Simulate, p.Simulate, job.Sign)
	case stage == job.Sign && p.Sign != nil:
		return p.handleSign
	}
	return nil
}

// chainHandler returns the handler of one of the stages that read the chain.
func (p *Pipeline) chainHandler(stage string, run func(context.Context, *job.Job) error, nextStage string) handler {
	return func(env envelope, data []byte) error {
		if p.SyncWithOwner != nil {
			p.SyncWithOwner(p.lifetime, env.Fingerprints)
		}
		if err := p.checkMayWork(stage, env); err != nil {
			return err
		}
		j, err := unmarshal(data)
		if err != nil {
			return err
		}

		began := time.Now()
		ctx, cancel := context.WithTimeout(p.lifetime, env.TimeLeft)
		defer cancel()
		if !j.IsDenial() {
			err = p.runStage(stage, func() error { return run(ctx, j) })
		}
		if err != nil {
			j.Failures = append(j.Failures, job.Failure{Stage: stage, Cause: err.Error()})
		} else {
			j.Done = append(j.Done, stage)
		}
		env.TimeLeft -= time.Since(began)

		// A stop is no finding, and the fingerprints may have changed under the stage.
		if err := p.checkMayWork(stage, env); err != nil {
			return err
		}
		data, err = marshal(j)
		if err != nil {
			return err
		}
		return p.enqueue(p.lifetime, queueOf(nextStage, j), env, data)
	}
}

// checkMayWork fails if the pipeline is stopping, or this process does not have the job's fingerprints.
func (p *Pipeline) checkMayWork(stage string, env envelope) error {
	return errors.Join(p.lifetime.Err(), p.checkFingerprints(stage, env.Fingerprints))
}

// runStage turns a panic into an error: one hostile request must not take the guard down.
// Stages start their goroutines with conc, which brings a panic back to here.
func (p *Pipeline) runStage(stage string, run func() error) (err error) {
	if p.Observe != nil {
		began := time.Now()
		defer func() { p.Observe(stage, time.Since(began), err) }()
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.Log.Error("stage crashed", "stage", stage, "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("an internal error stopped it")
		}
	}()
	return run()
}
