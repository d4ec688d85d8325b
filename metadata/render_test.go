package metadata

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

const (
	contractHex = "0x1000000000000000000000000000000000000001"
	daiHex      = "0x2000000000000000000000000000000000000002"
	aliceHex    = "0x3000000000000000000000000000000000000003"
	zeroHex     = "0x0000000000000000000000000000000000000000"
)

var (
	contract = common.HexToAddress(contractHex)
	dai      = common.HexToAddress(daiHex)
	alice    = common.HexToAddress(aliceHex)
	expand   = strings.NewReplacer("CONTRACT", contractHex, "<DAI>", daiHex, "ALICE", aliceHex, "ZERO", zeroHex, "'", `"`).Replace
)

// fakeEnv knows one token, with 6 decimals as in the standard's examples, and one name.
type fakeEnv struct {
	EmptyEnv
	calls []string
}

func (*fakeEnv) Token(chainID uint64, token common.Address) (TokenInfo, bool) {
	return TokenInfo{map[uint64]string{1: "DAI", 10: "opDAI"}[chainID], 6}, token == dai
}

func (*fakeEnv) Native(uint64) (TokenInfo, bool)         { return TokenInfo{"ETH", 18}, true }
func (*fakeEnv) ChainName(chainID uint64) (string, bool) { return "Ethereum Mainnet", chainID == 1 }

func (*fakeEnv) UnknownAmount(n *big.Int, token *common.Address) string {
	return fmt.Sprintf("%s units of %v", n, token)
}

func (*fakeEnv) AddressName(_ uint64, address common.Address, filter NameFilter) (string, bool) {
	return "alice.eth", address == alice && filter.Allows("ens")
}

func (*fakeEnv) CollectionName(_ uint64, collection common.Address) (string, bool) {
	return "Apes", collection == dai
}

func (*fakeEnv) BlockTime(_, height uint64) (time.Time, bool) {
	return time.Unix(1709197235, 0), height == 19332140
}

func (w *fakeEnv) Embedded(call EmbeddedCall) (*Rendering, bool) {
	w.calls = append(w.calls, fmt.Sprintf("%d %v>%v %s 0x%x", call.ChainID, call.From, call.To, call.Value, call.Data))
	return &Rendering{Intent: "Inner"}, len(call.Data) >= 4
}

func folder(namesAndTexts ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(namesAndTexts); i += 2 {
		fsys[namesAndTexts[i]] = &fstest.MapFile{Data: []byte(expand(namesAndTexts[i+1]))}
	}
	return fsys
}

