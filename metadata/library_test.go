package metadata

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/test/reference"
)

var pause = abi.MustFunction("pause()").Selector

func TestLibrary(t *testing.T) {
	library, problems := LoadLibrary(folder(
		"b.json", contractDescriptor(`'pause()': {}, 'resume()': {}`), "a/a.json", contractDescriptor(`'pause()': {}`), "broken.json", "{",
		"fragment.json", `{'display': {'formats': {'stop()': {'fields': [{'value': '$.metadata.constants.later'}]}}}}`,
		"index.calldata.json", "{}", "a/testsv2/a.json", "{}", "a/sigs/a.json", "{}", "README.md", ""))
	if library.Len() != 2 || len(problems) != 1 || problems[0].File != "broken.json" {
		t.Fatalf("%d descriptors, with problems %v", library.Len(), problems)
	}
	resume := abi.MustFunction("resume()").Selector
	if library.Call(1, contract, pause).Descriptor.ID != "a/a.json" || library.Call(1, contract, resume) == nil {
		t.Error("the first file by path that has the function does not win")
	}
	if library.Call(10, contract, pause) != nil || library.Call(1, dai, pause) != nil {
		t.Error("a descriptor was lent to another chain or contract")
	}
}

func TestMessageBinding(t *testing.T) {
	const home = `'name': 'Acme', 'chainId': 1, 'verifyingContract': 'CONTRACT'`
	salt := func(id int) string { return fmt.Sprintf(`'salt': '0x%064x'`, id) }
	separator := `'domainSeparator': '` + message(t, "bool b", "'b': true", home).DomainSeparator().Hex() + `'`
	for name, tc := range map[string]struct {
		context, domain string
		bound           bool
	}{
		"deployment":             {deployed + `, 'domain': {'name': 'Acme'}`, home, true},
		"name in another case":   {deployed + `, 'domain': {'name': 'acme'}`, home, false},
		"missing key":            {deployed + `, 'domain': {'version': ''}`, home, false},
		"another contract":       {deployed, `'chainId': 1, 'verifyingContract': '<DAI>'`, false},
		"another chain":          {deployed, `'chainId': 10, 'verifyingContract': 'CONTRACT'`, false},
		"chain that wraps":       {deployed, `'chainId': '0x10000000000000001', 'verifyingContract': 'CONTRACT'`, false},
		"no contract":            {deployed, `'chainId': 1`, false},
		"no chain":               {deployed, `'verifyingContract': 'CONTRACT'`, false},
		"chain in the salt":      {deployed, `'verifyingContract': 'CONTRACT', ` + salt(1), true},
		"another in the salt":    {deployed, `'verifyingContract': 'CONTRACT', ` + salt(10), false},
		"salt beside a chain":    {deployed, `'chainId': 10, 'verifyingContract': 'CONTRACT', ` + salt(1), false},
		"domain alone":           {`'domain': {` + home + `}`, home, true},
		"name, on another chain": {`'domain': {'name': 'Acme'}`, `'name': 'Acme', 'chainId': 10`, false},
		"separator":              {separator, home, true},
		"another separator":      {separator, home + `, 'version': '2'`, false},
		"no constraint":          {`'domain': {}`, home, false},
		"empty deployments":      {`'deployments': [], 'domain': {'name': 'Acme'}`, home, false},
	} {
		t.Run(name, func(t *testing.T) {
			library := NewLibrary(load(t, "d.json", `{'context': {'eip712': {`+tc.context+`}}, 'display': {'formats': {'M(bool b)': {}}}}`))
			if got := library.Message(1, message(t, "bool b", "'b': true", tc.domain)); (got != nil) != tc.bound {
				t.Errorf("bound = %t", got != nil)
			}
			if library.Message(1, message(t, "bool c", "'c': true", tc.domain)) != nil {
				t.Error("another type was bound")
			}
		})
	}
}

func TestProxiedMessage(t *testing.T) {
	library := NewLibrary(load(t, "d.json", `{'context': {'eip712': {`+deployed+`}}, 'display': {'formats': {'M(bool b)': {}}}}`))
	data := message(t, "bool b", "'b': true", `'chainId': 1, 'verifyingContract': 'ALICE'`)
	if library.Messages(1, data, new(contract)) == nil || library.Messages(1, data, new(dai)) != nil {
		t.Error("the implementation does not decide")
	}
}

