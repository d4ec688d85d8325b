package metadata

import (
	"math/rand/v2"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
)

const (
	version2 = `{'context': {'contract': {` + deployed + `, 'factory': {` + deployed + `, 'deployEvent': 'E(address a)'}}},
	'metadata': {'token': {'ticker': 'T', 'decimals': 2}, 'enums': {'e': {'1': 'x'}}, 'maps': {'m': {'values': {'1': '<DAI>'}}}},
	'display': {'definitions': {'d': {'format': 'tokenAmount', 'params': {'token': {'map': '$.metadata.maps.m', 'keyPath': '@.chainId'}}}},
	'formats': {'f(uint8[] a,bytes b)': {'interpolatedIntent': '{a.[]}', 'fields': [{'iteration': 'bundled', 'fields': [
		{'path': 'a.[]', '$ref': '$.display.definitions.d', 'visible': {'ifNotIn': [1]}},
		{'path': 'a.[]', 'format': 'enum', 'params': {'$ref': '$.metadata.enums.e'}},
		{'path': 'b.[-2:]', 'format': 'calldata', 'params': {'calleePath': '@.to'}}]}]}}}}`
	dialectMessage = `{'context': {'eip712': {'domain': {'chainId': 1, 'verifyingContract': '*'},
		'primaryType': 'M', 'types': {'M': [{'name': 'n', 'type': 'uint8'}]}}},
	'display': {'formats': {'M': {'intent': 'Sign {n}', 'fields': [{'path': 'n', 'format': 'amount', 'params': {'decimals': 1}}]}}}}`
)

var samples = []string{version1, dialect, version2, dialectMessage}

// exercise puts a file through all that reads it. Only a panic fails.
func exercise(text string, random *rand.Rand) {
	fsys := folder("d.json", text)
	Lint(fsys, "d.json")
	library, _ := LoadLibrary(fsys)
	for _, d := range library.Descriptors() {
		for _, f := range d.Formats {
			if f.Function == nil || f.Function.Inputs.HeadSize() < 1<<12 && !strings.Contains(f.Function.Signature, "][") {
				_, _ = renderAny(f, random)
			}
		}
	}
}

func FuzzDescriptor(f *testing.F) {
	for _, sample := range samples {
		f.Add(expand(sample), uint64(1))
	}
	f.Fuzz(func(_ *testing.T, text string, seed uint64) { exercise(text, rand.New(rand.NewPCG(seed, 1))) })
}

// Changing bytes seldom leaves valid JSON, so this puts a value of another kind
// in each place in turn.
func TestValuesOfTheWrongKind(t *testing.T) {
	random := rand.New(rand.NewPCG(7730, 1))
	others := []any{
		nil, true, -1,
		"", "#", "$.display", "$.metadata.token",
		[]any{nil}, []any{[]any{}},
		map[string]any{}, map[string]any{"": 1},
	}
	for _, sample := range samples {
		var root any
		if err := json.Unmarshal([]byte(expand(sample)), &root); err != nil {
			t.Fatal(err)
		}
		eachPlace(root, func(set func(any)) {
			for _, other := range others {
				set(other)
				text, _ := json.Marshal(root)
				exercise(string(text), random)
			}
		})
	}
}

// eachPlace lets try change each value below v, and then puts it back.
func eachPlace(v any, try func(set func(any))) {
	visit := func(original any, set func(any)) {
		try(set)
		set(original)
		eachPlace(original, try)
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			visit(item, func(other any) { v[i] = other })
		}
	case map[string]any:
		for key, member := range v {
			visit(member, func(other any) { v[key] = other })
		}
	}
}
