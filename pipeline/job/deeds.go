package job

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// The methods here join what a request says to what it was seen to do, so that the same harm is found behind any wrapper.

// DirectTransfers returns the transfers that the request orders, or that guarded accounts
// were seen to order. A burn that a contract makes on the way is not among them.
func (f Facts) DirectTransfers() []verdict.Transfer {
	transfers := slices.Concat(f.Meaning.Transfers, f.Run().Seen.Transfers)
	for _, r := range f.Meaning.Readings {
		// Calldata does not save value that is sent where there is no code to read it.
		if r.To != nil && len(r.Selector) > 0 && f.IsEOA(*r.To) {
			transfers = append(transfers, verdict.Transfer{Token: f.Network.NativeToken(), From: r.From, To: *r.To, Amount: r.Value})
		}
	}
	return slices.DeleteFunc(transfers, func(t verdict.Transfer) bool { return t.Amount.Sign() == 0 })
}

// Grants returns the rights that the request gives: those that it asks for, even
// if it could not be simulated, and those that rose, whatever it asks for.
func (f Facts) Grants() []Grant {
	var grants []Grant
	for _, asked := range f.Meaning.Grants {
		if asked.Amount.Sign() > 0 && f.IsGuarded(asked.Owner) {
			grants = append(grants, asked)
		}
	}
	for _, account := range f.Run().Accounts {
		for _, approval := range account.Approvals {
			if !approval.Raised() {
				continue
			}
			seen := Grant{Owner: account.Account, Approval: approval}
			i := slices.IndexFunc(grants, seen.IsSame)
			if i < 0 {
				grants = append(grants, seen)
			} else if approval.Amount.Cmp(grants[i].Amount) > 0 {
				grants[i].Approval = approval
			}
		}
	}
	return grants
}

// Controls returns the changes of control that were seen or, with no run, those that the request asks for.
func (f Facts) Controls() []verdict.Control {
	if f.Simulation.Succeeded() {
		return f.Simulation.Control
	}
	return f.Meaning.Controls
}

// Credits returns who is named to get the proceeds of each call.
func (f Facts) Credits() []Credit {
	credits := slices.Concat(f.Meaning.Credits, f.Run().Seen.Credits)
	credits = slices.DeleteFunc(credits, f.isPaidElsewhere)
	for _, exchange := range f.Meaning.Exchanges {
		if exchange.Sort != Vault {
			continue
		}
		for _, receipt := range exchange.Gets {
			credits = append(credits, Credit{Payer: exchange.Payer, To: receipt.To, Unbounded: f.isCappedInRun(exchange)})
		}
	}
	return credits
}

// AllReadings returns the calls that the request shows, and those that guarded accounts were seen to make beside them.
func (f Facts) AllReadings() []Reading {
	return slices.Concat(f.Meaning.Readings, f.Run().Seen.Readings)
}

// SignedHashes returns the hashes that the request signs or approves without their content.
func (f Facts) SignedHashes() []SignedHash {
	return slices.Concat(f.Meaning.Hashes, f.Run().Seen.Hashes)
}

// UnreadOffers names what the request gives, or is seen to give, in an amount that is not known.
func (f Facts) UnreadOffers() []string {
	seen := slices.DeleteFunc(slices.Clone(f.Run().Seen.UnreadOffers), func(offer string) bool {
		return slices.Contains(f.Meaning.UnreadOffers, offer)
	})
	return slices.Concat(f.Meaning.UnreadOffers, seen)
}

// Moved adds up some of the run's movements of a token.
func (f Facts) Moved(token verdict.Token, counts func(verdict.Transfer) bool) verdict.Amount {
	var sum verdict.Amount
	key := token.Key()
	for _, move := range f.Run().Moves {
		if move.Key() == key && counts(move) {
			sum = sum.Plus(move.Amount)
		}
	}
	return sum
}

// MovedFrom adds up what a holder pays of a token.
func (f Facts) MovedFrom(token verdict.Token, from common.Address) verdict.Amount {
	return f.Moved(token, func(t verdict.Transfer) bool { return t.From == from })
}

// MovedBetween adds up what one holder pays another of a token.
func (f Facts) MovedBetween(token verdict.Token, from, to common.Address) verdict.Amount {
	return f.Moved(token, func(t verdict.Transfer) bool { return t.From == from && t.To == to })
}

// IsWrap reports whether a transfer is one side of wrapping or unwrapping the coin. For a guarded account the other
// side must be there too, since the wrapped coin can also be sent to the zero address, or be minted for someone else.
func (f Facts) IsWrap(t verdict.Transfer) bool {
	var nobody common.Address
	coin := verdict.Token{Asset: verdict.Native}
	switch {
	case f.Network.IsWrapped(t.Asset) && t.To == nobody:
		burnt := f.MovedBetween(verdict.Token{Asset: t.Asset}, t.From, nobody)
		return !f.IsGuarded(t.From) || burnt.Cmp(f.MovedBetween(coin, t.Asset.Address(), t.From)) <= 0
	case t.Asset == verdict.Native && f.Network.IsWrapped(verdict.Asset(t.To)):
		minted := f.MovedBetween(verdict.Token{Asset: verdict.Asset(t.To)}, nobody, t.From)
		return !f.IsGuarded(t.From) || f.MovedBetween(coin, t.From, t.To).Cmp(minted) <= 0
	case t.Asset == verdict.Native:
		return f.Network.IsWrapped(verdict.Asset(t.From))
	default:
		return f.Network.IsWrapped(t.Asset) && t.From == nobody
	}
}

// IsBurntAtOnce reports whether what is sent to a contract is burnt there, as a pool does with its own token.
// In a batch the call that burns it may come later, and anyone else's first.
func (f Facts) IsBurntAtOnce(t verdict.Transfer) bool {
	isCallOfItsOwn := slices.ContainsFunc(f.Subject.Calls, func(call verdict.BatchCall) bool {
		return call.To != nil && *call.To == t.Asset.Address() && bytes.Contains(call.Data, t.To[:])
	})
	return !isCallOfItsOwn && slices.ContainsFunc(f.Run().Moves, func(move verdict.Transfer) bool {
		return move.Key() == t.Key() && move.From == t.To && move.To == common.Address{} && move.Amount.Cmp(t.Amount) >= 0
	})
}

// Returns gives an account's gains, apart from what it only wraps or unwraps.
func (f Facts) Returns(account verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(Gains(account), func(gain verdict.AssetChange) bool {
		wrapped := f.Moved(gain.Token, func(t verdict.Transfer) bool { return t.To == account.Account && f.IsWrap(t) })
		return gain.Delta.Cmp(wrapped) <= 0
	})
}

// SpellsOut reports whether an address is in the request's own bytes, so that whoever wrote the request chose it.
func (f Facts) SpellsOut(address common.Address) bool { return f.HasBytes(address[:]) }

// HasBytes reports whether some bytes are in the request's calldata, however deeply they are wrapped.
func (f Facts) HasBytes(part []byte) bool {
	calls := request.Calls(f.Subject)
	if f.Meaning.Typed != nil {
		calls = f.Meaning.Typed.Calls
	}
	return slices.ContainsFunc(calls, func(call verdict.BatchCall) bool { return bytes.Contains(call.Data, part) })
}

// Losses returns the balances of an account that fall.
func Losses(account verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(slices.Clone(account.Assets), func(change verdict.AssetChange) bool { return change.Delta.Sign() > 0 })
}

// Gains returns the balances of an account that rise.
func Gains(account verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(slices.Clone(account.Assets), func(change verdict.AssetChange) bool { return change.Delta.Sign() < 0 })
}
