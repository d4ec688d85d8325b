package simulate

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// divergenceInEnvironment runs the plan under other values of its block and gas, and says who
// is then paid differently. A run that fails pays nobody, so a deadline is no divergence.
func (f furtherRuns) divergenceInEnvironment(ctx context.Context, reruns []*rerun) (string, error) {
	f.runAll(ctx, reruns)
	first := outcomeOf(f.firstResult, f.state.Head.Coinbase)
	for _, again := range reruns {
		switch {
		case errors.Is(again.err, errNeedsNode):
			return "under another gas price or block it reaches code that only the node can run", nil
		case again.err != nil:
			return "", again.err
		case again.failed:
			continue
		}
		other := outcomeOf(&again.result, again.block.Coinbase)
		differing := differingStakes(first, other, f.gasMargin(again))
		differing = f.withoutRewards(differing, first, other, again.result.Moves)
		if len(differing) > 0 {
			difference, err := describeDifference(ctx, f.facts, differing, first, other)
			return "with other values " + difference, err
		}
	}
	return "", nil
}

// variations returns the reruns in which the plan's code could act otherwise.
func (f furtherRuns) variations() []*rerun {
	var reruns []*rerun
	if f.first.run.readsEnvironment {
		reruns = f.otherEnvironments()
	}
	if again := f.rerunAtSignedGas(); again != nil {
		reruns = append(reruns, again)
	}
	return reruns
}

// otherEnvironments returns a rerun in the environment that careless simulators use, and one in another
// that the transaction could as well be mined in. Each differs from the real one throughout.
func (f furtherRuns) otherEnvironments() []*rerun {
	// The gas limit is not in the digest, so neither a generous nor a tight one may matter.
	generousGas := func(int) uint64 { return f.gasCap() }
	tightGas := func(index int) uint64 { return min(f.gasCap(), f.first.run.frames[index].gasPeak*5/4+50_000) }
	return []*rerun{
		f.variation(varyLikeSimulator, generousGas),
		f.variation(varyLikeBusyChain, tightGas),
	}
}

func (f furtherRuns) variation(vary func(*rerun), gasOfStep func(index int) uint64) *rerun {
	again := f.newRerun()
	vary(again)
	kind := f.subject.Kind
	if kind == verdict.SafeExecution && f.subject.SafeTx.GasPrice.Sign() > 0 {
		// Its refund is meant to follow the price, and a node takes no price below the base fee.
		price := f.first.plan.prices.shown
		again.plan.prices.shown = price
		again.block.BaseFee = verdict.NewAmount(again.block.BaseFee).Min(verdict.NewAmount(price)).Big()
	}
	if kind == verdict.SafeExecution || kind == verdict.TypedData {
		// A stranger may submit it, and name any gas.
		again.plan.gasCeiling = f.gasCap()
	}
	again.plan = again.plan.withGas(gasOfStep)
	return again
}

// varyLikeSimulator leaves the builder, the randomness and the prices at zero, one block on.
func varyLikeSimulator(again *rerun) {
	block := &again.block
	block.Coinbase = common.Address{}
	block.Random = new(common.Hash)
	block.BlockNumber = new(big.Int).Add(block.BlockNumber, common.Big1)
	block.SlotNum++
	block.BaseFee = new(big.Int)
	again.plan.prices.shown = new(big.Int)
}

// varyLikeBusyChain has another builder, other randomness and higher prices, twenty blocks on.
func varyLikeBusyChain(again *rerun) {
	block := &again.block
	block.Coinbase = chain.QuerySender
	flipped := new(big.Int).Xor(block.Random.Big(), common.MaxHash.Big())
	block.Random = new(common.BigToHash(flipped))
	const blocksOn = 20
	block.BlockNumber = new(big.Int).Add(block.BlockNumber, big.NewInt(blocksOn))
	block.SlotNum += blocksOn
	// The gas limit goes down, since a node may refuse a higher one.
	block.GasLimit -= 1000
	doubled := new(big.Int).Lsh(block.BaseFee, 1)
	block.BaseFee = new(big.Int).Add(doubled, big.NewInt(params.GWei))
	again.plan.prices.shown = new(big.Int).Add(block.BaseFee, again.plan.prices.shown)
}

// gasMargin returns by how much payments of the coin may differ in a rerun.
// A contract that pays for its caller's gas pays more at a higher price.
func (f furtherRuns) gasMargin(again *rerun) verdict.Amount {
	price := verdict.NewAmount(again.plan.prices.shown).Max(verdict.NewAmount(f.first.plan.prices.shown))
	gas := max(f.first.run.gasPeak, again.gasPeak)
	return verdict.AmountOf(2 * gas).Times(price)
}

// differingStakes returns those that differ by more than interest explains and, for the coin, by more than the margin.
func differingStakes(first, other outcome, coinMargin verdict.Amount) []stake {
	var differing []stake
	for _, candidate := range stakesOf(first, other) {
		gap := first[candidate].Minus(other[candidate]).Abs()
		larger := first[candidate].Abs().Max(other[candidate].Abs())
		// A thousandth is allowed for interest that accrues by the block.
		isInterest := gap.Cmp(larger.Share(1, 1000)) <= 0
		isGas := candidate.asset == verdict.Native && gap.Cmp(coinMargin) <= 0
		if !isInterest && !isGas {
			differing = append(differing, candidate)
		}
	}
	return differing
}

// withoutRewards leaves out the differences that a reward explains, which grows with each block.
// Our accounts get it in the first run already, and more of it in the other, and nobody else is the better for that.
func (f furtherRuns) withoutRewards(differing []stake, first, other outcome, otherMoves []verdict.Transfer) []stake {
	isReward := map[verdict.Asset]bool{}
	for _, held := range differing {
		if !held.isApproval && f.isOurs(held.party) && first[held].Sign() > 0 && other[held].Cmp(first[held]) > 0 {
			isReward[held.asset] = true
		}
	}
	worse := f.worseStakes(first, other, otherMoves)
	return slices.DeleteFunc(differing, func(held stake) bool {
		return isReward[held.asset] && !held.isApproval && !slices.Contains(worse, held)
	})
}
