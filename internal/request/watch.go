package request

import (
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxWatchName is the most characters of a watched address's name that are kept.
const maxWatchName = 40

// ParseWatch reads an address to watch on one chain, which is found as a request's is.
func ParseWatch(input []byte, context Context) (policy.Party, error) {
	obj, err := parseObject(input)
	if err != nil {
		return policy.Party{}, err
	}
	namedChain := readChain(obj, context.Chains)
	party := policy.Party{
		Address:      required(obj, asAddress, "address"),
		Name:         verdict.Clean(orZero(optional(obj, asString, "name")), maxWatchName),
		RequireCheck: orZero(optional(obj, asBool, "requireCheck")),
	}
	obj.finish()
	party.Chains = []uint64{context.resolveChain(obj, namedChain)}
	return party, obj.err()
}
