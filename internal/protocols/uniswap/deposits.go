package uniswap

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	refundCoin   = abi.MustFunction("refundETH()")
	createV3Pool = abi.MustFunction("createAndInitializePoolIfNecessary(address,address,uint24,uint160)")

	// followedFunctions either leave a manager's coin alone, or have a reader that says what they do to it.
	followedFunctions = []*abi.Function{selfMulticall, mintPosition, increasePosition, refundCoin, createV3Pool, modifyLiquidities}
)

// sentCoin follows the coin that a call sends to a position manager, which hands it to anyone who asks.
// It is a deposit only if no step can give it to someone else, and the last step takes back what is left.
type sentCoin struct {
	deposits              []job.Deposit
	isExposed, isReturned bool
}

// followCoin is given each step of a multicall before that step is read.
func followCoin(c *protocol.Call) {
	coin := protocol.Shared[sentCoin](c)
	coin.isReturned = c.Is(refundCoin)
	coin.isExposed = coin.isExposed || !slices.ContainsFunc(followedFunctions, c.Is)
}

// deposit states what stays the caller's of new liquidity. A hook, or a token that could be anyone's, can take all of it.
func (a addition) deposit(c *protocol.Call, prices priceRange) {
	isHostile := a.hooks != (common.Address{}) || c.IsUnlisted(verdict.Asset(a.token0)) || c.IsUnlisted(verdict.Asset(a.token1))
	if !a.exists() || a.owner != c.From || isHostile {
		protocol.Shared[sentCoin](c).isExposed = true
		return
	}
	depositSide(c, a.token0, a.most0, job.Receipt{Token: c.Token(a.token1), Least: times(a.most0, prices.low*prices.low)})
	depositSide(c, a.token1, a.most1, job.Receipt{Token: c.Token(a.token0), Least: times(a.most1, 1/(prices.high*prices.high))})
}

func depositSide(c *protocol.Call, token common.Address, most verdict.Amount, tradedFor job.Receipt) {
	if most.Sign() == 0 {
		return
	}
	tradedFor.To = c.From
	deposit := job.Deposit{Call: c.ID(), Owner: c.From, Token: c.Token(token), Most: most, TradedFor: &tradedFor}
	if deposit.Asset != verdict.Native {
		c.Meaning.Deposits = append(c.Meaning.Deposits, deposit)
	}
	// V3's manager pays for the wrapped coin with the coin, if it holds enough.
	if deposit.Asset == verdict.Native || roleOf(c) == V3Positions && c.Network.IsWrapped(deposit.Asset) {
		deposit.Token = c.Network.NativeToken()
		protocol.Shared[sentCoin](c).add(c, deposit)
	}
}

func (coin *sentCoin) add(c *protocol.Call, deposit job.Deposit) {
	if len(coin.deposits) == 0 {
		c.AtEnd(func() {
			if coin.isReturned && !coin.isExposed {
				c.Meaning.Deposits = append(c.Meaning.Deposits, coin.deposits...)
			}
		})
	}
	coin.deposits = append(coin.deposits, deposit)
}
