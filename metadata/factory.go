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
	return &factory{c.deployments(spec.get("deployments")), event}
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

// NamesOthers reports whether the deploy event has more addresses than the new contract's.
func (f Factory) NamesOthers() bool {
	addresses := slices.DeleteFunc(slices.Clone(f.Event.Inputs.Members), func(m abi.Member) bool { return m.Type.Kind != abi.Address })
	return len(addresses) > 1
}

// Deployed reports whether a log is one of the factories' deploy events, with
// the contract among its addresses. The standard cannot say which of them is
// the new contract, so a pool's event vouches for the pool's tokens too.
func (f Factory) Deployed(log *types.Log, contract common.Address) bool {
	if log.Removed || !slices.Contains(f.Addresses, log.Address) || len(log.Topics) == 0 || log.Topics[0] != f.Topic() {
		return false
	}
	members, topics, data := f.Event.Inputs.Members, log.Topics[1:], log.Data
	// A signature need not mark what is indexed. Then the first parameters are taken to be.
	marked := slices.ContainsFunc(members, func(m abi.Member) bool { return m.Indexed })
	for _, m := range members {
		var word common.Hash
		switch size := m.Type.HeadSize(); {
		case len(topics) > 0 && (m.Indexed || !marked):
			word, topics = topics[0], topics[1:]
		case !m.Indexed && len(data) >= size:
			word, data = common.BytesToHash(data[:size]), data[size:]
		default:
			return false
		}
		if m.Type.Kind == abi.Address && word == common.BytesToHash(contract[:]) {
			return true
		}
	}
	return false
}
