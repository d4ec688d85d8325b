package decode

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A pool takes its two tokens in the ratio of its price, which anyone can move before the call is mined.
// So a call that adds liquidity can cost all that it offers of either, however little a run takes.

// liquidityCeilings reads what a call of Uniswap V2's router offers. The coin is the call's value.
func (c *call) liquidityCeilings() {
	c.ceiling(c.arg("tokenA").Address(), c.arg("mostA"))
	c.ceiling(c.arg("tokenB").Address(), c.arg("mostB"))
	c.ceiling(c.arg("token").Address(), c.arg("most"))
}

var repayLoan = abi.MustFunction("repay(address asset,uint256 most,uint256,address borrower)")

// repaymentCeiling reads what a call of Aave offers for another's debt, which the borrower can raise before it is mined.
func (c *call) repaymentCeiling() {
	args := c.argumentsOf(repayLoan)
	borrower := args.Field("borrower").Address()
	if borrower != c.from && !c.policy.Wallets.Has(c.network.ID, borrower) {
		c.ceiling(args.Field("asset").Address(), args.Field("most"))
	}
}

// argumentsOf reads the call as a function, if it has that function's selector.
func (c *call) argumentsOf(function *abi.Function) abi.Value {
	if !c.hasSelectorOf(function) {
		return abi.Value{}
	}
	args, _ := function.Decode(c.data)
	return args
}

func (c *call) hasSelectorOf(function *abi.Function) bool {
	return bytes.HasPrefix(c.data, function.Selector[:])
}

func (c *call) ceiling(token common.Address, most abi.Value) {
	if token != (common.Address{}) && most.Valid() {
		c.Ceilings = append(c.Ceilings, c.newCeiling(token, amountOf(most)))
	}
}

func (c *call) newCeiling(token common.Address, most verdict.Amount) job.Ceiling {
	return job.Ceiling{Call: c.wholeID(), Token: c.token(token).Token, Most: most}
}

// wholeID names the call that a run will show. For a step of a multicall, that is the multicall.
func (c *call) wholeID() job.CallID {
	return job.CallID{From: c.from, To: c.to, DataHash: crypto.Keccak256Hash(c.whole.data)}
}
