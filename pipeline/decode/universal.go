package decode

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// command is a command of the Universal Router, or an action of Uniswap V4.
type command struct {
	name, intent string
	inputs       string // its parameters
	read         func(*call, *route)
}

type commands map[byte]command

const (
	permitDetails = "(address token,uint160 amount,uint48 expiration,uint48 nonce)"
	poolKey       = "(address currency0,address currency1,uint24 fee,int24 tickSpacing,address hooks)"
	exactIn       = "address recipient,uint256 amountIn,uint256 amountOutMinimum,"
	exactOut      = "address recipient,uint256 amountOut,uint256 amountInMaximum,"
	payment       = "address token,address recipient,uint256 amount"
	market        = "uint256 value,bytes data"
)

// commandsOf returns the commands of one version of the router.
func commandsOf(role chain.Role) commands {
	payer := " path,bool payerIsUser"
	if role == chain.UniversalRouter21 {
		payer += ",uint256[] minHopPriceX36"
	}
	table := commands{
		0x00: {"V3_SWAP_EXACT_IN", "Swap", exactIn + "bytes" + payer, swapCommand},
		0x01: {"V3_SWAP_EXACT_OUT", "Swap", exactOut + "bytes" + payer, swapCommand},
		0x02: {"PERMIT2_TRANSFER_FROM", "Pay through Permit2", "address token,address to,uint160 amount", pullCommand},
		0x03: {"PERMIT2_PERMIT_BATCH", "Submit Permit2 allowances", "(" + permitDetails + "[] details,address spender,uint256 sigDeadline) permit,bytes signature", permitCommand},
		0x04: {"SWEEP", "Pay out", payment, sweepCommand},
		0x05: {"TRANSFER", "Pay an amount", payment, transferCommand},
		0x06: {"PAY_PORTION", "Pay a share", payment, portionCommand(10_000)},
		0x08: {"V2_SWAP_EXACT_IN", "Swap", exactIn + "address[]" + payer, swapCommand},
		0x09: {"V2_SWAP_EXACT_OUT", "Swap", exactOut + "address[]" + payer, swapCommand},
		0x0a: {"PERMIT2_PERMIT", "Submit a Permit2 allowance", "(" + permitDetails + " details,address spender,uint256 sigDeadline) permit,bytes signature", permitCommand},
		0x0b: {"WRAP_ETH", "Wrap", "address recipient,uint256 amount", wrapCommand},
		0x0c: {"UNWRAP_WETH", "Unwrap", "address recipient,uint256 amount", unwrapCommand},
		0x0d: {"PERMIT2_TRANSFER_FROM_BATCH", "Pay through Permit2", "(address from,address to,uint160 amount,address token)[] transfers", pullCommand},
		0x0e: {"BALANCE_CHECK_ERC20", "Check a balance", "address owner,address token,uint256 minBalance", showCommand},
		0x21: {"EXECUTE_SUB_PLAN", "Run router commands", "bytes commands,bytes[] inputs", (*call).plan},
	}
	if role == chain.UniversalRouter12 {
		table.addMarkets()
		return table
	}
	table[0x10] = command{"V4_SWAP", "Swap on Uniswap V4", "bytes commands,bytes[] inputs", func(c *call, t *route) { c.steps(t, c.args, v4SwapActions(role), 0xff) }}
	table[0x11] = command{"V3_POSITION_MANAGER_PERMIT", "Submit a permit for a position", "", positionCommand}
	table[0x12] = command{"V3_POSITION_MANAGER_CALL", "Take liquidity out of a position", "", positionCommand}
	table[0x13] = command{"V4_INITIALIZE_POOL", "Create a pool", poolKey + " pool,uint160 sqrtPriceX96", showCommand}
	table[0x14] = command{"V4_POSITION_MANAGER_CALL", "Add liquidity", "", positionCommand}
	table[0x40] = command{"ACROSS_V4_DEPOSIT_V3", "Bridge with Across", acrossDeposit, bridgeCommand}
	if role == chain.UniversalRouter21 {
		table[0x07] = command{"PAY_PORTION_FULL_PRECISION", "Pay a share", payment, portionCommand(1e18)}
	}
	return table
}

