package simulate

import (
	"fmt"
)

// maxHeldBytes bounds the memory of one run: its trace, its logs, its writes, and the EVM's memory in the calls that are open.
// A job holds two runs at a time, the first and a further one.
const maxHeldBytes = 48 << 20

// These are about how many bytes each thing takes, beside its data.
const (
	frameBytes    = 320
	logBytes      = 512
	writeBytes    = 200
	preimageBytes = 200
)

var errTooMuchMemory = fmt.Errorf("running it takes more than the limit of %d MiB of memory", maxHeldBytes>>20)

// hold counts memory that the run has taken.
func (t *tracer) hold(size int) {
	t.heldBytes += size
	if t.heldBytes > maxHeldBytes {
		t.reader.fail(errTooMuchMemory)
	} else if t.heldBytes > heavyBytes {
		t.becomeHeavy()
	}
}

func (t *tracer) becomeHeavy() {
	if t.reader.err == nil {
		t.reader.fail(t.reader.meter.becomeHeavy(t.reader.ctx))
	}
}

// suspendCaller counts the memory of the call that waits for the one being entered. Gas bounds that of the innermost.
func (t *tracer) suspendCaller() {
	size := 0
	if t.caller != nil {
		size = len(t.caller.MemoryData())
	}
	t.caller = nil
	t.suspendedBytes = append(t.suspendedBytes, size)
	t.hold(size)
}

func (t *tracer) resumeCaller() {
	last := len(t.suspendedBytes) - 1
	t.heldBytes -= t.suspendedBytes[last]
	t.suspendedBytes = t.suspendedBytes[:last]
}
