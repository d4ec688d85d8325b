package preflight_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/preflight"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

var mossRules = []string{
	"RECORD_INTENT", "TESTNET_ONLY", "DECIMAL_STRINGS", "NO_PRIVATE_KEYS", "NO_SIGNING",
	"NO_BROADCAST", "SIMULATION_REQUIRED", "STOP_ON_WARNING", "PRESENT_BEFORE_SIGNING",
}

func TestMossClientDiscovers(t *testing.T) {
	r := monad(t)
	var listed struct{ Tools []json.RawMessage }
	r.rpc("tools/list", object{}, &listed)
	ours := slices.DeleteFunc(listed.Tools, func(tool json.RawMessage) bool { return !strings.Contains(string(tool), `"name":"preview_`) })
	if size := len(gt.JSON(t, ours)); len(ours) != 4 || size > 2300 {
		t.Errorf("%d tools take %d bytes", len(ours), size)
	} else {
		t.Logf("the tools take %d bytes", size)
	}

	found := r.call("preview_discover", object{}).text
	if !strings.HasPrefix(found, `{"actions":[{"id":"transfer_mon"`) ||
		!strings.Contains(found, `"network":"monad-testnet","chainId":10143`) {
		t.Errorf("discovered %s", found)
	}
	var loaded struct {
		InputContract map[string]struct{ Type string }
		SafetyRuleIDs []string
		SkillID       string
	}
	gt.Must(t, json.Unmarshal([]byte(r.call("preview_load", object{"actionId": "transfer_mon"}).text), &loaded))
	if !slices.Equal(loaded.SafetyRuleIDs, mossRules) || loaded.SkillID != "preview_monad_testnet_transfer" ||
		loaded.InputContract["amount"].Type != "decimal_string" {
		t.Errorf("loaded %+v", loaded)
	}
}

func TestMossClientPreviews(t *testing.T) {
	r := monad(t)
	r.relay.Take()
	draft := r.call("preview_action", pay("1.5", object{"recipient": strings.ToLower(friend.Hex())}))
	want := object{
		"from": wallet.Hex(), "to": friend.Hex(), "value": "1500000000000000000",
		"data": "0x", "gasLimit": "21000", "chainId": 10143.0,
	}
	calls := r.relay.Take()
	if draft.Decision != "PENDING_SIMULATION" || !reflect.DeepEqual(draft.UnsignedTx, want) || len(calls) > 0 {
		t.Errorf("drafted %s, with the calls %v", draft.text, calls)
	}

	a := r.ready(pay("1.5", object{"unsignedTx": draft.UnsignedTx}))
	for name, value := range want {
		if a.UnsignedTx[name] != value {
			t.Errorf("%s = %v, want %v", name, a.UnsignedTx[name], value)
		}
	}
	for kind, names := range map[string]string{
		"float64": "chainId blockTimestamp", "bool": "chainIdVerified recipientIsContract",
		"string": "blockNumber senderBalance senderBalanceEth estimatedGas gasPrice gasCostEth rpcUrl queriedAt",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := fmt.Sprintf("%T", a.NetworkEvidence[name]); got != kind {
				t.Errorf("%s is a %s, want a %s", name, got, kind)
			}
		}
	}
	for _, rule := range mossRules {
		if flag, ok := a.SafetyFlags[rule]; !ok || flag != (rule != "STOP_ON_WARNING") {
			t.Errorf("%s = %t", rule, flag)
		}
	}
	skill, err := os.ReadFile("SKILL.md")
	gt.Must(t, err)
	if a.SkillHash != fmt.Sprintf("%x", sha256.Sum256(skill)) {
		t.Errorf("skillHash = %s", a.SkillHash)
	}
}

