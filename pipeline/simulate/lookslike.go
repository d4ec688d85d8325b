package simulate

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
	"github.com/holiman/uint256"
)

// An address can be ground to start with zeros, so a number between these two sizes could be either.
const (
	// mostBytesOfAnAmount has room for trillions of tokens.
	mostBytesOfAnAmount = 13
	// leastBytesOfAnAddress leaves eight zero bytes. A ninth would take 2^72 tries.
	leastBytesOfAnAddress = 12
)

// addressIn returns the address in a word, if the word could be one that somebody controls.
func addressIn(word []byte) (common.Address, bool) {
	number := new(uint256.Int).SetBytes(word)
	// All ones is how a call says "no limit".
	isAllOnes := new(uint256.Int).And(number, new(uint256.Int).AddUint64(number, 1)).IsZero()
	hasItsSize := number.ByteLen() >= leastBytesOfAnAddress && number.ByteLen() <= common.AddressLength
	address := common.BytesToAddress(word)
	return address, hasItsSize && !isAllOnes && !isRoundAmount(address)
}

// hasSizeOfAmount reports whether an address starts with so many zeros that it could be an amount.
func hasSizeOfAmount(address common.Address) bool {
	return new(uint256.Int).SetBytes(address[:]).ByteLen() <= mostBytesOfAnAmount
}

// isRoundAmount reports whether a number ends in five decimal zeros, which are as hard to grind as two more zero bytes.
func isRoundAmount(address common.Address) bool {
	number := new(uint256.Int).SetBytes(address[:])
	return hasSizeOfAmount(address) && number.Mod(number, uint256.NewInt(100_000)).IsZero()
}

// looksRandom reports whether some 20 bytes in a row could be an address or a hash.
// Numbers that are packed together leave zero bytes between them, and negative ones leave 0xff.
func looksRandom(data []byte) bool {
	const leastRandomBytes = 17
	isRandom := func(b byte) bool { return b != 0 && b != 0xff }
	inWindow := 0
	for i, b := range data {
		if isRandom(b) {
			inWindow++
		}
		if i >= common.AddressLength && isRandom(data[i-common.AddressLength]) {
			inWindow--
		}
		if inWindow >= leastRandomBytes {
			return true
		}
	}
	return false
}

// addressesIn returns those among the arguments of a call, at any depth of encoding.
func addressesIn(calldata []byte) []common.Address {
	var found []common.Address
	// Calldata inside calldata is shifted by its selector, so a word can start at every fourth byte.
	for start := selectorSize; start+wordSize <= len(calldata); start += selectorSize {
		word := calldata[start : start+wordSize]
		address, isAddress := addressIn(word)
		isInStep := (start-selectorSize)%wordSize == 0
		// Read out of step, a length and the first bytes of its data look like an address that starts with zeros.
		couldBeLength := address[0] == 0 && address[1] == 0
		if isAddress && (isInStep || looksRandom(address[:]) && !couldBeLength) {
			found = append(found, address)
			start += wordSize - selectorSize
		}
	}
	return found
}

// possibleAddressesIn is addressesIn for a caller that has other evidence. It also takes an address with zero bytes inside it.
func possibleAddressesIn(calldata []byte) map[common.Address]bool {
	found := map[common.Address]bool{}
	for start := selectorSize; start+wordSize <= len(calldata); start += selectorSize {
		address, isAddress := addressIn(calldata[start : start+wordSize])
		// Read out of step, an amount has zeros behind it.
		if isAddress && len(bytes.Trim(address[:], "\x00")) > mostBytesOfAnAmount {
			found[address] = true
		}
	}
	return found
}

// newAddressIn returns an address that a write stores, alone in its slot or packed below some small fields.
func newAddressIn(change write) (common.Address, bool) {
	address := common.BytesToAddress(change.after[:])
	earlier := common.BytesToAddress(change.before[:])
	_, isAddress := addressIn(change.after[:])
	// Contracts store amounts all the time, so one of that size is an address only if the call names it.
	isAlone := isAddress && !hasSizeOfAmount(address)
	if !isAlone && !looksRandom(address[:]) {
		return address, false
	}
	// A large total keeps many of its bytes as it grows. An address cannot be ground to share a third of another's.
	const leastChangedBytes = 14
	changed := 0
	for i := range address {
		if address[i] != earlier[i] {
			changed++
		}
	}
	isHash := looksRandom(change.after[:common.AddressLength])
	return address, !isHash && (changed >= leastChangedBytes || isAlone && earlier == common.Address{})
}

// changedBytes returns the bytes after a write, with zeros where they have stayed as they were.
func changedBytes(before, after []byte) []byte {
	changed := bytes.Clone(after)
	for i := range changed {
		if changed[i] == before[i] {
			changed[i] = 0
		}
	}
	return changed
}
