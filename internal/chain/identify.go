package chain

import (
	"bytes"
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Identify classifies an address and, for a contract, finds whose code it runs
// and which token interface it answers to. Callers must not change what the result points to.
func (s *State) Identify(ctx context.Context, address common.Address) (verdict.Account, error) {
	if found, isCached := s.cache.identities.Get(address); isCached {
		return found, nil
	}
	found, err := s.identify(ctx, address)
	if err == nil {
		s.cache.identities.Add(address, found)
	}
	return found, err
}

func (s *State) identify(ctx context.Context, address common.Address) (verdict.Account, error) {
	account, err := s.Account(ctx, address)
	if err != nil {
		return verdict.Account{}, err
	}
	found := s.Network.Classify(address, account)
	if found.Kind == verdict.EOA {
		return found, nil
	}
	values, err := s.readIdentity(ctx, address)
	if err != nil {
		return verdict.Account{}, err
	}
	found.Standard = standardOf(address, values.Answers)
	asset := values.Answers[vaultAssetQuery(address)].Address()
	if found.Standard == verdict.ERC20 && asset != (common.Address{}) {
		found.Underlying = &asset
	}
	found.Proxy, err = s.proxyOf(ctx, address, account.Code, values)
	return found, err
}

// HasFunction reports whether the code that a contract runs, which may lie behind a proxy, names a function.
func (s *State) HasFunction(ctx context.Context, contract common.Address, signature string) (bool, error) {
	found, err := s.Identify(ctx, contract)
	if err != nil {
		return false, err
	}
	if found.Proxy != nil {
		contract = found.Proxy.Implementation
	}
	account, err := s.Account(ctx, contract)
	return bytes.Contains(account.Code, pushSelector(signature)), err
}

// readIdentity lets requests that ask together share the first one's answers: a contract
// can make each query costly, and a burst of them would tie the node up for everyone.
func (s *State) readIdentity(ctx context.Context, contract common.Address) (values Values, err error) {
	reads := IdentityReads(contract).And(Reads{Queries: s.PriceQueries(verdict.Asset(contract))})
	isFirst := false
	name := append([]byte("identity of "), contract[:]...)
	s.Once(ctx, name, func() bool {
		isFirst = true
		values, err = s.Read(ctx, reads)
		return err == nil
	})
	if isFirst {
		return values, err
	}
	return s.Read(ctx, reads)
}

// These are ERC-165 interface ids. No contract may say that it supports invalidID.
const (
	erc721ID  = "0x80ac58cd"
	erc1155ID = "0xd9b67a26"
	invalidID = "0xffffffff"
)

func supportsInterfaceQuery(contract common.Address, id string) Query {
	return NewQuery(contract, "supportsInterface(bytes4)", bytes4Word(common.FromHex(id)))
}

// anyBalanceQuery asks for a balance only to see whether the contract gives one.
func anyBalanceQuery(contract common.Address) Query {
	return NewQuery(contract, "balanceOf(address)", AddressWord(QuerySender))
}

// IdentityReads is what Identify reads about a contract. A caller that expects
// one can fetch it along with reads of its own, and save a round trip.
func IdentityReads(contract common.Address) Reads {
	return Reads{
		Accounts: []common.Address{contract},
		Slots: []Slot{
			{Address: contract, Key: ImplementationSlot},
			{Address: contract, Key: BeaconSlot},
			{Address: contract, Key: ZeppelinSlot},
			{Address: contract, Key: safeSingletonSlot},
		},
		Queries: append(queriesForToken(contract).all(),
			masterCopyQuery(contract),
			anyBalanceQuery(contract),
			vaultAssetQuery(contract),
			receiptAssetQuery(contract),
			supportsInterfaceQuery(contract, erc721ID),
			supportsInterfaceQuery(contract, erc1155ID),
			supportsInterfaceQuery(contract, invalidID),
		),
	}
}

func standardOf(contract common.Address, answers map[Query]Answer) verdict.Standard {
	supports := func(id string) bool { return answers[supportsInterfaceQuery(contract, id)].True() }
	// A contract that says yes to everything has said nothing.
	if !supports(invalidID) {
		if supports(erc721ID) {
			return verdict.ERC721
		}
		if supports(erc1155ID) {
			return verdict.ERC1155
		}
	}
	if _, hasBalances := answers[anyBalanceQuery(contract)].Number(); hasBalances {
		return verdict.ERC20
	}
	return ""
}
