package cost_test

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/recorded"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each test here adds a move to a recorded job, as no contract of the test chain makes it.

var thief = common.Address{19: 0x66}

func recordedFacts(t *testing.T, name string) job.Facts {
	t.Helper()
	recording, err := recorded.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return recording.Facts()
}

// spentOf returns what a request books of the token that has a symbol.
func spentOf(f job.Facts, symbol string) verdict.Amount {
	for _, spend := range cost.Spending(f) {
		if spend.Symbol == symbol {
			return spend.Amount
		}
	}
	return verdict.Amount{}
}

func TestARedemptionThatPaysAnAccountPosedAsCounts(t *testing.T) {
	f := recordedFacts(t, "vault-redeem")
	run := f.Run()
	i := slices.IndexFunc(run.Moves, func(move verdict.Transfer) bool { return move.To == *f.Wallet() })
	diverted := run.Moves[i]
	diverted.To = thief
	run.Moves = append(run.Moves, diverted)
	f.Meaning.Actors = append(f.Meaning.Actors, thief)

	if spentOf(f, "SAVE").Sign() == 0 {
		t.Error("the shares count as redeemed for the wallet, though half of the proceeds go to another")
	}
}

// The swap takes 99.50 USDC now, and may take 115.
func TestASwapsUnusedMaximumHidesNoOtherStep(t *testing.T) {
	f := recordedFacts(t, "swap-maximum-115-usdc")
	run := f.Run()
	swap := f.Meaning.Exchanges[0]
	taken := verdict.Transfer{Token: swap.Gives[0].Token, From: swap.Payer, To: thief, Amount: verdict.AmountOf(10e6)}
	run.Moves = append(run.Moves, taken)
	run.Accounts[0].Transfers = append(run.Accounts[0].Transfers, taken)
	run.Traced = true
	run.Unstated = []job.UnstatedCall{{CallID: swap.Call, Moves: run.Moves}}

	worst := verdict.AmountOf(125e6)
	got := spentOf(f, "USDC")
	if got.Cmp(worst) < 0 {
		t.Errorf("it books %s, and the call can take %s", got, worst)
	}
}