func TestFactories(t *testing.T) {
	topic := crypto.Keccak256Hash([]byte("Made(uint256,address,address)"))
	for _, event := range []string{"Made(uint256 indexed id, address vault, address owner)", "Made(uint256,address,address)"} {
		library := NewLibrary(load(t, "d.json", `{'context': {'contract': {'factory': {`+deployed+`, 'deployEvent': '`+event+`'}}},
			'display': {'formats': {'pause()': {}}}}`))
		candidates := library.Factories(1, pause)
		appliesElsewhere := library.Factories(10, pause) != nil || library.Factories(1, [4]byte{}) != nil
		if len(candidates) != 1 || appliesElsewhere || library.Call(1, contract, pause) != nil {
			t.Fatalf("candidates = %v", candidates)
		}
		topics := []common.Hash{topic, common.HexToHash(aliceHex)}
		for name, tc := range map[string]struct {
			log      types.Log
			address  common.Address
			deployed bool
		}{
			"deployed":        {types.Log{Address: contract, Topics: topics, Data: words("<DAI> 0")}, dai, true},
			"as a number":     {types.Log{Address: contract, Topics: topics, Data: words("<DAI> 0")}, alice, false},
			"another emitter": {types.Log{Address: alice, Topics: topics, Data: words("<DAI> 0")}, dai, false},
			"another event":   {types.Log{Address: contract, Topics: topics[1:], Data: words("0 <DAI> 0")}, dai, false},
			"reorganised":     {types.Log{Address: contract, Topics: topics, Data: words("<DAI> 0"), Removed: true}, dai, false},
			"no data":         {types.Log{Address: contract, Topics: topics}, dai, false},
		} {
			if got := candidates[0].Deployed(&tc.log, tc.address); got != tc.deployed {
				t.Errorf("%s, %s: deployed = %t", event, name, got)
			}
		}
	}
}

// encodeAny makes up a value of the type, with two items in each array of any length.
func encodeAny(typ *abi.Type, random *rand.Rand) (data []byte, dynamic bool) {
	number := func(n int) []byte { return common.BigToHash(big.NewInt(int64(n))).Bytes() }
	var items []*abi.Type
	switch typ.Kind {
	case abi.Bytes, abi.String:
		return slices.Concat(number(64), words("<DAI> ALICE")), true
	case abi.Tuple:
		for _, m := range typ.Members {
			items = append(items, m.Type)
		}
	case abi.Array:
		items = slices.Repeat([]*abi.Type{typ.Elem}, typ.Size)
		if typ.Size == 0 {
			items = []*abi.Type{typ.Elem, typ.Elem}
			data = number(2)
			dynamic = true
		}
	default:
		choices := [][]byte{number(0), number(1), number(1772641538), words("<DAI>"), words(strings.Repeat("f", 64))}
		return choices[random.IntN(len(choices))], false
	}
	var tails []byte
	heads := 0
	for _, item := range items {
		heads += item.HeadSize()
	}
	for _, item := range items {
		encoded, isTail := encodeAny(item, random)
		if isTail {
			data = append(data, number(heads+len(tails))...)
			tails = append(tails, encoded...)
			dynamic = true
		} else {
			data = append(data, encoded...)
		}
	}
	return append(data, tails...), dynamic
}

func TestEveryPublishedFormatRenders(t *testing.T) {
	for name, want := range map[string]struct{ descriptors, problems int }{"erc7730-registry": {348, 0}, "kaisign/metadata": {28, 1}} {
		fsys := os.DirFS(reference.Path(t, name))
		library, problems := LoadLibrary(fsys)
		if library.Len() != want.descriptors || len(problems) != want.problems {
			t.Errorf("%s: %d descriptors, with problems %v", name, library.Len(), problems)
		}
		for _, p := range Lint(fsys, ".") {
			if !p.Warning {
				t.Error(p)
			}
		}
		random := rand.New(rand.NewPCG(7730, 1))
		for _, d := range library.Descriptors() {
			for _, f := range slices.Repeat(d.Formats, 5) {
				// Made-up bytes are no router's commands, and MultiSend's are no single call.
				_, err := renderAny(f, random)
				if err != nil && !strings.Contains(err.Error(), "commands and") && d.ID != "aa/safe-multisend.json" {
					t.Errorf("%s, %s: %v", d.ID, f.intent, err)
				}
			}
		}
	}
}

func renderAny(f *Format, random *rand.Rand) (Rendering, error) {
	inputs, err := abi.ParseEncodedType(f.EncodedType)
	if f.Function != nil {
		inputs = f.Function.Inputs
		err = nil
	}
	if err != nil {
		return Rendering{}, err
	}
	data, _ := encodeAny(&inputs, random)
	args, err := inputs.Decode(data)
	if errors.Is(err, abi.ErrMalformed) {
		return Rendering{}, err
	}
	return f.Render(args, Container{ChainID: 1, From: &alice, To: contract}, &fakeEnv{})
}
