package request

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// readCalls reads an EIP-5792 batch. Whether it is atomic changes nothing here,
// as it is judged on all its calls succeeding.
func (p *parser) readCalls(batch *object) {
	batch.drop("version", "id", "atomicRequired", "forceAtomic")
	ofBatch := p.readCapabilities(batch)
	var options []verdict.CallOptions
	calls := callList(batch, "calls", func(entry *object) verdict.BatchCall {
		p.readChainAndSender(entry)
		ofCall := p.readCapabilities(entry)
		suffix := slices.Concat(ofCall.suffix, ofBatch.suffix)
		call := readCall(entry)
		checkTarget(entry, call)
		call.Data = withSuffix(entry, call, suffix)
		own := verdict.CallOptions{SuffixLength: len(suffix)}
		if gas := cmp.Or(ofCall.gas, ofBatch.gas); gas != nil {
			own.Gas = &gas.limit
			own.IsGasOptional = gas.isOptional
		}
		options = append(options, own)
		return call
	})
	p.setBatch(calls, options)
}

// callList reads a member that is an array of calls, in whatever form. It reads none of a list that is too long.
func callList[T any](obj *object, name string, read func(*object) T) []T {
	items := obj.list(name)
	if len(items) == 0 || len(items) > MaxCalls {
		obj.failf(name, "there are %d, and the limit is 1 to %d", len(items), MaxCalls)
		return nil
	}
	return objectsOf(obj, name, items, read)
}

// setBatch makes calls the subject. It keeps their options only if there are any.
func (p *parser) setBatch(calls []verdict.BatchCall, options []verdict.CallOptions) {
	p.Subject.Kind = verdict.Batch
	p.Subject.Calls = calls
	if slices.ContainsFunc(options, func(one verdict.CallOptions) bool { return one != verdict.CallOptions{} }) {
		p.Subject.CallOptions = options
	}
}