func TestMalformedInput(t *testing.T) {
	r := monad(t)
	key := strings.Repeat("4c", 32)
	for want, transfer := range map[string]object{
		"amount: it must be a string":     pay(1.5),
		"not an amount in whole tokens":   pay("1,5"),
		"recipient: \"0x12\" is not an":   pay("1", object{"recipient": "0x12"}),
		"sender: it is missing":           pay("1", object{"sender": nil}),
		"unknown chain 1;":                pay("1", object{"chainId": 1}),
		"not a listed symbol":             pay("1", object{"asset": "PEPE"}),
		"rpcUrl: unknown field":           pay("1", object{"rpcUrl": "x"}),
		"unsignedTx.calls: unknown field": pay("1", object{"unsignedTx": object{"to": friend, "calls": []int{}}}),
		"it is signed already":            pay("1", object{"unsignedTx": object{"to": friend, "r": "0x" + key}}),
		"looks like a private key":        pay("1", object{"sender": key}),
		"sender: it has 64 digits":        pay("1", object{"sender": "0x" + key}),
		"a seed phrase":                   pay("1", object{"sender": strings.Repeat("zebra ", 11) + "zebra"}),
		"it holds what looks like":        pay("1", object{"sender": "0x" + key + "\r\n"}),
		"send addresses only":             pay("1", object{"recipient": "my key is\n" + key}),
		"or a seed phrase":                pay("1", object{"sender": "Zebra" + strings.Repeat(",\nzebra", 11)}),
		"treat that secret as leaked":     pay("1", object{"privateKey": "zebra"}),
	} {
		for _, tool := range []string{"preview_action", "preview_simulate"} {
			a := r.call(tool, transfer)
			if !strings.Contains(a.Error, want) || strings.Contains(a.text, key) || strings.Contains(a.text, "zebra") {
				t.Errorf("%s: got %s, want %s", tool, a.text, want)
			}
		}
	}
	if a := r.call("preview_load", object{"actionId": "swap"}); a.Error == "" {
		t.Errorf("loaded %s", a.text)
	}
}

func TestTransactionMustBeTheTransfer(t *testing.T) {
	r := monad(t)
	for _, asset := range []string{"native", "USDC"} {
		draft := r.call("preview_action", pay("1", object{"asset": asset})).UnsignedTx
		for field, value := range (object{
			"data": devnet.Calldata("approve(address,uint256)", friend, abi.MaxUint256),
			"from": friend, "to": wallet, "value": "2", "chainId": 143,
			"authorizationList": []object{{"address": friend, "chainId": 10143, "nonce": 3}},
		}) {
			tx := maps.Clone(draft)
			tx[field] = value
			a := r.blocked("preview_simulate", pay("1", object{"asset": asset, "unsignedTx": tx}), "intent-mismatch")
			if !strings.Contains(a.text, "in "+field+";") || a.SafetyFlags["RECORD_INTENT"] || a.VerdictID != "" {
				t.Errorf("another %s: %s", field, a.text)
			}
		}
	}
}

func TestRecipients(t *testing.T) {
	r := monad(t)
	for _, tool := range []string{"preview_action", "preview_simulate"} {
		r.blocked(tool, pay("1", object{"recipient": common.Address{}}), "invalid-input")
		r.blocked(tool, pay("1", object{"sender": common.Address{}}), "invalid-input")
		r.blocked(tool, pay("1", object{"recipient": "0x5AAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"}), "invalid-input")
	}
	r.blocked("preview_simulate", pay("1", object{"recipient": "0x000000000000000000000000000000000000dEaD"}), "send-to-zero")
	r.blocked("preview_simulate", pay("1", object{"recipient": usdc, "asset": usdc}), "send-to-token")
	r.blocked("preview_simulate", pay("1", object{"recipient": usdc}), "would-revert")
	for _, asset := range []string{"native", "USDC"} {
		a := r.ready(pay("1", object{"recipient": devnet.At("Gadget"), "asset": asset}))
		if len(a.Findings) != 1 || a.Findings[0].Code != "recipient-contract" || a.NetworkEvidence["recipientIsContract"] != true {
			t.Errorf("to a contract that takes it: %s", a.text)
		}
		if a := r.ready(pay("1", object{"asset": asset})); len(a.Findings) > 0 || a.NetworkEvidence["recipientIsContract"] != false {
			t.Errorf("to a plain account: %s", a.text)
		}
	}
}

