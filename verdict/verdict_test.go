package verdict

import (
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestScaled(t *testing.T) {
	for _, tc := range []struct {
		units    string
		decimals uint8
		want     string
	}{
		{"0", 18, "0"},
		{"0", 0, "0"},
		{"100", 0, "100"},
		{"1000000", 6, "1"},
		{"10500000", 6, "10.5"},
		{"1", 18, "0.000000000000000001"},
		{"-25", 1, "-2.5"},
		{"-1", 2, "-0.01"},
		{"123456789012345678901234567890", 18, "123456789012.34567890123456789"},
	} {
		units, _ := new(big.Int).SetString(tc.units, 10)
		if got := NewAmount(units).Scaled(tc.decimals); got != tc.want {
			t.Errorf("%s with %d decimals = %s, want %s", tc.units, tc.decimals, got, tc.want)
		}
	}
}

func TestAmountsOfAnySizeAreRead(t *testing.T) {
	for _, text := range []string{"0", "-1", "18446744073709551615", "18446744073709551616", "-18446744073709551616"} {
		var amount Amount
		err := amount.UnmarshalText([]byte(text))
		if err != nil || amount.String() != text {
			t.Errorf("%s is read as %s, %v", text, amount, err)
		}
	}
	for _, text := range []string{"", "0x10", "1_000", "1.5", " 1"} {
		if err := new(Amount).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q is taken for an amount", text)
		}
	}
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"plain words":            "plain words",
		"~\x7f\x1f!":             "~!",
		"  two\r\nlines\t":       "two lines",
		"\x1b[31mred\x00":        "[31mred",
		"US\u200bD\u202eC\ufe0f": "USDC",
		"tag\U000e0041\u3164":    "tag",
		"日本円":                    "日本円",
		strings.Repeat("é", 30):  strings.Repeat("é", 19) + "…",
	} {
		if got := Clean(in, 20); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Clean("\xff\xfe", 20); !utf8.ValidString(got) {
		t.Errorf("%q is not UTF-8", got)
	}
}

func TestDecide(t *testing.T) {
	for want, severities := range map[Decision][]Severity{
		Safe:   {SeverityNote},
		Review: {SeverityNote, SeverityReview, SeverityNote},
		Reject: {SeverityReview, "misspelt"},
	} {
		var findings []Finding
		for _, severity := range severities {
			findings = append(findings, Finding{Severity: severity})
		}
		if got := Decide(findings); got != want {
			t.Errorf("%v gives %s, want %s", severities, got, want)
		}
	}
}
