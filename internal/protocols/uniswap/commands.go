package uniswap

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/permit2"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// These are parts of the commands' parameters.
const (
	program  = "bytes commands,bytes[] inputs"
	poolKey  = "(address currency0,address currency1,uint24 fee,int24 tickSpacing,address hooks)"
	exactIn  = "address recipient,uint256 amountIn,uint256 amountOutMinimum,"
	exactOut = "address recipient,uint256 amountOut,uint256 amountInMaximum,"
	payment  = "address token,address recipient,uint256 amount"

	permitDetails = "(address token,uint160 amount,uint48 expiration,uint48 nonce)"
	permitEnd     = " details,address spender,uint256 sigDeadline) permit,bytes signature"
	pulls         = "(address from,address to,uint160 amount,address token)[] transfers"

	acrossDeposit = "(address depositor,address recipient,address inputToken,address outputToken,uint256 inputAmount," +
		"uint256 outputAmount,uint256 destinationChainId,address exclusiveRelayer,uint32 quoteTimestamp,uint32 fillDeadline," +
		"uint32 exclusivityDeadline,bytes message,bool useNative) deposit"

	order    = "uint256 value,bytes data"
	purchase = order + ",address recipient,address token,uint256 id"
	owned    = "address owner,address token,uint256 id"
	item     = "address token,address recipient,uint256 id"
)

// commandsOf returns the commands of one version of the Universal Router.
func commandsOf(role chain.Role) commands {
	path := " path,bool payerIsUser"
	if role == UniversalRouter21 {
		path += ",uint256[] minHopPriceX36"
	}
	table := commands{
		0x00: {"V3_SWAP_EXACT_IN", "Swap", exactIn + "bytes" + path, (*route).readSwap},
		0x01: {"V3_SWAP_EXACT_OUT", "Swap", exactOut + "bytes" + path, (*route).readSwap},
		0x02: {"PERMIT2_TRANSFER_FROM", "Pay through Permit2", "address token,address to,uint160 amount", (*route).readPull},
		0x03: {"PERMIT2_PERMIT_BATCH", "Submit Permit2 allowances", "(" + permitDetails + "[]" + permitEnd, (*route).readPermit},
		0x04: {"SWEEP", "Pay out", "address token,address recipient,uint160 amount", (*route).readSweep},
		0x05: {"TRANSFER", "Pay an amount", payment, (*route).readTransfer},
		0x06: {"PAY_PORTION", "Pay a share", payment, portionOf(10_000)},
		0x08: {"V2_SWAP_EXACT_IN", "Swap", exactIn + "address[]" + path, (*route).readSwap},
		0x09: {"V2_SWAP_EXACT_OUT", "Swap", exactOut + "address[]" + path, (*route).readSwap},
		0x0a: {"PERMIT2_PERMIT", "Submit a Permit2 allowance", "(" + permitDetails + permitEnd, (*route).readPermit},
		0x0b: {"WRAP_ETH", "Wrap", "address recipient,uint256 amount", (*route).readWrap},
		0x0c: {"UNWRAP_WETH", "Unwrap", "address recipient,uint256 amount", (*route).readUnwrap},
		0x0d: {"PERMIT2_TRANSFER_FROM_BATCH", "Pay through Permit2", pulls, (*route).readPull},
	}
	if role == UniversalRouter10 {
		table.addMarkets()
		table.useFirstMarkets()
		return table
	}
	table[0x0e] = command{"BALANCE_CHECK_ERC20", "Check a balance", "address owner,address token,uint256 minBalance", (*route).showArgs}
	table[0x21] = command{"EXECUTE_SUB_PLAN", "Run router commands", program, (*route).readPlan}
	if role == UniversalRouter12 {
		table.addMarkets()
		return table
	}
	table[0x10] = command{"V4_SWAP", "Swap on Uniswap V4", program, (*route).readV4Actions}
	table[0x11] = command{"V3_POSITION_MANAGER_PERMIT", "Submit a permit for a position", "", (*route).readPositionCall}
	table[0x12] = command{"V3_POSITION_MANAGER_CALL", "Take liquidity out of a position", "", (*route).readPositionCall}
	table[0x13] = command{"V4_INITIALIZE_POOL", "Create a pool", poolKey + " pool,uint160 sqrtPriceX96", (*route).showArgs}
	table[0x14] = command{"V4_POSITION_MANAGER_CALL", "Add liquidity", "", (*route).readPositionCall}
	if role == UniversalRouter21 {
		table[0x40] = command{"ACROSS_V4_DEPOSIT_V3", "Bridge with Across", acrossDeposit, (*route).readBridge}
		table[0x07] = command{"PAY_PORTION_FULL_PRECISION", "Pay a share", payment, portionOf(1e18)}
	}
	return table
}

