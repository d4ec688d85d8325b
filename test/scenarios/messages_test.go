package scenarios

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// message is a dry run of typed data with one struct, whose members are given as EIP-712 encodes them.
func message(contract common.Address, name, members string, values ...any) string {
	var types, fields []string
	for i, member := range strings.Split(members, ",") {
		kind, field, _ := strings.Cut(member, " ")
		types = append(types, fmt.Sprintf(`{"name": %q, "type": %q}`, field, kind))
		fields = append(fields, fmt.Sprintf(`%q: "%v"`, field, values[i]))
	}
	return fmt.Sprintf(`{"dryRun": true, "typedData": {"domain": {"name": "App", "chainId": 1337, "verifyingContract": %q},
		"primaryType": %q, "types": {%[2]q: [%s]}, "message": {%s}}}`, contract, name, strings.Join(types, ","), strings.Join(fields, ","))
}

func TestTrustInAContractPassesNoUnknownMessage(t *testing.T) {
	t.Parallel()
	lists := fmt.Sprintf(`
trusted: [{address: %s}]
blocked: [%s]
trusted_messages:
  - {domain: App, type: Note}
  - {contract: %[1]s, type: Relay, wallets: agent}
  - {domain: App, type: Order, chain_id: 5}`, gadget, outlaw)
	guard := gt.Start(t, gt.LocalConfig(funded(t).URL, limitOn(usdc, "per_day: 100"))+lists)
	relay := func(tx gt.Tx) string {
		return message(gadget, "Relay", "address to,uint256 value,bytes data", tx.To, 0, tx.Data)
	}
	const (
		unknown = "metadata-untrusted"
		blocked = "address-blocked"
	)
	runScenarios(t, guard, map[string]scenario{
		"a payout": {
			message(gadget, "Payout", "address to,uint256 amount", stranger, 5),
			review, unknown, "", `add {domain: "App", type: "Payout", contract: "` + gadget.Hex(),
		},
		"a permit's shape": {
			message(gadget, "Permit", "address spender,uint256 nonce", stranger, 5),
			review, unknown, "", "trusted_messages",
		},
		"a vote":            {message(gadget, "Ballot", "uint256 proposalId,uint8 support", 1, 1), safe, "", "", ""},
		"a named type":      {message(router, "Note", "address about", stranger), safe, "", "", ""},
		"on another chain":  {message(gadget, "Order", "uint256 size", 1), review, unknown, "", ""},
		"a blocked address": {message(gadget, "Note", "address about", outlaw), reject, blocked, "", ""},
		"as a number":       {message(gadget, "Note", "uint256 about", outlaw.Big()), reject, blocked, "", ""},
		"in bytes":          {message(gadget, "Note", "bytes about", "0x01"+outlaw.Hex()[2:]+"02"), reject, blocked, "", ""},
		"in a text":         {message(gadget, "Note", "string about", "pay "+strings.ToLower(outlaw.Hex())), reject, blocked, "", ""},
		"a wrapped payment": {relay(pay(100)), safe, "", "-100 USDC", "which makes: Send 100 USDC"},
		"over the budget":   {relay(pay(101)), review, "spend-limit", "-101 USDC", ""},
		"a wrapped drain":   {relay(gt.Call(usdc, approve, stranger, dollars(5))), reject, "approval-to-eoa", "", ""},
	})
}

// fieldConfig names the parties of the files in testdata/field.
const fieldConfig = `
chains:
  ethereum: {rpc: %q, max_head_age: off, poll: 24h, safe_api: off}
  arbitrum: {rpc: %q, max_head_age: off, poll: 24h, safe_api: off}
wallets: [{address: "0xa11ce00000000000000000000000000000000001"}]
safes: [{address: "0x5afe000000000000000000000000000000000005"}]
trusted:
  - {address: "0xf71e0d0000000000000000000000000000000002"}
  - {address: "0x940200000000000000000000000000000000000a"}
  - {address: "0x0000000000000000000000000000000000000000"}
blocked: ["0xb10c000000000000000000000000000000000004"]
`

