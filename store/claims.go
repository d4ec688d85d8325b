package store

import (
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

var claimsBucket = []byte("claims") // budget, party, name: Claim

// Claim is what a verdict lets others take later, in a transaction of their own.
type Claim struct {
	VerdictID string         `json:"verdictId"`
	Digest    common.Hash    `json:"digest"`
	Amount    verdict.Amount `json:"amount"` // that is left
	Until     time.Time      `json:"until"`
	Allowance bool           `json:"allowance,omitzero"` // the party is a spender, not a payee
	Unlimited bool           `json:"unlimited,omitzero"`
	Counted   bool           `json:"counted,omitzero"` // against the budget, when it was given

	key []byte
}

// AddClaim files a claim under its party, which is zero if anyone may settle it. It replaces one of the same name.
func (tx Tx) AddClaim(on Budget, party common.Address, name string, claim Claim) error {
	return put(tx.bolt.Bucket(claimsBucket), on.key(party[:], []byte(name)), claim)
}

// Claims returns a party's claims that hold at a time, and forgets those that have run out.
func (tx Tx) Claims(on Budget, party common.Address, at time.Time) (claims []Claim, err error) {
	bucket := tx.bolt.Bucket(claimsBucket)
	err = each(bucket, on.key(party[:]), func(k []byte, claim Claim) {
		claim.key = k
		claims = append(claims, claim)
	})
	return slices.DeleteFunc(claims, func(claim Claim) bool {
		if at.After(claim.Until) {
			err = errors.Join(err, bucket.Delete(claim.key))
		}
		return at.After(claim.Until)
	}), err
}

// Draw takes an amount off a claim.
func (tx Tx) Draw(claim Claim, amount verdict.Amount) error {
	if claim.Amount = claim.Amount.Minus(amount); claim.Amount.Sign() > 0 {
		return put(tx.bolt.Bucket(claimsBucket), claim.key, claim)
	}
	return tx.bolt.Bucket(claimsBucket).Delete(claim.key)
}
