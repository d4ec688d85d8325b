package uniswap

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// position is liquidity in one pool, between two prices. None of this can change once it is opened.
type position struct {
	token0, token1       common.Address
	tickLower, tickUpper int64
	hooks                common.Address
}

// exists is false where the chain knows no such position, or cannot be asked. The second token is never the coin.
func (p position) exists() bool { return p.token1 != common.Address{} }

// v3PositionOf returns the position that a call's parameters open or name.
func v3PositionOf(c *protocol.Call, params abi.Value) position {
	if id := params.Field("position"); id.Valid() {
		return v3PositionAt(c, id)
	}
	return position{
		token0: params.Field("token0").Address(), token1: params.Field("token1").Address(),
		tickLower: params.Field("tickLower").Big().Int64(), tickUpper: params.Field("tickUpper").Big().Int64(),
	}
}

func v3PositionAt(c *protocol.Call, id abi.Value) position {
	answer := c.Ask(c.To, "positions(uint256)", chain.NumberWord(id.Big()))
	return position{
		token0: answer.Word(2).Address(), token1: answer.Word(3).Address(),
		tickLower: tickIn(answer.Word(5), 0), tickUpper: tickIn(answer.Word(6), 0),
	}
}

// v4PositionOf returns the position that an action opens or names.
func v4PositionOf(c *protocol.Call, args abi.Value) position {
	id := args.Field("position")
	if !id.Valid() {
		pool := args.Field("pool")
		return position{
			token0: pool.Field("currency0").Address(), token1: pool.Field("currency1").Address(), hooks: pool.Field("hooks").Address(),
			tickLower: args.Field("tickLower").Big().Int64(), tickUpper: args.Field("tickUpper").Big().Int64(),
		}
	}
	// The pool's key is followed by one word, which ends with the upper tick, the lower tick and a byte of flags.
	answer := c.Ask(c.To, "getPoolAndPositionInfo(uint256)", chain.NumberWord(id.Big()))
	return position{
		token0: answer.Address(), token1: answer.Word(1).Address(), hooks: answer.Word(4).Address(),
		tickLower: tickIn(answer.Word(5), 8), tickUpper: tickIn(answer.Word(5), 32),
	}
}

// tickIn reads a signed number of 24 bits that lies some bits from the end of a word.
func tickIn(word chain.Answer, shift uint) int64 {
	number, ok := word.Number()
	if !ok {
		return 0
	}
	const span = 1 << 24
	shifted := new(big.Int).Rsh(number, shift)
	tick := shifted.And(shifted, big.NewInt(span-1)).Int64()
	if tick >= span/2 {
		return tick - span
	}
	return tick
}

// ownerOf returns who holds a position, or the zero address if that is not known.
func ownerOf(c *protocol.Call, id abi.Value) common.Address {
	return c.Ask(c.To, "ownerOf(uint256)", chain.NumberWord(id.Big())).Address()
}

// drawFromPosition notes whose position a call takes something out of.
// A number that is still free goes to whoever mints next, even if the request itself takes it in its run.
func drawFromPosition(c *protocol.Call, id abi.Value) {
	owner := ownerOf(c, id)
	if owner == (common.Address{}) {
		c.Unbounded("a call that draws on a position which does not exist yet")
		return
	}
	c.DrawFrom(owner)
}

// inWords puts an amount of each of the position's tokens into words.
func (p position) inWords(c *protocol.Call, amount0, amount1 verdict.Amount) string {
	if !p.exists() {
		return amount0.String() + " and " + amount1.String() + " base units of its tokens"
	}
	return c.Token(p.token0).Quantity(amount0) + " and " + c.Token(p.token1).Quantity(amount1)
}

// addition is a step that opens a position, or adds to one.
type addition struct {
	position
	// id is not valid for a new position.
	id           abi.Value
	owner        common.Address
	most0, most1 verdict.Amount
}

// readAddition says whose the liquidity becomes. Anyone can add to anyone's position.
func readAddition(c *protocol.Call, version string, added addition) {
	amounts := added.inWords(c, added.most0, added.most1)
	c.Show("At most", amounts)
	c.Say("Open a Uniswap %s position with at most %s", version, amounts)
	if added.id.Valid() {
		c.Say("Add at most %s to the Uniswap %s position %s", amounts, version, added.id)
	}
	if added.owner == (common.Address{}) {
		return
	}
	c.Show("Owner", c.Name(added.owner))
	if added.owner != c.From {
		c.Sentence += ", for " + c.Name(added.owner)
		c.Credit(c.From, added.owner)
	}
}
