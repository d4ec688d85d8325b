package store

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// ApprovalHistory is what a search of a chain's logs has found of the rights that a wallet ever gave.
type ApprovalHistory struct {
	// First and End bound the blocks that have been searched. End is the block after the last.
	First uint64 `json:"first"`
	End   uint64 `json:"end"`
	// Span is how many blocks the node was last found to search at once.
	Span uint64 `json:"span"`
	// Given keeps a right after it has ended, since a reorganisation could bring it back.
	Given []GivenRight `json:"given"`
	// HasOverflowed is set once a right has been left out, because there were too many.
	HasOverflowed bool `json:"overflowed,omitzero"`
}

// GivenRight is a right that a wallet may have given.
type GivenRight struct {
	Right
	Spender common.Address  `json:"spender"`
	TokenID *verdict.Amount `json:"tokenId,omitempty"`
}

// Approval returns the right with no amount.
func (r GivenRight) Approval() verdict.Approval {
	return verdict.Approval{Token: verdict.Token{Asset: r.Asset, TokenID: r.TokenID}, Kind: r.Kind, Spender: r.Spender}
}

func approvalsKey(chainID uint64, wallet common.Address) string {
	return fmt.Sprintf("approvals %d %x", chainID, wallet)
}

// ApprovalHistory returns an empty history if there has been no search.
func (s *Store) ApprovalHistory(chainID uint64, wallet common.Address) (history ApprovalHistory, err error) {
	err = s.Cursor(approvalsKey(chainID, wallet), &history)
	return history, err
}

// PutApprovalHistory replaces a wallet's history on a chain.
func (tx Tx) PutApprovalHistory(chainID uint64, wallet common.Address, history ApprovalHistory) error {
	return tx.SetCursor(approvalsKey(chainID, wallet), history)
}