// addMarkets adds the NFT commands of version 1.2.
func (table commands) addMarkets() {
	markets := map[byte]string{
		0x10: "SEAPORT_V1_5", 0x11: "LOOKS_RARE_V2", 0x12: "NFTX", 0x19: "SUDOSWAP",
		0x1a: "NFT20", 0x1e: "ELEMENT_MARKET", 0x20: "SEAPORT_V1_4",
	}
	for code, name := range markets {
		table[code] = command{name, "Trade on an NFT market", order, (*route).readMarketOrder}
	}
	table[0x18] = command{"X2Y2_721", "Buy an NFT", purchase, (*route).readMarketOrder}
	table[0x1b] = command{"X2Y2_1155", "Buy an NFT", purchase + ",uint256 amount", (*route).readMarketOrder}
	table[0x1c] = command{"FOUNDATION", "Buy an NFT", purchase, (*route).readMarketOrder}
	table[0x13] = command{"CRYPTOPUNKS", "Buy a punk", "uint256 id,address recipient,uint256 value", (*route).readUnpriced}
	table[0x15] = command{"OWNER_CHECK_721", "Check an owner", owned, (*route).showArgs}
	table[0x16] = command{"OWNER_CHECK_1155", "Check an owner", owned + ",uint256 minBalance", (*route).showArgs}
	table[0x17] = command{"SWEEP_ERC721", "Pay out an NFT", item, (*route).readUnpriced}
	table[0x1d] = command{"SWEEP_ERC1155", "Pay out NFTs", item + ",uint256 amount", (*route).readUnpriced}
	table[0x22] = command{"APPROVE_ERC20", "Let a market spend the router's tokens", "address token,uint8 market", (*route).showArgs}
}

// useFirstMarkets changes the NFT commands that differ in version 1.0.
func (table commands) useFirstMarkets() {
	table[0x10] = command{"SEAPORT", "Trade on an NFT market", order, (*route).readMarketOrder}
	table[0x11] = command{"LOOKS_RARE_721", "Buy an NFT", purchase, (*route).readMarketOrder}
	table[0x14] = command{"LOOKS_RARE_1155", "Buy an NFT", purchase + ",uint256 amount", (*route).readMarketOrder}
	delete(table, 0x1e)
}

func (r *route) recipientOf(c *protocol.Call) common.Address {
	return r.recipient(c.Arg("recipient").Address())
}

func (r *route) showArgs(c *protocol.Call) { c.ShowRaw("", c.Args) }

func (r *route) readSwap(c *protocol.Call) {
	swap, err := r.legOf(c.Args)
	if err != nil {
		c.Abandon(err.Error())
		return
	}
	swap.fromPayer = c.Arg("payerIsUser").Bool()
	// On V2, an amount of 0 means that an earlier step has paid the pool.
	if c.Arg("path").Kind() == abi.Array && !swap.exactOut && swap.amountIn.Sign() == 0 {
		r.takeBackDelivery(swap.in)
	}
	r.swap(c, swap)
}

