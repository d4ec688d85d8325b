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

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// trusts reports whether the code that runs as an account is known, or the operator's choice.
func (s *simulation) trusts(account common.Address) bool {
	return s.state.Network.Canonical(account).Role != "" || s.policy.Lists(s.subject.ChainID, account) || account == s.wallet
}

// variations are environments that a transaction could as well be mined in, and
// the one that careless simulators use. Each differs from the real one throughout.
var variations = []func(*local){
	func(l *local) {
		l.block.Coinbase, l.block.Random = common.Address{}, new(common.Hash)
		l.block.BaseFee, l.block.BlockNumber = new(big.Int), new(big.Int).Add(l.block.BlockNumber, common.Big1)
		l.plan.prices.seen = new(big.Int)
	},
	func(l *local) {
		l.block.Coinbase, l.block.Random = chain.Asker, new(common.BigToHash(new(big.Int).Xor(l.block.Random.Big(), common.MaxHash.Big())))
		l.block.BaseFee = new(big.Int).Add(new(big.Int).Lsh(l.block.BaseFee, 1), big.NewInt(params.GWei))
		l.block.BlockNumber, l.block.GasLimit = new(big.Int).Add(l.block.BlockNumber, big.NewInt(20)), l.block.GasLimit+1000
		l.plan.prices.seen = new(big.Int).Add(l.block.BaseFee, l.plan.prices.seen)
	},
}

// divergence runs the plan again where it could tell one environment from
// another, and says who is then paid differently. A run that fails pays nobody,
// so a deadline is no divergence.
func (s *simulation) divergence(ctx context.Context, p plan, first *run, result *pipeline.Simulation) (string, error) {
	if !first.sensitive {
		return "", nil
	}
	for i, vary := range variations {
		l := s.newLocal(p)
		vary(l)
		if s.subject.Kind == verdict.SafeExecution && s.subject.SafeTx.GasPrice.Sign() > 0 {
			l.plan.prices.seen = p.prices.seen // its refund is meant to follow the price
		}
		// The gas limit is not in the digest, so neither a generous nor a tight one may matter.
		l.plan.steps = slices.Clone(p.steps)
		for j := range l.plan.steps {
			if l.plan.steps[j].Gas = hexutil.Uint64(s.gasCap()); i > 0 {
				l.plan.steps[j].Gas = hexutil.Uint64(min(s.gasCap(), first.gasPeak*5/4+50_000))
			}
		}
		other, err := l.run(ctx)
		if errors.Is(err, errNeedsNode) {
			return "under another gas price or block it reaches code that only the node can run", nil
		}
		if err != nil {
			return "", err
		}
		if other.failure != "" {
			continue
		}
		var varied pipeline.Simulation
		if err := s.measure(ctx, l, other, &varied); err != nil {
			return "", err
		}
		// A contract that pays for its caller's gas pays more at a higher price.
		gas := verdict.AmountOf(2 * max(first.gasPeak, other.gasPeak)).Times(verdict.NewAmount(l.plan.prices.seen).Max(verdict.NewAmount(p.prices.seen)))
		difference, err := s.difference(ctx, outcomeOf(result, s.state.Head.Coinbase), outcomeOf(&varied, l.block.Coinbase), gas)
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
func outcomeOf(result *pipeline.Simulation, coinbase common.Address) map[share]verdict.Amount {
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
