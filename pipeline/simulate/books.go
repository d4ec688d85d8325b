package simulate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A contract can keep deposits in its own books, with no token for them. No balance shows that one changes hands, but the storage does.

// storeDepth is how many calls can lie between a token and the contract that keeps its balances: to its logic, and on to its store.
const storeDepth = 2

// readBooks notes the contracts at which a deposit of our accounts' falls, and names each that a call moves to someone whom it names.
func (m *measurement) readBooks() {
	calls := slices.DeleteFunc(m.vouchedCalls(), m.isReadAsBuiltIn)
	if len(calls) == 0 {
		return
	}
	books := newBookReader(m)
	for _, contract := range m.run.writtenContracts() {
		falls := books.fallsAt(contract)
		if len(falls) > 0 {
			m.result.DrawnBooks = append(m.result.DrawnBooks, contract)
		}
		for _, gainer := range distinct(slices.Concat(books.gainersIn(contract, falls), books.gainersByManagers(contract))) {
			// A contract may credit itself, a pool or its treasury for a service. A thief has to be named.
			names := func(call *frame) bool { return call.To != gainer && bytes.Contains(call.Input, gainer[:]) }
			if gainer != contract && slices.ContainsFunc(calls, names) {
				f := m.jobFacts()
				handed := "a call that moves a deposit to " + f.Name(gainer) + " within the books of " + f.Name(contract)
				m.result.Seen.UnreadOffers = append(m.result.Seen.UnreadOffers, handed)
				break
			}
		}
	}
}

// isReadAsBuiltIn reports whether built-in code states what a call does to a position, which the budget then counts.
func (m *measurement) isReadAsBuiltIn(call *frame) bool {
	id := job.CallID{From: call.From, To: call.To, DataHash: crypto.Keccak256Hash(call.Input)}
	return slices.ContainsFunc(m.job.Meaning.Readings, func(r job.Reading) bool {
		return r.ID() == id && !r.IsOpen() && cmp.Or(r.Ours, r.Trust) == verdict.TrustBuiltin
	})
}

// bookReader finds who gains at our accounts' cost within a contract's books.
type bookReader struct {
	*measurement
	// callers has who calls each contract in the run.
	callers map[common.Address][]common.Address
	// paid has the tokens that each holder gives some of.
	paid map[heldToken]bool
}

type heldToken struct{ holder, token common.Address }

func newBookReader(m *measurement) bookReader {
	b := bookReader{measurement: m, callers: map[common.Address][]common.Address{}, paid: map[heldToken]bool{}}
	for _, call := range m.run.calls {
		if !call.isDelegatecall() && call.From != call.To {
			b.callers[call.To] = append(b.callers[call.To], call.From)
		}
	}
	for contract, callers := range b.callers {
		b.callers[contract] = distinct(callers)
	}
	for _, move := range m.result.Moves {
		b.paid[heldToken{holder: move.From, token: move.Asset.Address()}] = true
	}
	for _, held := range m.result.Holdings {
		if held.Delta.Sign() < 0 {
			b.paid[heldToken{holder: held.Holder, token: held.Asset.Address()}] = true
		}
	}
	return b
}

// gainersByManagers returns those to whom another's call at a built-in lender moves some of our accounts' positions.
// It goes by calls, since a loan that repays another's debt has no log, and the number in its slot need not fall.
func (b bookReader) gainersByManagers(contract common.Address) []common.Address {
	if !b.state.Network.Can(contract, chain.KeepPositions) {
		return nil
	}
	lender := protocols.LendersOn(b.state.Network)[contract]
	if lender == nil || lender.MoveIn == nil {
		return nil
	}
	var gainers []common.Address
	for _, call := range b.run.calls {
		if call.To != contract || b.isOurs(call.From) {
			continue
		}
		owner, recipient, isMove := lender.MoveIn(call.Input)
		if isMove && b.isOurs(owner) && recipient != owner {
			gainers = append(gainers, recipient)
		}
	}
	return gainers
}