const acrossDeposit = "(address depositor,address recipient,address inputToken,address outputToken,uint256 inputAmount,uint256 outputAmount," +
	"uint256 destinationChainId,address exclusiveRelayer,uint32 quoteTimestamp,uint32 fillDeadline,uint32 exclusivityDeadline,bytes message,bool useNative) deposit"

// addMarkets adds the NFT commands of version 1.2.
func (table commands) addMarkets() {
	const bought = market + ",address recipient,address token,uint256 id"
	for code, name := range map[byte]string{0x10: "SEAPORT_V1_5", 0x11: "LOOKS_RARE_V2", 0x12: "NFTX", 0x19: "SUDOSWAP", 0x1a: "NFT20", 0x1e: "ELEMENT_MARKET", 0x20: "SEAPORT_V1_4"} {
		table[code] = command{name, "Trade on an NFT market", market, marketCommand}
	}
	table[0x18] = command{"X2Y2_721", "Buy an NFT", bought, marketCommand}
	table[0x1b] = command{"X2Y2_1155", "Buy an NFT", bought + ",uint256 amount", marketCommand}
	table[0x1c] = command{"FOUNDATION", "Buy an NFT", bought, marketCommand}
	table[0x13] = command{"CRYPTOPUNKS", "Buy a punk", "uint256 id,address recipient,uint256 value", unpricedCommand}
	table[0x15] = command{"OWNER_CHECK_721", "Check an owner", "address owner,address token,uint256 id", showCommand}
	table[0x16] = command{"OWNER_CHECK_1155", "Check an owner", "address owner,address token,uint256 id,uint256 minBalance", showCommand}
	table[0x17] = command{"SWEEP_ERC721", "Pay out an NFT", "address token,address recipient,uint256 id", unpricedCommand}
	table[0x1d] = command{"SWEEP_ERC1155", "Pay out NFTs", "address token,address recipient,uint256 id,uint256 amount", unpricedCommand}
	table[0x22] = command{"APPROVE_ERC20", "Let a market spend the router's tokens", "address token,uint8 market", showCommand}
}

func (c *call) universalRouterCall(string) {
	t := c.newRoute()
	c.plan(t)
	t.finish(c)
}

func (c *call) plan(t *route) {
	const flags = 0x80 // lets a command fail
	c.steps(t, c.args, commandsOf(c.network.Canonical(t.exchange.Via).Role), ^byte(flags))
}

// steps reads a program: one byte for each command, and one input.
func (c *call) steps(t *route, program abi.Value, table commands, mask byte) {
	codes, inputs := program.Field("commands").Bytes(), program.Field("inputs")
	if len(codes) != inputs.Len() {
		c.undecoded("its commands and inputs differ in number")
		return
	}
	var children []node
	for i, code := range codes {
		child, ok := c.within(frame{from: c.from, to: c.to, data: inputs.Index(i).Bytes()}, func(step *call) {
			step.command(t, table, code&mask)
			if code&^mask != 0 {
				step.field("May fail", "yes")
			}
		})
		if !ok {
			break
		}
		children = append(children, child)
	}
	c.hold(children...)
}

func (c *call) command(t *route, table commands, code byte) {
	known, ok := table[code]
	// Older routers ignore this bit, and run the command that is left.
	const seventhBit = 0x40
	if !ok || code&seventhBit != 0 && c.network.Canonical(t.exchange.Via).Role != chain.UniversalRouter21 {
		c.UnreadOffers = append(c.UnreadOffers, "a command of the router that is not known")
	}
	if !ok {
		c.Function, c.Intent = fmt.Sprintf("0x%02x", code), "Unknown command"
		c.reading.What = "the command " + c.Function
		c.say("Run the unknown command %s", c.Function)
		return
	}
	c.Function, c.Intent, c.sentence, c.Trust = known.name, known.intent, known.intent, verdict.TrustBuiltin
	c.reading.What, c.reading.Stated = "the command "+known.name, true
	if known.inputs != "" && !c.decoded(abi.MustTuple(known.inputs).Decode(c.data)) {
		return
	}
	known.read(c, t)
}

// decoded takes the arguments of a step, and reports whether there are any to read.
func (c *call) decoded(args abi.Value, err error) bool {
	if c.args = args; err != nil {
		c.reading.Malformed = err.Error()
	}
	if errors.Is(err, abi.ErrMalformed) {
		c.undecoded(err.Error())
	}
	return args.Valid()
}

func (c *call) recipientIn(t *route) common.Address { return t.recipient(c.arg("recipient").Address()) }

