package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"
)

// bookLevels is how many nested mappings lead to a deposit: its holder, its asset and a sub-account.
const bookLevels = 3

// holderMark takes the place of the holder among a book's keys.
var holderMark = bytes.Repeat([]byte{0xff}, common.AddressLength)

// entry is one way to read a slot: as what a mapping keeps for a holder.
type entry struct {
	holder common.Address
	// book is the slot with holderMark for the holder and zero for each other address. It is the same for all holders and assets.
	book common.Hash
}

// entriesAt returns an entry for each wanted address that a slot was hashed from, through that many nested mappings.
func (r *run) entriesAt(slot common.Hash, levels int, isWanted func(common.Address) bool) []entry {
	if levels == 0 {
		return nil
	}
	preimage, field := r.structAt(slot)
	var blanked []byte
	bookWith := func(start int, replacement []byte) common.Hash {
		if blanked == nil {
			blanked = r.withoutAddresses(preimage, levels)
		}
		marked := bytes.Clone(blanked)
		copy(marked[start:], replacement)
		return slotOf(marked, field)
	}
	var entries []entry
	for _, start := range keyStarts(len(preimage)) {
		holder, isAddress := addressIn(preimage[start : start+common.AddressLength])
		if isAddress && isWanted(holder) {
			entries = append(entries, entry{holder: holder, book: bookWith(start, holderMark)})
		}
	}
	for start := 0; start+wordSize <= len(preimage); start += wordSize {
		for _, outer := range r.entriesAt(common.Hash(preimage[start:]), levels-1, isWanted) {
			entries = append(entries, entry{holder: outer.holder, book: bookWith(start, outer.book[:])})
		}
	}
	return entries
}

// withoutAddresses returns what would have been hashed for a slot if each key that is an address were zero.
func (r *run) withoutAddresses(preimage []byte, levels int) []byte {
	blanked := bytes.Clone(preimage)
	if len(blanked)%wordSize != 0 {
		return blanked
	}
	for word := range slices.Chunk(blanked, wordSize) {
		if _, isAddress := addressIn(word); isAddress {
			clear(word)
			continue
		}
		outer, field := r.structAt(common.Hash(word))
		if outer != nil && levels > 1 {
			copy(word, slotOf(r.withoutAddresses(outer, levels-1), field).Bytes())
		}
	}
	return blanked
}

// slotOf returns where a field of a mapping's struct lies.
func slotOf(preimage []byte, field uint64) common.Hash {
	hash := new(uint256.Int).SetBytes(crypto.Keccak256(preimage))
	return hash.AddUint64(hash, field).Bytes32()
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
