package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// neighbour is a second guarded wallet.
var neighbour = devnet.Faucet.Address

// twoWallets guards the wallet and its neighbour, each with some keys of its own. Each may spend 100 USDC in a day.
func twoWallets(node gt.Node, walletKeys, neighbourKeys string) string {
	const format = `chains: {local: {id: 1337, rpc: %q, poll: 50ms, safe_api: off, tokens: {USDC: %s}}}
wallets:
  - {name: agent, address: %s, require_check: false, limits: [{asset: USDC, per_day: 100}], %s}
  - {name: neighbour, address: %s, require_check: false, limits: [{asset: USDC, per_day: 100}], %s}`
	return gt.Config(format, node.URL, usdc, wallet, walletKeys, neighbour, neighbourKeys)
}

func tryAs(t *testing.T, guard *gt.Guard, sender common.Address, tx gt.Tx) *verdict.Verdict {
	t.Helper()
	tx.From = sender
	tx.DryRun = true
	return guard.Check(t, tx)
}

func TestAWalletsTrustIsItsOwn(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, mint, neighbour, dollars(1000))
	_, err := node.Send(t.Context(), devnet.Faucet, usdc, nil, devnet.Calldata(approve, wallet, dollars(50)))
	gt.Must(t, err)
	own := fmt.Sprintf("only_trusted: true, trusted: [{name: seller, address: %s}, {address: %s}]", friend, gadget)
	guard := gt.Start(t, twoWallets(node, own, "only_trusted: true"))

	paid := tryAs(t, guard, wallet, pay(5))
	gt.Expect(t, paid, safe)
	refused := tryAs(t, guard, neighbour, pay(5))
	gt.Expect(t, refused, review, "party-untrusted")
	if !strings.Contains(paid.Summary, "seller") || strings.Contains(fmt.Sprint(refused.Summary, refused.Findings), "seller") {
		t.Errorf("the wallet is told %q, and its neighbour %q %v", paid.Summary, refused.Summary, refused.Findings)
	}
	gt.Expect(t, tryAs(t, guard, wallet, gt.Call(usdc, transfer, stranger, dollars(5))), review, "party-untrusted")

	// An allowance for a trusted spender uses no budget, and a call to it needs no description.
	allowance := gt.Call(usdc, approve, gadget, dollars(500))
	gt.Expect(t, tryAs(t, guard, wallet, allowance), safe)
	if v := tryAs(t, guard, neighbour, allowance); !v.Has("spend-limit") || !v.Has("party-untrusted") {
		t.Errorf("the neighbour's allowance gets %+v", v.Findings)
	}
	undescribed := gt.Call(gadget, "attempt(address,bytes)", stranger, []byte{1})
	gt.Expect(t, tryAs(t, guard, wallet, undescribed), safe)
	if v := tryAs(t, guard, neighbour, undescribed); v.Decision != review || !v.Has("party-untrusted") {
		t.Errorf("the neighbour's call gets %+v", v.Findings)
	}

	// The wallet's trust does not reach the funds of its neighbour, even where it may move them.
	gt.Expect(t, tryAs(t, guard, wallet, gt.Call(usdc, transferFrom, neighbour, friend, dollars(5))), review, "party-untrusted")
}

func TestASafeAndItsOwnerKeepTheirOwnTrust(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	// The devnet's Safe is a stand-in, whose code is not known, so it has to be trusted itself.
	const lists = "safes: [{address: %s, only_trusted: true, trusted: [{name: payroll, address: %s}]}]\ntrusted: [{address: %[1]s}]"
	safes := fmt.Sprintf(lists, treasury.Address, friend)
	guard := gt.Start(t, twoWallets(node, fmt.Sprintf("trusted: [{address: %s}]", stranger), "")+safes)
	execution := func(payee common.Address) gt.Tx {
		data, err := treasury.Execution(t.Context(), treasury.Tx(0, payee, ether(1), nil))
		gt.Must(t, err)
		return gt.Tx{To: treasury.Address, Data: data}
	}

	gt.Expect(t, guard.Check(t, safePayment(treasury.Address, ether(1), 0)), safe)
	executed := tryAs(t, guard, wallet, execution(friend))
	gt.Expect(t, executed, safe)
	if !strings.Contains(executed.Summary, "payroll") {
		t.Errorf("the summary is %q", executed.Summary)
	}
	gt.Expect(t, tryAs(t, guard, wallet, execution(stranger)), review, "party-untrusted")

	// Driving the Safe lends its trust to none of the owner's own calls.
	calls := []gt.Tx{execution(friend), gt.Call(usdc, approve, friend, dollars(5))}
	if v := guard.Check(t, map[string]any{"from": wallet, "calls": calls, "dryRun": true}); !v.Has("approval-to-eoa") {
		t.Errorf("the owner's allowance gets %+v", v.Findings)
	}
}

func TestTrustFreesOnlyItsOwnWalletsAllowance(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, mint, neighbour, dollars(1000))
	guard := gt.Start(t, twoWallets(node, "", ""))
	isFull := func(owner common.Address) bool { return tryAs(t, guard, owner, pay(50)).Has("spend-limit") }
	for _, owner := range []devnet.Account{devnet.Wallet, devnet.Faucet} {
		_, err := node.Send(t.Context(), owner, usdc, nil, devnet.Calldata(approve, gadget, dollars(90)))
		gt.Must(t, err)
	}
	if !gt.Eventually(10*time.Second, func() bool { return isFull(wallet) && isFull(neighbour) }) {
		t.Fatal("the allowances were not reserved")
	}

	trusting := twoWallets(node, fmt.Sprintf("trusted: [{address: %s}]", gadget), "")
	gt.Must(t, guard.Reload(trusting))
	// Both allowances fall due, so the chain is asked about them together.
	pass(t, node, guard, time.Hour)
	if !gt.Eventually(10*time.Second, func() bool { return !isFull(wallet) }) {
		t.Error("the wallet's allowance is still reserved")
	}
	if !isFull(neighbour) {
		t.Error("the neighbour's allowance was freed")
	}
}
