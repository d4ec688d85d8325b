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
