package simulate

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// right is an approval that the run may have changed.
type right struct {
	verdict.Approval
	owner   common.Address
	claimed bool
}

func (r right) query() chain.Query {
	contract, owner, spender := r.Asset.Address(), chain.AddressWord(r.owner), chain.AddressWord(r.Spender)
	switch r.Kind {
	case verdict.OneNFT:
		return chain.NewQuery(contract, "getApproved(uint256)", chain.NumberWord(r.TokenID.Big()))
	case verdict.Operator:
		return chain.NewQuery(contract, "isApprovedForAll(address,address)", owner, spender)
	case verdict.Permit2Allowance:
		return chain.NewQuery(chain.Permit2, "allowance(address,address,address)", owner, chain.AddressWord(contract), spender)
	default:
		return chain.NewQuery(contract, "allowance(address,address)", owner, spender)
	}
}

func (r right) read(answer chain.Answer, now uint64) verdict.Amount {
	n, _ := answer.Number()
	switch r.Kind {
	case verdict.OneNFT:
		n.SetInt64(0)
		if answer.Address() == r.Spender {
			n.SetInt64(1)
		}
	case verdict.Operator:
		n.SetInt64(int64(n.Sign()))
	case verdict.Permit2Allowance:
		// An expired allowance is none, so that renewing it shows as a rise.
		if expiry, _ := answer[min(32, len(answer)):].Number(); expiry.Cmp(new(big.Int).SetUint64(now)) < 0 {
			n.SetInt64(0)
		}
	}
	return verdict.NewAmount(n)
}

func (s *simulation) rightsToRead(run *run) []right {
	var list []right
	add := func(approval verdict.Approval, claimed bool) {
		if len(list) <= maxEffects && !slices.ContainsFunc(list, func(r right) bool { return r.SameRight(approval) }) {
			list = append(list, right{approval, s.wallet, claimed})
		}
	}
	if s.job.Claim != nil {
		for _, approval := range s.job.Claim.Approvals {
			add(approval, true)
		}
	}
	for _, log := range run.logs {
		if approval, ok := log.approval(s.wallet); ok {
			add(approval, false)
		}
	}
	return list
}

// confirmRights returns the approvals that changed, and those that the call sets.
func (s *simulation) confirmRights(rights []right, answers comparison) ([]verdict.Approval, error) {
	var approvals []verdict.Approval
	now := uint64(s.state.Head.Time)
	for _, r := range rights {
		before, after := answers.before[r.query()], answers.after[r.query()]
		if r.Kind == verdict.OneNFT && r.Spender == (common.Address{}) {
			// This clears the approval, so it concerns whoever held it.
			if r.Spender = before.Address(); r.Spender == (common.Address{}) {
				continue
			}
		} else if _, answered := after.Number(); !answered && r.Kind != verdict.OneNFT { // a burnt NFT does not answer
			return nil, fmt.Errorf("the token %s announces an approval but does not tell its size", r.Asset.Address())
		}
		r.Previous, r.Amount = r.read(before, now), r.read(after, now)
		if r.claimed || r.Amount.Minus(r.Previous).Sign() != 0 {
			approvals = append(approvals, r.Approval)
		}
	}
	return approvals, nil
}
