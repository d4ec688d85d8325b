package daemon

import (
	"context"
	"sync"
)

// startNotifier delivers alerts until stop. Only the daemon does: a command leaves them in the log.
func (e *engine) startNotifier(ctx context.Context) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { e.notifier.Run(life) })
	e.onStopDo(func() {
		cancel()
		running.Wait()
	})
}
