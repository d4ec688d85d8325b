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
	// Mostly plausible offsets and lengths, so that much of it decodes.
	word := rapid.Map(rapid.SampledFrom([]string{"0", "0", "0", "0", "0", "0", "1", "1", "20", "20", "40", "60", "ff", "ffffffffffffffff", common.MaxHash.Hex()}), common.HexToHash)
	for to, function := range map[string]*abi.Function{
		alice: execTransaction,
		"0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789": handleOps[userop.V06],
		"0x0000000071727De22E5E9d8BAf0edAc6f37da032": handleOps[userop.V07],
	} {
		stranger, carried := common.HexToAddress(bob), 0
		rapid.Check(t, func(t *rapid.T) {
			for range 10 {
				tx := chain.Transaction{From: stranger, To: new(common.HexToAddress(to)), Input: slices.Clone(function.Selector[:])}
				for _, w := range rapid.SliceOfN(word, 14, 24).Draw(t, "words") {
					tx.Input = append(tx.Input, w[:]...)
				}
				tx.Input = tx.Input[:len(tx.Input)-rapid.IntRange(0, 40).Draw(t, "cut")]
				for _, subject := range Carried(tx, chains.Chains[0], func(a common.Address) bool { return a != stranger }) {
					if carried++; Wallet(subject) == nil {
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
