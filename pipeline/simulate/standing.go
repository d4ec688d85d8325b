package simulate

import (
	"bytes"
	"cmp"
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
	// arguments are the addresses that the call and its steps name, and named also has all else that could be one.
	arguments []common.Address
	named     map[common.Address]bool

	// contracts are those that ran, in order, outside of the tokens' own transfers.
	contracts []common.Address
	uses      map[common.Address]*contractUse
	// tokenUses has what the tokens' own functions did.
	tokenUses map[common.Address]*contractUse
	// drivesOurs is set if the call has one of our accounts change something.
	drivesOurs bool
	// isSeenToGain is set if the wallet's balances show a gain that the moves may lack.
	isSeenToGain bool
	// approved is the trusted spender that a plain approval names, if the contract's own views confirm it.
	approved *common.Address
}

// contractUse is what a call did with one contract's storage. What was undone counts too, since it may work once it is mined.
type contractUse struct {
	findsOwner bool
	// writes has the last write of each slot, and apart from that the last in each frame that failed.
	writes map[writePlace]slotWrite
}

// writePlace keeps a write that was undone from hiding one that stands.
type writePlace struct {
	slot     common.Hash
	undoneBy *frame
}

func newStakeFinder(f *facts, call *frame, moves []verdict.Transfer) *stakeFinder {
	s := &stakeFinder{
		facts: f, call: call, owner: call.From, moves: moves,
		arguments: f.namedBy(call, moves), named: possibleAddressesIn(call.Input),
		uses: map[common.Address]*contractUse{}, tokenUses: map[common.Address]*contractUse{},
	}
	for _, address := range s.arguments {
		s.named[address] = true
	}
	s.walk(call, call.To, common.Address{}, nil)
	return s
}

// walk takes in a frame that runs on the storage of contract. The token, if there is one, is in the middle of a standard function.
// undoneBy is the nearest frame around it that failed, if any did.
func (s *stakeFinder) walk(current *frame, contract, token common.Address, undoneBy *frame) {
	if current.failed() {
		undoneBy = current
	}
	if s.watches(contract) && len(current.storage.writes) > 0 {
		s.drivesOurs = true
	}
	if contract == token {
		useOf(s.tokenUses, token).addWrites(current.storage.writes, undoneBy)
	} else {
		s.add(contract, current.storage, undoneBy)
	}
	for _, inner := range current.Calls {
		if inner.isDelegatecall() {
			s.walk(inner, contract, token, undoneBy)
			continue
		}
		if s.watches(inner.From) && inner.changesState() {
			s.drivesOurs = true
		}
		if isTokenFunction(inner) {
			s.walk(inner, inner.To, inner.To, undoneBy)
		} else {
			s.walk(inner, inner.To, token, undoneBy)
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

func (s *stakeFinder) add(contract common.Address, seen storageUse, undoneBy *frame) {
	if s.uses[contract] == nil {
		s.contracts = append(s.contracts, contract)
	}
	use := useOf(s.uses, contract)
	use.findsOwner = use.findsOwner || seen.findsOwner && !s.watches(contract)
	use.addWrites(seen.writes, undoneBy)
}

// useOf returns a contract's entry, which it adds if there is none.
func useOf(uses map[common.Address]*contractUse, contract common.Address) *contractUse {
	if uses[contract] == nil {
		uses[contract] = &contractUse{writes: map[writePlace]slotWrite{}}
	}
	return uses[contract]
}

// addWrites goes by the order of the run, since a frame can write both before and after the calls that it makes.
func (u *contractUse) addWrites(writes []slotWrite, undoneBy *frame) {
	for _, written := range writes {
		place := writePlace{slot: written.slot, undoneBy: undoneBy}
		if written.order >= u.writes[place].order {
			u.writes[place] = written
		}
	}
}

// changes returns the writes that leave a slot changed, in the order of the run.
func (u *contractUse) changes() []slotWrite {
	byOrder := func(a, b slotWrite) int { return cmp.Compare(a.order, b.order) }
	isUnchanged := func(written slotWrite) bool { return written.before == written.after }
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(u.writes), byOrder), isUnchanged)
}

// bound returns all of the call's bound but its id and its allowances.
func (s *stakeFinder) bound() job.Bound {
	bound := job.Bound{DrivesOurs: s.drivesOurs}
	if named := s.firstStranger(s.arguments); named != nil {
		bound.Involves = "it names " + s.name(*named)
	}
	bound.Fault = s.faultOfCall(bound.Involves)
	bound.Involves = cmp.Or(bound.Involves, s.allowanceGiven())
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
		if bound.Fault == "" && s.givesUp(contract, changes) {
			bound.Fault = "it lowers what " + s.name(contract) + " keeps for the wallet, and that does not come to the wallet"
		}
	}
	if idle := s.idleThief(); idle != nil && bound.Fault == "" {
		bound.Fault = "it names " + s.name(*idle) + " and changes nothing for that address, so the run does not show what it is for"
	}
	return withCaughtFailures(bound, s.call)
}

