package chain

import (
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
)

// These are the most items in one call of the reader. They fit its gas on every chain, unless a contract wastes its share.
const (
	accountsPerCall = 500
	slotsPerCall    = 300
	queriesPerCall  = 200
)

// ReadsInBulk reports whether some endpoint is thought to take state overrides, and so many reads in one call.
func (c *Client) ReadsInBulk() bool { return c.offers(bulkFeature) }

// inBulk fetches many reads with each call, where the reader can answer them. The reader may leave the last ones without a value.
func (s *State) inBulk(reads Reads) *fetch {
	slots, otherSlots := splitForBulk(reads.Slots, s.canProbe)
	queries, otherQueries := splitForBulk(reads.Queries, Query.isOrdinary)
	f := s.singly(Reads{Nonces: reads.Nonces, Slots: otherSlots, Queries: otherQueries})
	for some := range slices.Chunk(reads.Accounts, accountsPerCall) {
		s.addAccounts(f, some)
	}
	for some := range slices.Chunk(slots, slotsPerCall) {
		s.addSlots(f, some)
	}
	for some := range slices.Chunk(queries, queriesPerCall) {
		s.addQueries(f, some)
	}
	return f
}

// splitForBulk returns the items to give to the reader, and the others. A lone item is cheaper to ask for directly.
func splitForBulk[T any](items []T, suitsReader func(T) bool) (suited, others []T) {
	suited = make([]T, 0, len(items))
	for _, item := range items {
		if suitsReader(item) {
			suited = append(suited, item)
		} else {
			others = append(others, item)
		}
	}
	if len(suited) == 1 {
		return nil, items
	}
	return suited, others
}

// canProbe is false where the node runs code of its own, whatever the overrides say.
func (s *State) canProbe(slot Slot) bool {
	return !s.Network.IsPrecompile(slot.Address) && !s.Network.IsNative(slot.Address, nil)
}

// addAccounts has the node send only the code that differs from what was last seen.
func (s *State) addAccounts(f *fetch, addresses []common.Address) {
	var items []byte
	known := make([]Code, len(addresses))
	for i, address := range addresses {
		known[i], _ = s.LastCode(address)
		items = append(items, Encode(AddressWord(address), HashWord(known[i].Hash))...)
	}
	accounts := map[common.Address]Account{}
	unpack := func(results *packed) bool {
		clear(accounts)
		for i := 0; i < len(addresses) && !results.isEmpty(); i++ {
			account, isSound := s.unpackAccount(results, addresses[i], known[i])
			if !isSound {
				return false
			}
			accounts[addresses[i]] = account
		}
		return true
	}
	f.add(func(values Values) { maps.Copy(values.Accounts, accounts) }, s.readerCall("accounts", items, nil, unpack))
}

// unpackAccount takes one account from the results. It is sound if its code has the hash that the node names.
func (s *State) unpackAccount(results *packed, address common.Address, code Code) (_ Account, isSound bool) {
	balance := results.number()
	hash := results.word()
	sent := results.sized()
	// EXTCODEHASH gives zero for an empty account.
	isEmpty := hash == common.Hash{}
	if isEmpty {
		hash = types.EmptyCodeHash
	}
	if code.Hash != hash {
		code = s.rememberCode(address, sent)
	}
	account := Account{Balance: balance, Code: code.Bytes, CodeHash: code.Hash, IsEmpty: isEmpty && balance.Sign() == 0}
	return account, code.Hash == hash
}

func (s *State) addSlots(f *fetch, slots []Slot) {
	items := make([]byte, 0, 2*wordSize*len(slots))
	contracts := make([]common.Address, 0, len(slots))
	for _, slot := range slots {
		items = append(items, Encode(AddressWord(slot.Address), HashWord(slot.Key))...)
		contracts = append(contracts, slot.Address)
	}
	words := make(map[Slot]common.Hash, len(slots))
	unpack := func(results *packed) bool {
		clear(words)
		for i := 0; i < len(slots) && !results.isEmpty(); i++ {
			words[slots[i]] = results.word()
		}
		return true
	}
	f.add(func(values Values) { maps.Copy(values.Slots, words) }, s.readerCall("slots", items, contracts, unpack))
}

func (s *State) addQueries(f *fetch, queries []Query) {
	// An item is three words and the calldata, which is seldom over two more.
	items := make([]byte, 0, 5*wordSize*len(queries))
	for _, query := range queries {
		keep := NumberWord(big.NewInt(int64(query.maxAnswer)))
		size := NumberWord(big.NewInt(int64(len(query.data))))
		items = append(items, Encode(AddressWord(query.To), keep, size)...)
		items = append(items, query.data...)
	}
	answers := make(map[Query]Answer, len(queries))
	unpack := func(results *packed) bool {
		clear(answers)
		for i := 0; i < len(queries) && !results.isEmpty(); i++ {
			succeeded := results.word() != common.Hash{}
			answers[queries[i]] = queries[i].Answer(results.sized(), succeeded)
		}
		return true
	}
	f.add(func(values Values) { maps.Copy(values.Answers, answers) }, s.readerCall("queries", items, nil, unpack))
}
