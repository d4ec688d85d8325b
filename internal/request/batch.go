package request

import (
	"maps"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// readCalls reads an EIP-5792 batch. Whether it is atomic changes nothing here,
// as it is judged on all its calls succeeding.
func (p *parser) readCalls(batch *object) {
	batch.take("version")
	batch.take("id")
	batch.take("atomicRequired")
	p.Subject.Kind = verdict.Batch
	p.Subject.Calls = objectList(batch, "calls", p.readBatchCall)
	refuseCapabilities(batch)
	if count := len(p.Subject.Calls); count == 0 || count > MaxCalls {
		batch.failf("calls", "there are %d, and the limit is 1 to %d", count, MaxCalls)
	}
}

func (p *parser) readBatchCall(entry *object) verdict.BatchCall {
	p.readChainAndSender(entry)
	refuseCapabilities(entry)
	call := readCall(entry)
	checkTarget(entry, call)
	return call
}

// refuseCapabilities fails the input if it has an extension, since one can add a payment of its own.
func refuseCapabilities(obj *object) {
	if !obj.has("capabilities") {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(obj.child("capabilities").members)) {
		obj.failf("capabilities."+fieldName(name), "it is not supported; ask about the user operation that the wallet makes of the batch")
	}
}
