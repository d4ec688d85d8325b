package protocols

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// optional gives a protocol the name by which a wallet's config can choose it.
func optional(name string, p protocol.Protocol) protocol.Protocol {
	p.Name = name
	p.Contracts = slices.Clone(p.Contracts)
	for i := range p.Contracts {
		p.Contracts[i].Protocol = name
	}
	return p
}

// Names returns the names of the protocols that a wallet can choose from, in order.
func Names() []string {
	var names []string
	for _, p := range all {
		if p.Name != "" {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}
