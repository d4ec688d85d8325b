package simulate

import (
	"bytes"
	"index/suffixarray"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	// maxFieldOffset is how far behind a mapping's slot the fields of its struct are looked for.
	maxFieldOffset = 32
	// maxKeyAddresses bounds the addresses that are kept for one hash.
	maxKeyAddresses = 8
)

// storageWatch notes, while code runs, what each call reads and writes of the storage that contracts keep for our accounts.
// A mapping's slot is a hash of its keys, so the watch follows what goes into each hash.
type storageWatch struct {
	// calls are those that need a bound, and owners are the accounts that make them.
	calls  []job.CallID
	owners []common.Address
	// calldata is that of the latest of those calls. It is indexed, since code can have it searched a million times.
	calldata *suffixarray.Index

	keys       map[hashPrefix]slotKey
	writeCount int
	// codeNamesOwner has an answer for each contract that has run.
	codeNamesOwner map[common.Address]bool
}

// hashPrefix is a hash without its last byte, so that two look-ups find the hash that a slot lies a little behind.
type hashPrefix [common.HashLength - 1]byte

func prefixOf(hash common.Hash) hashPrefix { return hashPrefix(hash[:]) }

// slotKey says what a hash was made from.
type slotKey struct {
	hash     common.Hash
	isHash   bool
	hasOwner bool
	// addresses are those other than the owners.
	addresses []common.Address
	// hasOpaqueWord is set if it takes in a word of the calldata that could stand for anything, such as the hash of an order.
	hasOpaqueWord bool
}

// storageUse is what one frame's own code did.
type storageUse struct {
	selector []byte
	// namesOwner is set if an owner is among the frame's arguments.
	namesOwner bool
	// startsWithOwner is set if an owner is the first of them.
	startsWithOwner bool
	// findsOwner is set if the frame's code, or a slot that it read, had something of an owner's before the transaction.
	findsOwner bool
	writes     []slotWrite
	// arguments is set for a step of a contract's own batch. It has the addresses that the step takes from the calldata.
	arguments []common.Address
}

// slotWrite is one write. Its before is the slot's value at the start of the transaction.
type slotWrite struct {
	slot common.Hash
	key  slotKey
	// order is its place among all writes of the run.
	order int
	write
}

