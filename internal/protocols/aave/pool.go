package aave

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func readPool(c *protocol.Call, function string) {
	if c.Arg("packed").Valid() {
		readPacked(c, function)
		return
	}
	readAction(c, function, c.Arg("asset").Address(), c.Amount("amount"))
}

func readAction(c *protocol.Call, function string, asset common.Address, amount verdict.Amount) {
	owner := c.AccountOrCaller(c.Arg("owner"))
	switch function {
	case "supply", "deposit", "supplyWithPermit":
		c.Supply(asset, amount, owner)
	case "repay", "repayWithPermit":
		c.Repay(asset, amount, owner)
		if protocol.MeansAll(amount) && followsRepaymentFromReceipts(c) {
			c.Unbounded("a repayment of all that is left by an earlier call, which can fail")
		}
	case "withdraw", "borrow":
		c.PayOut(owner, c.AccountOrCaller(c.Arg("to")), amount)
	case "repayWithATokens":
		// It only burns a receipt against a debt, and both are the caller's.
		c.Reading.Stated = false
	case "setUserEMode":
		// The pool may log nothing for a setting that it has already, and the setting can change before the call is mined.
		c.DrawOnLoan()
	case "setUserUseReserveAsCollateral":
		if !c.Arg("isCollateral").Bool() {
			c.DrawOnLoan()
		}
	}
	if function == "borrow" {
		c.Borrow(asset, owner)
	}
	hasPermit := c.Arg("deadline").Valid()
	if hasPermit {
		c.Grant(verdict.Allowance, c.From, c.To, c.Token(asset), amount).Signed = true
	}
}

var repayFromReceipts = chain.Selector("repayWithATokens(address,uint256,uint256)")

// followsRepaymentFromReceipts reports whether an earlier call of a batch lowers the debt at no cost to the caller's balance.
// A repayment of all reserves only the rest, and can be mined without that call.
func followsRepaymentFromReceipts(c *protocol.Call) bool {
	return c.Job.Subject.Kind == verdict.Batch && slices.ContainsFunc(c.Meaning.Readings, func(r job.Reading) bool {
		return r.IsTo(c.To) && bytes.Equal(r.Selector, repayFromReceipts)
	})
}

var packedSentences = map[string]string{
	"supply":   "Supply %s to Aave",
	"withdraw": "Withdraw %s from Aave",
	"borrow":   "Borrow %s from Aave",
	"repay":    "Repay %s to Aave",
}

// readPacked reads the short form that the pools on rollups also take. It always acts for the caller.
// Its one word ends with 16 bytes of the amount, and then 2 bytes of the reserve's number.
func readPacked(c *protocol.Call, function string) {
	word := c.Arg("packed").Bytes()
	amountBytes := word[14:30]
	reserve := new(big.Int).SetBytes(word[30:])
	asset := c.Ask(c.To, "getReserveAddressById(uint16)", chain.NumberWord(reserve)).Address()
	if asset == (common.Address{}) {
		c.MarkUnread("the pool did not say which asset has the number " + reserve.String())
		c.Unbounded("a call of Aave whose asset is not known")
		return
	}

	token := c.Token(asset)
	amount := verdict.NewAmount(new(big.Int).SetBytes(amountBytes))
	words := token.Quantity(amount)
	isHighest := bytes.Count(amountBytes, []byte{0xff}) == len(amountBytes)
	if isHighest && (function == "withdraw" || function == "repay") {
		amount = protocol.Highest
		words = "all " + token.Name()
	}
	c.Show("Amount", words)
	c.Say(packedSentences[function], words)
	readAction(c, function, asset, amount)
}
