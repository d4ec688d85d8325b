package gate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// These tests are about what reaches a bundler. What real EntryPoints make of it is tested in test/interop.

const (
	estimate     = "eth_estimateUserOperationGas"
	sendOp       = "eth_sendUserOperation"
	entryPoint06 = `"0x5ff137d4b0fdcd49dca30c7cf57e578a026d2789"`
	entryPoint07 = `"0x0000000071727de22e5e9d8baf0edac6f37da032"`
	entryPoint09 = `"0x433709009b8330fda32311df1c2afa402ed8d009"`
)

type bundlerRig struct {
	rig
	bundler *relay.Relay
}

// startWithBundler puts the same key in the URLs of the node and the bundler, so that ask looks for either.
func startWithBundler(t *testing.T) bundlerRig {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{})
	between := relay.Start(t, node.URL)
	bundler := relay.Start(t, node.URL)
	bundler.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_chainId" {
			return ""
		}
		return relay.Result(`"from the bundler"`)
	})
	config := strings.Replace(gt.LocalConfig(between.URL), "poll:", fmt.Sprintf("bundler: %q, poll:", bundler.URL+"?apikey="+nodeKey), 1)
	guard := gt.Start(t, config+"gate: {enabled: true}")
	return bundlerRig{rig: rig{Guard: guard, t: t, node: node, between: between}, bundler: bundler}
}

func received(by *relay.Relay, method string) []relay.Call {
	return slices.DeleteFunc(slices.Concat(by.Take()...), func(call relay.Call) bool { return call.Method != method })
}

// passedOn returns the first parameter that the bundler gets for a call.
func (r bundlerRig) passedOn(method, params string) (members map[string]any) {
	r.t.Helper()
	r.expectResult(r.ask(call(method, params))[0], `"from the bundler"`)
	calls := received(r.bundler, method)
	if len(calls) != 1 {
		r.t.Fatalf("the bundler got %d calls of %s", len(calls), method)
	}
	gt.Must(r.t, json.Unmarshal(calls[0].Params[0], &members))
	return members
}

func operation(more string) string {
	return fmt.Sprintf(`{"sender":%q,"nonce":"0x0","callData":"0x",%s}`, devnet.Wallet.Address, more)
}

func delegationTo(t *testing.T, delegate common.Address) types.SetCodeAuthorization {
	t.Helper()
	signed, err := types.SignSetCode(devnet.Wallet.Key, types.SetCodeAuthorization{ChainID: *uint256.NewInt(1337), Address: delegate})
	gt.Must(t, err)
	return signed
}

func TestWithoutABundler(t *testing.T) {
	r := start(t)
	for _, method := range []string{sendOp, estimate, "eth_supportedEntryPoints"} {
		got := r.ask(call(method, ""))[0].Error
		if got.Code != -32601 || !strings.Contains(got.Message, "chains.local.bundler is not set") {
			t.Errorf("%s: got %+v", method, got)
		}
	}
}

func TestBundler(t *testing.T) {
	r := startWithBundler(t)
	for name, test := range map[string]func(bundlerRig){
		"signatures are replaced":            testSignaturesAreReplaced,
		"an operation is written anew":       testOperationIsWrittenAnew,
		"refusals":                           testBundlerRefusals,
		"a read carries no real delegations": testDelegationsInReads,
	} {
		t.Run(name, func(t *testing.T) {
			r.t = t
			test(r)
		})
	}
	r.t = t

	r.expectResult(r.ask(call("eth_getUserOperationReceipt", `"0x01"`))[0], `"from the bundler"`)
	r.bundler.OnCall(func(*relay.Call) string { return relay.Error(-32504, "the key "+nodeKey+" is throttled") })
	if got := r.ask(call("eth_supportedEntryPoints", ""))[0].Error; got.Code != -32504 || !strings.Contains(got.Message, "throttled") {
		t.Errorf("got %+v", got)
	}
	r.bundler.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool { panic(http.ErrAbortHandler) })
	got := r.ask(call("eth_supportedEntryPoints", ""))[0].Error
	if got.Code != -32603 || !strings.Contains(got.Message, "chains.local.bundler") || strings.Contains(got.Message, "127.0.0.1") {
		t.Errorf("with the bundler down, got %+v", got)
	}
}

