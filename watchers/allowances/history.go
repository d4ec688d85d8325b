package allowances

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Any contract can log an approval in a wallet's name, so what is kept of unknown tokens has bounds.
const (
	maxPerUnknownToken = 100
	maxOfUnknownTokens = 2000
)

// history is what the searches have found of one holder, and the report on how far they reach.
type history struct {
	store.ApprovalHistory
	of      holder
	report  *verdict.AllowanceSearch
	isKnown func(verdict.Asset) bool

	// ofUnknown counts the rights that are kept of each unknown token, and unknownCount is their sum.
	ofUnknown    map[verdict.Asset]int
	unknownCount int
	kept         map[rightKey]bool
}

type rightKey struct {
	token   verdict.TokenKey
	kind    verdict.ApprovalKind
	spender common.Address
}

func keyOf(right verdict.Approval) rightKey {
	return rightKey{token: right.Key(), kind: right.Kind, spender: right.Spender}
}

func (l *Lister) loadHistory(of holder, report *verdict.AllowanceSearch) (*history, error) {
	stored, err := l.Store.ApprovalHistory(of.network.ID, of.address)
	if err != nil {
		return nil, err
	}
	h := &history{
		ApprovalHistory: stored,
		of:              of,
		report:          report,
		isKnown:         func(token verdict.Asset) bool { return l.isKnown(of, token) },
		ofUnknown:       map[verdict.Asset]int{},
		kept:            map[rightKey]bool{},
	}
	for _, given := range stored.Given {
		h.count(given.Approval())
	}
	return h, nil
}

func (l *Lister) saveHistories(histories []*history) error {
	return l.Store.Update(func(tx store.Tx) error {
		for _, h := range histories {
			if err := tx.PutApprovalHistory(h.of.network.ID, h.of.address, h.ApprovalHistory); err != nil {
				return err
			}
		}
		return nil
	})
}

// keep passes over an approval of nothing, which anyone can have some real tokens log.
func (h *history) keep(log chain.Log) {
	right, isApproval := log.Approval()
	if !isApproval || right.Spender == (common.Address{}) || h.kept[keyOf(right)] {
		return
	}
	if amount, _ := chain.Answer(log.Data).Number(); amount.Sign() == 0 && right.Kind != verdict.OneNFT {
		return
	}
	isFull := h.ofUnknown[right.Asset] >= maxPerUnknownToken || h.unknownCount >= maxOfUnknownTokens
	if isFull && !h.isGenuine(right) {
		h.HasOverflowed = true
		return
	}
	h.count(right)
	given := store.GivenRight{Right: store.Right{Asset: right.Asset, Kind: right.Kind}, Spender: right.Spender, TokenID: right.TokenID}
	h.Given = append(h.Given, given)
}

func (h *history) count(right verdict.Approval) {
	h.kept[keyOf(right)] = true
	if !h.isGenuine(right) {
		h.ofUnknown[right.Asset]++
		h.unknownCount++
	}
}

// isGenuine reports whether only the wallet can have had a right logged.
func (h *history) isGenuine(right verdict.Approval) bool {
	return right.Kind == verdict.Permit2Allowance || h.isKnown(right.Asset)
}
