package simulate

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// tokenSelectors are the functions through which a contract uses a token. Their effects are measured, and so are no standing.
var tokenSelectors = slices.Concat(pullSelectors, [][]byte{
	transferSelector,
	chain.Selector("approve(address,uint256)"),
	chain.Selector("balanceOf(address)"),
	chain.Selector("allowance(address,address)"),
})

// stakeFinder reads, from the storage that one call used, what it puts at stake beside the assets that it is seen to move.
type stakeFinder struct {
	*facts
	call  *frame
	owner common.Address
	moves []verdict.Transfer

	// contracts are those that ran, in order, outside of the tokens' own transfers.
	contracts []common.Address
	uses      map[common.Address]*contractUse
	// drivesOurs is set if the call has one of our accounts change something.
	drivesOurs bool
	// isSeenToGain is set if the wallet's balances show a gain that the moves may lack.
	isSeenToGain bool
}

// contractUse is what a call did with one contract's storage. What was undone counts too, since it may work once it is mined.
type contractUse struct {
	findsOwner bool
	// writes has the last write of each slot.
	writes map[common.Hash]slotWrite
}

func newStakeFinder(f *facts, call *frame, moves []verdict.Transfer) *stakeFinder {
	s := &stakeFinder{facts: f, call: call, owner: call.From, moves: moves, uses: map[common.Address]*contractUse{}}
	s.walk(call, call.To, common.Address{})
	return s
}

// walk takes in a frame that runs on the storage of contract. The token, if there is one, is in the middle of a standard function.
func (s *stakeFinder) walk(current *frame, contract, token common.Address) {
	if s.watches(contract) && len(current.storage.writes) > 0 {
		s.drivesOurs = true
	}
	if contract != token {
		s.add(contract, current.storage)
	}
	for _, inner := range current.Calls {
		if inner.isDelegatecall() {
			s.walk(inner, contract, token)
			continue
		}
		if s.watches(inner.From) && inner.changesState() {
			s.drivesOurs = true
		}
		if isTokenFunction(inner) {
			s.walk(inner, inner.To, inner.To)
		} else {
			s.walk(inner, inner.To, token)
		}
	}
}

// isTokenFunction wants a log of a call that writes, since a contract that keeps deposits can have a function called transfer too.
func isTokenFunction(call *frame) bool {
	if call.To == chain.Permit2 {
		return true
	}
	return startsWithAny(call.storage.selector, tokenSelectors) && (!call.changesState() || call.logsAsToken())
}

func (f *frame) changesState() bool {
	return f.pays() || len(f.storage.writes) > 0 || slices.ContainsFunc(f.Calls, (*frame).changesState)
}

func (f *frame) logsAsToken() bool {
	isTokenLog := func(log eventLog) bool { return len(log.Topics) > 0 && slices.Contains(tokenTopics, log.Topics[0]) }
	return slices.ContainsFunc(f.emitted, isTokenLog) || slices.ContainsFunc(f.Calls, (*frame).logsAsToken)
}

func (s *stakeFinder) add(contract common.Address, use storageUse) {
	if s.uses[contract] == nil {
		s.uses[contract] = &contractUse{writes: map[common.Hash]slotWrite{}}
		s.contracts = append(s.contracts, contract)
	}
	s.uses[contract].findsOwner = s.uses[contract].findsOwner || use.findsOwner && !s.watches(contract)
	for _, written := range use.writes {
		s.uses[contract].writes[written.slot] = written
	}
}

// changes returns the writes that leave a slot changed, in the order of the slots.
func (u *contractUse) changes() []slotWrite {
	var changes []slotWrite
	for _, slot := range slices.SortedFunc(maps.Keys(u.writes), common.Hash.Cmp) {
		if written := u.writes[slot]; written.before != written.after {
			changes = append(changes, written)
		}
	}
	return changes
}

// bound returns all of the call's bound but its id and its allowances.
func (s *stakeFinder) bound() job.Bound {
	var bound job.Bound
	if named := s.firstStranger(addressesIn(s.call.Input)); named != nil {
		bound.Involves = "it names " + s.name(*named)
	}
	bound.Fault = s.faultOfCall(bound.Involves)
	for _, contract := range s.contracts {
		use := s.uses[contract]
		if use.findsOwner && bound.Standing == "" {
			bound.Standing = "it uses what " + s.name(contract) + " keeps for the wallet"
		}
		changes := use.changes()
		knowsOwner := use.findsOwner || slices.ContainsFunc(changes, s.recordsOwner)
		recorded := s.strangerIn(changes, knowsOwner)
		if recorded != "" && bound.Involves == "" {
			bound.Involves = fmt.Sprintf("it has %s record %s", s.name(contract), recorded)
		}
		// To name an operator or a delegate, a contract need not look at what it keeps for the wallet.
		if recorded != "" && knowsOwner && bound.Fault == "" {
			bound.Fault = fmt.Sprintf("it has %s record %s beside the wallet, which may hand something over", s.name(contract), recorded)
		}
		if s.givesUp(contract, changes) && bound.Fault == "" {
			bound.Fault = "it lowers what " + s.name(contract) + " keeps for the wallet, and that does not come to the wallet"
		}
	}
	return bound
}

