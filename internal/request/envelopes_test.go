package request

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	permitTypes = `"domain":{"chainId":1,"verifyingContract":ALICE},` +
		`"types":{"PermitSingle":[{"name":"details","type":"Details"},{"name":"spender","type":"address"}],` +
		`"Details":[{"name":"amount","type":"uint160"}]}`
	permitValues = `{"details":{"amount":"10000000000000000001"},"spender":BOB}`
	permit       = `{` + permitTypes + `,"primaryType":"PermitSingle","message":` + permitValues + `}`
	toSpender    = `{"to":BOB,"data":"0x12345678","value":"0","gas":"300000"}`

	safeFields = `"to":BOB,"value":"5","data":null,"operation":0,"nonce":7,"safeTxGas":0,"baseGas":"0","gasPrice":"0","gasToken":null`
	safeItem   = `{"safe":ALICE,` + safeFields + `,"isExecuted":true,"maxFeePerGas":"9","origin":"{}","proposer":BOB,` +
		`"dataDecoded":{"method":"transfer","parameters":[]},"confirmations":[{"owner":BOB}],"signatures":null}`

	transferMethod = `"contractMethod":{"name":"transfer","payable":false,` +
		`"inputs":[{"internalType":"address","name":"to","type":"address"},{"name":"amount","type":"uint256"}]}`
	transferValues = `"contractInputsValues":{"to":BOB,"amount":"255"}`
	transferData   = `"0xa9059cbb000000000000000000000000fb6916095ca1df60bb79ce92ce3ea74c37c5d359` +
		`00000000000000000000000000000000000000000000000000000000000000ff"`

	// attributionTag is an ERC-8021 tag with the code "a".
	attributionTag = "61010080218021802180218021802180218021"
)

func builderFile(entries ...string) string {
	return `{"version":"1.0","chainId":"1","createdAt":1,"meta":{"name":"Batch","description":"","txBuilderVersion":"1.18.0",` +
		`"createdFromSafeAddress":ALICE,"createdFromOwnerAddress":"","checksum":"0x` + strings.Repeat("ab", 32) + `"},` +
		`"transactions":[{"to":BOB,` + strings.Join(entries, `},{"to":BOB,`) + `}]}`
}

// withInput is a Transaction Builder file whose method has one input.
func withInput(declaration, text string) string {
	const entry = `"contractMethod":{"name":"f","inputs":[{"name":"a",%s}]},"contractInputsValues":{"a":%q}`
	return builderFile(fmt.Sprintf(entry, declaration, text))
}

func foundryFile(transactions ...string) string {
	const start = `{"transactionType":"CALL","contractAddress":ALICE,"transaction":{"to":BOB,`
	return `{"chain":1,"transactions":[` + start + strings.Join(transactions, `}},`+start) + `}}]}`
}

func withCapabilities(call, capabilities string) string {
	return `{"chainId":1,"calls":[{` + call + `}],"capabilities":{` + capabilities + `}}`
}

