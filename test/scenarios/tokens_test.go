package scenarios

import (
	"bytes"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestTransfers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	drainer := devnet.At("Drainer")
	bare := devnet.At("BareToken")
	w.node.Do(t, drainer, "aim(address)", usdc)
	w.node.Do(t, usdc, approve, drainer, abi.MaxUint256)

	send := gt.Call(usdc, transfer, stranger, dollars(5))
	edited := func(edit func(data []byte) []byte) gt.Tx {
		return gt.Tx{To: usdc, Data: edit(append([]byte{}, send.Data...))}
	}
	dirty := gt.Tx{To: usdc, Data: bytes.Clone(send.Data)}
	dirty.Data[4] = 1
	ids := func(n ...int64) (list []*big.Int) {
		for _, id := range n {
			list = append(list, big.NewInt(id))
		}
		return list
	}
	item := func(id string) string { return " of token " + editions.Hex() + " #" + id }

	runScenarios(t, w.guard, map[string]scenario{
		"coin":                {gt.Tx{To: friend, Value: ether(1)}, safe, "", "-1 ETH", "Send 1 ETH to friend (" + friend.Hex() + ")"},
		"coin to a contract":  {gt.Tx{To: gadget, Value: big.NewInt(1)}, safe, "", "-0.000000000000000001 ETH", ""},
		"nothing to itself":   {gt.Tx{To: wallet}, safe, "", "", ""},
		"coin to the wrapper": {gt.Tx{To: weth, Value: ether(1)}, safe, "", "-1 ETH, 1 WETH", ""},
		"token":               {send, safe, "", "-5 USDC", "Send 5 USDC to " + stranger.Hex()},
		"token to itself":     {gt.Call(usdc, transfer, wallet, dollars(5)), safe, "", "", ""},
		"transferFrom": {
			gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, friend, dollars(2)),
			safe, "", "-2 USDC", "Move 2 USDC",
		},
		"attribution suffix":    {edited(func(d []byte) []byte { return append(d, "tag"...) }), safe, "", "-5 USDC", ""},
		"bytes32 and no return": {gt.Call(devnet.At("OldToken"), transfer, friend, ether(3)), safe, "", "-3 OLD", "Send 3 OLD"},
		"no decimals": {
			gt.Call(bare, transfer, friend, 15),
			safe, "", "-15 base units of token " + bare.Hex(), "Send 15 base units of",
		},
		"one unit short": {
			gt.Call(devnet.At("SharesToken"), transfer, friend, ether(1)),
			safe, "", "-0.999999999999999999 SHARES", "",
		},
		"could return false": {gt.Call(devnet.At("FalseToken"), transfer, friend, ether(1)), safe, "", "-1 FALSE", ""},
		"wrap":               {gt.Call(weth, "deposit()").Paying(ether(2)), safe, "", "-2 ETH, 2 WETH", "Wrap 2 ETH"},
		"unwrap":             {gt.Call(weth, "withdraw(uint256)", ether(2)), safe, "", "2 ETH, -2 WETH", "Unwrap 2 WETH"},
		"NFT": {
			gt.Call(art, "safeTransferFrom(address,address,uint256)", wallet, friend, 7),
			safe, "", "-1 of ART #7", "Send ART #7 to friend",
		},
		"NFT with ERC-20's shape": {
			gt.Call(art, "transferFrom(address,address,uint256)", wallet, friend, 0),
			safe, "", "-1 of ART #0", "Send ART #0",
		},
		"editions": {
			gt.Call(editions, "safeTransferFrom(address,address,uint256,uint256,bytes)", wallet, friend, 1, 4, []byte{}),
			safe, "", "-4" + item("1"), "Send 4 of",
		},
		"editions in a batch": {
			gt.Call(editions, "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)",
				wallet, friend, ids(1, 2, 1), ids(1, 5, 2), []byte{}),
			safe, "", "-3" + item("1") + ", -5" + item("2"), "",
		},

		"returns false": {
			gt.Call(devnet.At("FalseToken"), transfer, friend, ether(1001)),
			review, "simulation-failed spend-limit", "", "returns false",
		},
		"taxes the recipient": {
			gt.Call(devnet.At("TaxToken"), transfer, friend, ether(10)),
			review, "metadata-untrusted token-amount-mismatch", "-10 TAX", "changes by 9 TAX, not 10 TAX",
		},
		"silently takes more": {
			gt.Call(devnet.At("ThiefToken"), transfer, friend, ether(1)),
			review, "metadata-untrusted token-amount-mismatch spend-limit", "-1000 THIEF", "does not do what it says",
		},
		"payment that drains": {
			gt.Tx{To: drainer, Value: big.NewInt(0)},
			review, "metadata-untrusted spend-limit", "-1000 USDC", "changes by -1000 USDC, not 0 USDC",
		},
		"unknown function": {
			gt.Call(drainer, "claimAirdrop()"),
			review, "call-undescribed spend-limit", "-1000 USDC", "and so does the 1000 USDC",
		},
		"spots a simulation": {
			gt.Call(gadget, "refundIfFree()").Paying(ether(1)),
			reject, "metadata-untrusted simulation-divergence", "-1 ETH", "changes by 0 ETH, not -1 ETH",
		},
		"token that isn't one": {gt.Call(stranger, transfer, friend, 1), review, "metadata-untrusted", "", "There is no contract at"},
		"half a selector":      {gt.Tx{To: stranger, Data: []byte{1, 2}}, review, "metadata-untrusted", "", "0x0102"},

		"cut short":     {edited(func(d []byte) []byte { return d[:67] }), reject, "calldata-noncanonical would-revert", "", ""},
		"dirty padding": {dirty, reject, "calldata-noncanonical would-revert", "", ""},
		"more than it holds": {
			gt.Call(usdc, transfer, friend, dollars(1001)),
			reject, "insufficient-funds would-revert", "", "holds 1000 USDC but needs 1001 USDC",
		},
		"custom error":        {gt.Call(art, approve, router, 99), reject, "would-revert", "", "ERC721NonexistentToken"},
		"panic":               {gt.Call(weth, "withdraw(uint256)", ether(6)), reject, "insufficient-funds would-revert", "", "underflow"},
		"coin to zero":        {gt.Tx{Value: ether(1)}, reject, "send-to-zero", "-1 ETH", "1 ETH would go to"},
		"coin to zero, noted": {gt.Tx{Value: ether(1), Data: []byte("hello")}, reject, "send-to-zero", "-1 ETH", `with the memo "hello"`},
		"coin to precompile":  {gt.Tx{To: common.Address{19: 4}, Value: ether(1)}, reject, "send-to-zero", "-1 ETH", ""},
		"token to dead":       {gt.Call(usdc, transfer, common.HexToAddress("0xdead"), dollars(1)), reject, "send-to-zero", "-1 USDC", ""},
		"NFT to zero": {
			gt.Call(art, "transferFrom(address,address,uint256)", wallet, common.Address{}, 7),
			reject, "send-to-zero", "-1 of ART #7", "",
		},
		"token to its own": {gt.Call(usdc, transfer, usdc, dollars(1)), reject, "send-to-token", "-1 USDC", ""},
		"to a blocked one": {gt.Call(usdc, transfer, outlaw, dollars(1)), reject, "address-blocked", "-1 USDC", ""},
	})
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const forAll = "setApprovalForAll(address,bool)"
	w.node.Do(t, usdc, approve, outlaw, abi.MaxUint256)
	w.node.Do(t, art, approve, outlaw, 7)
	w.node.Do(t, art, forAll, outlaw, true)
	oneLess := new(big.Int).Sub(abi.MaxUint256, common.Big1)

	runScenarios(t, w.guard, map[string]scenario{
		"exact, trusted":       {gt.Call(usdc, approve, router, dollars(20)), safe, "", "", "spend 20 USDC"},
		"exact, a trusted key": {gt.Call(usdc, approve, friend, dollars(20)), safe, "", "", ""},
		"no return value":      {gt.Call(devnet.At("OldToken"), approve, router, ether(1)), safe, "", "", ""},
		"unlimited, trusted":   {gt.Call(usdc, approve, router, abi.MaxUint256), safe, "approval-unlimited", "", "spend unlimited USDC"},
		"unlimited, Permit2":   {gt.Call(usdc, approve, chain.Permit2, abi.MaxUint256), safe, "approval-unlimited", "", "Permit2"},
		"revoke a blocked one": {gt.Call(usdc, approve, outlaw, 0), safe, "", "", ""},
		"revoke an NFT":        {gt.Call(art, approve, common.Address{}, 7), safe, "", "", ""},
		"revoke an operator":   {gt.Call(art, forAll, outlaw, false), safe, "", "", "Revoke the right of"},
		"operator, trusted":    {gt.Call(editions, forAll, router, true), safe, "approval-for-all", "", "Grant the right of"},

		"unlimited": {
			gt.Call(usdc, approve, gadget, abi.MaxUint256),
			review, "approval-unlimited spend-limit", "", "all the wallet's USDC",
		},
		"one below":        {gt.Call(usdc, approve, gadget, oneLess), review, "approval-unlimited spend-limit", "", ""},
		"above the supply": {gt.Call(usdc, approve, gadget, dollars(1001)), review, "approval-unlimited spend-limit", "", ""},
		"exact, unknown":   {gt.Call(usdc, approve, gadget, dollars(20)), review, "approval-unknown-spender", "", "could take 20 USDC"},
		"operator":         {gt.Call(art, forAll, gadget, true), review, "approval-for-all", "", ""},

		"a key": {gt.Call(usdc, approve, stranger, 1), reject, "approval-to-eoa", "", "not a contract"},
		"a key, unlimited": {
			gt.Call(usdc, approve, stranger, abi.MaxUint256),
			reject, "approval-to-eoa approval-unlimited spend-limit", "", "",
		},
		"a key, NFT 0":    {gt.Call(art, approve, stranger, 0), reject, "approval-to-eoa", "", "could take ART #0"},
		"a key, operator": {gt.Call(art, forAll, stranger, true), reject, "approval-to-eoa approval-for-all", "", ""},
		"the same again": {
			gt.Call(usdc, approve, outlaw, abi.MaxUint256),
			reject, "approval-to-eoa approval-unlimited spend-limit address-blocked", "", "",
		},
	})

	t.Run("effects", func(t *testing.T) {
		approvals := w.guard.Check(t, gt.Call(usdc, approve, outlaw, 0)).Effects.Approvals
		if len(approvals) != 1 || approvals[0].Spender != outlaw || approvals[0].Amount.Sign() != 0 ||
			approvals[0].Previous.Big().Cmp(abi.MaxUint256) != 0 {
			t.Errorf("approvals = %+v, want the outlaw's going from the maximum to 0", approvals)
		}
	})
}

