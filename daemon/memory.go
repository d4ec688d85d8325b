package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// busyBytes is what a process must allocate in a second to count as busy. That is about ten verdicts.
	busyBytes = 4 << 20
	// busyHeadroom is how much garbage a busy process may gather between two collections.
	busyHeadroom = 64 << 20
	// quietSeconds is how long a process must not have been busy before it hands its spare memory back.
	quietSeconds = 5
	// defaultGCPercent is Go's own setting.
	defaultGCPercent = 100
)

// PaceCollector runs until ctx ends. The heap is small, so Go would collect it many times a second under load.
// This trades some memory for that time while the process is busy, and returns the memory afterwards.
// It does nothing if GOGC is set.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocatedBefore uint64
	quietFor := 0
	for tick := time.Tick(time.Second); ; {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		live := max(samples[1].Value.Uint64(), 1<<20)
		quietFor++
		if allocated-allocatedBefore > busyBytes {
			quietFor = 0
			debug.SetGCPercent(max(defaultGCPercent, int(100*busyHeadroom/live)))
		} else if quietFor == quietSeconds {
			debug.SetGCPercent(defaultGCPercent)
			debug.FreeOSMemory()
		}
		allocatedBefore = allocated
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