// newStorageWatch returns nil if no call needs a bound, which spares most runs the work.
func newStorageWatch(f *facts) *storageWatch {
	var calls []job.CallID
	var owners []common.Address
	for _, reading := range f.job.Meaning.Readings {
		if f.jobFacts().NeedsBound(reading) {
			calls = append(calls, reading.ID())
			owners = append(owners, reading.From)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	return &storageWatch{
		calls:          calls,
		owners:         distinct(owners),
		calldata:       suffixarray.New(nil),
		keys:           map[hashPrefix]slotKey{},
		codeNamesOwner: map[common.Address]bool{},
	}
}

func (w *storageWatch) hasOwner(data []byte) bool {
	return slices.ContainsFunc(w.owners, func(owner common.Address) bool { return bytes.Contains(data, owner[:]) })
}

// watchCall begins the notes on a frame.
func (t *tracer) watchCall(entered *frame, input []byte) {
	w := t.watch
	if slices.Contains(w.owners, entered.From) && !entered.isDelegatecall() && entered.Input != nil {
		id := job.CallID{From: entered.From, To: entered.To, DataHash: crypto.Keccak256Hash(entered.Input)}
		if slices.Contains(w.calls, id) {
			w.calldata = suffixarray.New(entered.Input)
		}
	}
	namesOwner, isKnown := w.codeNamesOwner[entered.To]
	if !isKnown {
		// An immutable variable, such as an owner, is part of the code.
		namesOwner = w.hasOwner(t.db.GetCode(entered.To))
		w.codeNamesOwner[entered.To] = namesOwner
	}
	// A token's functions name the owner among their first arguments, and looking further could be made slow.
	const firstArguments = selectorSize + 4*wordSize
	entered.storage = storageUse{
		selector:        bytes.Clone(input[:min(len(input), selectorSize)]),
		namesOwner:      w.hasOwner(input[:min(len(input), firstArguments)]),
		startsWithOwner: w.hasOwner(input[:min(len(input), selectorSize+wordSize)]),
		findsOwner:      namesOwner,
	}
	if w.isStep(entered) && t.inputBytes <= maxInputBytes {
		t.inputBytes += len(input)
		isOwnChoice := func(address common.Address) bool { return !w.isInCalldata(address[:]) }
		entered.storage.arguments = slices.DeleteFunc(addressesIn(input), isOwnChoice)
		t.hold(len(entered.storage.arguments) * common.AddressLength)
	}
}

// isStep reports whether a frame is a delegatecall by a contract whose call needs a bound, as each step of a batch is.
func (w *storageWatch) isStep(entered *frame) bool {
	return entered.isDelegatecall() && slices.ContainsFunc(w.calls, func(call job.CallID) bool { return call.To == entered.From })
}

// watchOpcode runs before an instruction, whose operands may yet prove to be missing.
func (t *tracer) watchOpcode(op vm.OpCode, scope tracing.OpContext) {
	stack := scope.StackData()
	top := len(stack) - 1
	switch {
	case op == vm.SLOAD && len(stack) >= 1:
		t.watchRead(scope.Address(), &stack[top])
	case op == vm.SSTORE && len(stack) >= 2:
		t.watchWrite(scope.Address(), &stack[top], &stack[top-1])
	case op == vm.KECCAK256 && len(stack) >= 2:
		t.watchHash(scope.MemoryData(), &stack[top], &stack[top-1])
	}
}

func (t *tracer) watchRead(contract common.Address, slot *uint256.Int) {
	use := &t.currentFrame().storage
	if use.findsOwner {
		return
	}
	value := t.db.GetCommittedState(contract, slot.Bytes32())
	if value == (common.Hash{}) {
		return
	}
	// A value can also be a hash that an owner went into, such as the root of a proof.
	use.findsOwner = t.watch.hasOwner(value[:]) || t.watch.keys[prefixOf(value)].hasOwner || t.watch.keyOf(slot).hasOwner
}

func (t *tracer) watchWrite(contract common.Address, slot, value *uint256.Int) {
	change := write{before: t.db.GetCommittedState(contract, slot.Bytes32()), after: value.Bytes32()}
	use := &t.currentFrame().storage
	use.writes = append(use.writes, slotWrite{slot: slot.Bytes32(), key: t.watch.keyOf(slot), order: t.watch.writeCount, write: change})
	t.watch.writeCount++
	t.hold(writeBytes)
}

func (t *tracer) watchHash(memory []byte, offset, size *uint256.Int) {
	end, overflows := new(uint256.Int).AddOverflow(offset, size)
	if overflows || end.GtUint64(uint64(len(memory))) {
		return
	}
	preimage := memory[offset.Uint64():end.Uint64()]
	// The key is worked out each time, since other code may have made the same hash before its parts were known.
	key := t.watch.keyFrom(preimage)
	if !t.watch.keys[prefixOf(key.hash)].isHash {
		t.hold(preimageBytes + maxKeyAddresses*common.AddressLength)
	}
	t.watch.keys[prefixOf(key.hash)] = key
}

func (w *storageWatch) keyFrom(preimage []byte) slotKey {
	key := slotKey{hash: crypto.Keccak256Hash(preimage), isHash: true, hasOwner: w.hasOwner(preimage)}
	if len(preimage)%wordSize != 0 && len(preimage) >= common.AddressLength {
		// The keys are packed, with an address at either end if at all.
		key.addPacked(w, preimage[:common.AddressLength])
		key.addPacked(w, preimage[len(preimage)-common.AddressLength:])
	}
	// No mapping has longer keys, and going through each word of a long text could be made slow.
	const mostWords = 16
	for word := range slices.Chunk(preimage[:min(len(preimage), mostWords*wordSize)], wordSize) {
		if len(word) == wordSize {
			key.addWord(w, common.Hash(word))
		}
	}
	return key
}

func (k *slotKey) addWord(w *storageWatch, word common.Hash) {
	if inner := w.keyOf(new(uint256.Int).SetBytes(word[:])); inner.isHash {
		k.hasOwner = k.hasOwner || inner.hasOwner
		k.hasOpaqueWord = k.hasOpaqueWord || inner.hasOpaqueWord
		for _, address := range inner.addresses {
			k.keep(address)
		}
		return
	}
	if address, isAddress := addressIn(word[:]); isAddress {
		k.addAddress(w, address[:])
		return
	}
	if looksRandom(word[:]) && !w.hasOwner(word[:]) && w.isInCalldata(word[:]) {
		k.hasOpaqueWord = true
	}
}

func (w *storageWatch) isInCalldata(data []byte) bool {
	return len(w.calldata.Lookup(data, 1)) > 0
}

// addPacked takes 20 bytes of a packed key for an address, unless they are a contract's own label for the key, or a number.
func (k *slotKey) addPacked(w *storageWatch, candidate []byte) {
	const labelBytes = 8
	isLabel := !slices.ContainsFunc(candidate[:labelBytes], func(b byte) bool { return b < ' ' || b > '~' })
	const mostZeros = common.AddressLength - leastBytesOfAnAddress
	isNumber := bytes.Count(candidate, []byte{0}) > mostZeros
	if !isNumber && (!isLabel || w.isInCalldata(candidate)) {
		k.addAddress(w, candidate)
	}
}

func (k *slotKey) addAddress(w *storageWatch, candidate []byte) {
	address := common.Address(candidate)
	_, isAddress := addressIn(common.LeftPadBytes(candidate, wordSize))
	if isAddress && !slices.Contains(w.owners, address) {
		k.keep(address)
	}
}

func (k *slotKey) keep(address common.Address) {
	if len(k.addresses) < maxKeyAddresses && !slices.Contains(k.addresses, address) {
		k.addresses = append(k.addresses, address)
	}
}

// keyOf returns what a slot was made from. A field of a struct lies a little behind its hash.
func (w *storageWatch) keyOf(slot *uint256.Int) slotKey {
	if slot.BitLen() <= 8*common.AddressLength {
		return slotKey{}
	}
	var lowest, offset uint256.Int
	lowest.SubUint64(slot, maxFieldOffset-1)
	for _, candidate := range []common.Hash{slot.Bytes32(), lowest.Bytes32()} {
		key := w.keys[prefixOf(candidate)]
		offset.Sub(slot, offset.SetBytes(key.hash[:]))
		if key.isHash && offset.LtUint64(maxFieldOffset) {
			return key
		}
	}
	return slotKey{}
}
