package compound

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// readMarket reads a market, which keeps one balance of its base asset for each account.
// So to supply is also to repay, and to withdraw more than there is, is to borrow.
func readMarket(c *protocol.Call, function string) {
	owner := c.AccountOrCaller(c.Arg("owner"))
	to := c.AccountOrCaller(c.Arg("to"))
	switch function {
	case "supply", "supplyTo":
		c.Repay(c.Arg("asset").Address(), c.Amount("amount"), to)
	case "withdraw", "withdrawTo", "withdrawFrom":
		c.PayOut(owner, to, c.Amount("amount"))
		noteOverdraft(c, c.Arg("asset").Address(), owner)
	case "allow", "approve":
		readManager(c, function)
	default:
		readTransfer(c, owner, to)
	}
}

// noteOverdraft says that what is taken out of an account may be a loan. Each built-in market lends only USDC.
func noteOverdraft(c *protocol.Call, asset, owner common.Address) {
	if c.Network.Canonical(asset).Symbol != "USDC" {
		return
	}
	overdraft := job.Overdraft{Lender: c.To, Borrowing: job.Borrowing{Borrower: owner, Token: c.Token(asset)}}
	c.Meaning.Overdrafts = append(c.Meaning.Overdrafts, overdraft)
}

// readManager reads approve too, since any allowance in a market hands over the whole account, collateral included.
func readManager(c *protocol.Call, function string) {
	manager := c.Arg("manager").Address()
	isAllowed := c.Arg("isAllowed").Bool()
	if isAllowed {
		c.Say("Allow %s to manage the whole account at Compound", c.Name(manager))
	} else {
		c.Say("Stop allowing %s to manage the account at Compound", c.Name(manager))
	}
	// The hint of allow has added its change of control.
	if function == "approve" {
		change := verdict.Control{Account: c.To, Kind: verdict.Authority, Party: manager, Removed: !isAllowed}
		c.Meaning.Controls = append(c.Meaning.Controls, change)
	}
}

// readTransfer reads a move inside the market, which no transfer of the asset shows. It can be a loan too.
func readTransfer(c *protocol.Call, owner, to common.Address) {
	asset := c.Arg("asset").Address()
	if !c.Arg("asset").Valid() {
		asset = c.Ask(c.To, "baseToken()").Address()
	}
	if asset == (common.Address{}) {
		c.MarkUnread("the market did not say what its base asset is")
		c.Unbounded("a transfer at Compound whose asset is not known")
		return
	}

	amount := c.Amount("amount")
	words := c.Token(asset).Quantity(amount)
	if protocol.MeansAll(amount) {
		words = "all " + c.Token(asset).Name()
	}
	c.Show("Amount", words)
	c.Say("Move %s inside Compound", words)
	c.PayOut(owner, to, amount)
	if to == owner {
		return
	}
	noteOverdraft(c, asset, owner)
	// A transfer that only adds to a debt logs nothing.
	if owner == c.From {
		c.DrawOnLoan()
	}
	switch {
	case !protocol.MeansAll(amount):
		// It counts even for another of the wallets, since the owner's budget cannot follow it there.
		c.Offer(asset, amount).Unlogged = true
	case c.IsOwn(to):
		// For any other recipient, the credit of PayOut says this.
		c.Unbounded("a move of all that is deposited at Compound to another wallet")
	}
}

// moveSelectors are those of the functions that move a position between the two accounts that they are given first.
var moveSelectors = [][]byte{
	chain.Selector("transferFrom(address,address,uint256)"),
	chain.Selector("transferAssetFrom(address,address,address,uint256)"),
}

func moveIn(input []byte) (owner, recipient common.Address, isMove bool) {
	for _, selector := range moveSelectors {
		if arguments, isMove := bytes.CutPrefix(input, selector); isMove {
			return chain.Answer(arguments).Address(), chain.Answer(arguments).Word(1).Address(), true
		}
	}
	return owner, recipient, false
}
