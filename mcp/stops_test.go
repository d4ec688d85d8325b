package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/wording"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestWhatAModelReadsOfAStop(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	token := devnet.At("Token")
	node.Do(t, token, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, 100_000_000)
	g := gt.Start(t, gt.LocalConfig(node.URL))
	overBudget := gt.Call(token, "transfer(address,uint256)", devnet.Faucet.Address, 30_000_000)
	toUnknown := gt.Call(token, "approve(address,uint256)", devnet.At("Proxy"), 1_000_000)

	for request, want := range map[string]string{
		string(gt.JSON(t, overBudget)): "25 USDC is left",
		string(gt.JSON(t, toUnknown)):  "Wait for the operator",
	} {
		for _, tool := range []string{"clear_sign_payload", "validate_transaction", "get_clear_sign_prompt"} {
			expectStop(t, g, tool, request, want)
		}
	}

	const transfer = `{"sender":%q,"recipient":%q,"amount":"30","asset":%q,"chainId":1337}`
	preview, _ := call(t, g, "preview_simulate", fmt.Sprintf(transfer, devnet.Wallet.Address, devnet.Faucet.Address, token))
	if !strings.Contains(jsonAt(t, preview, "nextStep"), "25 USDC is left") {
		t.Errorf("got %s", preview)
	}
	verdicts, _ := call(t, g, "list_verdicts", "{}")
	alerts, _ := call(t, g, "list_alerts", "{}")
	status, _ := call(t, g, "get_status", "{}")
	for _, answer := range []string{preview, verdicts, alerts, status} {
		wording.ExpectFitForAgents(t, answer)
	}
	forOperator, err := g.Client(t, home.Operator).Get(t.Context(), "/v1/alerts", nil)
	if err != nil || !strings.Contains(string(forOperator), "add it to trusted in the config") {
		t.Errorf("the operator's alerts lack the remedy: %s, %v", forOperator, err)
	}
}

// expectStop reads one stop in full, in brief and as its signed verdict. Its next step must have the wanted words.
func expectStop(t *testing.T, g *gt.Guard, tool, request, want string) {
	t.Helper()
	full, _ := call(t, g, tool, request)
	id := jsonAt(t, full, "verdictId")
	signed, _ := call(t, g, "get_verdict", fmt.Sprintf(`{"id":%q}`, id))
	compact, _ := call(t, g, tool, `{"compact":true,`+request[1:])
	var v verdict.Verdict
	gt.Must(t, json.Unmarshal([]byte(signed), &v))
	if v.Findings[0].Remedy.Words() == "" || !strings.Contains(v.NextStep, id) {
		t.Errorf("the verdict has no remedy, or does not say which to wait for: %s", signed)
	}
	for _, answer := range []string{full, signed, compact} {
		wording.ExpectFitForAgents(t, answer)
		if !strings.Contains(jsonAt(t, answer, "nextStep"), want) || strings.Count(answer, v.Findings[0].Message[:40]) != 1 {
			t.Errorf("%s must say %q, and the finding once: %s", tool, want, answer)
		}
	}
	if len(compact) > 1000 {
		t.Errorf("%d bytes: %s", len(compact), compact)
	}
}

// A schema gives each property one type. A request in that form must be the same as one in the form that wallets use.
func TestTheSchemasFormsAndTheUsualOnesAreOneRequest(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	payee := common.Address{9}
	tx := fmt.Sprintf(`{"to":%q,"value":"0x5"}`, payee)
	to := fmt.Sprintf(`"to":%q,`, payee)
	batch := `{"calls":[` + tx + `]}`
	const typed = `{"types":{"Vote":[{"name":"choice","type":"uint8"}]},"primaryType":"Vote","domain":{"name":"a"},"message":{"choice":1}}`
	operation := fmt.Sprintf(`{"sender":%q,"nonce":"0","callData":"0x","preVerificationGas":"1","verificationGasLimit":"1",`+
		`"callGasLimit":"1","maxFeePerGas":"1","maxPriorityFeePerGas":"1"}`, devnet.Wallet.Address)
	const entryPoint = "0x0000000071727De22E5E9d8BAf0edAc6f37da032"
	for bySchema, usual := range map[string]string{
		to + `"chainId":1337,"value":"5","nonce":"0"`: to + `"chainId":"local","value":5,"nonce":0`,

		fmt.Sprintf(`"typedData":%q`, typed):                            `"typedData":` + typed,
		fmt.Sprintf(`"method":"eth_sendTransaction","params":[%q]`, tx): `"method":"eth_sendTransaction","params":[` + tx + `]`,
		fmt.Sprintf(`"method":"wallet_sendCalls","params":[%q]`, batch): `"method":"wallet_sendCalls","params":[` + batch + `]`,

		fmt.Sprintf(`"method":"eth_sendUserOperation","params":[%q,%q]`, operation, entryPoint): fmt.Sprintf(
			`"userOperation":%s,"entryPoint":%q`, operation, entryPoint),
		// A message that looks like JSON is still text.
		fmt.Sprintf(`"method":"personal_sign","params":[%q,%q]`, tx, devnet.Wallet.Address): fmt.Sprintf(`"message":%q`, tx),
	} {
		got, _ := call(t, g, "clear_sign_payload", `{"dryRun":true,`+bySchema+`}`)
		want, _ := call(t, g, "clear_sign_payload", `{"dryRun":true,`+usual+`}`)
		if digest := jsonAt(t, got, "digest"); !strings.HasPrefix(digest, "0x") || digest != jsonAt(t, want, "digest") {
			t.Errorf("%s\n got %s\nwant %s", bySchema, got, want)
		}
	}
	for _, bad := range []string{`{"value":"1",` + tx[1:], tx + tx, tx[:len(tx)-1]} {
		got, _ := call(t, g, "clear_sign_payload", fmt.Sprintf(`{"method":"eth_sendTransaction","params":[%q]}`, bad))
		if !strings.HasPrefix(got, `{"error":"params[0]`) {
			t.Errorf("%s gives %s", bad, got)
		}
	}
}