func (s *stakeFinder) faultOfCall(involves string) string {
	switch {
	case s.drivesOurs:
		return "it has one of your accounts act"
	case involves != "" && !s.call.changesState():
		return involves + " and changes nothing, so the run does not show what it is for"
	case s.callsToken() && !s.gains() && len(useOf(s.uses, s.call.To).changes()) == 0:
		return "it changes nothing at a token, whose own functions can take the whole balance once it is mined"
	default:
		return ""
	}
}

// idleThief returns a stranger whom the call, or one of its steps, names to no end that the run shows.
func (s *stakeFinder) idleThief() *common.Address {
	for _, address := range slices.Concat(idleAmong(s.arguments, s.call), idleInSteps(s.call)) {
		if slices.Contains(s.arguments, address) && s.couldBeThief(address) {
			return &address
		}
	}
	return nil
}

func (s *stakeFinder) callsToken() bool {
	token := verdict.Asset(s.call.To)
	isMoved := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool { return move.Asset == token && move.From == s.owner })
	return isMoved || s.isKnownToken(s.owner, token)
}

// allowanceGiven says whom a contract that knows the wallet, and so may hold tokens for it, leaves with a larger allowance.
func (s *stakeFinder) allowanceGiven() string {
	knowsOwner := func(contract common.Address) bool { return s.uses[contract] != nil && s.uses[contract].findsOwner }
	for _, token := range slices.SortedFunc(maps.Keys(s.tokenUses), common.Address.Cmp) {
		for _, change := range s.tokenUses[token].changes() {
			giver := slices.IndexFunc(change.key.addresses, knowsOwner)
			if giver < 0 || riseOf(change).Sign() < 0 {
				continue
			}
			spender := s.firstStranger(slices.DeleteFunc(slices.Clone(change.key.addresses), knowsOwner))
			if spender != nil {
				return fmt.Sprintf("it has %s give an allowance to %s", s.name(change.key.addresses[giver]), s.name(*spender))
			}
		}
	}
	return ""
}

func (s *stakeFinder) name(address common.Address) string { return s.jobFacts().Name(address) }

// isStranger passes over the addresses that a call must name to say which asset it means.
func (s *stakeFinder) isStranger(address common.Address) bool {
	isOurAsset := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool {
		return move.Asset.Address() == address && involves(move, s.owner)
	})
	return !isOurAsset && s.couldBeThief(address)
}

// couldBeThief holds of an unlisted token too, since any contract can pose as one.
func (s *stakeFinder) couldBeThief(address common.Address) bool {
	isAsset := address == coinPlaceholder || s.state.Network.IsListedToken(verdict.Asset(address))
	isApproved := s.approved != nil && *s.approved == address
	return !isAsset && !isApproved && !s.isOurs(address) && address != s.call.To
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
		if stored := s.firstStranger(s.namedIn(change)); stored != nil {
			return s.name(*stored)
		}
		// A token's entry has an amount. One that is switched on is an operator's.
		poser := slices.IndexFunc(change.key.addresses, s.couldBeThief)
		if poser >= 0 && change.key.hasOwner && isSwitchedOn(change) {
			return s.name(change.key.addresses[poser])
		}
		if knowsOwner && (change.key.hasOpaqueWord || looksRandom(changedBytes(change.before[:], s.withoutFamiliar(change.after[:])))) {
			return disguised
		}
	}
	return ""
}

