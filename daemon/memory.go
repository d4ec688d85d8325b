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
	// That is enough for over a hundred verdicts on new blocks, so that fewer than one in a hundred meets the collector.
	busyHeadroom = 96 << 20
	// quietSeconds is how long a process must not have been busy before it hands its spare memory back.
	quietSeconds = 5
	// releaseEverySeconds is how often it does so again while it stays quiet. The watchers' garbage would otherwise double the heap.
	releaseEverySeconds = 30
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
	var allocatedBefore uint64
	quietFor := 0
	tick := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		allocated, live := heapBytes()
		// The start does not count as busy: what it keeps would be scattered among more garbage, and hold more pages.
		isBusy := allocatedBefore > 0 && allocated-allocatedBefore > busyBytes
		allocatedBefore = allocated
		quietFor++
		if isBusy {
			quietFor = 0
			debug.SetGCPercent(max(defaultGCPercent, int(100*busyHeadroom/max(live, 1<<20))))
		} else if quietFor%releaseEverySeconds == quietSeconds {
			debug.SetGCPercent(defaultGCPercent)
			debug.FreeOSMemory()
		}
	}
}

// heapBytes returns how much the process has allocated since it began, and how much was in use at the last collection.
func heapBytes() (allocated, live uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}
