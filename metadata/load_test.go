package metadata

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

const deployed = `'deployments': [{'chainId': 1, 'address': 'CONTRACT'}]`

// words joins numbers in hex as words.
func words(text string) (data []byte) {
	for word := range strings.FieldsSeq(expand(text)) {
		data = append(data, common.HexToHash(word).Bytes()...)
	}
	return data
}

func showCall(t *testing.T, d *Descriptor, signature, arguments string) string {
	t.Helper()
	f := d.Function(abi.MustFunction(signature).Selector)
	if f == nil {
		return "no format"
	}
	args, err := f.Function.Inputs.Decode(words(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return show(f, args, &fakeEnv{})
}

func contractDescriptor(formats string) string {
	return `{'context': {'contract': {` + deployed + `}}, 'display': {'formats': {` + formats + `}}}`
}

func TestIncludes(t *testing.T) {
	const token = "\uFEFF{'includes': '../ercs/erc20.json',\r\n" + `'metadata': {'owner': 'Acme'},
		'display': {'formats': {'approve(address to,uint256 n)': {
			'fields': [{'path': '@.to', 'label': 'Token'}, {'path': '#.n', 'params': {'threshold': '0x10'}}]}}}}`
	const erc20 = `{'includes': './base.json', 'metadata': {'owner': 'Nobody'},
		'display': {'formats': {'approve(address to,uint256 n)': {
			'intent': {'Action': 'Approve', 'Type': 'Once'}, 'fields': [{'path': 'to', 'label': 'To'},
			{'path': 'n', 'label': 'Amount', 'format': 'tokenAmount',
				'params': {'token': '$.metadata.constants.coin', 'threshold': '0xFF'}}]}}}}`
	d := load(t, "acme/token.json", token,
		"ercs/erc20.json", erc20,
		"ercs/base.json", `{'metadata': {'constants': {'coin': '<DAI>'}}}`)
	got := showCall(t, d, "approve(address,uint256)", "ALICE 10")
	if got != expand("Action: Approve, Type: Once | To=ALICE; Amount=Unlimited DAI; Token=CONTRACT") {
		t.Errorf("got %s", got)
	}
	// A hash of the file alone would miss a change to its includes.
	hash := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(expand(token))))
	if d.Owner != "Acme" || d.Hash == hash || !slices.Equal(d.Includes, []string{"ercs/erc20.json", "ercs/base.json"}) {
		t.Errorf("got %+v", d)
	}
}

func TestUnusableDescriptors(t *testing.T) {
	withField := func(field string) string { return contractDescriptor(`'f(bool a)': {'fields': [` + field + `]}`) }
	for _, tc := range []struct{ text, want string }{
		{`{'includes': 'd.json'}`, "cycle"},
		{`{'includes': 'loop.json'}`, "cycle"},
		{`{'includes': '../d.json'}`, "outside"},
		{`{'includes': '/loop.json'}`, "outside"},
		{`{'includes': 'http://127.0.0.1/d.json'}`, "not fetched"},
		{`{'includes': 'gone.json'}`, `include "gone.json": file does not exist`},
		{`{'$schema': 'erc7730-v3.schema.json', 'display': {}}`, "version"},
		{"{'display': {},\n'display': {}}", "line 2"},
		{`{'display': {}} {}`, "more follows"},
		{strings.Repeat("[", 1000), "deep"},
		{strings.Repeat(" ", maxFileSize+1), "larger"},
		{`[]`, "not a descriptor"},
		{`{'context': {'contract': {'deployments': [{'chainId': 1, 'address': '0x12'}]}}}`, "a deployment needs"},
		{`{'context': {'eip712': {'domain': 'Acme'}}}`, "must be an object"},
		{`{'context': {'eip712': {'domainSeparator': '0x'}}}`, "32 bytes"},
		{contractDescriptor(`'f(bool a)': {}, 'f(bool b)': {}`), "same selector"},
		{contractDescriptor(`'f(Order a)': {}`), "unknown type"},
		{withField(`{'path': 'a..b'}`), "malformed"},
		{withField(`{'path': '@.gas'}`), "none of"},
		{withField(`{'label': 'A'}`), "neither a path nor a value"},
		{withField(`{'path': 'a', '$ref': '$.display.definitions.x'}`), "not defined"},
		{withField(`{'path': 'a', 'visible': {'mustBe': [1]}}`), "visible must be"},
		{withField(`{'path': 'a', 'format': 'unit', 'params': {'decimals': 1000000000}}`), "0 to 255"},
		{withField(strings.Repeat(`{'path': 'a'},`, maxDeclaredFields) + `{'path': 'a'}`), "more than 10000 fields"},
	} {
		_, err := Load(folder("d.json", tc.text, "loop.json", `{'includes': 'd.json'}`), "d.json")
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.80s: error = %v, want %s", tc.text, err, tc.want)
		}
	}
}

