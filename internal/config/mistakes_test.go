package config

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestMessagesGiveLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"\nwalets: []":                       `line 2: unknown key "walets"; did you mean wallets?`,
		"Wallets: []":                        "did you mean wallets?",
		"chains:\n  base:\n    rcp: x":       `line 3: unknown key "rcp"; did you mean rpc?`,
		"wallets: [{limits: [{perDay: 1}]}]": "did you mean per_day?",
		"wallets: [{chain: base}]":           "did you mean chains?",
		"metadata: {kaisign: {addrss: x}}":   "did you mean address?",
		"gate: {colour: red}":                "the keys here are enabled",
		"wallets:\n- name: a\nlimits: []": `line 3: unknown key "limits"; ` +
			`check its indentation, as it belongs in safes or wallets`,
		"chains: {base: {'https://h/secret'}}":        "line 1: a value stands where a key should",
		"chains:\n\tbase: {}":                         "line 2: it is indented with a tab",
		"chains:\n\u00a0\u00a0base: {}":               "line 2: it has a non-breaking space",
		"metadata:\n  registry: “off”":                "line 2: it has curly quotes",
		"chains: {base: {rpc:https://h/secret}}":      "line 1: rpc: put a space after the colon",
		"# a:b, “c”\nwallets:\n- name:a\n  chains: x": "line 3: name: put a space after the colon",
		"chains: {base: {rpc: [${NODE}]}}":            "line 1: within brackets, a variable needs quotes",
		"metadata:\n  sync: @daily":                   "line 2: a value that starts with @ needs quotes",
		"\n# caf\xe9":                                 "line 2: it is not UTF-8",
		"hosts: ['a:b', \"\t“\"]\nlisten: [":          "check the indentation, quotes and brackets",
		"chains:\n  base: {}\n  Mine: {}":             "line 3: chains.mine: a chain of your own needs an id",
		"```yaml\nhosts: []\n```":                     "line 1: it is a Markdown code fence",
		"\ngate: {hold: 30}":                          "line 2: gate.hold: it must be off, or a time",
		"gate: {hold: 11m}":                           "at most 10m",
		"\nrate_limit: 0":                             "line 2: rate_limit",
		"trusted:\n\n- chains: base":                  "line 3: trusted[0].address: it is missing",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestUTF16(t *testing.T) {
	const clean = "wallets:\r\n- {name: Zoë’s, address: " + address + ", limits: [{asset: usdc, per_day: 0.10}]}\r\n"
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	saved, _ := encoder.String(clean)
	got := parse(t, saved)
	if !reflect.DeepEqual(got, parse(t, clean)) || got.Policy.Wallets[0].Name != "Zoë’s" || got.Policy.Limits[0].PerDay != "0.10" {
		t.Errorf("policy = %+v", got.Policy)
	}
	saved, _ = encoder.String("gate:\r\n\tenabled: true\r\n")
	if _, err := Parse([]byte(saved)); err == nil || !strings.Contains(err.Error(), "line 2: it is indented with a tab") {
		t.Error(err)
	}
}