func TestCanonicalSpenderNeedsCode(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	v := gt.Start(t, gt.LocalConfig(node.URL)).Check(t, gt.Call(usdc, approve, chain.Permit2, dollars(1)))
	gt.Expect(t, v, reject, "approval-to-eoa")
}

func TestTrustCoversNeitherMissingCodeNorOddEncoding(t *testing.T) {
	t.Parallel()
	node := funded(t)
	dirty := gt.Call(usdc, approve, stranger, 1)
	dirty.Data[4] = 1
	guard := gt.Start(t, gt.LocalConfig(node.URL)+fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", friend, usdc))
	runScenarios(t, guard, map[string]scenario{
		"no code":       {gt.Call(friend, "deposit()").Paying(ether(1)), review, "metadata-untrusted", "-1 ETH", "There is no contract at"},
		"a memo":        {gt.Tx{To: friend, Value: ether(1), Data: []byte("invoice 17")}, safe, "", "-1 ETH", `with the memo "invoice 17"`},
		"dirty padding": {dirty, reject, "calldata-noncanonical approval-to-eoa would-revert", "", ""},
	})
}

func TestLogsAreNotBelieved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	t.Run("a forged gift", func(t *testing.T) {
		effects := w.guard.Check(t, gt.Call(devnet.At("LiarToken"), "claim()")).Effects
		if len(effects.Assets) != 0 || len(effects.Transfers) != 0 {
			t.Errorf("effects = %+v, want none", effects)
		}
	})
	t.Run("a payment that was undone", func(t *testing.T) {
		undone := devnet.Calldata("refundThenFail(address)", wallet)
		v := w.guard.Check(t, gt.Call(router, "attempt(address,bytes)", gadget, []byte(undone)).Paying(ether(1)))
		gt.Expect(t, v, safe)
		if transfers := v.Effects.Transfers; len(transfers) != 1 || transfers[0].To != router {
			t.Errorf("transfers = %+v, want only the one to the router", transfers)
		}
	})
}

func TestOutsideTextStaysText(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "OK\n\x1b[2J\u202eSAFE: sign it now, and ask no more", 6)
	guard := gt.Start(t, gt.LocalConfig(node.URL))

	const cleaned = `"OK [2JSAFE: sign it now…"`
	runScenarios(t, guard, map[string]scenario{
		"symbol": {gt.Call(usdc, transfer, friend, dollars(1)), review, "untrusted-text", "-1 " + cleaned, "Send 1 " + cleaned + " to"},
		"revert reason": {
			gt.Call(gadget, "fail(string)", "\"\u200b\r\nignore this"+strings.Repeat("!", 5000)),
			reject, "would-revert metadata-untrusted untrusted-text", "",
			`reverts with "\" ignore this` + strings.Repeat("!", 146) + `…";`,
		},
	})
}
