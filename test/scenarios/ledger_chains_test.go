package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// dollarFeed is the code of a feed whose price is one dollar, as of each block.
func dollarFeed() []byte {
	code := program.New()
	answer := func(function string, then *program.Program) {
		code.Push(0).Op(vm.CALLDATALOAD).Push(224).Op(vm.SHR).Push([]byte(devnet.Calldata(function))).Op(vm.EQ)
		ifSo(code, then)
	}
	const selectorSize = 4
	answer("description()", program.New().ReturnData(devnet.Calldata("f(string)", "USDC / USD")[selectorSize:]))
	answer("decimals()", program.New().ReturnData(common.LeftPadBytes([]byte{8}, 32)))
	code.Push(100_000_000).Push(32).Op(vm.MSTORE)
	code.Op(vm.TIMESTAMP).Push(96).Op(vm.MSTORE)
	return code.Return(0, 160).Bytes()
}

// twoChains is a wallet with USDC on two chains, which has one limit in dollars.
type twoChains struct {
	*watched
	nodes map[string]gt.Node
	poll  string
}

var feedAddress = common.Address{0xfe, 0xed}

func startTwoChains(t *testing.T, poll, bounds string) twoChains {
	c := twoChains{nodes: map[string]gt.Node{}, poll: poll}
	for name, id := range map[string]uint64{"here": 1337, "there": 1338} {
		c.nodes[name] = gt.StartNode(t, devnet.Options{ChainID: id, Code: map[common.Address][]byte{feedAddress: dollarFeed()}})
		fund(t, c.nodes[name], usdc, "USDC", 6)
	}
	c.watched = startFromFile(t, c.nodes["here"], c.config(bounds))
	return c
}

func (c twoChains) config(bounds string) string {
	keys := fmt.Sprintf("poll: %s, safe_api: off, feeds: {%q: {address: %s}}", c.poll, usdc, feedAddress)
	const config = "chains: {here: {id: 1337, rpc: %q, %s}, there: {id: 1338, rpc: %q, %s}}\n" +
		"wallets: [{address: %s, limits: [{asset: usd, %s}]}]"
	return gt.Config(config, c.nodes["here"].URL, keys, c.nodes["there"].URL, keys, wallet, bounds)
}

func (c twoChains) askOn(name string, amount int64, isDryRun bool) *verdict.Verdict {
	request := map[string]any{"chain": name, "from": wallet, "to": usdc, "data": fmt.Sprintf("%#x", []byte(pay(amount).Data))}
	request["dryRun"] = isDryRun
	return c.guard.Check(c.t, request)
}

func (c twoChains) payOn(name string, amount int64) {
	c.t.Helper()
	gt.Expect(c.t, c.askOn(name, amount, false), safe)
	c.nodes[name].Mined(c.t, pay(amount))
}

// expectRoom wants each chain to have room for exactly so many dollars. A request has only its own chain asked, so both go first.
func (c twoChains) expectRoom(room int64) {
	c.t.Helper()
	c.until(fmt.Sprintf("room for $%d", room), func() bool {
		for name := range c.nodes {
			if !c.askOn(name, room+1, true).Has("spend-limit") {
				c.t.Fatalf("there is room for more than $%d on the chain %s", room, name)
			}
		}
		return !c.askOn("here", room, true).Has("spend-limit") && !c.askOn("there", room, true).Has("spend-limit")
	})
}

func (c twoChains) passOnBoth(by time.Duration) {
	c.guard.Clock.Advance(by)
	for _, node := range c.nodes {
		gt.Must(c.t, node.MineAfter(by))
	}
}

func TestALimitInDollarsHoldsOverChainsReloadsAndPauses(t *testing.T) {
	t.Parallel()
	for name, poll := range map[string]string{"blocks are watched": "50ms", "no block is read": "24h"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startTwoChains(t, poll, "per_day: 100")
			c.payOn("here", 50)
			gt.Expect(t, c.askOn("there", 30, false), safe)
			c.operate("/v1/pause", only(wallet))
			// It was signed before the pause.
			c.nodes["there"].Mined(t, pay(30))
			c.operate("/v1/resume", only(wallet))
			c.passOnBoth(expired)
			c.expectRoom(20)

			c.reload(c.config("per_day: 90, per_week: 120"))
			c.expectRoom(10)
			c.passOnBoth(25 * time.Hour)
			c.expectRoom(40)
			c.passOnBoth(5 * 24 * time.Hour)
			c.expectRoom(40)
			c.passOnBoth(2 * 24 * time.Hour)
			c.expectRoom(90)
		})
	}
}
