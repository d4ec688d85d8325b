package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// onStop adds a step to stop, which runs them last to first.
func (e *engine) onStop(step func() error) {
	e.stopSteps = append(e.stopSteps, step)
}

// onStopDo is onStop for a step that cannot fail.
func (e *engine) onStopDo(step func()) {
	e.onStop(func() error {
		step()
		return nil
	})
}

// runUntilStop gives each task a goroutine, and a context that ends at stop.
func (e *engine) runUntilStop(ctx context.Context, tasks ...func(context.Context)) {
	taskCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(taskCtx) })
	}
	e.onStopDo(func() {
		cancel()
		running.Wait()
	})
}

// stop runs every step, also after one has failed. A second call does nothing.
func (e *engine) stop() error {
	if e.closing != nil && e.stopSteps != nil {
		close(e.closing)
	}
	var err error
	for _, step := range slices.Backward(e.stopSteps) {
		err = errors.Join(err, step())
	}
	e.stopSteps = nil
	return err
}