func TestAmounts(t *testing.T) {
	r := monad(t)
	for _, tool := range []string{"preview_action", "preview_simulate"} {
		for _, transfer := range []object{
			pay("1.0000000000000000009"), pay("0.0000001", object{"asset": "USDC"}), pay(strings.Repeat("9", 70)),
			pay("1", object{"asset": devnet.At("BareToken")}), pay("1", object{"asset": friend}),
		} {
			if a := r.blocked(tool, transfer, "invalid-input"); a.SafetyFlags["DECIMAL_STRINGS"] {
				t.Errorf("%v passes for exact", transfer)
			}
		}
		r.blocked(tool, pay("0.00"), "invalid-input")
	}
	if a := r.ready(pay("1.0000000000000000010")); a.UnsignedTx["value"] != "1000000000000000001" {
		t.Errorf("got %s", a.text)
	}
	wantData := devnet.Calldata("transfer(address,uint256)", friend, 2_500_000).String()
	if a := r.ready(pay("2.5", object{"asset": "usdc"})); a.UnsignedTx["data"] != wantData {
		t.Errorf("got %s", a.text)
	}
	r.blocked("preview_simulate", pay("101"), "insufficient-funds")
	r.blocked("preview_simulate", pay("11"), "spend-limit")

	// A gas estimate passes this token, which takes more than it is told to.
	thief := devnet.At("ThiefToken")
	r.node.Do(t, thief, "describe(string,uint8)", "THF", uint8(6))
	r.node.Do(t, thief, "mint(address,uint256)", wallet, devnet.Units(1000, 6))
	a := r.blocked("preview_simulate", pay("1", object{"asset": thief}), "intent-mismatch")
	if a.SafetyFlags["RECORD_INTENT"] || a.VerdictID == "" {
		t.Errorf("got %s", a.text)
	}
}

func TestNodeFailures(t *testing.T) {
	r := monad(t)
	r.relay.OnCall(func(*relay.Call) string { return relay.Error(-32000, "bad key at "+r.relay.URL+"/v2/"+nodeKey) })
	a := r.blocked("preview_simulate", pay("1"), "simulation-failed")
	flags := a.SafetyFlags
	if a.NetworkEvidence != nil || flags["SIMULATION_REQUIRED"] || flags["TESTNET_ONLY"] || !flags["STOP_ON_WARNING"] {
		t.Errorf("got %s", a.text)
	}

	otherChain := gt.StartNode(t, devnet.Options{})
	r.Guard = gt.Start(t, gt.Config(`chains: {monad-testnet: {rpc: [%q], safe_api: "off", max_head_age: "off", poll: 24h}}`,
		otherChain.URL))
	if a := r.blocked("preview_simulate", pay("1"), "simulation-failed"); a.SafetyFlags["TESTNET_ONLY"] {
		t.Errorf("a node of another chain gave %s", a.text)
	}
}

func TestEvidenceIsOfTheVerdictsBlock(t *testing.T) {
	r := monad(t)
	// The wallet is paid whenever the guard is about to read anything, so no two blocks agree.
	var paid atomic.Int32
	r.relay.OnCall(func(call *relay.Call) string {
		if strings.HasPrefix(call.Method, "eth_getBlockBy") {
			if _, err := r.node.Send(t.Context(), devnet.Faucet, wallet, devnet.Units(1, 18), nil); err == nil {
				paid.Add(1)
			}
		}
		return ""
	})
	a := r.ready(pay("1"))
	var v verdict.Verdict
	r.get("/v1/verdicts/"+a.VerdictID, nil, &v)
	balance, err := r.node.BalanceAtHash(t.Context(), wallet, v.Evidence.Block.Hash)
	gt.Must(t, err)
	evidence := a.NetworkEvidence
	if paid.Load() < 3 || evidence["blockNumber"] != fmt.Sprint(v.Evidence.Block.Number) || evidence["senderBalance"] != balance.String() {
		t.Errorf("after %d blocks the evidence is %v, but block %d has %s", paid.Load(), evidence, v.Evidence.Block.Number, balance)
	}
}

