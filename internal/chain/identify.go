package chain

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/verdict"
)

// Where proxies keep their implementation, and who may change it.
var (
	AdminSlot          = common.HexToHash("0xb53127684a568b3173ae13b9f8a6016e243e63b6e8ee1178d6a717850b5d6103")
	ZeppelinAdminSlot  = common.HexToHash("0x10d6a54a4754c8869d6886b5f5d7fbfa5b4522237ea5c60d11bc4e7a1ff9390b")
	ImplementationSlot = common.HexToHash("0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc")
	BeaconSlot         = common.HexToHash("0xa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50")
	ZeppelinSlot       = common.HexToHash("0x7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3")
	safeSlot           = common.Hash{}

	clonePrefix = common.FromHex("0x363d3d373d3d3d363d73")
	cloneSuffix = common.FromHex("0x5af43d82803e903d91602b57fd5bf3")
)

// Classify says what kind of account an address is, from its code alone.
func (n *Network) Classify(address common.Address, account Account) verdict.Account {
	found := verdict.Account{Address: address, Kind: verdict.EOA}
	if len(account.Code) > 0 {
		found.CodeHash = &account.CodeHash
	}
	if delegate, ok := types.ParseDelegation(account.Code); ok {
		found.Proxy = &verdict.Proxy{Pattern: verdict.DelegatedKey, Implementation: delegate}
	} else if n.IsNative(address, account.Code) {
		found.Kind = verdict.NativeCode
	} else if len(account.Code) > 0 {
		found.Kind, found.OpenExecutor = verdict.Contract, isOpenExecutor(account.Code)
	}
	return found
}

// openEntries are the functions through which anyone can make a contract call
// anything: those of Multicall, MultiSend and 0x's Settler.
var openEntries = []string{
	"aggregate((address,bytes)[])", "aggregate3((address,bool,bytes)[])", "multiSend(bytes)",
	"execute((address,address,uint256),bytes[],bytes32)",
}

var openDispatchers = func() (patterns [][]byte) {
	for _, signature := range openEntries {
		patterns = append(patterns, append([]byte{byte(vm.PUSH4)}, Selector(signature)...))
	}
	return patterns
}()

func isOpenExecutor(code []byte) bool {
	return slices.ContainsFunc(openDispatchers, func(pattern []byte) bool { return bytes.Contains(code, pattern) })
}

// Identify classifies an address and, for a contract, finds whose code it runs
// and which token interface it answers to.
func (s *State) Identify(ctx context.Context, address common.Address) (verdict.Account, error) {
	account, err := s.Account(ctx, address)
	if err != nil {
		return verdict.Account{}, err
	}
	found := s.Network.Classify(address, account)
	if found.Kind == verdict.EOA {
		return found, nil
	}
	values, err := s.ReadIdentity(ctx, address, Reads{})
	if err != nil {
		return verdict.Account{}, err
	}
	found.Standard = standardOf(address, values.Answers)
	if asset := values.Answers[underlying(address)].Address(); found.Standard == verdict.ERC20 && asset != (common.Address{}) {
		found.Underlying = &asset
	}
	found.Proxy, err = s.proxyOf(ctx, address, account.Code, values)
	return found, err
}

// ReadIdentity reads what Identify needs of a contract, and more in the same round trip. Requests that ask together share
// the first one's answers: a contract can make each query costly, and a burst of them would tie the node up for everyone.
func (s *State) ReadIdentity(ctx context.Context, contract common.Address, more Reads) (values Values, err error) {
	reads := IdentityReads(contract).And(more)
	isFirst := false
	s.Once(ctx, append([]byte("identity of "), contract[:]...), func() bool {
		isFirst = true
		values, err = s.Read(ctx, reads)
		return err == nil
	})
	if isFirst {
		return values, err
	}
	return s.Read(ctx, reads)
}

// ERC-165 interface ids.
const (
	erc721ID  = "0x80ac58cd"
	erc1155ID = "0xd9b67a26"
	invalidID = "0xffffffff"
)