// sameRequests has requests in the plain forms, each with what tools write for it.
var sameRequests = map[string][]string{
	`{"chainId":1,"from":ALICE,"to":BOB,"value":"10000000000000000001","gas":"21000"}`: {
		`{"chainId":1,"from":ALICE,"to":BOB,"value":10000000000000000001,"gas":21000}`,
		`{"chainId":1,"from":ALICE,"to":BOB,"value":{"type":"BigNumber","hex":"0x8ac7230489e80001"},"gasLimit":{"_hex":"0x5208"},"v":0}`,
		`{"chain":{"id":1,"name":"Ethereum"},"account":{"address":ALICE,"type":"local"},"to":BOB,"value":"0x8ac7230489e80001","gas":21000}`,
		`{"id":"q","action":{"fromChainId":1,"fromAddress":ALICE},"estimate":{"gasCosts":[{"type":"SEND","limit":"1"}]},` +
			`"transactionRequest":{"chainId":1,"from":ALICE,"to":BOB,"value":"0x8ac7230489e80001","gasLimit":"0x5208"}}`,
		`{"payload":"\ufeff{\"chainId\":1,\"to\":\"` + bob + `\",\"value\":10000000000000000001,\"gas\":21000}\r\n","from":ALICE}`,
		foundryFile(`"from":ALICE,"value":"0x8ac7230489e80001","gas":"0x5208","type":"0x02","accessList":[]`),
	},
	`{"chainId":1,"from":ALICE,"data":"0x6000"}`: {`{"chainId":1,"from":ALICE,"to":"0x","data":"0x6000"}`},
	`{"rawTx":SIGNED}`: {
		signed155, `SIGNED`, "'" + signed155 + "'\r\n", signed155[2:], signed155[:70] + "\n" + signed155[70:],
		`{"raw_transaction":"` + signed155[2:] + `","v":37}`,
		`{"payload":"` + signed155[2:] + `\n"}`,
		// These are the fields of EIP-155's example.
		`{"nonce":9,"gasPrice":20000000000,"gas":21000,"to":"0x3535353535353535353535353535353535353535","value":1000000000000000000,` +
			`"v":37,"r":18515461264373351373200002665853028612451056578545711640558177340181847433846,` +
			`"s":46948507304638947509940763649030358759909902576025900602547168820602576006531}`,
	},
	`{"typedData":` + permit + `}`: {
		permit,
		`{` + permitTypes + `,"values":` + permitValues + `}`,
		`{"typedData":{` + permitTypes + `,"value":{"details":{"amount":10000000000000000001},"spender":BOB}}}`,
		`{"result":{` + permitTypes + `,` +
			`"values":{"details":{"amount":{"type":"BigNumber","hex":"0x8ac7230489e80001"}},"spender":BOB}}}`,
		`{"routing":"CLASSIC","quote":{"chainId":1,"input":{"amount":"1"}},` +
			`"permitData":{` + permitTypes + `,"values":` + permitValues + `}}`,
		`{"permit2":{"type":"Permit2","eip712":` + permit + `},"route":{"fills":[{"from":ALICE,"to":BOB}]},` +
			`"transaction":` + toSpender + `}`,
	},
	`{"from":ALICE,"typedData":` + permit + `}`: {
		`{"method":"eth_signTypedData_v4","params":[` + permit + `,ALICE]}`,
		`{"permitData":` + permit + `,"swap":{"from":ALICE,` + toSpender[1:] + `}`,
	},
	`{"chainId":1,"from":ALICE,"message":"hi"}`: {
		`{"chainId":1,"method":"personal_sign","params":["0x6869",ALICE,"a password"]}`,
		`{"chainId":1,"method":"personal_sign","params":[ALICE,"hi",null]}`,
		`{"chainId":1,"account":ALICE,"message":{"raw":"0x6869"}}`,
	},
	// With two addresses, the method's own order holds.
	`{"chainId":1,"from":ALICE,"message":BOB}`: {`{"chainId":1,"method":"personal_sign","params":[BOB,ALICE]}`},
	`{"chainId":1,"safe":ALICE,"safeTx":{"to":BOB,"value":"5","nonce":7}}`: {
		`{"chainId":1,` + safeItem[1:],
		`{"chainId":1,"safeTx":` + safeItem + `}`,
		`{"chainId":1,"safeAddress":ALICE,` + safeFields + `}`,
		`{"chainId":1,"safe":ALICE,"safeTx":{"signatures":{},"data":{` + safeFields + `}}}`,
		`{"chainId":1,"count":1,"next":null,"previous":null,"results":[` + safeItem + `]}`,
	},
	`{"chainId":1,"from":ALICE,"calls":[{"to":BOB,"data":` + transferData + `},{"to":BOB,"value":"5"}]}`: {
		builderFile(`"value":"0","data":null,`+transferMethod+`,`+transferValues, `"value":"5","data":null,"contractMethod":null`),
		builderFile(`"data":`+transferData+`,`+transferMethod+`,`+transferValues, `"value":"5","data":"0x","operation":0`),
		builderFile(`"value":"","data":`+transferData+`,`+transferMethod, `"value":"5","contractMethod":{"name":"receive","inputs":[]}`),
		withCapabilities(`"from":ALICE,"to":BOB,"data":`+transferData+`},{"to":BOB,"value":"5"`,
			`"paymasterService":{"url":"https://paymaster.example/key"},"unheardOf":{"optional":true},"auxiliaryFunds":{},"atomic":{}`),
	},
}

