package mcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/mcp"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// jsonAt follows a path with dots into JSON, and prints what is there.
func jsonAt(t *testing.T, text, path string) string {
	t.Helper()
	var value any
	gt.Must(t, json.Unmarshal([]byte(text), &value))
	for key := range strings.SplitSeq(path, ".") {
		switch holder := value.(type) {
		case map[string]any:
			value = holder[key]
		case []any:
			value = holder[key[0]-'0']
		}
	}
	return fmt.Sprint(value)
}

func TestKaiSignsTools(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	token := devnet.At("Token")
	proxy := devnet.At("Proxy")
	node.Do(t, token, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, 100_000_000)
	node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, token)
	g := gt.Start(t, gt.LocalConfig(node.URL))
	transfer := gt.Call(token, "transfer(address,uint256)", devnet.Faucet.Address, 1_500_000)
	payment := string(gt.JSON(t, transfer))
	drain := string(gt.JSON(t, gt.Call(token, "approve(address,uint256)", devnet.Faucet.Address, devnet.Units(1, 70))))
	stored, _ := call(t, g, "put_payload_chunk", fmt.Sprintf(`{"chunk":%q}`, payment))

	for _, tc := range []struct {
		tool, arguments string
		want            map[string]string
	}{
		{"clear_sign_payload", fmt.Sprintf(`{"payloadRef":%q}`, jsonAt(t, stored, "payloadRef")), map[string]string{
			"transaction.data": transfer.Data.String(), "signing.verdict": "safe", "signing.decodedCalls": "1",
			"signing.attestedContracts":         "0",
			"signingPolicy.canAutonomouslySign": "true", "signingPolicy.mustShowToUser": "false", "clearSign.functionName": "transfer",
			"clearSign.verified": "false", "clearSign.verificationBadge": "⚠ Local Metadata",
		}},
		{"clear_sign_payload", `{"dryRun":true,` + payment[1:], map[string]string{
			"decision": "safe", "signingPolicy.canAutonomouslySign": "false",
		}},
		{"clear_sign_payload", `{"compact":true,` + payment[1:], map[string]string{
			"clearSign.dataSummary.omitted": "true", "clearSign.dataSummary.bytes": "68",
			"clearSign.dataSummary.keccak256": crypto.Keccak256Hash(transfer.Data).Hex(),
			"clearSign.dataSummary.prefix":    "0xa9059cbb00000000", "clearSign.dataSummary.suffix": "000000000016e360",
		}},
		{"decode_transaction", `{"calls":[` + payment + `,` + drain + `]}`, map[string]string{
			"nestedCalls.0.functionName": "transfer", "nestedCalls.1.selector": "0x095ea7b3",
		}},
		{"clear_sign_payload", `{"Compact":"a builder's remark","tx":` + payment + `}`, map[string]string{"decision": "safe"}},
		{"clear_sign_payload", `{"payloadFile":"kaisign_test.go"}`, map[string]string{
			"error": "payloadFile: the guard reads no file for a caller; send its content, or use clearwatch check",
		}},
		{"clear_sign_payload", drain, map[string]string{
			"signing.verdict": "reject", "signingPolicy.canAutonomouslySign": "false", "clearSign.requiresHumanReview": "true",
		}},
		{"decode_transaction", `{"dryRun":false,` + payment[1:], map[string]string{
			"success": "true", "selector": "0xa9059cbb", "functionSignature": "transfer(address,uint256)",
			"authorises": "false", "safeToAutonomouslySign": "false",
			"params.amount.value": "1.5 USDC", "params.amount.rawValue": "1500000", "contracts.0.decoded": "true",
		}},
		{"decode_transaction", fmt.Sprintf(`{"to":%q,"data":"0x12345678"}`, token), map[string]string{
			"success": "false", "selector": "0x12345678", "source": "unverified",
		}},
		{"validate_transaction", payment, map[string]string{
			"safeToAutonomouslySign": "true", "fullyDecoded": "true", "transaction.selector": "0xa9059cbb",
		}},
		{"get_clear_sign_prompt", payment, map[string]string{
			"displayText":            "SAFE: Send 1.5 USDC to " + devnet.Faucet.Address.Hex() + "\nLeaves the wallet: 1.5 USDC",
			"safeToAutonomouslySign": "true",
		}},
		{"get_function_selectors", fmt.Sprintf(`{"address":%q,"selector":"0x095ea7b3"}`, proxy), map[string]string{
			"count": "1", "functions.0.signature": "approve(address,uint256)",
		}},
		{"get_function_selectors", fmt.Sprintf(`{"to":%q,"functionName":"increaseApproval"}`, token), map[string]string{"found": "false"}},
		{"get_function_selectors", fmt.Sprintf(`{"contractAddress":%q}`, devnet.Faucet.Address), map[string]string{"found": "false"}},
		{"get_cached_metadata", fmt.Sprintf(`{"contractAddress":%q}`, devnet.At("Wrapped")), map[string]string{
			"found": "true", "contractName": "WETH",
		}},
		{"prune_expired_cache", `{}`, map[string]string{"prunedCount": "0"}},
	} {
		text, _ := call(t, g, tc.tool, tc.arguments)
		for path, want := range tc.want {
			if got := jsonAt(t, text, path); got != want {
				t.Errorf("%s: %s is %q, not %q, in %s", tc.tool, path, got, want, text)
			}
		}
	}

	for _, request := range []string{payment, drain} {
		full, _ := call(t, g, "clear_sign_payload", request)
		text, _ := call(t, g, "clear_sign_payload", `{"compact":true,`+request[1:])
		t.Logf("%d bytes, and %d when compact", len(full), len(text))
		omitsData := strings.HasPrefix(jsonAt(t, text, "transaction.data"), "[omitted 68 bytes 0x")
		if len(text) > 1000 || jsonAt(t, text, "decision") != jsonAt(t, full, "decision") || !omitsData {
			t.Errorf("%d bytes: %s", len(text), text)
		}
	}
}