const version1 = `{'context': {'contract': {` + deployed + `, 'abi': [
	{'type': 'function', 'name': 'a', 'inputs': [
		{'name': 'o', 'type': 'tuple', 'components': [{'name': 'n', 'type': 'uint8'}]}, {'name': 'salt', 'type': 'uint8'}]},
	{'type': 'function', 'name': 'withdraw', 'inputs': [{'name': 'n', 'type': 'uint256'}]}]}},
	'display': {'formats': {
		'a((uint8),uint8)': {'intent': 'A', 'fields': [{'path': 'o.n'}, {'path': 'salt'}], 'required': ['o.n'], 'excluded': ['salt']},
		'0x2e1a7d4d': {'intent': 'Withdraw', 'fields': [{'path': 'n'}]}}}}`

func TestVersion1(t *testing.T) {
	d := load(t, "d.json", version1)
	if got := showCall(t, d, "a((uint8),uint8)", "1 2") + ", " + showCall(t, d, "withdraw(uint256)", "3"); got != "A | 1, Withdraw | 3" {
		t.Errorf("got %s", got)
	}
	d = load(t, "d.json", `{'context': {'eip712': {'schemas': [{'primaryType': 'M', 'types': {'M': [{'name': 'n', 'type': 'uint8'}]}}]}},
		'display': {'formats': {'M': {'intent': 'Sign'}}}}`)
	if d.Message("M(uint8 n)") == nil {
		t.Error("the schema's type has no format")
	}
}

const dialect = `{'context': {'contract': {'address': 'CONTRACT', 'chainId': 1, 'name': 'Acme', 'abi': [
	{'type': 'function', 'name': 'transfer', 'selector': '0xdeadbeef', 'inputs': [
		{'name': 'to', 'type': 'address'}, {'name': 'n', 'type': 'uint256'}]},
	{'type': 'function', 'name': 'lock', 'inputs': [
		{'name': '', 'type': 'uint256'}, {'name': 'mode', 'type': 'uint8'}, {'name': 'op', 'type': 'uint8'}]},
	{'type': 'function', 'name': 'bare', 'inputs': [{'name': 'on', 'type': 'bool'}]},
	{'type': 'function', 'name': 'execute', 'inputs': [{'name': 'commands', 'type': 'bytes'}, {'name': 'inputs', 'type': 'bytes[]'}]}]}},
	'commandRegistries': {'r': {
		'0x00': {'name': 'SWAP', 'intent': 'Swap {n}', 'inputs': [
			{'name': 'n', 'type': 'uint256', 'format': 'tokenAmount', 'params': {'tokenPath': 'route.[-20:-1]'}},
			{'name': 'route', 'type': 'bytes32', 'format': 'hidden'}]},
		'0x0b': {'name': 'WRAP', 'intent': 'Wrap {n} ETH', 'inputs': [
			{'name': 'n', 'type': 'uint256', 'format': 'ethAmount'}, {'name': 'to', 'type': 'address'}]}}},
	'display': {'formats': {
		'0xa9059cbb': {'intent': 'Second best'}, '0xdeadbeef': {'intent': 'Wrong'},
		'transfer(address,uint256)': {'intent': 'Send {n} USDC to {to}', 'fields': [{'path': 'to', 'label': 'To', 'format': 'address'},
			{'path': 'n', 'label': 'Amount', 'format': 'amount', 'params': {'decimals': 2, 'symbol': 'USDC'}}]},
		'lock': {'intent': 'Lock', 'fields': [
			{'path': 'param0', 'label': 'Until', 'format': 'timestamp'}, {'path': 'gone', 'format': 'hex'},
			{'path': 'mode', 'label': 'Mode', 'format': 'enum', 'params': {'values': ['Soft', 'Hard']}}]},
		'execute(bytes,bytes[])': {'intent': {'type': 'composite', 'source': 'commands', 'separator': ' + ', 'registry': 'r'}}}}}`