func showCommand(c *call, _ *route) { c.showRaw("", c.args) }

func swapCommand(c *call, t *route) {
	l, err := t.legOf(c.args)
	if err != nil {
		c.undecoded(err.Error())
		return
	}
	l.fromPayer = c.arg("payerIsUser").Bool()
	if c.arg("path").Kind() == abi.Array && !l.exactOut && l.amountIn.Sign() == 0 {
		t.prepaid(l.in)
	}
	t.swap(c, l)
	c.showPath(c.arg("path"), l.exactOut)
}

func pullCommand(c *call, t *route) {
	transfers := c.arg("transfers").Items()
	if !c.arg("transfers").Valid() {
		transfers = []abi.Value{c.args}
	}
	for _, pull := range transfers {
		asset, amount, to := assetOf(pull.Field("token")), amountOf(pull.Field("amount")), pull.Field("to").Address()
		if !c.arg("transfers").Valid() { // the batch knows no stand-ins
			to = t.recipient(to)
		}
		t.give(asset, amount)
		if to != t.exchange.Via {
			t.pulled = append(t.pulled, job.Receipt{Token: t.describe(asset), Least: amount, To: to})
		}
		c.field("Amount", t.describe(asset).Quantity(amount))
		c.field("Recipient", c.name(to))
		c.say("Send %s to %s", t.describe(asset).Quantity(amount), c.name(to))
	}
}

func permitCommand(c *call, t *route) {
	c.permit2Allowances(t.exchange.Payer, c.arg("permit"))
	details := listOf(c.arg("permit").Field("details"))
	for i, grant := range c.Grants[len(c.Grants)-len(details):] {
		c.field("Spender", c.name(grant.Spender))
		c.field("Can take", grant.Reach())
		c.field("Expires", time.Unix(details[i].Field("expiration").Big().Int64(), 0).UTC().Format(time.DateTime)+"Z")
		c.say("Let %s take %s", c.name(grant.Spender), grant.Reach())
	}
}

func sweepCommand(c *call, t *route) {
	asset, least := assetOf(firstOf(c.args, "token", "currency")), amountOf(c.arg("amount"))
	c.field("At least", t.describe(asset).Quantity(least))
	t.payOut(c, asset, asset, least, c.recipientIn(t))
}

func transferCommand(c *call, t *route) {
	t.payAmount(c, assetOf(c.arg("token")), amountOf(c.arg("amount")), c.recipientIn(t))
}

func portionCommand(total uint64) func(*call, *route) {
	return func(c *call, t *route) {
		t.payShare(c, assetOf(c.arg("token")), shareIn(amountOf(c.arg("amount")), verdict.AmountOf(total)), c.recipientIn(t))
	}
}

func wrapCommand(c *call, t *route) {
	amount, words := amountOf(c.arg("amount")), "the router's "+c.network.Coin
	if isAll(amount) {
		amount = verdict.Amount{}
	} else {
		words = c.coins(amount)
	}
	c.field("Amount", words)
	t.payOut(c, t.coin, t.wrapped, amount, c.recipientIn(t))
	c.say("Wrap %s for %s", words, c.name(c.recipientIn(t)))
}

func unwrapCommand(c *call, t *route) {
	c.field("At least", c.coins(amountOf(c.arg("amount"))))
	t.payOut(c, t.wrapped, t.coin, amountOf(c.arg("amount")), c.recipientIn(t))
}

// unpricedCommand hands something over whose worth the route cannot follow.
func unpricedCommand(c *call, t *route) {
	showCommand(c, t)
	if c.reading.Stated = false; c.arg("recipient").Valid() && c.recipientIn(t) != t.exchange.Via {
		c.credit(t.exchange.Payer, c.recipientIn(t))
	}
}

func marketCommand(c *call, t *route) {
	unpricedCommand(c, t)
	c.undecoded("the order that it passes to the market")
}

func bridgeCommand(c *call, t *route) {
	showCommand(c, t)
	deposit := c.arg("deposit")
	delete(t.held, assetOf(deposit.Field("inputToken")))
	c.credit(t.exchange.Payer, deposit.Field("recipient").Address())
	c.credit(t.exchange.Payer, deposit.Field("depositor").Address()) // who gets it back if nobody relays it
	c.undecoded("what arrives on the other chain")
}
