package request

import (
	"flag"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
)

// The watchers read anyone's calldata outside the stages, where a panic would end the daemon.
func TestCarriedBearsAnyCalldata(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	// Most words are plausible offsets and lengths, so that much of the calldata decodes.
	wordsInHex := []string{"0", "0", "0", "0", "0", "0", "1", "1", "20", "20", "40", "60", "ff", "ffffffffffffffff", common.MaxHash.Hex()}
	word := rapid.Map(rapid.SampledFrom(wordsInHex), common.HexToHash)
	safeAddress := common.HexToAddress(alice)
	entryPoint06 := common.HexToAddress("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789")
	entryPoint07 := common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032")
	network := &chain.Network{
		ID:        1,
		Contracts: map[common.Address]chain.Canonical{entryPoint06: {Role: userop.V06}, entryPoint07: {Role: userop.V07}},
	}
	for to, function := range map[common.Address]*abi.Function{
		safeAddress:  execTransaction,
		entryPoint06: handleOps[userop.V06],
		entryPoint07: handleOps[userop.V07],
	} {
		stranger := common.HexToAddress(bob)
		isWatched := func(address common.Address) bool { return address != stranger }
		carried := 0
		rapid.Check(t, func(t *rapid.T) {
			for range 10 {
				tx := chain.Transaction{From: stranger, To: &to, Input: slices.Clone(function.Selector[:])}
				for _, drawn := range rapid.SliceOfN(word, 14, 24).Draw(t, "words") {
					tx.Input = append(tx.Input, drawn[:]...)
				}
				tx.Input = tx.Input[:len(tx.Input)-rapid.IntRange(0, 40).Draw(t, "cut")]
				for _, subject := range SubjectsIn(tx, network, isWatched) {
					carried++
					if Wallet(subject) == nil {
						t.Fatalf("%+v has no wallet", subject)
					}
				}
			}
		})
		if carried == 0 {
			t.Errorf("no call to %s was read", to)
		}
	}
}