// exchange pipes one request through the stdio server, and returns the reply.
func exchange(t *testing.T, g *gt.Guard, chosen mcp.Toolsets, method, params string) string {
	t.Helper()
	var out strings.Builder
	in := strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params))
	gt.Must(t, mcp.ServeStdio(t.Context(), g.Client(t, home.Agent).MCP, chosen, "test", in, &out, gt.Logger(t)))
	return out.String()
}

func TestToolListsAndResources(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	names := func(chosen ...string) (names []string) {
		var reply struct {
			Result struct{ Tools []struct{ Name string } }
		}
		list := exchange(t, g, chosen, "tools/list", "{}")
		t.Logf("%v: %d bytes", chosen, len(list))
		if len(list) > 14_200 {
			t.Errorf("the list has %d bytes", len(list))
		}
		gt.Must(t, json.Unmarshal([]byte(list), &reply))
		for _, tool := range reply.Result.Tools {
			names = append(names, tool.Name)
		}
		return names
	}
	core := names("core")
	if !slices.Equal(core, []string{"clear_sign_payload", "get_verdict"}) || len(names("kaisign")) != 10 || len(names()) <= 10 {
		t.Errorf("core has %v", core)
	}
	if reply := exchange(t, g, mcp.Toolsets{"core"}, "tools/call", `{"name":"get_status"}`); jsonAt(t, reply, "error") == "<nil>" {
		t.Errorf("a tool that is not offered answers %s", reply)
	}

	v := g.Check(t, gt.Tx{To: devnet.Faucet.Address})
	uri := jsonAt(t, exchange(t, g, nil, "resources/list", "{}"), "result.resources.1.uri")
	contents := exchange(t, g, nil, "resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
	if text := jsonAt(t, contents, "result.contents.0.text"); jsonAt(t, text, "proof.jws") != v.Proof.JWS {
		t.Errorf("%s holds %s", uri, text)
	}
	for _, unknown := range []string{"clearwatch://verdicts/none", "clearwatch://verdicts/", "clearwatch://alerts", "file:///notes.txt"} {
		params := fmt.Sprintf(`{"uri":%q}`, unknown)
		message := `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":` + params + `}`
		overHTTP, err := g.Client(t, home.Agent).MCP(t.Context(), []byte(message))
		gt.Must(t, err)
		for _, reply := range []string{string(overHTTP), exchange(t, g, nil, "resources/read", params)} {
			if jsonAt(t, reply, "error.code") != "-32602" {
				t.Errorf("%s gives %s", unknown, reply)
			}
		}
	}
	if templates := exchange(t, g, nil, "resources/templates/list", "{}"); strings.Count(templates, "uriTemplate") != 1 {
		t.Errorf("got %s", templates)
	}
}