func supports(contract common.Address, id string) Query {
	return NewQuery(contract, "supportsInterface(bytes4)", Word(common.RightPadBytes(common.FromHex(id), 32)))
}

func masterCopy(contract common.Address) Query { return NewQuery(contract, "masterCopy()") }

// FacetQuery asks a diamond which contract runs one of its functions.
func FacetQuery(diamond common.Address, selector [4]byte) Query {
	return NewQuery(diamond, "facetAddress(bytes4)", Word(common.RightPadBytes(selector[:], 32)))
}

func underlying(vault common.Address) Query { return NewQuery(vault, "asset()") }

func anyBalance(contract common.Address) Query {
	return NewQuery(contract, "balanceOf(address)", AddressWord(Asker))
}

// IdentityReads is what Identify reads about a contract. A caller that expects
// one can fetch it along with reads of its own, and save a round trip.
func IdentityReads(contract common.Address) Reads {
	return Reads{
		Accounts: []common.Address{contract},
		Slots:    []Slot{{contract, ImplementationSlot}, {contract, BeaconSlot}, {contract, ZeppelinSlot}, {contract, safeSlot}},
		Queries: append(queriesForToken(contract).all(), masterCopy(contract), anyBalance(contract), underlying(contract), deposited(contract),
			supports(contract, erc721ID), supports(contract, erc1155ID), supports(contract, invalidID)),
	}
}

func standardOf(contract common.Address, answers map[Query]Answer) verdict.Standard {
	// A contract that says yes to everything has said nothing.
	if !answers[supports(contract, invalidID)].True() {
		if answers[supports(contract, erc721ID)].True() {
			return verdict.ERC721
		}
		if answers[supports(contract, erc1155ID)].True() {
			return verdict.ERC1155
		}
	}
	if _, ok := answers[anyBalance(contract)].Number(); ok {
		return verdict.ERC20
	}
	return ""
}

func (s *State) proxyOf(ctx context.Context, contract common.Address, code []byte, values Values) (*verdict.Proxy, error) {
	if rest, ok := bytes.CutPrefix(code, clonePrefix); ok && len(rest) > 20 && bytes.HasPrefix(rest[20:], cloneSuffix) {
		return &verdict.Proxy{Pattern: verdict.Clone, Implementation: common.Address(rest[:20])}, nil
	}
	var none common.Address
	stored := func(key common.Hash) common.Address {
		return Answer(values.Slots[Slot{contract, key}].Bytes()).Address()
	}
	switch {
	case stored(ImplementationSlot) != none:
		return &verdict.Proxy{Pattern: verdict.SlotProxy, Implementation: stored(ImplementationSlot)}, nil
	case stored(ZeppelinSlot) != none:
		return &verdict.Proxy{Pattern: verdict.ZeppelinProxy, Implementation: stored(ZeppelinSlot)}, nil
	case stored(BeaconSlot) != none:
		query := NewQuery(stored(BeaconSlot), "implementation()")
		answers, err := s.Ask(ctx, query)
		return &verdict.Proxy{Pattern: verdict.BeaconProxy, Implementation: answers[query].Address()}, err
	case stored(safeSlot) != none && stored(safeSlot) == values.Answers[masterCopy(contract)].Address():
		return &verdict.Proxy{Pattern: verdict.SafeProxy, Implementation: stored(safeSlot)}, nil
	default:
		return nil, nil
	}
}

// Logs returns the contracts' logs that have the given topics, up to this block.
// It tries once, as many endpoints refuse so wide a search.
func (s *State) Logs(ctx context.Context, contracts []common.Address, topics ...common.Hash) (logs []types.Log, err error) {
	filter := struct {
		From      hexutil.Uint64   `json:"fromBlock"`
		To        hexutil.Uint64   `json:"toBlock"`
		Addresses []common.Address `json:"address"`
		Topics    []common.Hash    `json:"topics"`
	}{0, s.Head.Number, contracts, topics}
	err = s.Try(ctx, &Call{Method: "eth_getLogs", Params: []any{filter}, Result: &logs, Optional: true})
	return logs, err
}
