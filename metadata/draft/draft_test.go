package draft

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	gethabi "github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/test/reference"
)

var subject = Subject{ChainID: 1337, Address: common.Address{0xab}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// abiOf writes an ABI of signatures without tuples or names. One that ends in ? is a view.
func abiOf(signatures ...string) string {
	var entries []string
	for _, signature := range signatures {
		signature, view := strings.CutSuffix(signature, "?")
		name, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
		var inputs []string
		for kind := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			inputs = append(inputs, fmt.Sprintf(`{"name": "", "type": %q}`, kind))
		}
		entries = append(entries, fmt.Sprintf(`{"type": "function", "name": %q, "constant": %t, "inputs": [%s]}`,
			name, view, strings.Join(inputs, ",")))
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func drafted(text string) (*Draft, error) {
	c, err := ParseABI([]byte(text))
	if err != nil {
		return nil, err
	}
	return FromABIs(subject, c)
}

func compiled(d *Draft) *metadata.Descriptor {
	return must(metadata.Load(fstest.MapFS{"d": {Data: d.Descriptor}}, "d"))
}

func signatures(d *Draft) string {
	var list []string
	for _, f := range compiled(d).Formats {
		list = append(list, f.Function.Signature)
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

type fakeEnv struct{ metadata.EmptyEnv }

func (fakeEnv) Token(_ uint64, token common.Address) (metadata.TokenInfo, bool) {
	return metadata.TokenInfo{Symbol: "OWN", Decimals: 2}, token == subject.Address
}

func (fakeEnv) CollectionName(uint64, common.Address) (string, bool) { return "Item", true }

func (fakeEnv) Native(uint64) (metadata.TokenInfo, bool) {
	return metadata.TokenInfo{Symbol: "COIN", Decimals: 1}, true
}

// shown returns what a signer reads of a call, which go-ethereum encodes.
func shown(t *testing.T, text, method string, arguments ...any) string {
	t.Helper()
	calldata := must(must(gethabi.JSON(strings.NewReader(text))).Pack(method, arguments...))
	format := metadata.NewLibrary(compiled(must(drafted(text)))).Call(subject.ChainID, subject.Address, [4]byte(calldata))
	if format == nil {
		t.Fatalf("%s is not described", method)
	}
	in := metadata.Container{ChainID: subject.ChainID, To: subject.Address, Value: big.NewInt(15)}
	rendering := must(format.Render(must(format.Function.Decode(calldata)), in, fakeEnv{}))
	lines := []string{rendering.Intent}
	for _, f := range rendering.Fields {
		lines = append(lines, f.Label+" = "+f.Value)
	}
	return strings.Join(lines, "; ")
}

func TestWhatASignerReads(t *testing.T) {
	const exchange = `[
		{"type": "function", "name": "fillETHOrders", "stateMutability": "payable", "inputs": [
			{"name": "orders", "type": "tuple[]", "components": [
				{"name": "tokenIDs", "type": "uint8[]"},
				{"name": "terms", "type": "tuple", "components": [
					{"name": "validUntil", "type": "uint32"}, {"name": "deadlineBlock", "type": "uint32"}]}]},
			{"name": "_grid", "type": "uint8[2][]"}, {"name": "", "type": "bool"}]},
		{"type": "function", "name": "deposit", "inputs": [{"name": "token", "type": "address"}, {"name": "amount", "type": "uint256"}]},
		{"type": "function", "name": "deposit", "inputs": [
			{"name": "param2", "type": "uint8"}, {"name": "x", "type": "uint8"}, {"name": "x", "type": "uint8"}]}]`
	type terms struct{ ValidUntil, DeadlineBlock uint32 }
	type order struct {
		TokenIDs []uint8
		Terms    terms
	}
	orders := []order{{[]uint8{1, 2}, terms{86400, 7}}, {[]uint8{3}, terms{60, 8}}}
	for _, tc := range [][2]string{{
		shown(t, exchange, "fillETHOrders", orders, [][2]uint8{{4, 5}}, true),
		"Fill ETH orders; Orders: token IDs = 1; Orders: token IDs = 2; " +
			"Orders: terms: valid until = 1970-01-02 00:00:00Z; Orders: terms: deadline block = 7; " +
			"Orders: token IDs = 3; Orders: terms: valid until = 1970-01-01 00:01:00Z; Orders: terms: deadline block = 8; " +
			"Grid = 4; Grid = 5; Param3 = true; Native coin sent = 1.5 COIN",
	}, {
		shown(t, exchange, "deposit", subject.Address, big.NewInt(250)), "Deposit; Token = " + subject.Address.Hex() + "; Amount = 250",
	}, {
		shown(t, exchange, "deposit0", uint8(1), uint8(2), uint8(3)), "Deposit; Param2 = 1; Param2 = 2; Param3 = 3",
	}} {
		if tc[0] != tc[1] {
			t.Errorf("got  %s\nwant %s", tc[0], tc[1])
		}
	}
}

func TestTokenOnlyWhereCertain(t *testing.T) {
	const shared = "balanceOf(address)? totalSupply()? approve(address,uint256) transferFrom(address,address,uint256) "
	const fungible = "allowance(address,address)? transfer(address,uint256) "
	const unique = "ownerOf(uint256)? getApproved(uint256)? setApprovalForAll(address,bool) safeTransferFrom(address,address,uint256) "
	for _, tc := range []struct {
		functions string
		amount    *big.Int
		want      string
	}{
		{shared + fungible, big.NewInt(250), "2.5 OWN"},
		{shared + fungible, gethabi.MaxUint256, "Unlimited OWN"},
		{shared + unique, big.NewInt(250), "Item #250"},
		{shared + fungible + unique, big.NewInt(250), "250"},
		{shared, big.NewInt(250), "250"},
	} {
		got := shown(t, abiOf(strings.Fields(tc.functions)...), "approve", common.Address{}, tc.amount)
		if !strings.HasSuffix(got, "= "+tc.want) {
			t.Errorf("%s: got %s, want %s", tc.functions, got, tc.want)
		}
	}
}

func TestFormsOfAnABI(t *testing.T) {
	bare := abiOf("stake(uint256)", "staked()?")
	quoted := strconv.Quote(bare)
	for text, name := range map[string]string{
		bare: "", quoted: "",
		`{"_format": "hh-sol-artifact-1", "contractName": "Pool", "abi": ` + bare + `, "bytecode": "0x"}`:                        "Pool",
		`{"abi": ` + bare + `, "bytecode": {}, "metadata": {"settings": {"compilationTarget": {"src/Pool.sol": "Pool"}}}}`:       "Pool",
		`{"contractName": "Pool", "abi": ` + bare + `, "metadata": "{}"}`:                                                        "Pool",
		`{"compiler": {}, "output": {"abi": ` + bare + `}}`:                                                                      "",
		`{"status": "1", "message": "OK", "result": ` + quoted + `}`:                                                             "",
		`{"status": "1", "message": "OK", "result": [{"ABI": ` + quoted + `, "ContractName": "Pool", "Implementation": ""}]}`:    "Pool",
		`{"match": "match", "abi": ` + bare + `, "compilation": {"name": "Pool"}, "proxyResolution": {"implementations": null}}`: "Pool",
	} {
		if d, err := drafted(text); err != nil || signatures(d) != "stake(uint256)" || compiled(d).ContractName != name {
			t.Errorf("%s: %v, %+v", text, err, d)
		}
	}
	for text, cause := range map[string]string{
		"[\n{},\n]":                       "invalid JSON on line",
		"export const abi = []":           "invalid JSON on line 1",
		`{"contracts": {}}`:               "holds no ABI",
		`["function stake(uint)"]`:        "signatures as text",
		`[{"inputs": 1}]`:                 "/0/inputs",
		`[{"type": "func", "name": "a"}]`: "not a type of entry",
		`[]`:                              "no function that changes state",
		abiOf("staked()?"):                "no function that changes state",
		abiOf("rate(ufixed128x18)"):       "unknown type",
		`{"status": "0", "message": "NOTOK", "result": "Contract source code not verified"}`: "not verified",
	} {
		if _, err := drafted(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %s", text, err, cause)
		}
	}
}

func TestLeftOut(t *testing.T) {
	// burn(uint256) and collate_propagate_storage(bytes16) share a selector.
	d := must(drafted(strings.TrimSuffix(abiOf("burn(uint256)", "collate_propagate_storage(bytes16)", "$odd()", "hook(function)"), "]") + `,
		{"name": "smuggle", "inputs": [{"name": "a", "type": "uint8 b, address"}]},
		{"name": "kept", "inputs": [{"name": "a, address b", "type": "uint8"}]}]`))
	i := slices.IndexFunc(d.Checks, func(c Check) bool { return c.Message == leftOut })
	if signatures(d) != "kept(uint8)" || i < 0 || len(d.Checks[i].Items) != 4 {
		t.Errorf("drafted %s, with %v", signatures(d), d.Checks)
	}
}

// TestRealABIs holds drafts to the standard's schema, and their functions to go-ethereum's reading.
func TestRealABIs(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile(reference.Path(t, "erc7730-registry/specs/erc7730-v2.schema.json")))
	folder := os.DirFS(reference.Path(t, "kaisign/metadata"))
	names, _ := metadata.Files(folder, ".")
	tried := 0
	for _, name := range names {
		text := must(fs.ReadFile(folder, name))
		var file struct {
			Context struct{ Contract struct{ ABI json.RawMessage } }
		}
		if json.Unmarshal(text, &file) == nil && bytes.HasPrefix(file.Context.Contract.ABI, []byte("[")) {
			tried++
			t.Run(name, func(t *testing.T) { checkDraft(t, schema, text, file.Context.Contract.ABI) })
		}
	}
	if tried < 15 {
		t.Errorf("only %d ABIs were found", tried)
	}
}

func checkDraft(t *testing.T, schema *jsonschema.Schema, file, bare []byte) {
	var want []string
	for _, method := range must(gethabi.JSON(bytes.NewReader(bare))).Methods {
		if !method.IsConstant() {
			want = append(want, method.Sig)
		}
	}
	slices.Sort(want)
	d, err := drafted(string(file))
	if err != nil {
		if want != nil {
			t.Error(err)
		}
		return
	}
	if got := signatures(d); got != strings.Join(slices.Compact(want), " ") {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(d.Descriptor)))); err != nil {
		t.Error(err)
	}
}
