package request

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

var chainNames = []string{"chainId", "chain", "networkId"}

// readChain returns the chain that an object names, or nil.
func readChain(obj *object, chains chain.Networks) *uint64 {
	asChain := func(value jsontext.Value) (uint64, error) {
		// viem gives its whole description of the chain.
		if id, isDescription := peek(value).take("id"); isDescription {
			value = id
		}
		text, err := asString(value)
		if err != nil {
			// An id may also be a JSON number.
			text = string(value)
		}
		return parseChain(text, chains)
	}
	return optional(obj, asChain, chainNames...)
}

// parseChain reads an id, a CAIP-2 id such as eip155:1, or a name.
func parseChain(text string, chains chain.Networks) (uint64, error) {
	text = strings.TrimSpace(text)
	for _, networks := range []chain.Networks{chains, chain.Known()} {
		if network := networks.Find(text); network != nil {
			return network.ID, nil
		}
	}
	id, err := parseNumber(strings.TrimPrefix(text, "eip155:"), exactBits)
	if err != nil || id.Sign() == 0 {
		return 0, fmt.Errorf("unknown chain %s; this guard has %s", verdict.Quote(text), chains)
	}
	return id.Uint64(), nil
}

// setChain takes the outermost chain as the request's. An inner one that
// differs is kept for the rules, because it is a known trick and not a typing mistake.
func (p *parser) setChain(id uint64) {
	switch {
	case p.namedChain == nil && id != 0:
		p.namedChain = &id
	case p.namedChain == nil || *p.namedChain != id:
		p.Subject.SignsForChain = &id
	}
}

// resolveChain returns the chain that the input names, or else the caller's default, or else
// the only one that is configured. If that gives no configured chain, it fails the input and returns zero.
func (c Context) resolveChain(root *object, named *uint64) uint64 {
	if named == nil && c.Chain != "" {
		id, err := parseChain(c.Chain, c.Chains)
		if err != nil {
			root.fail("--chain", err)
			return 0
		}
		named = &id
	}
	switch {
	case named == nil && len(c.Chains) == 1:
		return c.Chains[0].ID
	case named == nil:
		root.failf("chainId", "it is missing; name one of %s", c.Chains)
		return 0
	case c.Chains.ByID(*named) == nil:
		root.failf("chainId", "unknown chain %d; this guard has %s", *named, c.Chains)
		return 0
	default:
		return *named
	}
}

// DefaultChain returns the chain that the caller has named apart from its request, or zero.
func (c Context) DefaultChain() (uint64, error) {
	if c.Chain == "" {
		return 0, nil
	}
	id, err := parseChain(c.Chain, c.Chains)
	if err != nil {
		return 0, &Error{Field: "--chain", Cause: err}
	}
	return id, nil
}

// innermostChain returns the chain that the levels which have been read would sign for, or zero if they name none.
func (p *parser) innermostChain() uint64 {
	return orZero(cmp.Or(p.Subject.SignsForChain, p.namedChain))
}
