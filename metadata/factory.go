package metadata

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// factory is a descriptor's claim on whatever some contracts deploy.
type factory struct {
	deployments []Deployment
	event       *abi.Function
}

func (c *compiler) factory(spec *node) *factory {
	if spec == nil {
		return nil
	}
	event, err := abi.ParseFunction(spec.get("deployEvent").text())
	if err != nil {
		c.fail("the factory's deployEvent: %w", err)
	}
	return &factory{deployments: c.deployments(spec.get("deployments")), event: event}
}

// Factory is a format that applies to a contract only once a log shows that one
// of these factories deployed it.
type Factory struct {
	Format    *Format
	Addresses []common.Address // on the chain that was asked about
	Event     *abi.Function
}

// Topic is the first topic of the deploy event's logs.
func (f Factory) Topic() common.Hash { return crypto.Keccak256Hash([]byte(f.Event.Signature)) }

// HasSeveralAddresses reports whether the deploy event has more addresses than the new contract's.
func (f Factory) HasSeveralAddresses() bool {
	addresses := 0
	for _, parameter := range f.Event.Inputs.Members {
		if parameter.Type.Kind == abi.Address {
			addresses++
		}
	}
	return addresses > 1
}

// Deployed reports whether a log is one of the factories' deploy events, with
// the contract among its addresses. The standard cannot say which of them is
// the new contract, so a pool's event vouches for the pool's tokens too.
func (f Factory) Deployed(log *types.Log, contract common.Address) bool {
	if log.Removed || !slices.Contains(f.Addresses, log.Address) || len(log.Topics) == 0 || log.Topics[0] != f.Topic() {
		return false
	}
	parameters := f.Event.Inputs.Members
	topics := log.Topics[1:]
	data := log.Data
	// A signature need not mark what is indexed. Then the first parameters are taken to be.
	marksIndexed := slices.ContainsFunc(parameters, func(m abi.Member) bool { return m.Indexed })
	for _, parameter := range parameters {
		var word common.Hash
		size := parameter.Type.HeadSize()
		switch {
		case len(topics) > 0 && (parameter.Indexed || !marksIndexed):
			word = topics[0]
			topics = topics[1:]
		case !parameter.Indexed && len(data) >= size:
			word = common.BytesToHash(data[:size])
			data = data[size:]
		default:
			return false
		}
		if parameter.Type.Kind == abi.Address && word == common.BytesToHash(contract[:]) {
			return true
		}
	}
	return false
}
