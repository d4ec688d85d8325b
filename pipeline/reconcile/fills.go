package reconcile

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// tradeTopic is that of the event in which CoW's settlement says how much it took under which order.
var tradeTopic = crypto.Keccak256Hash([]byte("Trade(address,address,address,uint256,uint256,uint256,bytes)"))

// noteFill takes a transfer for the fill of a claim's order only if the order's contract says so. A claim may
// fit the fill of another order, which must not be credited with what this one would have brought.
func (c *Case) noteFill(claim ledger.Claim, t verdict.Transfer) {
	i := c.findTrade(claim, t)
	if i < 0 {
		return
	}
	c.tradeLogs = append(c.tradeLogs, i)
	c.Fills = append(c.Fills, cost.Fill{Token: t.Token, Amount: t.Amount, Coin: claim.Order.Coin.Times(t.Amount).Over(claim.Order.Gives)})
}

// findTrade returns the index of a log that says that a transfer's amount was taken under a claim's order, or -1.
// A log speaks for only one transfer.
func (c *Case) findTrade(claim ledger.Claim, t verdict.Transfer) int {
	// The order's id starts with its digest.
	const amountWord, digestWord = 2, 7
	if claim.Order == nil {
		return -1
	}
	for i, log := range c.in.Mined().Receipt.Logs {
		isTrade := log.Address == claim.Order.Contract && len(log.Topics) == 2 && log.Topics[0] == tradeTopic
		// An order's digest does not name its owner, so a stranger can sign the same order.
		if !isTrade || log.Topics[1] != common.BytesToHash(t.From[:]) || slices.Contains(c.tradeLogs, i) {
			continue
		}
		data := chain.Answer(log.Data)
		amount, _ := data.Word(amountWord).Number()
		if amount.Cmp(t.Amount.Big()) == 0 && bytes.HasPrefix(data.Word(digestWord), claim.Digest[:]) {
			return i
		}
	}
	return -1
}
