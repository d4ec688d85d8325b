package metadata

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// Library finds the descriptor for a call or a message. Where several bind the
// same thing, the most precise wins, and then the first given. It is safe to
// share.
type Library struct {
	descriptors []*Descriptor
	contracts   map[Deployment][]*Descriptor
	messages    map[string][]*Format // by encoded type
	factories   []*Descriptor
}

// NewLibrary indexes descriptors. Those that bind nothing are left out.
func NewLibrary(descriptors ...*Descriptor) *Library {
	library := &Library{contracts: map[Deployment][]*Descriptor{}, messages: map[string][]*Format{}}
	mostPreciseFirst := slices.SortedStableFunc(slices.Values(descriptors), func(a, b *Descriptor) int {
		return cmp.Compare(b.precision(), a.precision())
	})
	for _, descriptor := range mostPreciseFirst {
		if descriptor.isBound() && len(descriptor.Formats) > 0 {
			library.add(descriptor)
		}
	}
	return library
}

func (l *Library) add(descriptor *Descriptor) {
	l.descriptors = append(l.descriptors, descriptor)
	if descriptor.Formats[0].Function == nil {
		for _, f := range descriptor.Formats {
			l.messages[f.EncodedType] = append(l.messages[f.EncodedType], f)
		}
		return
	}
	for _, deployment := range descriptor.Deployments {
		l.contracts[deployment] = append(l.contracts[deployment], descriptor)
	}
	if descriptor.factory != nil {
		l.factories = append(l.factories, descriptor)
	}
}

// Len counts the descriptors.
func (l *Library) Len() int { return len(l.descriptors) }

// Descriptors returns them all. The caller must not change the slice.
func (l *Library) Descriptors() []*Descriptor { return l.descriptors }

// Contract returns the descriptors of a contract's functions, best first.
func (l *Library) Contract(chainID uint64, address common.Address) []*Descriptor {
	return l.contracts[Deployment{ChainID: chainID, Address: address}]
}

// Call returns the format of a function of a contract, or nil. For a proxy, ask
// about its implementation as well.
func (l *Library) Call(chainID uint64, address common.Address, selector [4]byte) *Format {
	for _, d := range l.Contract(chainID, address) {
		if f := d.Function(selector); f != nil {
			return f
		}
	}
	return nil
}

// Message returns the format of a message to be signed on a chain, or nil. The
// type must match exactly, and so must all that the descriptor says of the
// domain. See [DomainChain] for domains without a chainId.
func (l *Library) Message(chainID uint64, data *abi.TypedData) *Format {
	var contract *common.Address
	if named, ok := data.VerifyingContract(); ok {
		contract = &named
	}
	return cmp.Or(l.Messages(chainID, data, contract)...)
}

// Messages returns all such formats, best first. The contract is the verifying
// one, or the implementation that the caller knows to be behind it.
func (l *Library) Messages(chainID uint64, data *abi.TypedData, contract *common.Address) (formats []*Format) {
	for _, f := range l.messages[data.EncodedType] {
		if f.Descriptor.fitsDomain(chainID, data, contract) {
			formats = append(formats, f)
		}
	}
	return formats
}

// Factories returns the formats of a function that would apply to a contract if
// a factory deployed it. None may be used until [Factory.Deployed] says so.
func (l *Library) Factories(chainID uint64, selector [4]byte) (candidates []Factory) {
	for _, descriptor := range l.factories {
		candidate := Factory{Format: descriptor.Function(selector), Event: descriptor.factory.event}
		for _, deployment := range descriptor.factory.deployments {
			if deployment.ChainID == chainID {
				candidate.Addresses = append(candidate.Addresses, deployment.Address)
			}
		}
		if candidate.Format != nil && candidate.Addresses != nil {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}
