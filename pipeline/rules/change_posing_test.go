package rules

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// A receipt shows no coin that comes back, so the balance may differ if the verdict had some come back to the operator.
func TestCoinForAnAccountPosedAsExcusesNoLargerLoss(t *testing.T) {
	in := inputFor(t, "mined-payment", nil)
	in.Simulation.CoinKnown = false
	posedAs := common.Address{19: 0x66}
	in.Meaning.Actors = append(in.Meaning.Actors, posedAs)
	coin := in.Network.NativeToken()
	for recipient, want := range map[common.Address]bool{*in.Wallet(): true, posedAs: false} {
		then := verdict.Changes{Transfers: []verdict.Transfer{{Token: coin, To: recipient, Amount: verdict.AmountOf(1)}}}
		got := mayDiffer(in, coin, then, false)
		if got != want {
			t.Errorf("with coin for %s, mayDiffer = %t, want %t", recipient, got, want)
		}
	}
}