func (s *stakeFinder) faultOfCall(involves string) string {
	switch {
	case s.drivesOurs:
		return "it has one of your accounts act"
	case involves != "" && !s.call.changesState():
		return involves + " and changes nothing, so the run does not show what it is for"
	default:
		return ""
	}
}

func (s *stakeFinder) name(address common.Address) string { return s.jobFacts().Name(address) }

// isStranger passes over the addresses that a call must name to say which asset it means.
func (s *stakeFinder) isStranger(address common.Address) bool {
	isOurAsset := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool {
		return move.Asset.Address() == address && involves(move, s.owner)
	})
	isAsset := isOurAsset || s.state.Network.IsListedToken(verdict.Asset(address)) || address == coinPlaceholder
	return !isAsset && !s.isOurs(address) && address != s.call.To
}

// coinPlaceholder is how many contracts name the coin among tokens.
var coinPlaceholder = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")

func (s *stakeFinder) firstStranger(addresses []common.Address) *common.Address {
	if i := slices.IndexFunc(addresses, s.isStranger); i >= 0 {
		return &addresses[i]
	}
	return nil
}

func (s *stakeFinder) recordsOwner(change slotWrite) bool {
	return change.key.hasOwner || bytes.Contains(change.after[:], s.owner[:])
}

// strangerIn names someone else whom a contract's writes record. In a contract that also knows the
// wallet, that may be in disguise, so there anything that could stand for an address counts.
func (s *stakeFinder) strangerIn(changes []slotWrite, knowsOwner bool) string {
	const disguised = "a value that could stand for an address"
	for _, change := range changes {
		if keyed := s.firstStranger(change.key.addresses); keyed != nil {
			return s.name(*keyed)
		}
		if address, isNew := newAddressIn(change.write); isNew && s.isStranger(address) {
			return s.name(address)
		}
		if knowsOwner && (change.key.hasOpaqueWord || looksRandom(changedBytes(change.before[:], s.withoutFamiliar(change.after[:])))) {
			return disguised
		}
	}
	return ""
}

// withoutFamiliar blanks each address in a word that is no stranger.
func (s *stakeFinder) withoutFamiliar(word []byte) []byte {
	word = bytes.Clone(word)
	for start := 0; start+common.AddressLength <= len(word); start++ {
		candidate := word[start : start+common.AddressLength]
		if !s.isStranger(common.Address(candidate)) {
			clear(candidate)
		}
	}
	return word
}

// givesUp reports whether something that a contract keeps for the wallet falls, and goes to another entry or to nobody.
// An entry can be another's with no address in its key, as when users have numbers.
func (s *stakeFinder) givesUp(contract common.Address, changes []slotWrite) bool {
	var fall, ownRise, othersRise verdict.Amount
	losesTitle := false
	for _, change := range changes {
		rise := verdict.NewAmount(change.after.Big()).Minus(verdict.NewAmount(change.before.Big()))
		switch {
		case bytes.Contains(change.before[:], s.owner[:]):
			losesTitle = losesTitle || !bytes.Contains(change.after[:], s.owner[:])
		case change.key.hasOwner:
			fall = fall.Max(rise.Neg())
			ownRise = ownRise.Max(rise)
		case change.key.isHash && len(change.key.addresses) == 0:
			othersRise = othersRise.Max(rise)
		}
	}
	if fall.Sign() == 0 && !losesTitle {
		return false
	}
	// A token's own burn is measured, and counts against the budget.
	isBurn := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool {
		return move.From == s.owner && move.Asset.Address() == contract
	})
	goesToAnother := othersRise.Cmp(fall) <= 0 && othersRise.Cmp(fall.Share(1, 2)) > 0
	comesBack := s.gains() || !losesTitle && ownRise.Cmp(fall.Share(1, 2)) > 0
	return goesToAnother || !comesBack && !isBurn
}

func (s *stakeFinder) gains() bool {
	isGain := func(move verdict.Transfer) bool { return move.To == s.owner && move.Amount.Sign() > 0 }
	return s.isSeenToGain || slices.ContainsFunc(s.moves, isGain)
}

// isWorthAskingAStranger reports whether standing would stop the call, and a stranger with no tokens could make it.
// A purchase is left out, since its quote is often signed for one buyer.
func (s *stakeFinder) isWorthAskingAStranger(bound job.Bound) bool {
	paysToken := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool { return move.From == s.owner && move.Asset.IsToken() })
	paysOthers := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool { return !involves(move, s.owner) })
	isPurchase := s.call.hasValue() && s.gains()
	return !paysToken && !isPurchase && (bound.Involves != "" || paysOthers)
}
