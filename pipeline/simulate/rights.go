package simulate

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// right is an approval that the run may have changed.
type right struct {
	verdict.Approval
	owner  common.Address
	source source
}

// source is the reason to look at a right.
type source int

const (
	fromRequest source = iota
	fromLog
	fromStorage // only a guess
)

func (r right) query() chain.Query { return chain.RightQuery(r.owner, r.Approval) }

func expiry(answer chain.Answer) *big.Int {
	n, _ := answer.Word(1).Number()
	return n
}

func (r right) read(answer chain.Answer, now uint64) verdict.Amount {
	n, _ := answer.Number()
	switch {
	case r.Kind == verdict.OneNFT:
		return onOrOff(answer.Address() == r.Spender)
	case r.Kind == verdict.Operator:
		return onOrOff(n.Sign() > 0)
	case r.Kind == verdict.Permit2Transfer, r.Kind == verdict.Permit2Allowance && expiry(answer).Cmp(new(big.Int).SetUint64(now)) < 0:
		return verdict.Amount{}
	default:
		return verdict.NewAmount(n)
	}
}

func (s *simulation) rightsToRead(run *run, accounts []common.Address) []right {
	type key struct {
		kind           verdict.ApprovalKind
		token          verdict.TokenKey
		owner, spender common.Address
	}
	var list []right
	listed := map[key]bool{}
	add := func(r right) {
		if k := (key{r.Kind, r.Key(), r.owner, r.Spender}); !listed[k] && slices.Contains(accounts, r.owner) {
			listed[k], list = true, append(list, r)
		}
	}
	for _, grant := range s.job.Meaning.Grants {
		add(right{grant.Approval, grant.Owner, fromRequest})
	}
	for _, log := range run.logs {
		if approval, ok := log.approval(); ok {
			add(right{approval, log.party(1), fromLog})
		}
	}
	// A token need not log an allowance, but it has to keep it under both addresses.
	for _, contract := range slices.SortedFunc(maps.Keys(run.writes), common.Address.Cmp) {
		for _, slot := range slices.SortedFunc(maps.Keys(run.writes[contract]), common.Hash.Cmp) {
			keys := run.keysOf(slot, 2)
			for _, owner := range keys {
				for _, spender := range keys {
					for _, kind := range []verdict.ApprovalKind{verdict.Allowance, verdict.Operator} {
						if spender != owner && contract != chain.Permit2 {
							add(right{verdict.Approval{Token: verdict.Token{Asset: verdict.Asset(contract)}, Kind: kind, Spender: spender}, owner, fromStorage})
						}
					}
				}
			}
		}
	}
	return list
}

// keysOf returns the addresses that a slot was hashed from, through that many nested mappings.
func (r *run) keysOf(slot common.Hash, levels int) (keys []common.Address) {
	preimage := r.preimages[slot]
	if levels == 0 || len(preimage) < 2*common.AddressLength {
		return nil
	}
	if len(preimage)%32 != 0 { // packed, as Solady does
		return []common.Address{common.Address(preimage), common.BytesToAddress(preimage)}
	}
	for word := range slices.Chunk(preimage, 32) {
		const smallestAddress = 1 << 16 // below it, a number of a slot
		if bytes.HasPrefix(word, make([]byte, 12)) && new(big.Int).SetBytes(word).Cmp(big.NewInt(smallestAddress)) >= 0 {
			keys = append(keys, common.BytesToAddress(word))
		} else {
			keys = append(keys, r.keysOf(common.Hash(word), levels-1)...)
		}
	}
	return keys
}

// confirmRights returns an account's approvals that changed, and those that the request sets.
func (s *simulation) confirmRights(owner common.Address, rights []right, answers comparison) ([]verdict.Approval, error) {
	var approvals []verdict.Approval
	now := uint64(s.state.Head.Time)
	for _, r := range rights {
		before, after := answers.before[r.query()], answers.after[r.query()]
		_, answered := after.Number()
		switch {
		case r.owner != owner:
			continue
		case r.Kind == verdict.OneNFT && r.Spender == common.Address{}:
			// This clears the approval, so it concerns whoever held it.
			if r.Spender = before.Address(); r.Spender == (common.Address{}) {
				continue
			}
		case !answered && r.source == fromStorage:
			continue
		case !answered && r.Kind != verdict.OneNFT: // a burnt NFT does not answer
			return nil, fmt.Errorf("the token %s announces an approval but does not tell its size", r.Asset.Address())
		}
		r.Previous, r.Amount = r.read(before, now), r.read(after, now)
		r.Extended = r.Kind == verdict.Permit2Allowance && r.Previous.Sign() > 0 && r.Amount.Sign() > 0 && expiry(after).Cmp(expiry(before)) > 0
		if r.source == fromRequest || r.Amount.Cmp(r.Previous) != 0 || r.Extended {
			approvals = append(approvals, r.Approval)
		}
	}
	return approvals, nil
}