func TestKaiSignDialect(t *testing.T) {
	d := load(t, "d.json", dialect)
	execute := func(commands string) string {
		padded := commands + strings.Repeat("0", 64-len(commands))
		return fmt.Sprintf("40 80 %x %s 2 40 a0 40 de0b6b3a7640000 ALICE 40 f4240 <DAI>", len(commands)/2, padded)
	}
	for _, tc := range []struct{ signature, arguments, want string }{
		{"transfer(address,uint256)", "ALICE 96", "Send 1.5 USDC to alice.eth | To=alice.eth; Amount=1.5 USDC"},
		{"lock(uint256,uint8,uint8)", "0 1 1", "Lock | Until=1970-01-01 00:00:00Z; Mode=Hard; op=1"},
		{"bare(bool)", "1", "bare | on=true"},
		{
			"execute(bytes,bytes[])",
			execute("0b80"),
			"Wrap 1 ETH + Swap 1 DAI (allowed to fail) | WRAP=Wrap 1 ETH; n=1 ETH; to=ALICE; SWAP=Swap 1 DAI (allowed to fail); n=1 DAI",
		},
		{"execute(bytes,bytes[])", execute("0b05"), "error: the descriptor does not know command 0x05"},
		{"execute(bytes,bytes[])", execute("0b"), "error: there are 1 commands and 2 inputs"},
	} {
		if got := showCall(t, d, tc.signature, tc.arguments); got != expand(tc.want) {
			t.Errorf("%s = %s, want %s", tc.signature, got, tc.want)
		}
	}
	if d.ContractName != "Acme" || d.Function([4]byte{0xde, 0xad, 0xbe, 0xef}) != nil {
		t.Errorf("got %+v", d)
	}
	for _, deployments := range []string{
		`'address': 'CONTRACT', 'chainId': 1`, deployed, `'deployments': {'mainnet': {'chainId': 1, 'address': 'CONTRACT'}}`,
		`'deployments': {'1': 'CONTRACT'}`, `'deployments': {'1': {'address': 'CONTRACT'}}`, `'deployments': {'CONTRACT': {'chainId': 1}}`,
	} {
		d := load(t, "d.json", strings.Replace(dialect, `'address': 'CONTRACT', 'chainId': 1`, deployments, 1))
		if !slices.Equal(d.Deployments, []Deployment{{1, contract}}) {
			t.Errorf("%s binds %v", deployments, d.Deployments)
		}
	}
}

func TestCommandsLeaveTheEnclosingFormatsExclusionsInForce(t *testing.T) {
	text := contractDescriptor(`'execute(bytes commands,bytes[] inputs)': {'intent': 'Wrap', 'excluded': ['inputs'], 'fields': [
		{'path': 'commands', 'label': 'Commands', 'format': 'kaisign:commands', 'params': {'inputsPath': 'inputs', 'registry': {
			'0x0b': {'name': 'WRAP', 'inputs': [{'name': 'n', 'type': 'uint256'}], 'format': {'intent': 'Wrap', 'fields': []}}}}},
		{'path': 'inputs.[0]', 'label': 'Excluded'}]}`)
	shown := showCall(t, load(t, "d.json", text), "execute(bytes,bytes[])", "40 80 1 0b"+strings.Repeat("0", 62)+" 1 20 20 1")
	if !strings.HasPrefix(shown, "Wrap") || strings.Contains(shown, "Excluded") {
		t.Errorf("got %s", shown)
	}
}

