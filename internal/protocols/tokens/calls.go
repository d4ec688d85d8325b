package tokens

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxBatchItems = 500

// readToken reads ERC-20, ERC-721 and ERC-1155.
func readToken(c *protocol.Call, function string) {
	token := c.Token(c.To)
	amount := protocol.AmountOf(protocol.FirstOf(c.Args, "amount", "value"))
	if c.Arg("id").Valid() {
		token = token.Item(c.Amount("id"))
	}
	isNFT := c.Arg("id").Valid() && !c.Arg("amount").Valid()
	if isNFT {
		amount = protocol.One
	}
	owner := c.From
	if named := protocol.FirstOf(c.Args, "from", "owner", "holder"); named.Valid() {
		owner = named.Address()
	}
	spender := protocol.FirstOf(c.Args, "spender", "operator").Address()

	switch function {
	case "transfer", "transferFrom", "safeTransferFrom", "transferWithAuthorization", "receiveWithAuthorization":
		c.Transfer(token, owner, c.Arg("to").Address(), amount)
	case "safeBatchTransferFrom":
		readBatchTransfer(c, token, owner)
	case "approve":
		if isNFT {
			readItemApproval(c, token, spender)
			return
		}
		c.Grant(verdict.Allowance, owner, spender, token, amount)
		if amount.Sign() == 0 {
			c.Say("Revoke the allowance of %s for %s", c.Name(spender), token.Name())
		}
	case "increaseAllowance", "increaseApproval":
		c.Grant(verdict.Allowance, owner, spender, token, amount).Relative = true
	case "setApprovalForAll":
		c.Grant(verdict.Operator, owner, spender, token, c.Amount("approved"))
	case "permit":
		ReadPermit(c, owner, spender, c.To)
	}
}

func readBatchTransfer(c *protocol.Call, collection verdict.Token, owner common.Address) {
	if c.Arg("ids").Len() > maxBatchItems {
		c.Fail(fmt.Errorf("it moves more than the limit of %d kinds of item", maxBatchItems))
		return
	}
	for i, id := range c.Arg("ids").Items() {
		c.Transfer(collection.Item(protocol.AmountOf(id)), owner, c.Arg("to").Address(), protocol.AmountOf(c.Arg("amounts").Index(i)))
	}
}

// readItemApproval reads ERC-721's approve. It is the zero address, and not the id 0, that revokes.
func readItemApproval(c *protocol.Call, item verdict.Token, spender common.Address) {
	amount := protocol.One
	if spender == (common.Address{}) {
		amount = verdict.Amount{}
	}
	c.Grant(verdict.OneNFT, c.From, spender, item, amount)
}

// ReadPermit reads the amount of an ERC-2612 permit, or the switch of a DAI-style one, from a call's arguments.
func ReadPermit(c *protocol.Call, owner, spender, token common.Address) {
	amount := protocol.AmountOf(protocol.FirstOf(c.Args, "value", "amount"))
	if c.Arg("allowed").Bool() {
		amount = protocol.Highest
	}
	c.Grant(verdict.Allowance, owner, spender, c.Token(token), amount).Signed = true
}

// readWrap reads the wrapped coin's deposit and withdraw.
func readWrap(c *protocol.Call, function string) {
	gives := c.Token(c.To)
	gets := c.Network.NativeToken()
	amount := c.Amount("amount")
	if function == "deposit" {
		gives, gets = gets, gives
		amount = c.Value
		c.IsValueRead = true
	}
	c.Exchange(job.Exchange{
		Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Fixed,
		Gives: []job.Outlay{{Token: gives, Most: &amount}},
		Gets:  []job.Receipt{{Token: gets, Least: amount, To: c.From}},
	})
}
