package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Backing is what an allowance of shares is worth in the asset behind them.
type Backing struct {
	Allowance verdict.Approval
	// Recovered is the part of Worth that is no loss of the asset, because it counts as one of the shares.
	Worth, Recovered verdict.Amount
}

// CountsWhenGiven reports whether a right counts against a budget at once. A trusted spender's allowance counts
// only when a request spends it. A signed transfer is a payment, which others settle with no request.
func CountsWhenGiven(f job.Facts, right verdict.Approval) bool {
	if right.Kind == verdict.Permit2Transfer {
		// An order counts by what it gives.
		return len(f.Meaning.Exchanges) == 0
	}
	return right.Kind != verdict.Operator && !f.TrustsWith(right)
}

// addGrant counts all that is signed, since the balance can grow. Only an allowance with no real bound counts as the balance.
func (s *spending) addGrant(grant job.Grant) {
	amount := s.leftAfterRun(grant)
	s.grants = append(s.grants, grant)
	if grant.Unlimited && grant.Kind != verdict.Permit2Transfer {
		held, _ := s.Run().Holding(grant.Owner, grant.Token)
		amount = amount.Min(held.Before.Plus(held.Delta))
	}
	spend := s.on(grant.Owner, grant.Token)
	spend.add(outflow{amount: amount})
	stands := grant.Kind == verdict.Allowance || grant.Kind == verdict.Permit2Allowance
	if stands {
		grant.Amount = amount
		spend.Allowances = append(spend.Allowances, grant.Approval)
	}
	worth := worthOf(s.Facts, grant.Owner, grant.Token, amount)
	if worth.amount.Sign() <= 0 {
		return
	}
	behind := s.on(grant.Owner, worth.Token)
	behind.add(worth)
	if stands {
		behind.Backings = append(behind.Backings, Backing{Allowance: grant.Approval, Worth: worth.amount, Recovered: worth.recovered})
	}
}

// leftAfterRun returns what stands of a grant once the run is over, since that may itself use it up or take it back.
func (s *spending) leftAfterRun(grant job.Grant) verdict.Amount {
	for _, account := range s.Run().Accounts {
		i := slices.IndexFunc(account.Approvals, grant.SameRight)
		if i < 0 || account.Account != grant.Owner || grant.Kind == verdict.Permit2Transfer {
			continue
		}
		left := account.Approvals[i].Amount
		if s.Mined() != nil {
			return left
		}
		// The later calls of a batch need never be sent, and in any request the spender may draw before it loses the right.
		return left.Max(s.undrawnOf(grant))
	}
	return grant.Amount
}

// undrawnOf returns the part of a grant that the batch's own calls do not have its spender take, and so count as no outflow.
// A batch can give one right several times, so each draw is set against only one of those grants.
func (s *spending) undrawnOf(grant job.Grant) verdict.Amount {
	drawn := s.drawnBySpender(grant)
	for _, earlier := range s.grants {
		if earlier.IsSame(grant) {
			drawn = drawn.Minus(earlier.Amount.Min(drawn))
		}
	}
	return grant.Amount.Minus(grant.Amount.Min(drawn))
}

// drawnBySpender returns what leaves an owner in its calls to a grant's spender. What leaves in any other call uses none of the grant.
func (s *spending) drawnBySpender(grant job.Grant) verdict.Amount {
	var seen, signed verdict.Amount
	for _, call := range s.Run().Unstated {
		for _, move := range call.Moves {
			if call.To == grant.Spender && move.From == grant.Owner && move.Key() == grant.Key() && !staysOurs(s.Facts, move) {
				seen = seen.Plus(move.Amount)
			}
		}
	}
	for _, exchange := range s.Meaning.Exchanges {
		for _, outlay := range spentIn(s.Facts, exchange) {
			if exchange.Via == grant.Spender && exchange.Payer == grant.Owner && outlay.Key() == grant.Key() {
				signed = signed.Plus(*outlay.Most)
			}
		}
	}
	// An exchange can be in both sums.
	return seen.Max(signed).Min(s.MovedFrom(grant.Token, grant.Owner))
}

// addPulls notes what leaves through allowances, which may have been counted when they were given.
func (s *spending) addPulls() {
	for _, account := range s.Run().Accounts {
		for _, approval := range account.Approvals {
			s.addPull(account.Account, approval.Spender, approval.Token, s.takenOf(job.Grant{Owner: account.Account, Approval: approval}))
		}
	}
	for _, order := range s.Meaning.Exchanges {
		for _, outlay := range order.Gives {
			if order.Spender != nobody && outlay.Most != nil {
				s.addPull(order.Payer, order.Spender, outlay.Token, *outlay.Most)
			}
		}
	}
}

// takenOf returns how much of an allowance the run is known to have used.
func (s *spending) takenOf(after job.Grant) verdict.Amount {
	if after.Kind != verdict.Allowance {
		return verdict.Amount{}
	}
	i := slices.IndexFunc(s.Meaning.Grants, after.IsSame)
	switch {
	case i < 0:
		return after.Previous.Minus(after.Amount)
	case s.Meaning.Grants[i].Signed:
		return s.Meaning.Grants[i].Amount.Minus(after.Amount)
	default:
		// The request sets it, so a fall says nothing of what was taken.
		return verdict.Amount{}
	}
}

func (s *spending) addPull(owner, spender common.Address, token verdict.Token, amount verdict.Amount) {
	if amount.Sign() > 0 {
		pulled := s.on(owner, token).Pulled
		pulled[spender] = pulled[spender].Plus(amount)
	}
}

// addExposedPulls notes that an undescribed call may draw on all of an allowance, so that one which is reserved already counts once.
func (s *spending) addExposedPulls() {
	for _, bound := range s.Run().Bounds {
		for _, exposure := range bound.Allowances {
			pulled := s.on(bound.From, exposure.Token).Pulled
			pulled[exposure.Spender] = pulled[exposure.Spender].Max(exposure.Most)
		}
	}
}
