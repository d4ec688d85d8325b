package simulate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// delays are how long a transaction may wait to be mined: while its verdict holds, when it is stuck, and when it is held back.
var delays = []struct {
	duration time.Duration
	words    string
}{
	{duration: verdict.Lifetime, words: "five minutes"},
	{duration: 12 * time.Minute, words: "twelve minutes"},
	{duration: time.Hour, words: "an hour"},
	{duration: 24 * time.Hour, words: "a day"},
}

// divergenceInTime runs the plan again in later blocks, and says who is then paid at our accounts' cost.
// Much honest code pays more or less as time passes, so only a change for the worse counts.
func (f furtherRuns) divergenceInTime(ctx context.Context) (string, error) {
	var reruns []*rerun
	for _, delay := range delays {
		again := f.newRerun()
		again.block.Time += uint64(delay.duration.Seconds())
		reruns = append(reruns, again)
	}
	f.runAll(ctx, reruns)
	for i, again := range reruns {
		switch {
		case errors.Is(again.err, errNeedsNode):
			return delays[i].words + " later it reaches code that only the node can run", nil
		case again.err != nil:
			return "", again.err
		case again.failed:
			// A run that fails pays nobody.
			continue
		}
		first := outcomeOf(f.firstResult, again.block.Coinbase)
		later := outcomeOf(&again.result, again.block.Coinbase)
		worse := f.worseStakes(first, later, again.result.Moves)
		if len(worse) > 0 {
			difference, err := describeDifference(ctx, f.facts, worse, first, later)
			return fmt.Sprintf("%s later %s", delays[i].words, difference), err
		}
	}
	return "", nil
}

// worseStakes returns the stakes in which our accounts lose, or others gain, over a twentieth of what moves of the asset.
func (f furtherRuns) worseStakes(first, later outcome, laterMoves []verdict.Transfer) []stake {
	volume := map[verdict.Asset]verdict.Amount{}
	for held, amount := range first {
		if !held.isApproval {
			volume[held.asset] = volume[held.asset].Max(amount.Abs())
		}
	}
	// A protocol mints its own fees as interest accrues.
	minted := outcome{}
	for _, move := range laterMoves {
		if isMint(move) {
			minted.add(stake{asset: move.Asset, party: move.To}, move.Amount)
		}
	}
	var worse []stake
	for _, candidate := range stakesOf(first, later) {
		if candidate.party == (common.Address{}) {
			continue
		}
		furtherLoss := first[candidate].Minus(later[candidate])
		furtherGain := later[candidate].Minus(minted[candidate]).Minus(atLeastZero(first[candidate]))
		var harm verdict.Amount
		switch {
		case candidate.isApproval:
			harm = later[candidate].Minus(first[candidate])
		case f.isOurs(candidate.party):
			harm = furtherLoss
		case f.watches(candidate.party):
			// Anyone can pose as an account that the request acts for, so its gain is no less harmful than a stranger's.
			harm = furtherLoss.Max(furtherGain)
		default:
			harm = furtherGain
		}
		if harm.Cmp(volume[candidate.asset].Share(1, 20)) > 0 {
			worse = append(worse, candidate)
		}
	}
	return worse
}