func TestWhatToolsWriteIsThePlainRequest(t *testing.T) {
	for plain, written := range sameRequests {
		want := subjectOf(t, expand(plain))
		for _, input := range written {
			if got := subjectOf(t, expand(input)); got != want {
				t.Errorf("%s\n got %s\nwant %s", input, got, want)
			}
		}
	}
}

// refusedRequests has inputs that could be misread, each with what its error must say.
var refusedRequests = map[string]string{
	`{"chainId":1,"to":BOB,"value":1e+16}`:                             "exponent",
	`{"chainId":1,"to":BOB,"value":{"type":"BigNumber","hex":"10"}}`:   "must be a number",
	`{"chainId":1,"to":BOB,"value":{"type":"BigNumber","hex":"-0x1"}}`: "negative",
	`{"chainId":1,"to":BOB,"from":ALICE,"account":{"address":BOB}}`:    "account: it disagrees",
	`{"chainId":1,"to":BOB,"type":4}`:                                  "authorizationList: it is missing",
	`{"chainId":1,"to":BOB,"v":8453,"r":0,"s":0}`:                      "without r and s",
	`{"chainId":1,"to":BOB,"from":ALICE,"v":37,"r":1,"s":1}`:           "from: it disagrees",
	`{"chainId":1,"to":"","data":"0x6000"}`:                            "not an address",
	`{"rawTx":SIGNED,"hash":"0x` + strings.Repeat("00", 32) + `"}`:     "hash: it disagrees",
	`{'chainId': 1, 'to': 'x'}`:                                        "json.dumps",
	`[{"to":BOB},{"to":BOB}]`:                                          `as {"calls"`,
	"receiver;amount\r\n" + bob + ";1,5":                               "CSV",
	bob + ",1.5\n" + alice + ",2":                                      "CSV",
	`[{"type":"string","name":"a","value":"b"}]`:                       "version 1",

	`{"method":"personal_sign","params":["hi",ALICE,{"to":BOB}]}`:                       "not 3",
	`{"to":BOB,` + permit[1:]:                                                           "to: unknown field",
	`{"values":{},` + permit[1:]:                                                        "more than one of",
	`{"permit2":{"eip712":` + permit + `},"tx":{"to":ALICE,"data":"0x01"}}`:             "no call to the spender",
	`{"permit2":{"eip712":` + permit + `},"tx":` + toSpender + `,"approval":SIGNED}`:    "so does approval",
	`{"permit2":{"eip712":` + permit + `,"approval":` + toSpender + `}}`:                "another request",
	`{"permit2":{"eip712":` + permit + `,"hash":"0x` + strings.Repeat("00", 32) + `"}}`: "not the hash",

	`{"chainId":1,` + safeFields + `}`:                                                  "safe: it is missing",
	`{"chainId":1,"safe":ALICE,"to":BOB}`:                                               "nonce: it is missing",
	`{"chainId":1,"dataGas":1,` + safeItem[1:]:                                          "dataGas: unknown field",
	`{"chainId":1,"safe":BOB,"safeTx":` + safeItem + `}`:                                "disagrees",
	`{"count":2,"results":[{"safeTxHash":"0x"},{"safeTxHash":"0x"}]}`:                   "a page of 2 items",
	`{"chainId":1,"safe":ALICE,"messageHash":"0x","message":"hi"}`:                      "a message at Safe's service",
	`{"from":BOB,` + builderFile(`"value":"1"`)[1:]:                                     "disagrees",
	`{"tx":` + toSpender + `,` + builderFile(`"value":"1"`)[1:]:                         "another request",
	strings.Replace(builderFile(`"value":"1"`), "ALICE", `""`, 1):                       "give its Safe as from",
	builderFile(`"value":"0.1"`):                                                        "not a whole number",
	builderFile(`"data":"0x01","operation":1`):                                          "delegatecall",
	builderFile(`"data":"0x",` + transferMethod + `,` + transferValues):                 "tools differ",
	builderFile(`"data":"0x01020304",` + transferMethod):                                "tools differ",
	builderFile(transferMethod + `,"contractInputsValues":{"to":BOB}`):                  "amount: it is missing",
	withInput(`"type":"uint256"`, "1e18"):                                               "not a whole number",
	withInput(`"type":"uint8"`, "256"):                                                  "out of range",
	withInput(`"type":"bytes4"`, "0x01"):                                                "has 1 bytes",
	withInput(`"type":"uint8[]"`, "[1 2]"):                                              "not JSON",
	withInput(`"type":"uint8,uint8"`, "1"):                                              "malformed",
	withInput(`"type":"tuple","components":[{"type":"bool"}]`, `["false"]`):             "wrong kind",
	withInput(`"type":"tuple","components":[{"type":"bool"}]`, `[true,1]`):              "the 1 items",
	withInput(`"type":"tuple","components":[{"type":"uint256"}]`, `[9007199254740993]`): "JavaScript rounds",

	foundryFile(`"from":ALICE,"nonce":0`, `"from":BOB,"nonce":1`):                                     "one sender",
	foundryFile(`"nonce":0`, `"nonce":2`):                                                             "does not follow",
	foundryFile(`"nonce":0`, `"value":1`):                                                             "does not follow",
	foundryFile(`"nonce":0`, `"nonce":1,"zksync":{}`):                                                 "zksync: unknown field",
	foundryFile(`"nonce":0`, `"nonce":1,"authorizationList":[{"chainId":1,"address":BOB,"nonce":2}]`): "it has authorisations",

	withCapabilities(`"to":BOB`, `"unheardOf":{"optional":"true"}`):                "not supported",
	withCapabilities(`"to":BOB`, `"permissions":{"optional":true}`):                "not supported",
	withCapabilities(`"to":BOB`, `"paymasterService":{"context":{"token":BOB}}`):   "paid in a token",
	withCapabilities(`"to":BOB`, `"gasLimitOverride":{"gas":"0x5208"}`):            "gasLimitOverride",
	withCapabilities(`"to":BOB`, `"dataSuffix":{"value":"0xd0e30db0"}`):            "another call",
	withCapabilities(`"data":"0x60006000"`, `"dataSuffix":"0x`+attributionTag+`"`): "another call",
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for input, want := range refusedRequests {
		if _, err := Parse(expand(input), chains); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n gives %v, want %s", input, err, want)
		}
	}
}

