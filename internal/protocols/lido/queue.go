package lido

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// readQueue reads the queue of withdrawals. Each request is an NFT, whose owner can later claim the ETH.
func readQueue(c *protocol.Call, function string) {
	switch function {
	case "claimWithdrawal":
		c.PayOut(c.From, c.From, protocol.Highest)
	case "claimWithdrawals", "claimWithdrawalsTo":
		c.Say("Claim the ETH of withdrawal requests from Lido")
		c.PayOut(c.From, c.AccountOrCaller(c.Arg("to")), protocol.Highest)
	case "transferFrom", "safeTransferFrom":
		// Making the request cost no budget, and its NFT has no price. So no budget would count what is handed over here.
		to := c.Arg("to").Address()
		c.Transfer(c.Token(c.To).Item(c.Amount("id")), c.Arg("from").Address(), to, protocol.One)
		c.Credit(c.From, to).Unbounded = true
	default:
		readRequest(c, function)
	}
}

func readRequest(c *protocol.Call, function string) {
	symbol := "stETH"
	if strings.Contains(function, "WstETH") {
		symbol = "wstETH"
	}
	given, isListed := listedToken(c, symbol)
	if !isListed {
		return
	}
	var total verdict.Amount
	for _, amount := range c.Arg("amounts").Items() {
		total = total.Plus(protocol.AmountOf(amount))
	}
	owner := c.Arg("owner").Address()
	// The zero address stands for the caller.
	if owner == (common.Address{}) {
		owner = c.From
	}

	words := c.Token(given).Quantity(total)
	c.Show("Amount", words)
	c.Say("Request the withdrawal of %s from Lido", words)
	convert(c, given, verdict.Native.Address(), total, owner)
	if permit := c.Arg("permit"); permit.Valid() {
		c.Grant(verdict.Allowance, c.From, c.To, c.Token(given), protocol.AmountOf(permit.Field("value"))).Signed = true
	}
}
