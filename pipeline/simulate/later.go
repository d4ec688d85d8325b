package simulate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// delays are how long a transaction may wait to be mined: while its verdict holds, when it is stuck, and when it is held back.
var delays = []struct {
	time.Duration
	words string
}{
	{verdict.Lifetime, "five minutes"},
	{12 * time.Minute, "twelve minutes"},
	{time.Hour, "an hour"},
	{24 * time.Hour, "a day"},
}

// divergenceInTime runs the plan again in later blocks, and says who is then paid at our accounts' cost.
// Much honest code pays more or less as time passes, so only a change for the worse counts.
func (s *simulation) divergenceInTime(ctx context.Context, p plan, newEngine engineMaker, result *job.Simulation) (string, error) {
	var trials []*trial
	for _, delay := range delays {
		t := &trial{plan: p, block: s.nextBlock()}
		t.block.Time += uint64(delay.Seconds())
		trials = append(trials, t)
	}
	s.runTrials(ctx, newEngine, trials)
	for i, t := range trials {
		switch {
		case errors.Is(t.err, errNeedsNode):
			return delays[i].words + " later it reaches code that only the node can run", nil
		case t.err != nil:
			return "", t.err
		case t.failed:
			continue // A run that fails pays nobody.
		}
		first, other := outcomeOf(result, t.block.Coinbase), outcomeOf(&t.result, t.block.Coinbase)
		if worse := s.worseStakes(first, other, t.result.Moves); len(worse) > 0 {
			difference, err := s.describeDifference(ctx, worse, first, other)
			return fmt.Sprintf("%s later %s", delays[i].words, difference), err
		}
	}
	return "", nil
}

// worseStakes returns the stakes in which our accounts lose, or others gain, over a twentieth of what moves of the asset.
func (s *simulation) worseStakes(first, later map[share]verdict.Amount, laterMoves []verdict.Transfer) []share {
	volume := map[verdict.Asset]verdict.Amount{}
	for stake, amount := range first {
		if !stake.approval {
			volume[stake.asset] = volume[stake.asset].Max(amount.Abs())
		}
	}
	// A protocol mints its own fees as interest accrues.
	minted := map[share]verdict.Amount{}
	for _, move := range laterMoves {
		if move.From == (common.Address{}) {
			stake := share{asset: move.Asset, party: move.To}
			minted[stake] = minted[stake].Plus(move.Amount)
		}
	}
	stakes := maps.Clone(first)
	maps.Copy(stakes, later)
	var worse []share
	for stake := range stakes {
		var harm verdict.Amount
		switch {
		case stake.party == (common.Address{}):
		case stake.approval:
			harm = later[stake].Minus(first[stake])
		case s.watches(stake.party):
			harm = first[stake].Minus(later[stake])
		default:
			var none verdict.Amount
			harm = later[stake].Minus(minted[stake]).Minus(first[stake].Max(none))
		}
		if harm.Cmp(volume[stake.asset].Share(1, 20)) > 0 {
			worse = append(worse, stake)
		}
	}
	return worse
}
