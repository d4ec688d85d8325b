package request

import (
	"encoding/json"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// ParseWatch reads an address to watch on one chain, which is found as a request's is.
func ParseWatch(input []byte, c Context) (policy.Party, error) {
	o, err := parseObject(input)
	if err != nil {
		return policy.Party{}, err
	}
	p := parser{chains: c.Chains}
	p.chain = optional(o, p.asChain, chainNames...)
	party := policy.Party{
		Address:      required(o, asAddress, "address"),
		Name:         verdict.Clean(orZero(optional(o, asString, "name")), 40),
		RequireCheck: orZero(optional(o, asBool, "requireCheck")),
	}
	o.finish()
	p.settleChain(o, c.Chain)
	party.Chains = []uint64{p.Subject.ChainID}
	return party, *o.err
}

// Members returns all of a tool's arguments, KYA-OS's included. It is as strict on syntax as every other reader.
func Members(input []byte) (members map[string]json.RawMessage, err error) {
	if _, err := parseObject(input); err != nil {
		return nil, err
	}
	err = json.Unmarshal(input, &members)
	return members, err
}

// DefaultChain returns the chain that the caller has named apart from its request, or zero.
func (c Context) DefaultChain() (uint64, error) {
	if c.Chain == "" {
		return 0, nil
	}
	id, err := chainID(c.Chain, c.Chains)
	if err != nil {
		return 0, &Error{"--chain", err}
	}
	return id, nil
}