func TestSendingWhatIsReady(t *testing.T) {
	r := newRig(t, "local", 1337, "poll: 20ms", "")
	local := object{"chainId": "local"}
	if a := r.call("preview_simulate", pay("6")); !strings.Contains(a.Error, "monad-testnet, is not configured") {
		t.Errorf("with no chain: %s", a.text)
	}
	// Twice 6 would pass the budget of 10.
	first := r.ready(pay("6", local))
	coin := r.ready(pay("6", local, object{"unsignedTx": first.UnsignedTx}))
	if coin.Digest != first.Digest || coin.SafetyFlags["TESTNET_ONLY"] {
		t.Errorf("%s\nthen %s", first.text, coin.text)
	}
	r.send(coin.UnsignedTx)
	r.node.Mine()
	token := r.ready(pay("25", local, object{"asset": "USDC"}))
	r.send(token.UnsignedTx)
	r.node.Mine()

	var progress verdict.Progress
	eventually(t, "the transfer is mined", func() bool {
		r.get("/v1/verdicts/"+token.VerdictID, url.Values{"state": {"true"}}, &progress)
		return progress.State == verdict.Mined
	})
	var alerts verdict.Page[verdict.Alert]
	r.get("/v1/alerts", nil, &alerts)
	if progress.State != verdict.Mined || progress.Failed || len(alerts.Items) > 0 {
		t.Errorf("it is %+v, with the alerts %+v", progress, alerts.Items)
	}

	repeat := pay("6", local, object{"unsignedTx": coin.UnsignedTx})
	if a := r.blocked("preview_simulate", repeat, "would-revert"); a.SafetyFlags["NO_BROADCAST"] {
		t.Errorf("once sent: %s", a.text)
	}
	r.ready(pay("4", local))
	r.blocked("preview_simulate", pay("4.1", local), "spend-limit")
}

func TestNonceFollowsWhatIsPending(t *testing.T) {
	r := monad(t)
	sent := r.send(r.ready(pay("1")).UnsignedTx)
	eventually(t, "the transfer is pending", func() bool {
		next, _ := r.node.PendingNonceAt(t.Context(), wallet)
		return next > sent.Nonce()
	})
	if a := r.ready(pay("2")); number(a.UnsignedTx["nonce"]).Uint64() != sent.Nonce()+1 {
		t.Errorf("after the nonce %d: %s", sent.Nonce(), a.text)
	}
}

func TestFeesStayWithinTheCap(t *testing.T) {
	r := monad(t)
	free := r.ready(pay("1")).UnsignedTx
	feeCap := verdict.NewAmount(number(free["maxFeePerGas"])).Share(21000*9, 10)
	restartWithFeeCap := func(most string) {
		const text = "chains: {monad-testnet: {rpc: [%q], safe_api: \"off\", max_head_age: \"off\", poll: 24h}}\n" +
			"policy: {fees: [{max: %q}]}"
		r.Guard = gt.Start(t, gt.Config(text, r.node.URL, most))
	}
	restartWithFeeCap(feeCap.Scaled(18))
	if tx := r.ready(pay("1")).UnsignedTx; verdict.NewAmount(number(tx["maxFeePerGas"])).Share(21000, 1).Cmp(feeCap) > 0 {
		t.Errorf("%v can cost more than %s", tx, feeCap)
	}
	r.blocked("preview_simulate", pay("1", object{"unsignedTx": free}), "fee-excessive")
	restartWithFeeCap(feeCap.Share(1, 3).Scaled(18))
	r.blocked("preview_simulate", pay("1"), "fee-excessive")
}

