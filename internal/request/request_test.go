package request

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
)

// These values come from the examples of EIP-55 and EIP-155.
const (
	alice = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
	bob   = "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359"

	unsigned155 = "0xec098504a817c800825208943535353535353535353535353535353535353535880de0b6b3a764000080018080"
	signed155   = "0xf86c098504a817c800825208943535353535353535353535353535353535353535880de0b6b3a76400008025" +
		"a028ef61340bd939bc2195fe537567866003e1a15d3c71ff63e1590620aa636276" +
		"a067cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83"
	signer155 = "0x9d8A62f656a8d1615C1294fd71e9CFb3E4855A4F"
)

// chains has Ethereum and Base.
var chains = Context{Chains: chain.Known()[:2], Policy: new(policy.Policy)}

func expand(text string) []byte {
	return []byte(strings.NewReplacer("ALICE", `"`+alice+`"`, "BOB", `"`+bob+`"`, "SIGNED", `"`+signed155+`"`).Replace(text))
}

func subjectOf(t *testing.T, input []byte) string {
	t.Helper()
	parsed, err := Parse(input, chains)
	if err != nil {
		t.Fatalf("%s: %v", input, err)
	}
	text, _ := json.Marshal(parsed.Subject)
	return string(text)
}

func TestFormsOfOneTransaction(t *testing.T) {
	want := strings.ToLower(string(expand(`"from":ALICE,"to":BOB,"value":"255","data":"0xab"}`)))
	want = `{"kind":"transaction","chainId":8453,` + want
	plain := expand(`{"chainId":8453,"from":ALICE,"to":BOB,"value":"255","data":"0xab"}`)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	for _, input := range [][]byte{
		plain, utf16, append([]byte("\ufeff\r\n"), plain...),
		expand(`{"chain":"Base","from":ALICE,"target":BOB,"valueWei":255,"calldata":"0xAB","gas":null}`),
		expand(`{"chainId":"eip155:8453","networkId":"0x2105","from":ALICE,"to":BOB,"value":"0xff","data":"0xab","input":"0xab"}`),
		expand(`{"chainId":"8453","transaction":{"from":ALICE,"to":BOB,"value":"255","data":"0xab"},"_kyaos_proof":{}}`),
		expand(`{"jsonrpc":"2.0","id":1,"method":"eth_sendTransaction",` +
			`"params":[{"chainId":"0x2105","type":"0x2","from":ALICE,"to":BOB,"value":"0xff","data":"0xab"}]}`),
		[]byte(`{"chainId":8453,"from":"0x` + strings.ToUpper(alice[2:]) + `",` +
			`"to":"` + strings.ToLower(bob) + `","value":"255","data":"0xab"}`),
	} {
		if got := subjectOf(t, input); got != want {
			t.Errorf("%s\n got %s\nwant %s", input, got, want)
		}
	}
}

