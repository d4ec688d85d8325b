package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/protocols"
)

func guardedWith(list, keys string) string {
	return list + ": [{address: " + address + ", " + keys + "}]"
}

func TestProtocolsOfAWallet(t *testing.T) {
	if scopes := parse(t, guardedWith("wallets", "only_trusted: false")).Policy.Scopes; len(scopes) > 0 {
		t.Errorf("by default: %+v", scopes)
	}
	for keys, allowed := range map[string][]string{
		"protocols: [Uniswap, aave]": {"aave", "uniswap"},
		"protocols: uniswap":         {"uniswap"},
		"protocols: []":              nil,
	} {
		for _, list := range []string{"wallets", "safes"} {
			barred := parse(t, guardedWith(list, keys)).Policy.Scopes[0].BarredProtocols
			got := slices.DeleteFunc(protocols.Names(), func(name string) bool { return slices.Contains(barred, name) })
			if !slices.Equal(got, allowed) {
				t.Errorf("%s of %s allows %v", keys, list, got)
			}
		}
	}
}

func TestOnlyAMarkedEntryIsADelegate(t *testing.T) {
	const entries = `trusted: [{address: "0x1000000000000000000000000000000000000001"},
		{address: "0x1000000000000000000000000000000000000002", delegate: true}]`
	shared := parse(t, entries).Policy.Trusted
	own := parse(t, guardedWith("wallets", entries)).Policy.Scopes[0].Trusted
	if shared[0].Delegate || !shared[1].Delegate || own[0].Delegate || !own[1].Delegate {
		t.Errorf("all trust %+v, and the wallet %+v", shared, own)
	}
}

func TestMistakesInAScope(t *testing.T) {
	const other = `"0x1000000000000000000000000000000000000001"`
	for text, want := range map[string]string{
		guardedWith("wallets", "protocols: [uniswop]"): `wallets[0].protocols: "uniswop" is none of aave, `,
		guardedWith("wallets", "protocols: [permit2]"): "need no entry",
		guardedWith("wallets", "protocols: "):          "protocols: it is empty",
		guardedWith("wallets", "only_trusted: "):       "only_trusted: it is empty",
		guardedWith("safes", "trusted: [{name: a}]"):   "safes[0].trusted[0].address: it is missing",

		guardedWith("wallets", "trusted: [{address: "+other+"}]") + "\nblocked: [" + other + "]": "take it off one of the lists",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