func TestTestnetOnly(t *testing.T) {
	const only = "policy: {testnet_only: true}"
	local := object{"chainId": 1337}
	r := newRig(t, "local", 1337, "", only)
	if a := r.blocked("preview_simulate", pay("1", local), "not-testnet"); a.SafetyFlags["TESTNET_ONLY"] {
		t.Errorf("got %s", a.text)
	}
	gt.Expect(t, r.Check(t, gt.Tx{To: friend, Value: common.Big1}), verdict.Reject, "not-testnet")
	gt.Expect(t, r.Check(t, `{"message":"hello"}`), verdict.Reject, "not-testnet")

	if a := newRig(t, "local", 1337, "poll: 24h, testnet: true", only).ready(pay("1", local)); !a.SafetyFlags["TESTNET_ONLY"] {
		t.Errorf("got %s", a.text)
	}
	newRig(t, "monad-testnet", 10143, "", only).ready(pay("1"))

	for want, text := range map[string]string{
		"is good on ethereum":       `chains: {fork: {id: 1, rpc: ["http://127.0.0.1:1"], testnet: true}}`,
		"testnet_only: it is empty": "policy:\n  testnet_only:\n",
	} {
		if _, err := config.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestFormIsReadAsJSONIs(t *testing.T) {
	service := guard.New(guard.Options{Chains: chain.Networks{{Name: "local", ID: 1337, Coin: "ETH"}}, Policy: new(policy.Current)})
	previewer := preflight.Previewer{Service: service, Chains: chain.NewClients(service.Chains())}
	form := preflight.Form{Chain: "local", Sender: wallet.Hex(), Recipient: friend.Hex(), Asset: "ETH", Amount: "1.0000000000000000009"}
	_, err := previewer.RequestFor(t.Context(), form)
	if err == nil || !strings.HasPrefix(err.Error(), "amount: 1.0000000000000000009 is finer than the 18 decimals of ETH") {
		t.Errorf("got %v", err)
	}
}

func TestARepeatIsNotReadyOnceSent(t *testing.T) {
	r := newRig(t, "local", 1337, "poll: 20ms", "")
	local := object{"chainId": "local"}
	r.key = "the same"
	first := r.ready(pay("1", local))
	same := pay("1", local, object{"unsignedTx": first.UnsignedTx})
	if again := r.ready(same); again.VerdictID != first.VerdictID {
		t.Fatalf("the repeat got another verdict: %s", again.text)
	}
	r.send(first.UnsignedTx)
	progress := verdict.Progress{State: verdict.Unseen}
	eventually(t, "the transfer is seen", func() bool {
		r.get("/v1/verdicts/"+first.VerdictID, url.Values{"state": {"true"}}, &progress)
		return progress.State != verdict.Unseen
	})
	r.blocked("preview_simulate", same, "verdict-stale")
}

func TestOnlyTheDefaultChainMayGoUnnamed(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	text := gt.Config(`chains: {local: {id: 1337, rpc: [%[1]q]}, monad-testnet: {rpc: [%[1]q], safe_api: "off"}}`, node.URL)
	r := rig{t: t, Guard: gt.Start(t, text)}
	for chain, unnamed := range map[string]string{"": "transfer_mon", "local": "transfer_native_local"} {
		r.chain = chain
		for _, action := range []string{"transfer_mon", "transfer_native_local"} {
			var loaded struct {
				InputContract map[string]struct{ Required bool }
			}
			gt.Must(t, json.Unmarshal([]byte(r.call("preview_load", object{"actionId": action}).text), &loaded))
			if required := loaded.InputContract["chainId"].Required; required == (action == unnamed) {
				t.Errorf("with --chain %q, %s requires chainId: %t", chain, action, required)
			}
		}
	}
}