func TestSerialized(t *testing.T) {
	const rest = `"to":"0x3535353535353535353535353535353535353535","value":"1000000000000000000","data":"0x",` +
		`"nonce":"9","gas":"21000","gasPrice":"20000000000"}`
	signed := `{"kind":"transaction","chainId":1,"from":"` + strings.ToLower(signer155) + `",` + rest
	for input, want := range map[string]string{
		`{"rawTx":SIGNED}`: signed,
		`{"tx":SIGNED}`:    signed,
		`{"method":"eth_sendRawTransaction","params":[SIGNED]}`:      signed,
		`{"serialized":SIGNED,"value":"1000000000000000000"}`:        signed,
		`{"rawTx":"` + unsigned155 + `","from":"` + signer155 + `"}`: signed,
		`{"rawTx":"` + unsigned155 + `"}`:                            `{"kind":"transaction","chainId":1,` + rest,
		`{"chainId":8453,"rawTx":"` + unsigned155 + `"}`:             `{"kind":"transaction","chainId":8453,"signsForChain":1,` + rest,
	} {
		if got := subjectOf(t, expand(input)); got != want {
			t.Errorf("%s\n got %s\nwant %s", input, got, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	const to = `"chainId":1,"to":BOB`
	for _, tc := range []struct{ input, field, cause string }{
		{``, "", "one JSON object"},
		{`[{` + to + `}]`, "", "one JSON object"},
		{`{` + to + `} {}`, "", "invalid JSON"},
		{`{` + to + `,`, "", "invalid JSON"},
		{`{` + to + `,"data":"0xabc"}`, "data", "odd number"},
		{`{` + to + `,"data":"abcd"}`, "data", "0x"},
		{`{` + to + `,"data":"0xzz"}`, "data", "not a hex digit"},
		{`{` + to + `,"data":"0x01","input":"0x02"}`, "input", "disagrees with data"},
		{`{` + to + `,"to":ALICE}`, "to", "duplicate key"},
		{`{` + to + `,"\u0074o":ALICE}`, "to", "duplicate key"},
		{`{"chainId":1,"tx":{"to":BOB,"value":"1","value":"2"}}`, "tx.value", "duplicate key"},
		{`{` + to + `,"To":ALICE}`, "To", "unknown field"},
		{`{` + to + `,"amount":"5"}`, "amount", "unknown field"},
		{`{` + to + `,"a\nb":1}`, `"a b"`, "unknown field"},
		{`{"chainId":1,"recipient":BOB}`, "recipient", "unknown field"},
		{`{"chainId":1,"to":"` + strings.Replace(bob, "fB", "Fb", 1) + `"}`, "to", "checksum"},
		{`{"chainId":1,"to":"` + bob[:41] + `"}`, "to", "39 hex digits"},
		{`{"chainId":1,"to":"vitalik.eth"}`, "to", "not an address"},
		{`{"chainId":1,"to":1234}`, "to", "must be a string"},
		{`{` + to + `,"value":1e18}`, "value", "as a string"},
		{`{` + to + `,"value":"0.5"}`, "value", "not a whole number"},
		{`{` + to + `,"value":-1}`, "value", "negative"},
		{`{` + to + `,"value":"0x1` + strings.Repeat("0", 64) + `"}`, "value", "256 bits"},
		{`{` + to + `,"nonce":"0x10000000000000000"}`, "nonce", "64 bits"},
		{`{` + to + `,"gasPrice":"1","maxFeePerGas":"1"}`, "gasPrice", "cannot go with"},
		{`{` + to + `,"maxPriorityFeePerGas":"2","maxFeePerGas":"1"}`, "maxPriorityFeePerGas", "higher"},
		{`{` + to + `,"accessList":[{"address":BOB,"storageKeys":["0x01"]}]}`, "accessList[0].storageKeys[0]", "not 32"},
		{`{` + to + `,"dryRun":"yes"}`, "dryRun", "true or false"},
		{`{` + to + `,"willRetry":1}`, "willRetry", "true or false"},
		{`{"to":BOB}`, "chainId", "missing"},
		{`{"chainId":999,"to":BOB}`, "chainId", "unknown chain 999"},
		{`{"chainId":"optimism","to":BOB}`, "chainId", "unknown chain 10"},
		{`{"chainId":0,"to":BOB}`, "chainId", "unknown chain"},
		{`{"chainId":1,"chain":"base","to":BOB}`, "chain", "disagrees with chainId"},
		{`{"chainId":1,"from":ALICE,"tx":{"from":BOB,"to":BOB}}`, "tx.from", "disagrees"},
		{`{` + to + `,"tx":{"to":BOB}}`, "tx", "does not belong"},
		{`{"rawTx":SIGNED,"from":ALICE}`, "from", "disagrees"},
		{`{"rawTx":SIGNED,"to":BOB}`, "to", "disagrees"},
		{`{"rawTx":"` + signed155 + `00"}`, "rawTx", "not RLP"},
		{`{"rawTx":"0x7e00"}`, "rawTx", "not supported"},
		{`{"rawTx":""}`, "rawTx", "cut short"},
		{`{"chainId":1,"method":"eth_sendTransaction","params":[{"to":BOB},{"to":ALICE}]}`, "params", "not 2"},
		{`{"chainId":1,"method":"wallet_watchAsset","params":[]}`, "method", "not supported"},
		{`{"chainId":1}`, "to", "it is missing"},
		{`{` + to + `,"calls":[{"to":BOB}]}`, "to", "does not belong"},
		{`{` + to + `,"type":"legacy","maxFeePerGas":"1"}`, "type", "cannot have all the fields"},
		{`{` + to + `,"authorizationList":[{"address":BOB,"nonce":1}]}`, "authorizationList[0].chainId", "missing"},
		{`{` + to + `,"authorizationList":[{"address":BOB,"chainId":1,"nonce":1,"r":"0x0","s":"0x0"}]}`, "authorizationList[0]", "is zero"},
		{`{` + to + `,"authorizationList":[{"address":BOB,"chainId":1,"nonce":1,"sig":{"r":0,"s":0}}]}`, "authorizationList[0]", "is zero"},
		{`{"chainId":1,"calls":[]}`, "calls", "the limit is 1 to 1000"},
		{`{"chainId":1,"calls":[` + strings.Repeat(`{"to":BOB},`, MaxCalls) + `{"to":BOB}]}`, "calls", "there are 1001"},
		{`{"chainId":1,"from":ALICE,"calls":[{"from":BOB,"to":BOB}]}`, "calls[0].from", "disagrees"},
		{`{"chainId":1,"calls":[{"to":BOB}],"capabilities":{"flowControl":{}}}`, "capabilities.flowControl", "not supported"},
		{`{"chainId":1,"message":"0X1234"}`, "message", "wallets differ"},
		{`{"chainId":1,"message":"hi","calls":[{"to":BOB}]}`, "message", "does not belong"},
		{
			`{"chainId":1,"typedData":{"types":{"A":[{"name":"b","type":"B"}]},"primaryType":"A","domain":{},"message":{}}}`,
			"typedData", "B",
		},
		{`{"chainId":1,"safe":ALICE,"safeTx":{"to":BOB}}`, "safeTx.nonce", "missing"},
		{`{"chainId":1,"safe":ALICE,"safeTx":{"to":BOB,"nonce":0,"operation":2}}`, "safeTx.operation", "delegatecall"},
		{`{"chainId":1,"userOperation":{"sender":ALICE}}`, "entryPoint", "missing"},
		{
			`{"authorization":{"chainId":1,"address":BOB,"nonce":0,"r":"0x1","s":"0x0","yParity":0}}`,
			"authorization", "signature is not valid",
		},
		{`{"authorization":{"chainId":1,"address":BOB,"nonce":0,"r":"0x1","s":"0x1","v":54}}`, "authorization", "signature is not valid"},
		{`{"authorization":{"chainId":1,"address":BOB,"nonce":0,"v":28,"yParity":0}}`, "authorization.yParity", "disagrees with v"},
		{`{"chainId":1,"calls":[{"to":BOB}],"capabilities":{"d":1,"c":1,"b":1,"a":1}}`, "capabilities.a", "not supported"},
		{`{` + to + `,"expect":{"out":[{"asset":"PEPE","max":"1"}]}}`, "expect.out[0].asset", "not a listed symbol"},
		{`{` + to + `,"expect":{"out":[{"asset":"USDC","max":"1,5"}]}}`, "expect.out[0].max", "1,5"},
		{`{` + to + `,"expect":{"out":[{"asset":"USDC"}]}}`, "expect.out[0].max", "missing"},
		{`{` + to + `,"expect":{"outs":[]}}`, "expect.outs", "unknown field"},
		{`{` + to + `,"data":"0x` + strings.Repeat("00", MaxBytes/2) + `"}`, "", "1 MiB"},
	} {
		_, err := Parse(expand(tc.input), chains)
		inputErr, ok := errors.AsType[*Error](err)
		if !ok || inputErr.Field != tc.field || !strings.Contains(inputErr.Cause.Error(), tc.cause) {
			t.Errorf("%.120s\n got %v\nwant %s: …%s…", tc.input, err, tc.field, tc.cause)
		}
	}
}

func TestTheOnlyChainIsTheDefault(t *testing.T) {
	parsed, err := Parse(expand(`{"to":BOB}`), Context{Chains: chains.Chains[1:], Policy: chains.Policy})
	if err != nil || parsed.Subject.ChainID != 8453 {
		t.Errorf("got chain %d, %v", parsed.Subject.ChainID, err)
	}
}

func TestSignedTransactionsKeepEveryField(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	key, _ := crypto.ToECDSA(bytes.Repeat([]byte{0x46}, 32))
	rapid.Check(t, func(t *rapid.T) {
		value := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 32).Draw(t, "value"))
		data := rapid.SliceOfN(rapid.Byte(), 0, 100).Draw(t, "data")
		nonce := rapid.Uint64().Draw(t, "nonce")
		to := common.HexToAddress(bob)
		tx := types.MustSignNewTx(key, types.LatestSignerForChainID(big.NewInt(8453)), rapid.SampledFrom([]types.TxData{
			&types.LegacyTx{Nonce: nonce, To: &to, Value: value, Data: data},
			&types.AccessListTx{Nonce: nonce, To: &to, Value: value, Data: data, AccessList: types.AccessList{{Address: to}}},
			&types.DynamicFeeTx{Nonce: nonce, To: &to, Value: value, Data: data},
		}).Draw(t, "type"))
		raw, _ := tx.MarshalBinary()

		parsed, err := Parse(fmt.Appendf(nil, `{"rawTx":"%#x"}`, raw), chains)
		if err != nil {
			t.Fatal(err)
		}
		subject := parsed.Subject
		keepsOrigin := subject.ChainID == 8453 && subject.From.Hex() == signer155 && *subject.Nonce == nonce
		keepsContent := subject.Value.Big().Cmp(value) == 0 && bytes.Equal(subject.Data, data)
		if !keepsOrigin || !keepsContent || *parsed.TxHash != tx.Hash() {
			t.Fatalf("got %+v", parsed)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(expand(`{"chainId":1,"from":ALICE,"to":BOB,"value":"1","accessList":[{"address":BOB,"storageKeys":[]}]}`))
	f.Add(expand(`{"method":"eth_sendRawTransaction","params":[SIGNED]}`))
	f.Add(expand(`{"chainId":1,"calls":[{"to":BOB}],"expect":{"out":[{"asset":"USDC","max":1.5}]}}`))
	f.Add(expand(`{"chainId":1,"safe":ALICE,"safeTx":{"to":BOB,"nonce":0}}`))
	f.Add(expand(`{"authorization":{"chainId":1,"address":BOB,"nonce":0}}`))
	f.Add(expand(`{"chainId":1,"method":"personal_sign","params":["hi",ALICE]}`))
	f.Add(expand(operation))
	f.Add(expand(typedOperation))
	f.Fuzz(func(t *testing.T, input []byte) {
		parsed, err := Parse(input, chains)
		if _, isInput := errors.AsType[*Error](err); err != nil && !isInput {
			t.Fatalf("%v is not an *Error", err)
		}
		if err != nil {
			return
		}
		if _, err := Digest(parsed.Subject, Versions{}); err != nil || parsed.Subject.Kind == "" {
			t.Fatalf("accepted %+v: %v", parsed, err)
		}
	})
}