func TestCapabilitiesAreAppliedAndShown(t *testing.T) {
	input := withCapabilities(`"to":BOB},{"to":BOB,"data":"0x12345678"`,
		`"dataSuffix":{"value":"0x`+attributionTag+`","optional":true},"paymasterService":{"url":"https://paymaster.example/secret"}`)
	parsed, err := Parse(expand(input), chains)
	if err != nil {
		t.Fatal(err)
	}
	calls := parsed.Subject.Calls
	if calls[0].Data.String() != "0x"+attributionTag || calls[1].Data.String() != "0x12345678"+attributionTag {
		t.Errorf("the calls are %+v", calls)
	}
	remarks := strings.Join(parsed.Remarks, " ")
	if !strings.Contains(remarks, attributionTag) || !strings.Contains(remarks, "paymasterService") || strings.Contains(remarks, "secret") {
		t.Errorf("the remarks are %s", remarks)
	}
}

// forge 1.7.1 wrote these for a script that creates a contract, calls it, creates another by CREATE2, and pays 1 wei.
func TestFilesThatForgeWrote(t *testing.T) {
	for _, name := range []string{"forge-dry-run.json", "forge-broadcast.json"} {
		saved, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := Parse(saved, chains)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for i, call := range parsed.Subject.Calls {
			options := parsed.Subject.OptionsOf(i)
			got = append(got, fmt.Sprintf("%.6s %s %d %#x", fmt.Sprint(call.To), call.Value, *options.Nonce, *options.Gas))
		}
		want := []string{"<nil> 0 1 0x25251", "0xe7f1 0 2 0xebe1", "0x4e59 0 3 0x2795d", "0xf71e 1 4 0x714d"}
		if !reflect.DeepEqual(got, want) || parsed.Subject.From.Hex() != "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266" {
			t.Errorf("%s gives %q from %s", name, got, parsed.Subject.From)
		}
	}
}

