package simulate

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestWritesToASafe(t *testing.T) {
	// These are the numbers of the slots in the Safe's source code.
	const (
		singleton = 0
		modules   = 1
		owners    = 2
		threshold = 4
		nonce     = 5
	)
	entry := func(key common.Address, mapping int64) []byte {
		return slices.Concat(wordOf(key).Bytes(), words(mapping))
	}
	set := write{after: wordOf(bob)}
	cleared := write{before: wordOf(bob)}
	relinked := write{before: wordOf(bob), after: wordOf(carol)}

	for name, tc := range map[string]struct {
		slot     int64
		preimage []byte // of the slot, if it is in a mapping
		change   write
		want     verdict.Control
	}{
		"a new singleton":    {slot: singleton, change: relinked, want: verdict.Control{Kind: verdict.Singleton, Party: carol}},
		"a new threshold":    {slot: threshold, change: set, want: verdict.Control{Kind: verdict.Threshold}},
		"a new nonce":        {slot: nonce, change: set},
		"a new owner":        {preimage: entry(alice, owners), change: set, want: verdict.Control{Kind: verdict.SafeOwner, Party: alice}},
		"a new link":         {preimage: entry(alice, owners), change: relinked},
		"the head of a list": {preimage: entry(common.Address{19: 1}, owners), change: set},
		"a module that is removed": {
			preimage: entry(alice, modules),
			change:   cleared,
			want:     verdict.Control{Kind: verdict.Module, Party: alice, Removed: true},
		},
	} {
		slot := common.Hash(words(tc.slot))
		if tc.preimage != nil {
			slot = crypto.Keccak256Hash(tc.preimage)
		}
		got := safeControl(slot, tc.change, tc.preimage)
		if got.Kind != tc.want.Kind || (got.Kind != "" && got != tc.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