// namedIn returns the addresses among the call's arguments that a write stores, wherever in the slot they lie.
func (s *stakeFinder) namedIn(change slotWrite) []common.Address {
	var stored []common.Address
	for start := 0; start+common.AddressLength <= wordSize; start++ {
		address := common.Address(change.after[start:])
		if s.named[address] && address != common.Address(change.before[start:]) {
			stored = append(stored, address)
		}
	}
	return stored
}

func isSwitchedOn(change slotWrite) bool {
	isOn := change.after == common.BigToHash(common.Big1) || change.after == common.MaxHash
	return isOn && change.before == common.Hash{}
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

func riseOf(change slotWrite) verdict.Amount {
	return verdict.NewAmount(change.after.Big()).Minus(verdict.NewAmount(change.before.Big()))
}

// givesUp reports whether something that a contract keeps for the wallet falls, and goes to another entry or to nobody.
// An entry can be another's with no address in its key, as when users have numbers.
func (s *stakeFinder) givesUp(contract common.Address, changes []slotWrite) bool {
	var fall, ownRise, othersRise verdict.Amount
	losesTitle := false
	for _, change := range changes {
		rise := riseOf(change)
		switch {
		case bytes.Contains(change.before[:], s.owner[:]):
			losesTitle = losesTitle || !bytes.Contains(change.after[:], s.owner[:])
		case change.key.hasOwner:
			fall = fall.Max(rise.Neg())
			ownRise = ownRise.Max(rise)
		case s.couldBeAnothers(change.key):
			othersRise = othersRise.Max(rise)
		}
	}
	if s.uses[contract].findsOwner && s.movesBetweenEntries(changes) {
		return true
	}
	if fall.Sign() == 0 && !losesTitle {
		return false
	}
	// A token's own burn is measured, and counts against the budget.
	isBurn := slices.ContainsFunc(s.moves, func(move verdict.Transfer) bool {
		return move.From == s.owner && move.Asset.Address() == contract
	})
	comesBack := s.gains() || !losesTitle && ownRise.Cmp(fall.Share(1, 2)) > 0
	return isMostOf(othersRise, fall) || !comesBack && !isBurn
}

func (s *stakeFinder) couldBeAnothers(key slotKey) bool {
	return key.isHash && !key.hasOwner && (len(key.addresses) == 0 || slices.ContainsFunc(key.addresses, s.couldBeThief))
}

func isMostOf(part, whole verdict.Amount) bool {
	return part.Cmp(whole) <= 0 && part.Cmp(whole.Share(1, 2)) > 0
}

// movesBetweenEntries reports whether an entry that could be another's gains most of what any one of the wallet's loses.
// The wallet's entries can have numbers too, so one with no address counts unless the wallet is paid what it loses.
func (s *stakeFinder) movesBetweenEntries(changes []slotWrite) bool {
	type entryRise struct {
		entry  common.Hash
		amount verdict.Amount
	}
	var rises []entryRise
	for _, change := range changes {
		amount := riseOf(change)
		if amount.Sign() > 0 && s.couldBeAnothers(change.key) {
			rises = append(rises, entryRise{entry: change.key.hash, amount: amount})
		}
	}
	for _, change := range changes {
		fall := riseOf(change).Neg()
		// Flags and counters go up and down by one all the time.
		if fall.Cmp(verdict.AmountOf(1)) <= 0 {
			continue
		}
		isPaid := func(move verdict.Transfer) bool { return move.To == s.owner && isMostOf(move.Amount, fall) }
		isNumbered := change.key.isHash && len(change.key.addresses) == 0
		couldBeOwn := change.key.hasOwner || isNumbered && !slices.ContainsFunc(s.moves, isPaid)
		getsIt := func(rise entryRise) bool { return rise.entry != change.key.hash && isMostOf(rise.amount, fall) }
		if couldBeOwn && slices.ContainsFunc(rises, getsIt) {
			return true
		}
	}
	return false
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
