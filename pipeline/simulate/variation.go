package simulate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// trusts reports whether the code that runs as an account is known, or the operator's choice.
func (s *simulation) trusts(account common.Address) bool {
	return s.state.Network.Can(account, chain.RunPredictably) || s.policy.Lists(s.subject.ChainID, account) || account == s.wallet
}

// variations are environments that a transaction could as well be mined in, and
// the one that careless simulators use. Each differs from the real one throughout.
var variations = []func(*trial){
	func(t *trial) {
		t.block.Coinbase = common.Address{}
		t.block.Random = new(common.Hash)
		t.block.BlockNumber = new(big.Int).Add(t.block.BlockNumber, common.Big1)
		t.block.BaseFee = new(big.Int)
		t.plan.prices.seen = new(big.Int)
	},
	func(t *trial) {
		t.block.Coinbase = chain.Asker
		t.block.Random = new(common.BigToHash(new(big.Int).Xor(t.block.Random.Big(), common.MaxHash.Big())))
		t.block.BlockNumber = new(big.Int).Add(t.block.BlockNumber, big.NewInt(20))
		t.block.GasLimit -= 1000 // A node may refuse a higher one.
		t.block.BaseFee = new(big.Int).Add(new(big.Int).Lsh(t.block.BaseFee, 1), big.NewInt(params.GWei))
		t.plan.prices.seen = new(big.Int).Add(t.block.BaseFee, t.plan.prices.seen)
	},
}

// variedTrials returns a trial for each variation.
func (s *simulation) variedTrials(p plan, first *run) []*trial {
	// The gas limit is not in the digest, so neither a generous nor a tight one may matter.
	gasLimits := []uint64{s.gasCap(), min(s.gasCap(), first.gasPeak*5/4+50_000)}
	var trials []*trial
	for i, vary := range variations {
		t := &trial{plan: p, block: s.nextBlock()}
		vary(t)
		if s.subject.Kind == verdict.SafeExecution && s.subject.SafeTx.GasPrice.Sign() > 0 {
			// Its refund is meant to follow the price, and a node takes no price below the base fee.
			t.plan.prices.seen = p.prices.seen
			t.block.BaseFee = verdict.NewAmount(t.block.BaseFee).Min(verdict.NewAmount(p.prices.seen)).Big()
		}
		if s.subject.Kind == verdict.SafeExecution || s.subject.Kind == verdict.TypedData {
			t.plan.gasCeiling = s.gasCap() // A stranger may submit it, and name any gas.
		}
		t.plan.steps = slices.Clone(p.steps)
		for j := range t.plan.steps {
			t.plan.steps[j].Gas = hexutil.Uint64(gasLimits[i])
		}
		trials = append(trials, t)
	}
	return trials
}

// divergence runs the plan again where it could tell one environment from
// another, and says who is then paid differently. A run that fails pays nobody,
// so a deadline is no divergence.
func (s *simulation) divergence(
	ctx context.Context, p plan, newEngine engineMaker, first *run, result *job.Simulation,
) (string, error) {
	if !first.sensitive {
		return "", nil
	}
	trials := s.variedTrials(p, first)
	s.runTrials(ctx, newEngine, trials)
	for _, t := range trials {
		switch {
		case errors.Is(t.err, errNeedsNode):
			return "under another gas price or block it reaches code that only the node can run", nil
		case t.err != nil:
			return "", t.err
		case t.failed:
			continue
		}
		// A contract that pays for its caller's gas pays more at a higher price.
		price := verdict.NewAmount(t.plan.prices.seen).Max(verdict.NewAmount(p.prices.seen))
		gas := verdict.AmountOf(2 * max(first.gasPeak, t.gasPeak)).Times(price)
		difference, err := s.difference(ctx, outcomeOf(result, s.state.Head.Coinbase), outcomeOf(&t.result, t.block.Coinbase), gas)
		if difference != "" || err != nil {
			return "with other values " + difference, err
		}
	}
	return "", nil
}

// share is one party's stake in a run: what it gains of an asset, or may spend of it.
type share struct {
	asset    verdict.Asset
	party    common.Address
	approval bool
}

// outcomeOf takes our own accounts' stakes as confirmed, and those of others from payments and logs.
func outcomeOf(result *job.Simulation, coinbase common.Address) map[share]verdict.Amount {
	outcome := map[share]verdict.Amount{}
	add := func(stake share, amount verdict.Amount) { outcome[stake] = outcome[stake].Plus(amount) }
	for _, move := range result.Moves {
		to := share{asset: move.Asset, party: move.To}
		if move.To == coinbase && move.Asset == verdict.Native {
			to.party = common.Address{} // a tip is a tip, whoever builds the block
		}
		add(share{asset: move.Asset, party: move.From}, verdict.Amount{}.Minus(move.Amount))
		add(to, move.Amount)
	}
	for _, account := range result.Accounts {
		maps.DeleteFunc(outcome, func(stake share, _ verdict.Amount) bool { return stake.party == account.Account && !stake.approval })
		for _, change := range account.Assets {
			add(share{asset: change.Asset, party: account.Account}, change.Delta)
		}
		for _, approval := range account.Approvals {
			if approval.Raised() {
				add(share{approval.Asset, approval.Spender, true}, approval.Amount)
			}
		}
	}
	return outcome
}

func (s *simulation) difference(ctx context.Context, first, other map[share]verdict.Amount, gas verdict.Amount) (string, error) {
	var differing []share
	for _, outcome := range []map[share]verdict.Amount{first, other} {
		for stake := range outcome {
			const drift = 1000 // a thousandth, for interest that accrues by the block
			a, b := first[stake], other[stake]
			off := a.Minus(b).Abs()
			if off.Cmp(a.Abs().Max(b.Abs()).Share(1, drift)) > 0 && (stake.asset != verdict.Native || off.Cmp(gas) > 0) {
				differing = append(differing, stake)
			}
		}
	}
	if len(differing) == 0 {
		return "", nil
	}
	return s.describeDifference(ctx, differing, first, other)
}

// describeDifference puts one of the stakes that differ into words. Our own accounts are named first.
func (s *simulation) describeDifference(ctx context.Context, differing []share, first, other map[share]verdict.Amount) (string, error) {
	stake := slices.MaxFunc(differing, func(a, b share) int {
		if ours := onOrOff(s.watches(a.party)).Cmp(onOrOff(s.watches(b.party))); ours != 0 {
			return ours
		}
		return a.party.Cmp(b.party)
	})
	known, err := s.state.Tokens(ctx, stake.asset)
	token := known[stake.asset].Describe(verdict.Token{Asset: stake.asset})
	if stake.approval {
		return fmt.Sprintf("%s gets another allowance of %s", stake.party, token.Name()), err
	}
	return fmt.Sprintf("the balance of %s changes by %s, not %s", stake.party, token.Quantity(other[stake]), token.Quantity(first[stake])), err
}
