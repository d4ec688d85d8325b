package decode

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxBatchItems = 500

var (
	one     = verdict.AmountOf(1)
	highest = verdict.NewAmount(new(big.Int).Sub(new(big.Int).Lsh(common.Big1, 256), common.Big1))
)

// firstOf returns the first of several members that a value has.
func firstOf(v abi.Value, names ...string) abi.Value {
	for _, name := range names {
		if member := v.Field(name); member.Valid() {
			return member
		}
	}
	return abi.Value{}
}

// listOf returns an array's items, or a single value as a list of one.
func listOf(v abi.Value) []abi.Value {
	if v.Kind() == abi.Array || !v.Valid() {
		return v.Items()
	}
	return []abi.Value{v}
}

// tokenCall reads ERC-20, ERC-721 and ERC-1155, by the names that our descriptors give their parameters.
func (c *call) tokenCall(function string) {
	token, amount := c.token(c.to).Token, amountOf(firstOf(c.args, "amount", "value"))
	isNFT := c.arg("id").Valid() && !c.arg("amount").Valid()
	if c.arg("id").Valid() {
		token = token.Item(amountOf(c.arg("id")))
	}
	if isNFT {
		amount = one
	}
	owner, to, spender := c.from, c.arg("to").Address(), firstOf(c.args, "spender", "operator").Address()
	if named := firstOf(c.args, "from", "owner", "holder"); named.Valid() {
		owner = named.Address()
	}
	switch function {
	case "transfer", "transferFrom", "safeTransferFrom", "transferWithAuthorization", "receiveWithAuthorization":
		c.transfer(token, owner, to, amount)
	case "safeBatchTransferFrom":
		if c.arg("ids").Len() > maxBatchItems {
			c.fail(fmt.Errorf("it moves more than the limit of %d kinds of item", maxBatchItems))
			return
		}
		for i, id := range c.arg("ids").Items() {
			c.transfer(token.Item(amountOf(id)), owner, to, amountOf(c.arg("amounts").Index(i)))
		}
	case "approve":
		kind := verdict.Allowance
		if isNFT {
			kind = verdict.OneNFT
		}
		if isNFT && spender == (common.Address{}) { // that, not the id 0, is what revokes
			amount = verdict.Amount{}
		}
		if c.grant(kind, owner, token, spender, amount); !isNFT && amount.Sign() == 0 {
			c.say("Revoke the allowance of %s for %s", c.name(spender), token.Name())
		}
	case "increaseAllowance", "increaseApproval":
		c.grant(verdict.Allowance, owner, token, spender, amount).Relative = true
	case "setApprovalForAll":
		c.grant(verdict.Operator, owner, token, spender, amountOf(c.arg("approved")))
	case "permit":
		c.permit(owner, c.to, spender, c.args)
	}
}

// permit reads the amount of an ERC-2612 permit, or the switch of a DAI-style one.
func (r *reader) permit(owner, token, spender common.Address, fields abi.Value) {
	amount := amountOf(firstOf(fields, "value", "amount"))
	if fields.Field("allowed").Bool() {
		amount = highest
	}
	r.grant(verdict.Allowance, owner, r.token(token).Token, spender, amount).Signed = true
}

func (c *call) wrapperCall(function string) {
	gives, gets, amount := c.token(c.to).Token, c.network.NativeToken(), amountOf(c.arg("amount"))
	if function == "deposit" {
		gives, gets, amount, c.paid = gets, gives, c.value, true
	}
	c.Exchanges = append(c.Exchanges, job.Exchange{
		Call: c.wholeID(), Payer: c.from, Via: c.to, Sort: job.Fixed,
		Gives: []job.Outlay{{Token: gives, Most: &amount}}, Gets: []job.Receipt{{Token: gets, Least: amount, To: c.from}},
	})
}

// vaultCall reads ERC-4626. A call fixes one side of the exchange, and of the
// other it promises only that there is something.
func (c *call) vaultCall(function string) {
	shares, assets := c.token(c.to).Token, verdict.Token{}
	amount, receiver := amountOf(firstOf(c.args, "assets", "shares")), c.arg("receiver").Address()
	words := shares.Quantity(amount)
	if c.target.Underlying != nil {
		assets = c.token(*c.target.Underlying).Token
	}
	if c.arg("assets").Valid() {
		if words = assets.Quantity(amount); c.target.Underlying == nil {
			words = amount.String() + " base units"
		}
	}
	c.field("Amount", words)

	exchange := job.Exchange{Call: c.wholeID(), Payer: c.from, Via: c.to, Sort: job.Vault}
	outlay, receipt := job.Outlay{Token: assets}, job.Receipt{Token: shares, To: receiver}
	if owner := c.arg("owner"); owner.Valid() {
		exchange.Payer, outlay.Token, receipt.Token = owner.Address(), shares, assets
	}
	if receipt.Least = amount; function == "deposit" || function == "redeem" {
		outlay.Most, receipt.Least = &amount, amount.Min(one)
	}
	if function == "mint" {
		// Anyone can raise the price of the shares with a gift to the vault.
		c.UnreadOffers = append(c.UnreadOffers, "a vault's mint, which unlike deposit does not name its cost")
	}
	preposition := map[string]string{"deposit": "Deposit %s into", "mint": "Buy %s of", "withdraw": "Withdraw %s from", "redeem": "Redeem %s at"}[function]
	c.say(preposition+" the vault %s", words, c.name(c.to))
	if receiver != exchange.Payer {
		c.sentence += ", for " + c.name(receiver)
	}
	if c.target.Underlying != nil {
		exchange.Gives, exchange.Gets = []job.Outlay{outlay}, []job.Receipt{receipt}
		c.Exchanges = append(c.Exchanges, exchange)
	}
}

func (c *call) permit2Call(function string) {
	move := func(token abi.Value, from, to common.Address, amount abi.Value) {
		c.transfer(c.token(token.Address()).Token, from, to, amountOf(amount))
	}
	switch owner := c.arg("owner").Address(); function {
	case "approve":
		c.grant(verdict.Permit2Allowance, c.from, c.token(c.arg("token").Address()).Token, c.arg("spender").Address(), amountOf(c.arg("amount")))
	case "lockdown":
		for _, revoked := range c.args.Index(0).Items() {
			c.grant(verdict.Permit2Allowance, c.from, c.token(revoked.Index(0).Address()).Token, revoked.Index(1).Address(), verdict.Amount{})
		}
	case "permit":
		c.permit2Allowances(owner, c.arg("permit"))
	case "transferFrom":
		transfers := c.arg("transfers").Items()
		if !c.arg("transfers").Valid() {
			transfers = []abi.Value{c.args}
		}
		for _, t := range transfers {
			move(t.Field("token"), t.Field("from").Address(), t.Field("to").Address(), t.Field("amount"))
		}
	case "permitTransferFrom":
		permitted := listOf(c.arg("permit").Field("permitted"))
		for i, t := range listOf(c.arg("transfer"))[:min(len(permitted), len(listOf(c.arg("transfer"))))] {
			move(permitted[i].Field("token"), owner, t.Field("to").Address(), t.Field("requestedAmount"))
		}
	}
}

// permit2Allowances reads a PermitSingle or a PermitBatch.
func (r *reader) permit2Allowances(owner common.Address, permit abi.Value) {
	for _, details := range listOf(permit.Field("details")) {
		token := r.token(details.Field("token").Address()).Token
		r.grant(verdict.Permit2Allowance, owner, token, permit.Field("spender").Address(), amountOf(details.Field("amount"))).Signed = true
	}
}