func (r *route) readPull(c *protocol.Call) {
	for _, pull := range permit2.Transfers(c) {
		asset := protocol.AssetOf(pull.Field("token"))
		amount := protocol.AmountOf(pull.Field("amount"))
		to := pull.Field("to").Address()
		// The batch takes every address as it is, and so does the first router.
		if !c.Arg("transfers").Valid() && r.role != UniversalRouter10 {
			to = r.recipient(to)
		}
		r.give(asset, amount)
		if to != r.exchange.Via {
			r.pulled = append(r.pulled, job.Receipt{Token: r.describe(asset), Least: amount, To: to})
		}
		r.showPayment(c, asset, amount, to)
	}
}

func (r *route) readPermit(c *protocol.Call) { readPermit2(c, r.caller) }

// readPermit2 reads the signed allowances that a call passes on to Permit2.
func readPermit2(c *protocol.Call, owner common.Address) {
	first := len(c.Meaning.Grants)
	permit2.ReadAllowances(c, owner, c.Arg("permit"))
	details := protocol.ListOf(c.Arg("permit").Field("details"))
	for i, grant := range c.Meaning.Grants[first:] {
		expiry := time.Unix(details[i].Field("expiration").Big().Int64(), 0)
		c.Show("Spender", c.Name(grant.Spender))
		c.Show("Can take", grant.DescribeAllowance())
		c.Show("Expires", expiry.UTC().Format(time.DateTime)+"Z")
		c.Say("Let %s take %s", c.Name(grant.Spender), grant.DescribeAllowance())
	}
}

func (r *route) readSweep(c *protocol.Call) {
	asset := protocol.AssetOf(c.Arg("token"))
	c.Show("At least", r.describe(asset).Quantity(c.Amount("amount")))
	r.payOut(c, asset, asset, c.Amount("amount"), r.recipientOf(c))
}

func (r *route) readTransfer(c *protocol.Call) {
	r.payAmount(c, protocol.AssetOf(c.Arg("token")), c.Amount("amount"), r.recipientOf(c))
}

// portionOf reads a command that pays a share, whose amount is in parts of total.
func portionOf(total uint64) func(*route, *protocol.Call) {
	return func(r *route, c *protocol.Call) {
		share := shareIn(c.Amount("amount"), verdict.AmountOf(total))
		r.payShare(c, protocol.AssetOf(c.Arg("token")), share, r.recipientOf(c))
	}
}

func (r *route) readWrap(c *protocol.Call) {
	amount := c.Amount("amount")
	words := c.Coins(amount)
	if isAll(amount) {
		amount = verdict.Amount{}
		words = "the router's " + c.Network.Coin
	} else {
		// The coin beyond that amount stays as it is, where the route takes all of it for wrapped.
		r.noteSplit(verdict.Native)
	}
	c.Show("Amount", words)
	r.payOut(c, verdict.Native, r.wrapped, amount, r.recipientOf(c))
	c.Say("Wrap %s for %s", words, c.Name(r.recipientOf(c)))
}

func (r *route) readUnwrap(c *protocol.Call) {
	c.Show("At least", c.Coins(c.Amount("amount")))
	r.payOut(c, r.wrapped, verdict.Native, c.Amount("amount"), r.recipientOf(c))
}

// readUnpriced reads a command that hands something over whose worth the route cannot follow.
func (r *route) readUnpriced(c *protocol.Call) {
	r.showArgs(c)
	c.Reading.Stated = false
	if c.Arg("recipient").Valid() && r.recipientOf(c) != r.exchange.Via {
		c.Credit(r.exchange.Payer, r.recipientOf(c))
	}
}

func (r *route) readMarketOrder(c *protocol.Call) {
	r.readUnpriced(c)
	c.MarkUnread("the order that it passes to the market")
}

func (r *route) readBridge(c *protocol.Call) {
	r.showArgs(c)
	deposit := c.Arg("deposit")
	delete(r.held, protocol.AssetOf(deposit.Field("inputToken")))
	c.Credit(r.exchange.Payer, deposit.Field("recipient").Address())
	// The depositor gets it back if nobody relays it.
	c.Credit(r.exchange.Payer, deposit.Field("depositor").Address())
	c.MarkUnread("what arrives on the other chain")
}
