package simulate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A contract can keep deposits in its own books, with no token for them. No balance shows that one changes hands, but the storage does.

// bookLevels is how many nested mappings lead to a deposit: its holder, its asset and a sub-account.
const bookLevels = 3

// entry is one way to read a slot: as what a mapping keeps for a holder.
type entry struct {
	holder common.Address
	// book is the slot that the zero address would have in the holder's place. It is the same for all holders of one asset.
	book common.Hash
}

// handedDeposits names each deposit that a call moves from one of our accounts to someone else whom it names.
func (m *measurement) handedDeposits() []string {
	calls := slices.DeleteFunc(m.vouchedCalls(), m.isReadAsBuiltIn)
	if len(calls) == 0 {
		return nil
	}
	var handed []string
	for _, contract := range m.run.writtenContracts() {
		for _, gainer := range m.gainersAtOurCost(contract) {
			// A contract may credit itself, a pool or its treasury for a service. A thief has to be named.
			names := func(call *frame) bool { return call.To != gainer && bytes.Contains(call.Input, gainer[:]) }
			if gainer != contract && slices.ContainsFunc(calls, names) {
				f := m.jobFacts()
				handed = append(handed, "a call that moves a deposit to "+f.Name(gainer)+" within the books of "+f.Name(contract))
				break
			}
		}
	}
	return handed
}

// isReadAsBuiltIn reports whether built-in code states what a call does to a position, which the budget then counts.
func (m *measurement) isReadAsBuiltIn(call *frame) bool {
	id := job.CallID{From: call.From, To: call.To, DataHash: crypto.Keccak256Hash(call.Input)}
	return slices.ContainsFunc(m.job.Meaning.Readings, func(r job.Reading) bool {
		return r.ID() == id && !r.IsOpen() && cmp.Or(r.Ours, r.Trust) == verdict.TrustBuiltin
	})
}

// gainersAtOurCost returns the others whose entries at a contract rise, in a book in which one of our accounts' falls.
func (m *measurement) gainersAtOurCost(contract common.Address) []common.Address {
	falls := map[common.Hash]bool{}
	var rises []entry
	for _, slot := range m.run.writtenSlots(contract) {
		change := m.run.writes[contract][slot]
		direction := change.after.Cmp(change.before)
		for _, held := range m.run.entriesAt(slot, bookLevels) {
			isOurs := m.isOurs(held.holder)
			if direction < 0 && isOurs && !m.isSeenToPay(held.holder, contract) {
				falls[held.book] = true
			}
			if direction > 0 && !isOurs {
				rises = append(rises, held)
			}
		}
	}
	var gainers []common.Address
	for _, rise := range rises {
		if falls[rise.book] {
			gainers = append(gainers, rise.holder)
		}
	}
	return distinct(gainers)
}

// isSeenToPay reports whether a contract is a token that an account gives some of, so that its books are measured as balances.
func (m *measurement) isSeenToPay(account, contract common.Address) bool {
	isPayment := func(move verdict.Transfer) bool { return move.From == account && move.Asset.Address() == contract }
	isLoss := func(held job.Holding) bool {
		return held.Holder == account && held.Asset.Address() == contract && held.Delta.Sign() < 0
	}
	return slices.ContainsFunc(m.result.Moves, isPayment) || slices.ContainsFunc(m.result.Holdings, isLoss)
}

// entriesAt returns an entry for each address that a slot was hashed from, through that many nested mappings.
func (r *run) entriesAt(slot common.Hash, levels int) []entry {
	if levels == 0 {
		return nil
	}
	preimage, field := r.structAt(slot)
	bookWith := func(start int, replacement []byte) common.Hash {
		blanked := bytes.Clone(preimage)
		copy(blanked[start:], replacement)
		hash := new(uint256.Int).SetBytes(crypto.Keccak256(blanked))
		return hash.AddUint64(hash, field).Bytes32()
	}
	var entries []entry
	for _, start := range keyStarts(len(preimage)) {
		holder, isAddress := addressIn(preimage[start : start+common.AddressLength])
		if isAddress {
			entries = append(entries, entry{holder: holder, book: bookWith(start, make([]byte, common.AddressLength))})
		}
	}
	for start := 0; start+wordSize <= len(preimage); start += wordSize {
		for _, outer := range r.entriesAt(common.Hash(preimage[start:]), levels-1) {
			entries = append(entries, entry{holder: outer.holder, book: bookWith(start, outer.book[:])})
		}
	}
	return entries
}

// structAt returns what was hashed for the struct that a slot lies in, and the slot's place in it. The first is nil if nothing was.
func (r *run) structAt(slot common.Hash) (preimage []byte, field uint64) {
	number := new(uint256.Int).SetBytes(slot[:])
	for field := range uint64(maxFieldOffset) {
		start := new(uint256.Int).SubUint64(number, field)
		if preimage, isHash := r.preimages[start.Bytes32()]; isHash {
			return preimage, field
		}
	}
	return nil, 0
}

// keyStarts returns where an address can lie among a mapping's keys: at either end of a word, or at the end of packed keys.
func keyStarts(length int) []int {
	const padding = wordSize - common.AddressLength
	last := length - common.AddressLength
	var starts []int
	for start := 0; start <= last; start++ {
		if start%wordSize == 0 || start%wordSize == padding || start == last {
			starts = append(starts, start)
		}
	}
	return starts
}
