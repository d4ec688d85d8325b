package metadata

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// Deployment is a contract on a chain.
type Deployment struct {
	ChainID uint64
	Address common.Address
}

// constraint is a value that a key of an EIP-712 domain must have.
type constraint struct{ key, value string }

func (c *compiler) binding(context *node) {
	d, contract, typed := c.descriptor, context.get("contract"), context.get("eip712")
	if contract != nil && typed != nil {
		c.fail("context has both contract and eip712")
	}
	if typed == nil {
		d.Deployments = c.deployments(contract.get("deployments"))
		d.factory = c.factory(contract.get("factory"))
		return
	}
	d.Deployments = c.deployments(typed.get("deployments"))
	// Passing over a constraint that cannot be read would bind more than was meant.
	if domain := typed.get("domain"); domain != nil && !domain.isObject() {
		c.fail("context.eip712.domain must be an object")
	}
	for key, value := range typed.get("domain").all() {
		d.domain = append(d.domain, constraint{key, c.text(value)})
	}
	if separator := typed.get("domainSeparator"); separator != nil {
		if d.separator = c.constant(separator, someBytes).Bytes(); len(d.separator) != common.HashLength {
			c.fail("context.eip712.domainSeparator must be 32 bytes of hex")
		}
	}
}

// deployments returns nil only if the list is absent: an empty one binds nothing.
func (c *compiler) deployments(list *node) []Deployment {
	if list == nil {
		return nil
	}
	deployments := make([]Deployment, len(list.list()))
	for i, entry := range list.list() {
		id, address := c.text(entry.get("chainId")), c.text(entry.get("address"))
		chainID, ok := uint64Of(parseConstant(id, anInteger))
		contract := parseConstant(address, anAddress)
		if !ok || !contract.Valid() {
			c.fail("a deployment needs a chainId and an address, not %s and %s", verdict.Quote(id), verdict.Quote(address))
		}
		deployments[i] = Deployment{chainID, contract.Address()}
	}
	return deployments
}

// bound reports whether the descriptor says what it applies to.
func (d *Descriptor) bound() bool {
	return len(d.Deployments) > 0 || d.factory != nil || d.Deployments == nil && (d.domain != nil || d.separator != nil)
}

// fitsDomain reports whether a message meets every constraint of the descriptor.
// The contract is the verifying one, or the implementation behind it.
func (d *Descriptor) fitsDomain(chainID uint64, data *abi.TypedData, contract *common.Address) bool {
	for _, c := range d.domain {
		if v := data.Domain.Field(c.key); !v.Valid() || !listed(v, []string{c.value}) {
			return false
		}
	}
	if d.separator != nil && !bytes.Equal(d.separator, data.DomainSeparator().Bytes()) {
		return false
	}
	if d.Deployments == nil {
		return data.ChainID() == nil || isChain(data.ChainID(), chainID)
	}
	return contract != nil && isChain(DomainChain(data), chainID) && slices.Contains(d.Deployments, Deployment{chainID, *contract})
}

// DomainChain returns the chain that a message's domain names, or nil.
//
// Polygon's meta-transactions have no chainId and put the chain in the salt,
// which is signed all the same, so the salt stands in for it. A domain that has
// a chainId is held to that, whatever its salt.
func DomainChain(data *abi.TypedData) *big.Int {
	if id := data.ChainID(); id != nil {
		return id
	}
	if salt := data.Domain.Field("salt"); salt.Kind() == abi.FixedBytes && salt.Big().IsUint64() {
		return salt.Big()
	}
	return nil
}

func isChain(id *big.Int, chainID uint64) bool {
	return id != nil && id.IsUint64() && id.Uint64() == chainID
}

// precision ranks descriptors that fit the same message: one that pins the
// contract comes before one that only knows the domain's name.
func (d *Descriptor) precision() int {
	pinned := slices.ContainsFunc(d.domain, func(c constraint) bool { return c.key == "verifyingContract" })
	if pinned || d.Deployments != nil || d.separator != nil {
		return maxListed + len(d.domain)
	}
	return len(d.domain)
}