func TestFilesFromTheField(t *testing.T) {
	t.Parallel()
	token := common.HexToAddress("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48")
	agent := common.HexToAddress("0xa11ce00000000000000000000000000000000001")
	treasury := common.HexToAddress("0x5afe000000000000000000000000000000000005")
	branded := common.HexToAddress("0xc20000000000000000000000000000000000000d")
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{
		token: devnet.Code("Token"), branded: devnet.Code("Token"), chain.Permit2: devnet.Code("Gadget"), treasury: devnet.Code("Gadget"),
	}})
	node.Do(t, token, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, token, mint, agent, dollars(10_000))
	node.Do(t, token, mint, treasury, dollars(2000))
	node.Do(t, branded, "describe(string,uint8)", "Crypto.com Coin", uint8(8))
	node.Do(t, branded, mint, agent, dollars(10_000))
	node.Mined(t, gt.Tx{To: agent, Value: ether(10)})
	config := gt.Config(fieldConfig, node.URL, gt.StartNode(t, devnet.Options{ChainID: 42161}).URL)
	guard := gt.Start(t, config)
	file := func(name string, replacements ...string) string {
		text, err := os.ReadFile("../../testdata/field/" + name + ".json")
		gt.Must(t, err)
		return strings.NewReplacer(replacements...).Replace(string(text))
	}
	const (
		blocked = "0xb10c000000000000000000000000000000000004"
		unknown = "0x57a09e0000000000000000000000000000000003"
	)
	otherPayee := strings.Replace(file("b4-witness-expect-payee"), "0xf71e0d0000000000000000000000000000000002", unknown, 1)
	runScenarios(t, guard, map[string]scenario{
		"a Safe's batch file": {
			file("a1-txbuilder-judged-as-agent"),
			review, "amount-scale request-remark spend-limit", "-2000 USDC", treasury.Hex(),
		},
		"a witness that is blocked":  {file("a2-witness-blocked-payee"), reject, "address-blocked", "", ""},
		"a witness that is expected": {file("b4-witness-expect-payee"), safe, "", "", "its witness names the payee"},
		"another payee":              {otherPayee, reject, "intent-mismatch", "", ""},
		"a withdrawal": {
			file("a5-hyperliquid-withdraw", blocked, unknown),
			review, "metadata-untrusted", "", `"HyperliquidTransaction:Withdraw"} to trusted_messages`,
		},
		"to a blocked address":    {file("a5-hyperliquid-withdraw"), reject, "address-blocked metadata-untrusted", "", ""},
		"a vote with no contract": {file("b7-vote-no-contract"), review, "metadata-untrusted", "", `{domain: "snapshot", type: "Vote"}`},
		"an order for chain 1337": {file("b3-hyperliquid-order"), review, "chain-mismatch metadata-untrusted", "", ""},

		"a token named after a site": {file("b8-token-named-dot-com"), safe, "", `-1 "Crypto.com Coin"`, ""},
		"a payment with a tag":       {file("b6-tagged-eth-payment"), safe, "", "-0.001 ETH", `with the attribution tag "bc_demo"`},
		"a call with a tag": {
			file("b6-tagged-eth-payment", `"0x6263`, `"0xd0e30db06263`),
			review, "metadata-untrusted", "-0.001 ETH", "There is no contract at",
		},
	})
	const remark = `{"chainId": 1, "quote": {"taker": %q}, "tx": {"to": %q, "value": "1"}}`
	for name, text := range map[string]string{
		"a batch file that names no Safe": file("a1-txbuilder-judged-as-agent", treasury.Hex(), "", strings.ToLower(treasury.Hex()), ""),
		"a remark on another account":     fmt.Sprintf(remark, treasury, unknown),
	} {
		_, err := guard.Client(t, home.Agent).Check(t.Context(), []byte(text))
		if err == nil || !strings.Contains(err.Error(), "another account") {
			t.Errorf("%s: got %v", name, err)
		}
	}

	gt.Must(t, guard.Stop())
	const trustedMessages = "trusted_messages: [{domain: snapshot, type: Vote}, {domain: Exchange, type: Agent, chain_id: 1337}]"
	runScenarios(t, gt.Start(t, config+trustedMessages), map[string]scenario{
		"a trusted vote":  {file("b7-vote-no-contract"), safe, "", "", ""},
		"a trusted order": {file("b3-hyperliquid-order"), safe, "", "", ""},
	})
}

func TestSignInTexts(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	signIn := func(more ...string) map[string]string {
		const start = "https://app.example wants you to sign in with your Ethereum account:\n%s\n\n\nURI: https://app.example\nVersion: 1\n"
		return map[string]string{"message": fmt.Sprintf(start, wallet) + strings.Join(more, "\n")}
	}
	after := func(wait time.Duration) string {
		return time.Now().Add(wait).In(time.FixedZone("", 2*60*60)).Format(time.RFC3339Nano)
	}
	const mismatch = "sign-in-mismatch"
	runScenarios(t, w.guard, map[string]scenario{
		"a live one": {
			signIn("Chain ID: 1337", "Issued At: "+after(0), "Expiration Time: "+after(time.Hour)),
			safe, "", "", "Sign in to",
		},
		"an expired one":  {signIn("Expiration Time: " + after(-time.Minute)), review, mismatch, "", "expired"},
		"one for later":   {signIn("Not Before: " + after(time.Hour)), review, mismatch, "", "is dated for"},
		"with no date":    {signIn("Expiration Time: soon"), review, mismatch, "", "cannot be read"},
		"a chain in hex":  {signIn("Chain ID: 0x1"), review, mismatch, "", "cannot be read"},
		"a chain, and CR": {signIn("Chain ID: 1\r", "Nonce: 12345678"), reject, "chain-mismatch", "", ""},
	})
}