// fallsAt returns the books of a contract in which an entry of one of our accounts' falls.
func (b bookReader) fallsAt(contract common.Address) map[common.Hash]bool {
	// Permit2 keeps only allowances and nonces.
	if contract == chain.Permit2 {
		return nil
	}
	falls := map[common.Hash]bool{}
	for slot, change := range b.run.writes[contract] {
		if change.after.Cmp(change.before) > 0 {
			continue
		}
		for _, book := range b.unmeasuredBooksAt(contract, slot) {
			falls[book] = true
		}
	}
	return falls
}

// gainersIn returns the others whose entries at a contract rise, in the books in which ours fall.
func (b bookReader) gainersIn(contract common.Address, falls map[common.Hash]bool) []common.Address {
	if len(falls) == 0 {
		return nil
	}
	isOther := func(holder common.Address) bool { return !b.isOurs(holder) }
	var gainers []common.Address
	for slot, change := range b.run.writes[contract] {
		if change.after.Cmp(change.before) < 0 {
			continue
		}
		for _, held := range b.run.entriesAt(slot, bookLevels, isOther) {
			if falls[held.book] {
				gainers = append(gainers, held.holder)
			}
		}
	}
	return gainers
}

// unmeasuredBooksAt returns the books in which a slot is an entry of one of our accounts, whose fall no effect shows.
func (b bookReader) unmeasuredBooksAt(contract common.Address, slot common.Hash) []common.Hash {
	booksOf := map[common.Address][]common.Hash{}
	for _, held := range b.run.entriesAt(slot, bookLevels, b.isOurs) {
		booksOf[held.holder] = append(booksOf[held.holder], held.book)
	}
	var unmeasured []common.Hash
	for account, books := range booksOf {
		if !b.isMeasured(contract, slot, account) {
			unmeasured = append(unmeasured, books...)
		}
	}
	return unmeasured
}

// isMeasured reports whether the fall of an account's entry shows among its effects, as an allowance or a payment of a token.
// A token can keep deposits of other assets too, as a market of Compound does. Those lie under the asset's address.
func (b bookReader) isMeasured(contract common.Address, slot common.Hash, account common.Address) bool {
	keys := slices.DeleteFunc(b.run.mappingKeys(slot, nestedMappings), func(key common.Address) bool {
		_, isAddress := addressIn(key[:])
		return !isAddress || key == account
	})
	if b.hasApprovalFor(account, contract, keys) {
		return true
	}
	token, isPaid := b.paidTokenBehind(contract, account, storeDepth)
	return isPaid && !slices.ContainsFunc(keys, func(key common.Address) bool { return b.couldBeAsset(token, key) })
}

// hasApprovalFor reports whether an account's effects have an approval at a token for any of some spenders.
func (b bookReader) hasApprovalFor(account, token common.Address, spenders []common.Address) bool {
	isForOne := func(approval verdict.Approval) bool {
		return approval.Asset.Address() == token && slices.Contains(spenders, approval.Spender)
	}
	return slices.ContainsFunc(b.result.Accounts, func(changes verdict.AccountChanges) bool {
		return changes.Account == account && slices.ContainsFunc(changes.Approvals, isForOne)
	})
}

// paidTokenBehind returns the token whose books a contract keeps, if the account pays it.
// That is the contract itself, or the only one to call it, as for the stores of GUSD and of Synthetix's tokens.
func (b bookReader) paidTokenBehind(contract, account common.Address, depth int) (token common.Address, isPaid bool) {
	if b.paid[heldToken{holder: account, token: contract}] {
		return contract, true
	}
	if depth == 0 || len(b.callers[contract]) != 1 {
		return common.Address{}, false
	}
	return b.paidTokenBehind(b.callers[contract][0], account, depth-1)
}

// couldBeAsset passes over the keys in a token's books that stand for one of its spenders or of its items.
func (b bookReader) couldBeAsset(token, key common.Address) bool {
	return !slices.Contains(b.callers[token], key) && !b.isMovedItem(token, key)
}
