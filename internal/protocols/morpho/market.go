package morpho

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

var sentences = map[string]string{
	"supply":             "Supply %s to %s",
	"supplyCollateral":   "Supply %s as collateral to %s",
	"withdraw":           "Withdraw %s from %s",
	"withdrawCollateral": "Withdraw %s of collateral from %s",
	"borrow":             "Borrow %s from %s",
	"repay":              "Repay %s to %s",
}

// readMarket reads a call on one market. Anyone can make a market, and with an oracle or a collateral of
// their own take all that others put into it. So what is supplied counts as paid away, and makes no deposit.
// So does a repayment, since a market's maker can lend any amount against nothing, and then collect the interest.
func readMarket(c *protocol.Call, function string) {
	// The hint of setAuthorization has read all that it does.
	if function == "setAuthorization" {
		return
	}
	token := c.Arg("market").Field("loanToken").Address()
	if function == "supplyCollateral" || function == "withdrawCollateral" {
		token = c.Arg("market").Field("collateralToken").Address()
	}
	describe(c, function, token)

	owner := c.Arg("owner").Address()
	amount := c.Amount("assets")
	// A number of shares names no amount. It is worth whatever the market says when the call is mined.
	switch {
	case c.Arg("to").Valid() && isInShares(c):
		c.PayOut(owner, c.Arg("to").Address(), protocol.Highest)
	case c.Arg("to").Valid():
		c.PayOut(owner, c.Arg("to").Address(), amount)
	case isInShares(c) && (function == "supply" || !c.IsOwn(owner)):
		c.PayIn(token, amount, owner)
		c.Unbounded("a payment to Morpho in shares, which unlike one in assets does not name its cost")
	case isInShares(c):
		// The shares of a wallet's debt count as what the run takes, and at least at a new market's price. Anyone can dilute
		// those of an empty market, and undo that before the call is mined. Only interest raises them any further.
		c.PayIn(token, c.Amount("shares").Over(virtualShares), owner)
	default:
		c.PayIn(token, amount, owner)
	}

	if function == "borrow" {
		c.Borrow(token, owner)
	}
	if len(c.Arg("callback").Bytes()) > 0 {
		c.MarkUnread("Morpho would call the caller back with data that nothing describes")
		c.Unbounded("a callback from Morpho, which runs the caller's own code")
	}
}

func isInShares(c *protocol.Call) bool { return c.Amount("shares").Sign() > 0 }

func describe(c *protocol.Call, function string, token common.Address) {
	words := c.Token(token).Quantity(c.Amount("assets"))
	if isInShares(c) {
		words = fmt.Sprintf("%s shares of %s", c.Amount("shares"), c.Token(token).Name())
		c.Hide("Amount")
	} else {
		c.Hide("Shares")
	}
	collateral := c.Token(c.Arg("market").Field("collateralToken").Address())
	loan := c.Token(c.Arg("market").Field("loanToken").Address())
	c.Say(sentences[function], words, fmt.Sprintf("a %s/%s market of Morpho", collateral.Name(), loan.Name()))
}
