package simulate

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

func TestMappingKeysFromPreimages(t *testing.T) {
	r := run{preimages: map[common.Hash][]byte{}}
	hash := func(parts ...[]byte) common.Hash {
		preimage := slices.Concat(parts...)
		slot := crypto.Keccak256Hash(preimage)
		r.preimages[slot] = preimage
		return slot
	}
	key := func(address common.Address) []byte { return wordOf(address).Bytes() }
	ofAlice := hash(key(alice), words(2))
	ofAliceAndBob := hash(key(bob), ofAlice[:])

	for name, tc := range map[string]struct {
		slot common.Hash
		want []common.Address
	}{
		"one mapping":            {ofAlice, []common.Address{alice}},
		"two, by Solidity":       {ofAliceAndBob, []common.Address{bob, alice}},
		"two, by Vyper":          {hash(hash(words(2), key(alice)).Bytes(), key(bob)), []common.Address{alice, bob}},
		"two, packed by Solady":  {hash(alice[:], make([]byte, 12), bob[:]), []common.Address{alice, bob}},
		"three, which is deeper": {hash(key(carol), ofAliceAndBob[:]), []common.Address{carol, bob}},
		"a small number as key":  {hash(words(1<<16-1, 2)), nil},
		"an array":               {hash(key(alice)), nil},
		"a slot with no hash":    {common.Hash{31: 2}, nil},
	} {
		if got := r.mappingKeys(tc.slot, 2); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
