package rules

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// metadataUntrusted asks whether we understand the call. A name proves nothing,
// since any contract can have a function called transfer: it counts only if the
// simulation did what the call says.
func metadataUntrusted(f Facts) findings {
	const (
		code   = "metadata-untrusted"
		remedy = "if you know the contract, add it to trusted in the config"
	)
	target := f.Subject.To
	if !f.done(pipeline.Verify) || !f.done(pipeline.Decode) || f.Policy.Trusted.Has(f.Network.ID, target) {
		return nil
	}
	if f.Claim == nil {
		if f.Accounts[target].CodeHash == nil && f.Accounts[target].Kind == verdict.EOA {
			return review(code, "There is no contract at %s on %s, so the call would do nothing; check the address and the chain.", target, f.Network.Name)
		}
		return review(code, "Nothing trusted describes this call to %s, so go by its effects alone; %s.", f.name(target), remedy)
	}
	if !f.succeeded() || f.Simulation.ReturnedFalse {
		return nil // another rule has spoken
	}
	if difference := f.departure(); difference != "" {
		return review(code, "The call to %s does not do what it says: %s; %s.", f.name(target), difference, remedy)
	}
	return nil
}

// departure describes the first way in which the effects differ from the claim.
func (f Facts) departure() string {
	wallet := *f.Subject.From
	observed := slices.Clone(f.Simulation.Others)
	for _, change := range f.Simulation.Assets {
		observed = append(observed, pipeline.Holding{Holder: wallet, AssetChange: change})
	}
	for _, t := range f.Claim.Transfers {
		observed = append(observed, pipeline.Holding{Holder: wallet, AssetChange: verdict.AssetChange{Token: t.Token}})
	}
	type holding struct {
		holder common.Address
		token  verdict.TokenKey
	}
	actual, stated := map[holding]verdict.Amount{}, map[holding]verdict.Amount{}
	for _, h := range observed {
		actual[holding{h.Holder, h.Key()}] = actual[holding{h.Holder, h.Key()}].Plus(h.Delta)
	}
	for _, t := range f.Claim.Transfers {
		stated[holding{t.From, t.Key()}] = stated[holding{t.From, t.Key()}].Minus(t.Amount)
		stated[holding{t.To, t.Key()}] = stated[holding{t.To, t.Key()}].Plus(t.Amount)
	}
	for _, h := range observed {
		got, want := actual[holding{h.Holder, h.Key()}], stated[holding{h.Holder, h.Key()}]
		switch {
		case withinRounding(got, want), f.Claim.Plain && got.Minus(want).Sign() > 0:
		case f.Claim.Wraps && h.Holder != wallet: // the wrapper mints and burns, and holds none itself
		default:
			return fmt.Sprintf("the balance of %s changes by %s, not %s", f.name(h.Holder), h.Quantity(got), h.Quantity(want))
		}
	}
	return f.approvalDeparture()
}

func (f Facts) approvalDeparture() string {
	for _, got := range f.Simulation.Approvals {
		i := slices.IndexFunc(f.Claim.Approvals, got.SameRight)
		if i < 0 && got.Raised() {
			return fmt.Sprintf("it also lets %s take %s", f.name(got.Spender), got.Reach())
		}
		if i < 0 {
			continue
		}
		// Some tokens store an unlimited allowance as the maximum of a narrower type.
		if want := f.Claim.Approvals[i]; got.Amount.Minus(want.Amount).Sign() != 0 && (!got.Unlimited || !want.Unlimited) {
			return fmt.Sprintf("it leaves %s able to take %s, not %s", f.name(got.Spender), got.Quantity(got.Amount), got.Quantity(want.Amount))
		}
	}
	return ""
}

// withinRounding allows for a token that counts in shares, such as stETH, and
// so arrives a unit or two short.
func withinRounding(got, want verdict.Amount) bool {
	const slack, smallest = 2, 1_000_000_000
	off := got.Minus(want).Abs().Big()
	return off.Sign() == 0 || off.Cmp(big.NewInt(slack)) <= 0 && want.Abs().Big().Cmp(big.NewInt(smallest)) >= 0
}
