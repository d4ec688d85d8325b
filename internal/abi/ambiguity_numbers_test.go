package abi

import "testing"

func TestOnlyJavaScriptsSpellingOfAnotherNumberIsAmbiguous(t *testing.T) {
	for number, want := range map[string]bool{
		"1152921504606847000":       true, // String(2 ** 60)
		`"1152921504606847000"`:     false,
		"1152921504606846976":       false,
		"1000000000000000000":       false,
		"10000000000000000001":      false,
		"1000000000000000000000000": false,
	} {
		data, err := ParseTypedData([]byte(mailWith(`"chainId": 1`, `"chainId": `+number)))
		if err != nil {
			t.Fatal(err)
		}
		if isAmbiguous := data.Ambiguity != nil; isAmbiguous != want {
			t.Errorf("%s: ambiguity = %v, want one: %t", number, data.Ambiguity, want)
		}
	}
}

func TestANumberIsInexactIfJavaScriptHoldsAnotherWord(t *testing.T) {
	for number, want := range map[string]bool{
		"1152921504606846977":   true,
		`"1152921504606846977"`: false,
		"1152921504606846976":   false,
		"1000000000000000000":   false,
		"115792089237316195423570985008687907853269984665640564039457584007913129639935": false,
	} {
		data, err := ParseTypedData([]byte(mailWith(`"chainId": 1`, `"chainId": `+number)))
		if err != nil {
			t.Fatal(err)
		}
		if data.HasInexactNumber != want {
			t.Errorf("%s: inexact = %t, want %t", number, data.HasInexactNumber, want)
		}
	}
}