func testSignaturesAreReplaced(r bundlerRig) {
	signature, err := crypto.Sign(crypto.Keccak256([]byte("an operation")), devnet.Wallet.Key)
	gt.Must(r.t, err)
	word := func(n int) string { return fmt.Sprintf("%064x", n) }
	validator := strings.Repeat("ab", 20)
	// Each S is where the account expects an ECDSA signature.
	for account, layout := range map[string]string{
		"SimpleAccount":           "S",
		"a Safe with two owners":  "000000000001" + "0000ffffffff" + "SS",
		"LightAccount 2":          "00S",
		"a validator in a prefix": validator + "S",
		"an ABI encoding":         word(64) + strings.Repeat("00", 12) + validator + word(65) + "S" + strings.Repeat("00", 31),
	} {
		given := strings.ReplaceAll(layout, "S", common.Bytes2Hex(signature))
		for _, method := range []string{estimate, "pm_getPaymasterStubData", "pm_getPaymasterData", "pm_sponsorUserOperation"} {
			got := r.passedOn(method, operation(`"signature":"0x`+given+`"`)+","+entryPoint07)["signature"].(string)
			placeholder := got[len("0x")+strings.Index(layout, "S"):][:2*crypto.SignatureLength]
			if got != "0x"+strings.ReplaceAll(layout, "S", placeholder) || strings.Contains(got, common.Bytes2Hex(signature[:32])) {
				r.t.Errorf("%s, %s: the bundler got %s", account, method, got)
			}
		}
	}

	delegation := delegationTo(r.t, friend)
	got := r.passedOn(estimate, operation(`"factory":"0x7702","eip7702Auth":`+string(gt.JSON(r.t, delegation)))+","+entryPoint09)
	var passed types.SetCodeAuthorization
	gt.Must(r.t, json.Unmarshal(gt.JSON(r.t, got["eip7702Auth"]), &passed))
	signer, err := passed.Authority()
	if err != nil || signer == devnet.Wallet.Address || passed.R == delegation.R || passed.Address != friend || got["factory"] != "0x7702" {
		r.t.Errorf("the bundler got %v, signed by %s: %v", got, signer, err)
	}
}

func testOperationIsWrittenAnew(r bundlerRig) {
	pair := func(high, low int) string { return fmt.Sprintf("%032x%032x", high, low) }
	factory := strings.Repeat("11", 20)
	paymaster := strings.Repeat("22", 20)
	paymasterAndData := paymaster + pair(6, 7) + "cc" + "dddd" + "0002" + "22e325a297439656"
	packed := operation(fmt.Sprintf(`"initCode":"0x%sbb","accountGasLimits":"0x%s","preVerificationGas":3,"gasFees":"0x%s",`+
		`"paymasterAndData":"0x%s"`, factory, pair(1, 2), pair(4, 5), paymasterAndData))
	for entryPoint, want := range map[string]map[string]any{
		entryPoint06: {"initCode": "0x" + factory + "bb", "paymasterAndData": "0x" + paymasterAndData, "factory": nil, "paymaster": nil},
		entryPoint07: {
			"verificationGasLimit": "0x1", "callGasLimit": "0x2", "preVerificationGas": "0x3", "maxPriorityFeePerGas": "0x4",
			"maxFeePerGas": "0x5", "factory": "0x" + factory, "factoryData": "0xbb", "paymaster": "0x" + paymaster,
			"paymasterVerificationGasLimit": "0x6", "paymasterPostOpGasLimit": "0x7", "paymasterData": "0xccdddd000222e325a297439656",
			"initCode": nil, "gasFees": nil, "signature": nil,
		},
		entryPoint09: {"paymasterData": "0xcc", "paymasterSignature": "0xdddd"},
	} {
		got := r.passedOn(estimate, packed+","+entryPoint)
		for name, value := range want {
			if got[name] != value {
				r.t.Errorf("for %s, %s is %v, want %v", entryPoint, name, got[name], value)
			}
		}
	}
}

