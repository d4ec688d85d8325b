package chain

import (
	"bytes"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/verdict"
)

// These slots are where proxies keep their implementation, and the admin who may change it.
var (
	AdminSlot          = common.HexToHash("0xb53127684a568b3173ae13b9f8a6016e243e63b6e8ee1178d6a717850b5d6103")
	ZeppelinAdminSlot  = common.HexToHash("0x10d6a54a4754c8869d6886b5f5d7fbfa5b4522237ea5c60d11bc4e7a1ff9390b")
	ImplementationSlot = common.HexToHash("0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc")
	BeaconSlot         = common.HexToHash("0xa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50")
	ZeppelinSlot       = common.HexToHash("0x7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3")
	safeSingletonSlot  = common.Hash{}
)

// The code of an EIP-1167 clone is the address of its implementation between these bytes.
var (
	clonePrefix = common.FromHex("0x363d3d373d3d3d363d73")
	cloneSuffix = common.FromHex("0x5af43d82803e903d91602b57fd5bf3")
)

// proxyTypeDispatch is in the code of an ERC-897 proxy, such as stETH, which keeps its implementation in no standard slot.
var proxyTypeDispatch = append([]byte{byte(vm.PUSH4)}, Selector("proxyType()")...)

// masterCopyQuery asks a Safe's proxy for its singleton.
func masterCopyQuery(contract common.Address) Query {
	return NewQuery(contract, "masterCopy()")
}

// FacetQuery asks a diamond which contract runs one of its functions.
func FacetQuery(diamond common.Address, selector [4]byte) Query {
	return NewQuery(diamond, "facetAddress(bytes4)", bytes4Word(selector[:]))
}

// proxyOf says whose code a contract runs, from the values of its IdentityReads. It returns nil for a contract that is no proxy.
func (s *State) proxyOf(ctx context.Context, contract common.Address, code []byte, values Values) (*verdict.Proxy, error) {
	if implementation, isClone := parseClone(code); isClone {
		return &verdict.Proxy{Pattern: verdict.Clone, Implementation: implementation}, nil
	}
	storedAt := func(key common.Hash) common.Address {
		word := values.Slots[Slot{Address: contract, Key: key}]
		return Answer(word[:]).Address()
	}
	var none common.Address
	if implementation := storedAt(ImplementationSlot); implementation != none {
		return &verdict.Proxy{Pattern: verdict.SlotProxy, Implementation: implementation}, nil
	}
	if implementation := storedAt(ZeppelinSlot); implementation != none {
		return &verdict.Proxy{Pattern: verdict.ZeppelinProxy, Implementation: implementation}, nil
	}
	if beacon := storedAt(BeaconSlot); beacon != none {
		query := NewQuery(beacon, "implementation()")
		answers, err := s.Ask(ctx, query)
		return &verdict.Proxy{Pattern: verdict.BeaconProxy, Implementation: answers[query].Address()}, err
	}
	if bytes.Contains(code, proxyTypeDispatch) {
		return s.namedProxyOf(ctx, contract)
	}
	// Any contract may keep an address in its first slot, so masterCopy() must agree with it.
	singleton := storedAt(safeSingletonSlot)
	if singleton != none && singleton == values.Answers[masterCopyQuery(contract)].Address() {
		return &verdict.Proxy{Pattern: verdict.SafeProxy, Implementation: singleton}, nil
	}
	return nil, nil
}

// namedProxyOf asks an ERC-897 proxy for its implementation. It returns nil for a contract that names none.
func (s *State) namedProxyOf(ctx context.Context, contract common.Address) (*verdict.Proxy, error) {
	query := NewQuery(contract, "implementation()")
	answers, err := s.Ask(ctx, query)
	implementation := answers[query].Address()
	if implementation == (common.Address{}) {
		return nil, err
	}
	return &verdict.Proxy{Pattern: verdict.NamedProxy, Implementation: implementation}, err
}

func parseClone(code []byte) (implementation common.Address, isClone bool) {
	rest, hasPrefix := bytes.CutPrefix(code, clonePrefix)
	if !hasPrefix || len(rest) <= common.AddressLength || !bytes.HasPrefix(rest[common.AddressLength:], cloneSuffix) {
		return common.Address{}, false
	}
	return common.Address(rest[:common.AddressLength]), true
}