func load(t *testing.T, namesAndTexts ...string) *Descriptor {
	t.Helper()
	d, err := Load(folder(namesAndTexts...), namesAndTexts[0])
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// message makes typed data whose primary type M has members such as "uint8 a,Leg[] b".
func message(t *testing.T, members, values, domain string) *abi.TypedData {
	t.Helper()
	var declared []string
	for m := range strings.SplitSeq(members, ",") {
		typ, name, _ := strings.Cut(m, " ")
		declared = append(declared, fmt.Sprintf(`{'type': '%s', 'name': '%s'}`, typ, name))
	}
	data, err := abi.ParseTypedData([]byte(expand(`{'primaryType': 'M', 'domain': {` + domain + `}, 'message': {` + values + `}, 'types': {
		'Leg': [{'type': 'address', 'name': 'token'}, {'type': 'uint256', 'name': 'n'}], 'M': [` + strings.Join(declared, ",") + `]}}`)))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func messageDescriptor(format string) string {
	return `{'context': {'eip712': {}}, 'metadata': {'token': {'ticker': 'OWN', 'decimals': 2},
		'constants': {'dai': '<DAI>', 'name': 'Acme', 'max': '0xFFFFFFFF'}, 'enums': {'mode': {'1': 'stable', 'True': 'on'}},
		'maps': {'coin': {'values': {'1': '<DAI>'}}}},
		'display': {'definitions': {
			'dai': {'label': 'D', 'format': 'tokenAmount', 'params': {'token': '<DAI>', 'threshold': '0xFFFFFFFF'}}},
		'formats': {'M()': {` + format + `}}}}`
}

// show renders to "sentence | label=value; ...", or to the error.
func show(f *Format, args abi.Value, env Env) string {
	r, err := f.Render(args, Container{ChainID: 1, To: contract, Value: big.NewInt(5e17)}, env)
	if err != nil {
		return "error: " + err.Error()
	}
	var fields []string
	for _, field := range r.Fields {
		fields = append(fields, strings.TrimPrefix(field.Group+field.Separator+field.Label+"="+field.Value, "="))
	}
	return strings.TrimPrefix(r.Sentence()+" | "+strings.Join(fields, "; "), " | ")
}

// Where the standard has an example, it is the first of its format.
func TestFormats(t *testing.T) {
	for _, tc := range []struct{ format, params, typ, value, want string }{
		{"raw", "", "uint256", "1000", "1000"},
		{"raw", "", "address", "'0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed'", "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"},
		{"raw", "", "bytes", "'0x123456789A'", "0x123456789a"},
		{"raw", "", "Leg", "{'token': '<DAI>', 'n': 1}", "(token: <DAI>, n: 1)"},
		{"amount", "", "uint256", "'0x2c1c986f1c48000'", "0.19866144 ETH"},
		{"amount", "", "bool", "true", "true"},
		{"tokenAmount", "'token': '<DAI>'", "uint256", "1000000", "1 DAI"},
		{"tokenAmount", "'token': '$.metadata.constants.dai'", "int256", "-1500", "-0.0015 DAI"},
		{"tokenAmount", "'token': '<DAI>', 'threshold': '0xFFFFFFFF'", "uint256", "'0xFFFFFFFF'", "Unlimited DAI"},
		{"tokenAmount", "'token': '<DAI>', 'threshold': '0xFFFFFFFF'", "uint256", "'0xFFFFFFFE'", "4294.967294 DAI"},
		{
			"tokenAmount",
			"'token': '<DAI>', 'threshold': '$.metadata.constants.max', 'message': 'Max'",
			"uint256",
			"'0xFFFFFFFF'",
			"Max DAI",
		},
		{"tokenAmount", "'token': 'ZERO', 'nativeCurrencyAddress': ['ALICE', 'ZERO']", "uint256", "2000000000000000", "0.002 ETH"},
		{"tokenAmount", "'token': '<DAI>', 'chainId': 10", "uint256", "1000000", "1 opDAI"},
		{"tokenAmount", "'token': {'map': '$.metadata.maps.coin', 'keyPath': '@.chainId'}", "uint256", "0", "0 DAI"},
		{"tokenAmount", "'tokenPath': '@.to'", "uint256", "150", "1.5 OWN"},
		{"tokenAmount", "'token': '$.metadata.token'", "uint256", "150", "1.5 OWN"},
		{"tokenAmount", "'token': 'ALICE', 'threshold': '1'", "uint256", "1500", "1500 units of ALICE"},
		{"tokenAmount", "'tokenPath': 'nowhere', 'nativeCurrencyAddress': 'ZERO'", "uint256", "1500", "1500 units of <nil>"},
		{"nftName", "'collection': '<DAI>'", "uint256", "1036", "Apes #1036"},
		{"nftName", "'collectionPath': '@.to'", "uint256", "1036", "1036"},
		{"date", "'encoding': 'timestamp'", "uint256", "1709191632", "2024-02-29 07:27:12Z"},
		{"date", "'encoding': 'timestamp'", "uint48", "281474976710655", "never"},
		{"date", "'encoding': 'blockheight'", "uint256", "19332140", "2024-02-29 09:00:35Z"},
		{"date", "'encoding': 'blockheight'", "uint256", "7", "7"},
		{"duration", "", "uint256", "8250", "02:17:30"},
		{"duration", "", "uint256", "360000", "100:00:00"},
		{"unit", "'base': 'h'", "uint256", "10", "10h"},
		{"unit", "'base': 'd', 'decimals': 1", "uint256", "15", "1.5d"},
		{"unit", "'base': 's', 'prefix': true", "uint256", "36000", "36ks"},
		{"unit", "'base': 's', 'prefix': true, 'decimals': 1", "uint256", "9999", "999.9s"},
		{"enum", "'$ref': '$.metadata.enums.mode'", "uint8", "1", "stable"},
		{"enum", "'$ref': '$.metadata.enums.mode'", "bool", "true", "on"},
		{"enum", "'$ref': '$.metadata.enums.mode'", "uint8", "2", "2"},
		{"chainId", "", "uint256", "1", "Ethereum Mainnet"},
		{"chainId", "", "uint256", "'0x10000000000000001'", "18446744073709551617"},
		{"addressName", "", "address", "'ALICE'", "alice.eth"},
		{"addressName", "'sources': ['local']", "address", "'ALICE'", "ALICE"},
		{"addressName", "'senderAddress': ['ZERO']", "address", "'ZERO'", "Sender"},
		{"tokenTicker", "", "address", "'<DAI>'", "DAI"},
		{"tokenTicker", "", "address", "'ALICE'", "ALICE"},
		{
			"interoperableAddressName", "", "bytes", "'0x00010000010114D8DA6BF26964AF9D7EED9E03E53415D37AA96045'",
			"0xd8dA6BF26964aF9D7eEd9e03E53415D37aA96045@eip155:1#4CA88C9C",
		},
		{"interoperableAddressName", "", "bytes", "'0x00010000010114d8'", "0x00010000010114d8"},
	} {
		fields := fmt.Sprintf(`'fields': [{'path': 'v', 'format': '%s', 'params': {%s}}]`, tc.format, tc.params)
		d := load(t, "d.json", messageDescriptor(fields))
		if got := show(d.Formats[0], message(t, tc.typ+" v", "'v': "+tc.value, "").Message, &fakeEnv{}); got != expand(tc.want) {
			t.Errorf("%s {%s} of %s = %s, want %s", tc.format, tc.params, tc.value, got, expand(tc.want))
		}
	}
}

func TestLayout(t *testing.T) {
	args := message(t, "uint256 n,uint256[] ns,address[] tokens,uint8[] three,uint8[] none,uint8[][] grid,Leg[] legs,bytes route",
		`'n': 258, 'ns': [1, 2], 'tokens': ['<DAI>', 'CONTRACT'], 'three': [7, 8, 9], 'none': [], 'grid': [[1], [2, 3]],
		'legs': [{'token': '<DAI>', 'n': 3}, {'token': 'CONTRACT', 'n': 4}], 'route': '<DAI>000bb8`+aliceHex[2:]+`'`, "").Message
	const amount = `'format': 'tokenAmount', 'params': {'tokenPath':`
	for name, tc := range map[string]struct{ sentence, fields, want string }{
		"indexes":      {"", `{'path': '#.three.[0]'}, {'path': 'three[-1]'}, {'path': 'legs.[1].n'}`, "7; 9; 4"},
		"array slices": {"", `{'path': 'three.[1:]'}, {'path': 'three.[:-2]'}, {'path': 'three.[5:9]'}`, "8; 9; 7"},
		"byte slices": {
			"",
			`{'path': 'route.[20:23]', 'format': 'unit'}, {'path': 'n.[-1:]'}, {'path': 'route.[-20:]', 'format': 'addressName'}`,
			"3000; 0x02; alice.eth",
		},
		"token in a slice": {"", `{'path': 'n', ` + amount + `'route.[0:20]'}}`, "0.000258 DAI"},
		"nested arrays":    {"", `{'path': 'grid.[].[]'}, {'path': 'grid'}`, "1; 2; 3; 1; 2; 3"},
		"parallel arrays":  {"", `{'path': 'ns.[]', ` + amount + `'tokens.[]'}}`, "0.000001 DAI; 0.02 OWN"},
		"uneven arrays": {
			"",
			`{'path': 'three.[]', ` + amount + `'tokens.[]'}}`,
			`error: "tokens.[]": arrays that go together differ in length`,
		},
		"group of items": {
			"",
			`{'path': 'legs.[]', 'fields': [{'path': 'n', ` + amount + `'token'}}, {'path': '#.n'}]}`,
			"0.000003 DAI; 258; 0.04 OWN; 258",
		},
		"sequential": {
			"",
			`{'label': 'G', 'fields': [{'path': 'ns.[]'}, {'path': 'legs.[].n'}]}, {'path': 'n'}`,
			"G=1; G=2; G=3; G=4; 258",
		},
		"bundled": {"", `{'iteration': 'bundled', 'fields': [{'path': 'ns.[]'}, {'path': 'legs.[].n'}]}`, "1; 3; 2; 4"},
		"uneven bundle": {
			"",
			`{'iteration': 'bundled', 'fields': [{'path': 'none.[]'}, {'path': 'ns.[]'}]}`,
			`error: "none.[]": arrays that go together differ in length`,
		},
		"separator": {"", `{'path': 'ns.[]', 'separator': 'Item {index}'}`, "Item 0=1; Item 1=2"},
		"container": {
			"",
			`{'path': '@.value', 'format': 'amount'}, {'path': '@.from', 'format': 'addressName'}, {'path': '@.to'}`,
			"0.5 ETH; Sender; CONTRACT",
		},
		"constants": {"", `{'value': '$.metadata.constants.name'}, {'value': 60, 'format': 'duration'}`, "Acme; 00:01:00"},
		"reference": {"", `{'path': 'n', '$ref': '$.display.definitions.dai'}`, "D=0.000258 DAI"},
		"overridden params": {
			"",
			`{'path': 'n', '$ref': '$.display.definitions.dai', 'label': 'E', 'params': {'tokenPath': '@.to'}}`,
			"E=2.58 OWN",
		},
		"visibility": {
			"",
			`{'path': 'gone', 'visible': 'never'}, {'path': 'n', 'visible': 'optional'},
			{'path': 'three.[]', 'visible': {'ifNotIn': [7, '0x9']}}`,
			"258; 8",
		},
		"mustMatch holds": {"", `{'path': 'legs.[0].token', 'visible': {'mustMatch': ['$.metadata.constants.dai']}}`, ""},
		"mustMatch broken": {
			"",
			`{'path': 'ns.[]', 'visible': {'mustMatch': [1]}}`,
			`error: "ns.[]" is "2", which the descriptor does not allow`,
		},
		"key not in a map": {
			"",
			`{'path': 'n', 'format': 'tokenAmount', 'params': {'token': {'map': '$.metadata.maps.coin', 'keyPath': 'n'}}}`,
			`error: the descriptor's map has no entry for "n", which is "258"`,
		},
		"missing value": {"", `{'path': 'none.[0]', 'label': 'L'}`, `error: the field "L": the data has nothing at "none.[0]"`},
		"encryption": {
			"Send {n}",
			`{'path': 'n', 'format': 'amount', 'encryption': {'scheme': 'fhevm', 'fallbackLabel': '[Secret]'}}`,
			"Send [Secret] | [Secret]",
		},
		"sentence": {
			"{{{#.n}}} at {$.metadata.constants.name}: {legs.[].n}",
			`{'path': 'n'}, {'path': 'legs.[]', 'fields': [{'path': 'n'}]}`,
			"{258} at Acme: 3 and 4 | 258; 3; 4",
		},
		"sentence of hidden": {"Send {n}", `{'path': 'n', 'visible': 'never'}`, ""},
		"sentence of none":   {"Send {none.[]}", `{'path': 'none.[]'}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := load(t, "d.json", messageDescriptor(`'interpolatedIntent': '`+tc.sentence+`', 'fields': [`+tc.fields+`]`))
			got := show(d.Formats[0], args, &fakeEnv{})
			want := strings.ReplaceAll(tc.want, "CONTRACT", contractHex)
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestEmbeddedCalls(t *testing.T) {
	args := message(t, "address[] to,uint256[] value,bytes[] data",
		`'to': ['<DAI>', 'ALICE', 'ZERO'], 'value': [0, 7, 0], 'data': ['0xaabbccdd', '0x', '0x']`, "").Message
	const each = `'path': 'data.[]', 'params': {'calleePath': 'to.[]', 'amountPath': 'value.[]', 'spenderPath': '@.to'}`
	const eachCall = "1 CONTRACT><DAI> 0 0xaabbccdd, 1 CONTRACT>ALICE 7 0x"
	for name, tc := range map[string]struct{ field, want, calls string }{
		"once each, in order": {each, "Inner and 0x and 0x | Inner; 0x; 0x", eachCall},
		"hidden":              {each + `, 'visible': 'never'`, "", eachCall},
		"constants": {
			`'path': 'data.[1]', 'params': {'callee': '<DAI>', 'selector': '0x01020304', 'amount': 3, 'chainId': 10}`,
			"Inner",
			"10 <nil>><DAI> 3 0x01020304",
		},
		"no callee": {
			`'path': 'data.[0]', 'params': {'calleePath': 'nowhere'}`,
			"error: the descriptor does not give an embedded call's target",
			"",
		},
		"no amount": {
			`'path': 'data.[0]', 'params': {'callee': '<DAI>', 'amountPath': 'x'}`,
			"error: an embedded call's chain, amount or selector is not where the descriptor says",
			"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := load(t, "d.json", messageDescriptor(`'interpolatedIntent': '{data.[]}', 'fields': [{'format': 'calldata', `+tc.field+`}]`))
			env := &fakeEnv{}
			if got := show(d.Formats[0], args, env); got != tc.want || strings.Join(env.calls, ", ") != expand(tc.calls) {
				t.Errorf("got %s with calls %v", got, env.calls)
			}
		})
	}
}

func TestLimitsAreErrors(t *testing.T) {
	args := message(t, "uint8[] many,bytes large",
		`'many': [0`+strings.Repeat(",0", MaxFields)+`], 'large': '0x`+strings.Repeat("00", 1<<18)+`'`, "").Message
	for fields, want := range map[string]string{
		`{'path': 'many.[]'}`: "10000 fields",
		`{'path': 'many.[]', 'fields': [{'path': '#.large'}]}`:                                         "MiB of text",
		`{'path': 'many.[]', 'fields': [{'path': '#', 'visible': {'ifNotIn': [1]}}]}`:                  "MiB of text",
		`{'path': 'many.[]', 'fields': [` + strings.Repeat(`{'fields': []},`, 30) + `{'fields': []}]}`: "steps",
	} {
		d := load(t, "d.json", messageDescriptor(`'fields': [`+fields+`]`))
		if got := show(d.Formats[0], args, EmptyEnv{}); !strings.Contains(got, want) {
			t.Errorf("%s: got %.80s, want an error about %s", fields, got, want)
		}
	}
}
