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
	contract := context.get("contract")
	eip712 := context.get("eip712")
	if contract != nil && eip712 != nil {
		c.fail("context has both contract and eip712")
	}
	if eip712 != nil {
		c.messageBinding(eip712)
		return
	}
	c.descriptor.Deployments = c.deployments(contract.get("deployments"))
	c.descriptor.factory = c.factory(contract.get("factory"))
}

func (c *compiler) messageBinding(eip712 *node) {
	descriptor := c.descriptor
	descriptor.Deployments = c.deployments(eip712.get("deployments"))
	// Passing over a constraint that cannot be read would bind more than was meant.
	domain := eip712.get("domain")
	if domain != nil && !domain.isObject() {
		c.fail("context.eip712.domain must be an object")
	}
	for key, value := range domain.all() {
		descriptor.domain = append(descriptor.domain, constraint{key: key, value: c.text(value)})
	}
	if separator := eip712.get("domainSeparator"); separator != nil {
		descriptor.separator = c.constant(separator, bytesValue).Bytes()
		if len(descriptor.separator) != common.HashLength {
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
		id := c.text(entry.get("chainId"))
		address := c.text(entry.get("address"))
		chainID, ok := uint64Of(parseConstant(id, integerValue))
		contract := parseConstant(address, addressValue)
		if !ok || !contract.Valid() {
			c.fail("a deployment needs a chainId and an address, not %s and %s", verdict.Quote(id), verdict.Quote(address))
		}
		deployments[i] = Deployment{ChainID: chainID, Address: contract.Address()}
	}
	return deployments
}

// isBound reports whether the descriptor says what it applies to.
func (d *Descriptor) isBound() bool {
	if len(d.Deployments) > 0 || d.factory != nil {
		return true
	}
	// An empty list of deployments binds nothing, whatever the domain says.
	constrainsDomain := d.domain != nil || d.separator != nil
	return d.Deployments == nil && constrainsDomain
}

// fitsDomain reports whether a message meets every constraint of the descriptor.
// The contract is the verifying one, or the implementation behind it.
func (d *Descriptor) fitsDomain(chainID uint64, data *abi.TypedData, contract *common.Address) bool {
	for _, c := range d.domain {
		if v := data.Domain.Field(c.key); !v.Valid() || !isListed(v, []string{c.value}) {
			return false
		}
	}
	if d.separator != nil && !bytes.Equal(d.separator, data.DomainSeparator().Bytes()) {
		return false
	}
	if d.Deployments == nil {
		return data.ChainID() == nil || isChain(data.ChainID(), chainID)
	}
	if contract == nil || !isChain(DomainChain(data), chainID) {
		return false
	}
	return slices.Contains(d.Deployments, Deployment{ChainID: chainID, Address: *contract})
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
