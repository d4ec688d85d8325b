package cost

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stake is one holder's interest in one asset. The coin and its wrapped form are one asset, and so are the items of a collection.
type Stake struct {
	Holder common.Address
	Asset  verdict.Asset
}

// StakesOf returns the two stakes that a transfer changes.
func StakesOf(f job.Facts, t verdict.Transfer) (from, to Stake) {
	asset := f.Network.Unwrapped(t.Asset)
	return Stake{Holder: t.From, Asset: asset}, Stake{Holder: t.To, Asset: asset}
}

// Compare orders stakes, so that findings come in the same order each time.
func (s Stake) Compare(other Stake) int {
	return cmp.Or(s.Holder.Cmp(other.Holder), s.Asset.Address().Cmp(other.Asset.Address()))
}

// ownersWith returns a test for the operator's accounts and one more. Any other account that the request acts for could be a thief's.
func ownersWith(f job.Facts, account common.Address) func(common.Address) bool {
	return func(address common.Address) bool { return address == account || f.IsOurs(address) }
}

// tally is the sum of some movements, seen from our accounts.
type tally struct {
	isOurs func(common.Address) bool

	net, minted map[Stake]verdict.Amount
	paid, got   map[verdict.Asset]verdict.Amount // by our accounts
	largest     map[verdict.Asset]verdict.Amount // the largest single move
	tokens      map[verdict.Asset]verdict.Token
	// gives and gets have the holders that end with less, or with more, of some asset.
	gives, gets map[common.Address]bool
}

func tallyOf(f job.Facts, account common.Address, moves []verdict.Transfer) tally {
	t := tally{
		isOurs:  ownersWith(f, account),
		net:     map[Stake]verdict.Amount{},
		minted:  map[Stake]verdict.Amount{},
		paid:    map[verdict.Asset]verdict.Amount{},
		got:     map[verdict.Asset]verdict.Amount{},
		largest: map[verdict.Asset]verdict.Amount{},
		tokens:  map[verdict.Asset]verdict.Token{},
		gives:   map[common.Address]bool{},
		gets:    map[common.Address]bool{},
	}
	for _, move := range moves {
		t.add(f, move)
	}
	for stake, amount := range t.net {
		t.gives[stake.Holder] = t.gives[stake.Holder] || amount.Sign() < 0
		t.gets[stake.Holder] = t.gets[stake.Holder] || amount.Sign() > 0
	}
	return t
}

func (t tally) add(f job.Facts, move verdict.Transfer) {
	from, to := StakesOf(f, move)
	asset := to.Asset
	mintsWrapped := asset != move.Asset && move.From == nobody
	// A receipt shows the wrapped coin that a contract gets, but not the coin that it gives for it.
	if mintsWrapped && f.Mined() != nil && !t.isOurs(move.To) {
		return
	}
	if t.tokens[asset].Asset == verdict.Native {
		t.tokens[asset] = move.Token
	}
	t.net[from] = t.net[from].Minus(move.Amount)
	t.net[to] = t.net[to].Plus(move.Amount)
	t.largest[asset] = t.largest[asset].Max(move.Amount)
	if move.From == nobody && !mintsWrapped {
		t.minted[to] = t.minted[to].Plus(move.Amount)
	}
	if t.isOurs(move.From) == t.isOurs(move.To) || f.IsWrap(move) {
		return
	}
	if t.isOurs(move.From) {
		t.paid[asset] = t.paid[asset].Plus(move.Amount)
	} else {
		t.got[asset] = t.got[asset].Plus(move.Amount)
	}
}

func (t tally) isTrade() bool { return len(t.paid) > 0 && len(t.got) > 0 }

// traded returns how much of each asset our accounts pay, is minted, or pools give for something else.
// That is what may pass from pool to pool. A contract that gives and gets nothing is paying out on someone's behalf.
func (t tally) traded() map[verdict.Asset]verdict.Amount {
	traded := maps.Clone(t.paid)
	for stake, amount := range t.net {
		isSource := stake.Holder == nobody || t.gets[stake.Holder] && !t.isOurs(stake.Holder)
		if amount.Sign() < 0 && isSource {
			traded[stake.Asset] = traded[stake.Asset].Minus(amount)
		}
	}
	return traded
}

// othersGains returns the stakes that others gain, in order. The coin that the wrapped coin's contract takes in is no gain.
func (t tally) othersGains(network *chain.Network) []Stake {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(t.net), Stake.Compare), func(stake Stake) bool {
		isWrap := stake.Asset == verdict.Native && network.IsWrapped(verdict.Asset(stake.Holder))
		return t.net[stake].Sign() <= 0 || stake.Holder == nobody || t.isOurs(stake.Holder) || isWrap
	})
}

// unpaid returns how much more of each asset some stakes gain than our accounts pay.
func (t tally) unpaid(gains []Stake) map[verdict.Asset]verdict.Amount {
	unpaid := map[verdict.Asset]verdict.Amount{}
	for _, stake := range gains {
		unpaid[stake.Asset] = unpaid[stake.Asset].Plus(t.net[stake])
	}
	for asset, amount := range t.paid {
		unpaid[asset] = unpaid[asset].Minus(amount)
	}
	return unpaid
}
