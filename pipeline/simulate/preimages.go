package simulate

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/crypto"
)

const (
	maxPreimages = 50_000
	// maxPreimageBytes leaves room for a mapping's key and slot.
	maxPreimageBytes = 96
	// nestedMappings is how deep a right lies, which a contract keeps under its owner and its holder.
	nestedMappings = 2
)

// keepPreimage keeps what a KECCAK256 is about to hash, so that a changed slot can be traced back to the key of its mapping.
func (t *tracer) keepPreimage(scope tracing.OpContext) {
	stack := scope.StackData()
	if len(stack) < 2 {
		return
	}
	offset := &stack[len(stack)-1]
	size := &stack[len(stack)-2]
	memory := scope.MemoryData()
	if size.GtUint64(maxPreimageBytes) || !offset.LtUint64(uint64(len(memory))) {
		return
	}
	if len(t.run.preimages) >= maxPreimages {
		t.reader.fail(errTraceTooLarge)
		return
	}
	preimage := make([]byte, size.Uint64())
	copy(preimage, memory[offset.Uint64():])
	hash := crypto.Keccak256Hash(preimage)
	if _, isKept := t.run.preimages[hash]; !isKept {
		t.run.preimages[hash] = preimage
		t.hold(preimageBytes)
	}
}

// mappingKeys returns the addresses that a slot was hashed from, through that many nested mappings.
func (r *run) mappingKeys(slot common.Hash, levels int) []common.Address {
	preimage := r.preimages[slot]
	if levels == 0 || len(preimage) < 2*common.AddressLength {
		return nil
	}
	if len(preimage)%wordSize != 0 {
		// The keys are packed, as Solady does it, with an address at either end.
		first := common.Address(preimage[:common.AddressLength])
		last := common.Address(preimage[len(preimage)-common.AddressLength:])
		return []common.Address{first, last}
	}
	var keys []common.Address
	for word := range slices.Chunk(preimage, wordSize) {
		if looksLikeAddress(word) {
			keys = append(keys, common.BytesToAddress(word))
		} else {
			keys = append(keys, r.mappingKeys(common.Hash(word), levels-1)...)
		}
	}
	return keys
}

// looksLikeAddress reports whether a word fits in an address, and is too large to be the number of a slot.
func looksLikeAddress(word []byte) bool {
	const slotNumberBits = 16
	bits := new(big.Int).SetBytes(word).BitLen()
	return bits > slotNumberBits && bits <= 8*common.AddressLength
}
