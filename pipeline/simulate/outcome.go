package simulate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// stake is one party's interest in a run: what it gains of an asset, or may spend of it.
type stake struct {
	asset      verdict.Asset
	party      common.Address
	isApproval bool
}

// outcome is a run's result in a form that can be compared with another's.
type outcome map[stake]verdict.Amount

func (o outcome) add(to stake, amount verdict.Amount) { o[to] = o[to].Plus(amount) }

// outcomeOf takes our own accounts' stakes as confirmed, and those of others from payments and logs.
func outcomeOf(result *job.Simulation, coinbase common.Address) outcome {
	stakes := outcome{}
	for _, move := range result.Moves {
		recipient := move.To
		if move.To == coinbase && move.Asset == verdict.Native {
			// A tip is the same whoever builds the block, so it is put down to the zero address.
			recipient = common.Address{}
		}
		stakes.add(stake{asset: move.Asset, party: move.From}, move.Amount.Neg())
		stakes.add(stake{asset: move.Asset, party: recipient}, move.Amount)
	}
	for _, account := range result.Accounts {
		maps.DeleteFunc(stakes, func(logged stake, _ verdict.Amount) bool {
			return logged.party == account.Account && !logged.isApproval
		})
		for _, change := range account.Assets {
			stakes.add(stake{asset: change.Asset, party: account.Account}, change.Delta)
		}
		for _, approval := range account.Approvals {
			if approval.Raised() {
				stakes.add(stake{asset: approval.Asset, party: approval.Spender, isApproval: true}, approval.Amount)
			}
		}
	}
	return stakes
}

// stakesOf returns every stake that either outcome has.
func stakesOf(first, other outcome) []stake {
	both := maps.Clone(first)
	maps.Copy(both, other)
	return slices.Collect(maps.Keys(both))
}

// describeDifference puts one of the stakes that differ into words. Our own accounts are named first.
func describeDifference(ctx context.Context, f *facts, differing []stake, first, other outcome) (string, error) {
	named := slices.MaxFunc(differing, func(a, b stake) int {
		byOwnership := oneIf(f.watches(a.party)).Cmp(oneIf(f.watches(b.party)))
		byKind := oneIf(a.isApproval).Cmp(oneIf(b.isApproval))
		return cmp.Or(byOwnership, a.party.Cmp(b.party), a.asset.Address().Cmp(b.asset.Address()), byKind)
	})
	known, err := f.state.Tokens(ctx, named.asset)
	if err != nil {
		return "", err
	}
	token := known[named.asset].Describe(verdict.Token{Asset: named.asset})
	if named.isApproval {
		return fmt.Sprintf("%s gets another allowance of %s", named.party, token.Name()), nil
	}
	otherChange := token.Quantity(other[named])
	firstChange := token.Quantity(first[named])
	return fmt.Sprintf("the balance of %s changes by %s, not %s", named.party, otherChange, firstChange), nil
}