func testBundlerRefusals(r bundlerRig) {
	const gas = `"callGasLimit":1,"verificationGasLimit":1,"preVerificationGas":1,"maxFeePerGas":1,"maxPriorityFeePerGas":1`
	whole := operation(gas+`,"signature":"0x"`) + "," + entryPoint07
	elsewhere := strings.Replace(whole, entryPoint07, fmt.Sprintf("%q", friend), 1)
	with := func(member string) string { return operation(member) + "," + entryPoint07 }
	for name, tc := range map[string]struct {
		body  string
		code  int
		words string
	}{
		"sending at once":           {call("pimlico_sendUserOperationNow", whole), -32601, sendOp},
		"sending for free":          {call("boost_sendUserOperation", whole), -32601, sendOp},
		"debugging":                 {call("debug_bundler_addUserOps", whole), -32601, sendOp},
		"a third parameter":         {call(sendOp, whole+",{}"), -32602, "two parameters"},
		"no signature":              {call(sendOp, with(gas)), -32602, "signature"},
		"no operation":              {call(sendOp, "7,"+entryPoint07), -32602, "must be an object"},
		"no draft":                  {call(estimate, "null,"+entryPoint07), -32602, "must be an object"},
		"an unknown EntryPoint":     {call(sendOp, elsewhere), -32602, "EntryPoints"},
		"an EntryPoint not there":   {call(sendOp, whole), -32003, "no EntryPoint"},
		"a member in another case":  {call(estimate, with(`"Signature":"0x01"`)), -32602, "unknown field"},
		"a compact signature":       {call(estimate, with(`"signature":"0x`+strings.Repeat("ab", 64)+`"`)), -32602, "placeholder"},
		"a paymaster without gas":   {call(estimate, with(fmt.Sprintf(`"paymasterAndData":%q`, friend))), -32602, "gas limits"},
		"an estimate of nothing":    {call(estimate, ""), -32602, "user operation"},
		"an unreadable authoriser":  {call("eth_call", `{"authorizationList":[{"signature":"0x01"}]}`), -32602, "authorizationList[0]"},
		"an unreadable simulation":  {call("eth_simulateV1", `{"blockStateCalls":[{"calls":7}]}`), -32602, "calls"},
		"an unreadable transaction": {call("eth_estimateGas", "7"), -32602, "object"},
		"a list in another case":    {call("eth_call", `{"AuthorizationList":[]}`), -32602, "this case"},
		"calls in another case":     {call("eth_simulateV1", `{"blockStateCalls":[{"callſ":[]}]}`), -32602, "this case"},
		"blocks in two cases":       {call("eth_simulateV1", `{"blockStateCalls":[],"BLOCKSTATECALLS":[]}`), -32602, "this case"},
	} {
		if got := r.ask(tc.body)[0].Error; got.Code != tc.code || !strings.Contains(got.Message, tc.words) {
			r.t.Errorf("%s: got %d %s, want %d with %q", name, got.Code, got.Message, tc.code, tc.words)
		}
	}
	if got := r.bundler.Take(); len(got) > 0 {
		r.t.Errorf("the bundler got %s", gt.JSON(r.t, got))
	}
}

// The wallet takes the code of the wrapped coin, and calls it. The node itself, given the real authorisation, says what to expect.
func testDelegationsInReads(r bundlerRig) {
	delegation := delegationTo(r.t, wrapped)
	tx := fmt.Sprintf(`{"from":%q,"to":%q,"data":%q,"authorizationList":[%s]}`,
		devnet.Faucet.Address, devnet.Wallet.Address, devnet.Calldata("balanceOf(address)", friend), gt.JSON(r.t, delegation))
	slot := crypto.Keccak256Hash(common.LeftPadBytes(friend[:], 32), common.Hash{31: 1}.Bytes())
	override := fmt.Sprintf(`{%q:{"stateDiff":{%q:%q}}}`, devnet.Wallet.Address, slot, common.Hash{31: 7})
	answers := func(method, params string) (throughGate, direct json.RawMessage) {
		var replied reply
		response, err := http.Post(r.node.URL, "application/json", strings.NewReader(call(method, params)))
		gt.Must(r.t, err)
		defer response.Body.Close()
		gt.Must(r.t, json.NewDecoder(response.Body).Decode(&replied))
		got := r.ask(call(method, params))[0]
		passed := string(gt.JSON(r.t, received(r.between, method)))
		if got.Result == nil || !strings.Contains(passed, "authorizationList") || strings.Contains(passed, delegation.R.Hex()) {
			r.t.Fatalf("%s: the node got %s, and answered %s", method, passed, got.Error.Message)
		}
		return got.Result, replied.Result
	}

	for _, params := range []string{tx, tx + `,"latest",` + override} {
		if got, want := answers("eth_call", params); string(got) != string(want) || len(got) < 64 {
			r.t.Errorf("eth_call gives %s, want %s", got, want)
		}
	}
	answers("eth_createAccessList", tx)

	var gas, realGas hexutil.Uint64
	got, want := answers("eth_estimateGas", tx)
	gt.Must(r.t, json.Unmarshal(got, &gas))
	gt.Must(r.t, json.Unmarshal(want, &realGas))
	if gas < realGas || gas > 2*realGas {
		r.t.Errorf("the estimate is %d, and with the real authorisation %d", gas, realGas)
	}

	var blocks []struct {
		Calls []struct{ ReturnData hexutil.Bytes }
	}
	got, _ = answers("eth_simulateV1", fmt.Sprintf(`{"blockStateCalls":[{"calls":[%s]}]},"latest"`, tx))
	gt.Must(r.t, json.Unmarshal(got, &blocks))
	if len(blocks[0].Calls[0].ReturnData) != 32 {
		r.t.Errorf("the simulation gives %s", got)
	}
}
