package scenarios

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	safe   = verdict.Safe
	review = verdict.Review
	reject = verdict.Reject

	transfer = "transfer(address,uint256)"
	approve  = "approve(address,uint256)"
	mint     = "mint(address,uint256)"
)

var (
	wallet   = devnet.Wallet.Address
	friend   = devnet.NewAccount("friend").Address
	stranger = devnet.NewAccount("stranger").Address
	outlaw   = devnet.NewAccount("outlaw").Address // blocked

	usdc     = devnet.At("Token")
	weth     = devnet.At("Wrapped")
	art      = devnet.At("Collection")
	editions = devnet.At("Editions")
	gadget   = devnet.At("Gadget")
	router   = common.Address{0x70} // a Gadget that the operator trusts
)

func dollars(n int64) *big.Int { return devnet.Units(n, 6) }
func ether(n int64) *big.Int   { return devnet.Units(n, 18) }

// ample is a limit that no test reaches.
func ample(asset any) string { return fmt.Sprintf(`{asset: "%v", per_day: 1000000}`, asset) }

// world is a chain on which the wallet holds a bit of everything, and its guard.
type world struct {
	node  gt.Node
	guard *gt.Guard
}

func newWorld(t *testing.T) world {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		router: devnet.Code("Gadget"),
		// Only the address of Permit2 matters here, so any code will do.
		chain.Permit2: devnet.Code("Gadget"),
	}})
	fund(t, node, usdc, "USDC", 6)
	for _, name := range []string{"FalseToken", "TaxToken", "SharesToken", "ThiefToken", "LiarToken"} {
		fund(t, node, devnet.At(name), strings.ToUpper(strings.TrimSuffix(name, "Token")), 18)
	}
	node.Do(t, devnet.At("OldToken"), mint, wallet, ether(1000))
	node.Do(t, devnet.At("BareToken"), mint, wallet, 1000)
	node.Do(t, art, mint, wallet, 0)
	node.Do(t, art, mint, wallet, 7)
	node.Do(t, editions, "mint(address,uint256,uint256)", wallet, 1, 10)
	node.Do(t, editions, "mint(address,uint256,uint256)", wallet, 2, 10)
	node.Mined(t, gt.Call(weth, "deposit()").Paying(ether(5)))

	lists := fmt.Sprintf("trusted: [{name: friend, address: %q}, {name: router, address: %q}]\nblocked: [%q]", friend, router, outlaw)
	return world{node, gt.Start(t, gt.LocalConfig(node.URL, ample(art), ample(editions))+lists)}
}

// fund names a token, and gives the wallet 1000 of it.
func fund(t *testing.T, node gt.Node, token common.Address, symbol string, decimals uint8) {
	t.Helper()
	node.Do(t, token, "describe(string,uint8)", symbol, decimals)
	node.Do(t, token, mint, wallet, devnet.Units(1000, int64(decimals)))
}

// scenario is a request, and the verdict that it must get.
type scenario struct {
	request  any
	decision verdict.Decision
	codes    string // of the findings
	changes  string // of the wallet's assets
	says     string // somewhere in the summary or a finding
}

func runScenarios(t *testing.T, guard *gt.Guard, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Helper()
			if tx, ok := s.request.(gt.Tx); ok {
				// A dry run uses up no other scenario's budget.
				tx.DryRun = true
				s.request = tx
			}
			v := guard.Check(t, s.request)
			gt.Expect(t, v, s.decision, strings.Fields(s.codes)...)
			if changes := strings.Join(gt.Changes(v), ", "); changes != s.changes {
				t.Errorf("changes = %q, want %q", changes, s.changes)
			}
			mentions := func(f verdict.Finding) bool { return strings.Contains(f.Message+" "+f.Remedy.Words(), s.says) }
			if !strings.Contains(v.Summary, s.says) && !slices.ContainsFunc(v.Findings, mentions) {
				t.Errorf("%q is in neither %q nor %+v", s.says, v.Summary, v.Findings)
			}
		})
	}
}