func TestLint(t *testing.T) {
	const shown = `{'path': 'to', 'label': 'To'}, {'path': 'o', 'label': 'Order'}`
	for _, tc := range []struct{ format, want string }{
		{`'fields': [` + shown + `]`, ""},
		{`'fields': [` + shown + `, {'path': 'o.m', 'label': 'M'}]`, `the path "o.m" leads to no parameter`},
		{
			`'fields': [` + shown + `, {'path': 'to', 'label': 'T', 'format': 'amount'}]`,
			`"to" is of type "address" where an integer is needed`,
		},
		{
			`'fields': [` + shown + `, {'path': 'to', 'label': 'T', 'format': 'colour'}]`,
			`the field "T" has the unknown format "colour", and is shown raw`,
		},
		{
			`'fields': [` + shown + `, {'path': 'to', 'label': 'T', 'params': {'base': 'h'}}]`,
			`unknown key "base" in the params of the field "T"`,
		},
		{`'fields': [` + shown + `], 'intnet': ''`, `unknown key "intnet" in the format`},
		{`'fields': [` + shown + `], 'interpolatedIntent': '{from}'`, `the interpolated intent uses "{from}", which leads to no parameter`},
		{
			`'fields': [` + shown + `], 'interpolatedIntent': '{o.n}'`,
			`warning: the interpolated intent is never shown: no field always shows "{o.n}"`,
		},
		{
			`'fields': [{'path': 'o.n', 'label': 'N'}]`,
			`warning: never shown: "to, o.fee"; add fields, with "visible": "never" if that is meant`,
		},
	} {
		var got strings.Builder
		text := contractDescriptor(`'f(address to,(uint8 n,uint8 fee) o)': {'intent': 'F', ` + tc.format + `}`)
		for _, p := range Lint(folder("d.json", text), "d.json") {
			got.WriteString(strings.NewReplacer("d.json: ", "", "f(address,(uint8,uint8)): ", "").Replace(p.String()))
		}
		if got.String() != tc.want {
			t.Errorf("got %s, want %s", got.String(), tc.want)
		}
	}
}

func TestOneKaiSignFieldDoesNotLoseTheFile(t *testing.T) {
	const file = `{'context': {'contract': {'address': 'CONTRACT', 'chainId': 1, 'abi': [{'type': 'function', 'name': 'pay',
		'inputs': [{'name': 'asset', 'type': 'address'}, {'name': 'n', 'type': 'uint256'}]}]}},
		'display': {'formats': {'pay': {'intent': 'Pay', 'fields': [{'path': 'n', 'label': 'N', %s}]}}}}`
	for field, want := range map[string]string{
		`'format': 'tokenAmount', 'params': {'token': '#.asset'}`:                                     "N=1 DAI;",
		`'format': 'tokenAmount', 'params': {'tokenAddress': 'asset'}`:                                "N=1 DAI;",
		`'format': 'tokenAmount', 'params': {'tokenAddress': {'token0': 'ALICE', 'token1': 'ALICE'}}`: "N=1000000",
		`'format': 'unit', 'params': {'base': 's', 'decimals': 'many'}`:                               "N=1000000;",
	} {
		d := load(t, "d.json", fmt.Sprintf(file, field))
		if got := showCall(t, d, "pay(address,uint256)", "<DAI> f4240"); !strings.Contains(got, want) {
			t.Errorf("%s shows %s, want %s", field, got, want)
		}
	}
}
