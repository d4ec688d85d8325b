//go:build interop

package interop

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// CoW's contracts are the real ones. The others are those of Protocols.sol, each at the address of the one that it stands for.
var (
	tether      = named("USDT", "0xdAC17F958D2ee523a2206206994597C13D831ec7")
	mkr         = named("MKR", "0x9f8F72aA9304c8B593d555F12eF6589cC3A579A2")
	stETH       = named("stETH", "0xae7ab96520DE3A18E5e111B5EaAb095312D7fE84")
	wstETH      = named("wstETH", "0x7f39C581F595B53c5cb19bD0b3f8dA6c935E2Ca0")
	lidoQueue   = named("Lido queue", "0x889edC2eDab5f40e902b864aD4d7AdE8E412F9B1")
	cow         = named("CoW", "0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	cowRelayer  = named("CoW relayer", "0xC92E8bdf79f0507f65a392b0ab4667716BFE0110")
	uniswapX    = named("UniswapX", "0x6000da47483062A0D734Ba3dc7576Ce6A0B645C4")
	opBridge    = named("OP bridge", "0x99C9fc46f92E8a1c0deC1b1747d010903E884bE1")
	seaport     = named("Seaport", "0x0000000000000068F116a894984e2DB1123eB395")
	seaConduit  = named("Seaport conduit", "0x1E0049783F008A0085193E00003D00cd54003c71")
	uni         = named("UNI", "0x1f9840a85d5aF5bf1D1762F925BDADdC4201F984")
	uniGovernor = named("Governor", "0x408ED6354d4973f66138C91495F2f2FCbd8724C3")

	// These stand for no contract in particular.
	aggregator  = standIn("Aggregator")
	distributor = standIn("Rewards")
	lights      = standIn("Harbour Lights")
	sponsor     = standIn("Paymaster")
	feeTaker    = standIn("fee taker")
)

func standIn(name string) common.Address {
	return named(name, devnet.NewAccount("daily "+name).Address.Hex())
}

func (m *mainnet) deployProtocols() {
	if len(must(shared.eth.CodeAt(m.t.Context(), sponsor, nil))) > 0 {
		return
	}
	ours := shared.ours
	m.construct(tether, ours["TetherToken"])
	m.construct(mkr, ours["MakerToken"])
	m.construct(stETH, ours["StakedEther"])
	m.construct(wstETH, ours["WrappedStakedEther"], stETH)
	m.construct(lidoQueue, ours["WithdrawalQueue"], stETH)
	m.construct(aggregator, ours["SwapAggregator"], swapRouter02, feeTaker)
	m.deployCoW()
	// A swapper never calls the reactor, so it needs no more than to hold an approval.
	m.construct(uniswapX, ours["ApprovalHolder"], relayer.Address)
	m.construct(distributor, ours["RewardDistributor"], uni)
	m.construct(opBridge, ours["RollupBridge"])
	m.construct(lights, ours["PaidCollection"])
	m.construct(seaport, ours["Marketplace"], seaConduit)
	m.construct(seaConduit, ours["ApprovalHolder"], seaport)
	m.construct(uni, ours["VotesToken"])
	m.construct(uniGovernor, ours["TokenGovernor"], uni)
	m.construct(sponsor, ours["Sponsor"])
	m.deployAave()

	depth := dollars(1e9)
	m.send(relayer, mintTo(uni, distributor, ether(1e6)), call(entryPoint07.address, "depositTo(address)", sponsor).Paying(ether(100)),
		mintTo(tether, relayer.Address, depth), mintTo(usdc, relayer.Address, depth), approve(tether, v2Router, abi.MaxUint256),
		call(v2Router, v2AddLiquidity, tether, usdc, depth, depth, 0, 0, relayer.Address, never))
}

// balancer is the vault at which CoW's settlement can fill an order.
var balancer = standIn("Balancer")

// deployCoW deploys the real settlement, whose constructor makes its relayer. Our relayer is its solver.
func (m *mainnet) deployCoW() {
	solvers := standIn("CoW solvers")
	m.construct(solvers, m.artifact("@cowprotocol/contracts/lib/contracts/GPv2AllowListAuthentication.json"))
	m.construct(balancer, shared.ours["GivingVault"])
	m.construct(cow, m.artifact("@cowprotocol/contracts/lib/contracts/GPv2Settlement.json"), solvers, balancer)
	m.send(relayer, call(solvers, "initializeManager(address)", relayer.Address), call(solvers, "addSolver(address)", relayer.Address),
		transfer(weth, cow, ether(1000)))
}

const (
	v2AddLiquidity    = "addLiquidity(address,address,uint256,uint256,uint256,uint256,address,uint256)"
	v2AddLiquidityETH = "addLiquidityETH(address,uint256,uint256,uint256,address,uint256)"
)

func mintTo(token, to common.Address, amount *big.Int) gt.Tx {
	return call(token, "mint(address,uint256)", to, amount)
}

// dailyCase is one way of doing an operation. It has either calls, which any
// account can make, or byKey, which a smart account cannot do in the same way.
type dailyCase struct {
	operation int
	name      string
	trusted   []common.Address // all of the config's trusted list
	calls     func(d *dailyRun)
	byKey     func(d *dailyRun, w eoa)
}

// dailyRun is a fresh wallet under a guard of its own.
type dailyRun struct {
	*mainnet
	me       common.Address
	sender   sender
	requests int

	watched  bool // from the first request on
	watch    watch
	executed []*verdict.Verdict
}

// given makes calls that the guard is not asked about.
func (d *dailyRun) given(calls ...gt.Tx) { d.sender.propose(calls...).execute() }

// does asks about each call in turn, and makes it.
func (d *dailyRun) does(calls ...gt.Tx) {
	d.t.Helper()
	for _, tx := range calls {
		d.carriesOut(d.sender.propose(tx))
	}
}

// carriesOut asks about a proposal and executes it. Each token that the verdict
// names must then change as it says, give or take some seconds of interest.
func (d *dailyRun) carriesOut(p proposal) {
	d.t.Helper()
	v := d.asks(p)
	d.executed = append(d.executed, v)
	isCoinOrItem := func(c verdict.AssetChange) bool { return c.Asset == verdict.Native || c.TokenID != nil }
	changes := slices.DeleteFunc(v.Effects.Assets, isCoinOrItem)
	balance := func(c verdict.AssetChange) *big.Int {
		return d.number(call(c.Asset.Address(), "balanceOf(address)", p.wallet))
	}
	var before []*big.Int
	for _, change := range changes {
		before = append(before, balance(change))
	}
	p.execute()
	for i, change := range changes {
		got := new(big.Int).Sub(balance(change), before[i])
		gap := new(big.Int).Sub(got, change.Delta.Big())
		if gap.Mul(gap, big.NewInt(100_000)).CmpAbs(got) > 0 {
			d.errorf("the balance of %s changed by %s, but the verdict says %s", change.Name(), got, change.Delta)
		}
	}
}

// asks wants a proposal to be safe, and logs how it reads.
func (d *dailyRun) asks(p proposal) *verdict.Verdict {
	d.t.Helper()
	if d.guard == nil && d.watched {
		d.watch = d.startWatching(overWebSocket)
	}
	v := d.check(p)
	d.expectSafe(v)
	d.t.Logf("%schanges: %s", d.reading(v), strings.Join(gt.Changes(v), ", "))
	d.requests++
	return v
}

// asksToSign is asks for typed data that someone else would later use.
func (d *dailyRun) asksToSign(w eoa, data object) {
	d.t.Helper()
	d.asks(w.proposeSigning(data, nil))
}

// limit gives the wallet a daily limit for an asset.
func (d *dailyRun) limit(asset common.Address, perDay string) {
	d.wallets[0]["limits"] = list{object{"asset": asset, "per_day": perDay}}
}

func (d *dailyRun) balance(token common.Address) *big.Int {
	return d.number(call(token, "balanceOf(address)", d.me))
}

// sponsoredAccount is a SimpleAccount on EntryPoint 0.7 whose gas a paymaster pays.
type sponsoredAccount struct{ smartAccount }

func (a sponsoredAccount) propose(calls ...gt.Tx) proposal {
	const (
		tuple       = "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
		sponsorsGas = 100_000
	)
	op := a.next(calls...).unsigned
	entry := a.entryPoint.address
	maps.Copy(op, object{
		"paymaster":                     sponsor,
		"paymasterVerificationGasLimit": quantity(sponsorsGas),
		"paymasterPostOpGasLimit":       "0x0",
		"paymasterData":                 "0x",
	})
	halves := func(high, low string) []byte {
		return slices.Concat(encode("uint256", op[high])[16:], encode("uint256", op[low])[16:])
	}
	var initCode []byte
	if create, ok := op["factoryData"].(hexutil.Bytes); ok {
		initCode = slices.Concat(a.entryPoint.factory[:], create)
	}
	paymasterAndData := slices.Concat(sponsor[:], halves("paymasterVerificationGasLimit", "paymasterPostOpGasLimit"))
	fields := list{
		a.address, op["nonce"], initCode, op["callData"], halves("verificationGasLimit", "callGasLimit"), op["preVerificationGas"],
		halves("maxPriorityFeePerGas", "maxFeePerGas"), paymasterAndData,
	}
	hash := a.m.read(call(entry, "getUserOpHash("+tuple+")", append(fields, nil)))[0]
	request := object{"chainId": 1, "entryPoint": entry, "userOperation": op}
	return proposal{wallet: a.address, request: request, digest: hash, execute: func() *big.Int {
		signature := sign(a.owner, common.Hash(accounts.TextHash(hash[:])))
		logs := a.m.send(relayer, call(entry, "handleOps("+tuple+"[],address)", list{append(fields, signature)}, relayer.Address)).Logs
		// The last log is the UserOperationEvent.
		if succeeded := logs[len(logs)-1].Data[63] == 1; !succeeded {
			a.m.t.Fatalf("the operation %s failed", hash)
		}
		return new(big.Int)
	}}
}

// dailyCount adds up what the cases asked.
type dailyCount struct {
	operations      map[int]bool
	cases, requests int
}

func (c *dailyCount) add(operation, requests int) {
	if c.operations == nil {
		c.operations = map[int]bool{}
	}
	c.operations[operation] = true
	c.cases++
	c.requests += requests
}

func (c *dailyCount) String() string {
	return fmt.Sprintf("%d operations, %d cases, %d requests", len(c.operations), c.cases, c.requests)
}

// TestDaily runs the daily operations, and again as sponsored user operations
// where they need no key. With -v, the lines that hold "total" give the counts.
func TestDaily(t *testing.T) {
	const sponsoredOperation = 26
	m := onMainnet(t)
	m.deployProtocols()
	var all, trustingNobody, sponsored dailyCount
	run := func(c dailyCase, name string, play func(d *dailyRun)) {
		m.run(fmt.Sprintf("%02d %s", c.operation, name), func(m *mainnet) {
			m.trusted = nil
			for _, address := range c.trusted {
				m.trust(contractNames[address], address)
			}
			d := &dailyRun{mainnet: m}
			play(d)
			all.add(c.operation, d.requests)
			if c.trusted == nil {
				trustingNobody.add(c.operation, d.requests)
			}
		})
	}
	for _, c := range dailyCases {
		run(c, c.name, func(d *dailyRun) {
			w := d.newWallet()
			d.me = w.Address
			d.sender = w
			if c.calls != nil {
				c.calls(d)
			} else {
				c.byKey(d, w)
			}
		})
	}
	for _, c := range dailyCases {
		if c.calls == nil {
			continue
		}
		original := c.operation
		c.operation = sponsoredOperation
		run(c, fmt.Sprintf("sponsored %02d %s", original, c.name), func(d *dailyRun) {
			a := d.newSmartAccount(entryPoint07)
			d.me = a.address
			d.sender = sponsoredAccount{a}
			c.calls(d)
			sponsored.add(original, d.requests)
		})
	}
	t.Logf("total: %s", &all)
	t.Logf("total with an empty trusted list: %s", &trustingNobody)
	t.Logf("total repeated with a sponsor: %s", &sponsored)
}

func TestDailyCasesCoverEveryOperation(t *testing.T) {
	for operation := 1; operation <= 26; operation++ {
		if !slices.ContainsFunc(dailyCases, func(c dailyCase) bool { return c.operation == operation }) {
			t.Errorf("operation %d has no case", operation)
		}
	}
}