// ethers 5.8.0 wrote this with parseTransaction. The sender and the hash in it are checked against the signature.
func TestASignedTransactionOfEthers5(t *testing.T) {
	const input = `{"type":2,"chainId":1,"nonce":0,"maxPriorityFeePerGas":{"type":"BigNumber","hex":"0x59682f00"},
		"maxFeePerGas":{"type":"BigNumber","hex":"0xd09dc300"},"gasPrice":null,"gasLimit":{"type":"BigNumber","hex":"0x5208"},
		"to":"0xf71e0d0000000000000000000000000000000002","value":{"type":"BigNumber","hex":"0x0de0b6b3a7640000"},"data":"0x",
		"accessList":[],"hash":"0x6b6e7a3b9137abddac0490f44296a108f14266816088fc49601555d9d8317068","v":1,
		"r":"0xefcc8cec1fac75262cef258a653a5dc39612a680703298d3cde8f3dc125b5d39",
		"s":"0x0fcf431daf88f35ce5b1869bd1379c72cae8ab5d6fe7aad76b8917a77c20077c","from":"0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"}`
	parsed, err := Parse([]byte(input), chains)
	if err != nil || parsed.TxHash == nil || !strings.Contains(input, parsed.TxHash.Hex()) {
		t.Errorf("got %+v, %v", parsed, err)
	}
	if _, err := Parse([]byte(strings.Replace(input, "0x0de0", "0x0de1", 1)), chains); err == nil {
		t.Error("another value passes under the same signature")
	}
}

// FuzzEnvelopes wants all that is accepted to mean the same when it is saved otherwise, and to be accepted again in its plain form.
func FuzzEnvelopes(f *testing.F) {
	for _, written := range sameRequests {
		for _, input := range written {
			f.Add(expand(input))
		}
	}
	for input := range refusedRequests {
		f.Add(expand(input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		parsed, err := Parse(input, chains)
		if err != nil {
			return
		}
		want, err := Digest(parsed.Subject, Versions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, again := range [][]byte{indented(input), plainFormOf(parsed.Subject)} {
			if again == nil {
				continue
			}
			other, err := Parse(again, chains)
			if got, _ := Digest(other.Subject, Versions{}); err != nil || got != want {
				t.Fatalf("%s\nis not %s: %v", again, input, err)
			}
		}
	})
}

// indented returns nil for an input that is not plain JSON.
func indented(input []byte) []byte {
	var text bytes.Buffer
	if json.Indent(&text, input, "\r", "\t") != nil {
		return nil
	}
	return append([]byte("\ufeff"), text.Bytes()...)
}

// plainFormOf writes a subject as a request with no envelope. It returns nil for the forms that a verdict writes otherwise.
func plainFormOf(subject verdict.Subject) []byte {
	plain := map[string]any{"chainId": subject.ChainID, "from": subject.From}
	switch {
	case subject.Kind == verdict.Transaction && len(subject.AuthorizationList) == 0 && (subject.To != nil || len(subject.Data) > 0):
		plain["tx"] = subject.Tx
	case subject.Kind == verdict.Batch:
		plain["calls"] = subject.Calls
	case subject.Kind == verdict.TypedData:
		plain["typedData"] = subject.TypedData
	case subject.Kind == verdict.SafeExecution:
		tx := *subject.SafeTx
		tx.StatedHash = nil
		plain["safeTx"] = tx
	default:
		return nil
	}
	text, _ := json.Marshal(plain)
	return text
}

func BenchmarkBuilderFile(b *testing.B) {
	for _, count := range []int{1, 500} {
		entries := slices.Repeat([]string{`"value":"0","data":null,` + transferMethod + `,` + transferValues}, count)
		input := expand(builderFile(entries...))
		b.Run(fmt.Sprint(count, " calls"), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse(input, chains); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestValuesCannotStandForAnOversizedRequest(t *testing.T) {
	input := withInput(`"type":"uint8[]"`, "["+strings.Repeat("1,", 20_000)+"1]")
	if _, err := Parse(expand(input), chains); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
