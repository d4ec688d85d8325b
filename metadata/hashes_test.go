package metadata

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestHashRecipes(t *testing.T) {
	const text = `{"b": 1, "_n": 2, "a": [true, "x"]}`
	canonical := common.HexToHash("0xd3ff5ea17a4dde6f501959c478f7a1b16ba4734d4127ab5add7dc24c61d80385")
	want := Hashes{
		Bytes:     common.HexToHash("0x8dd55c76aba09d4f56e642bda7b3dfb9035b79750d899cc722b5c4b578f2bada"),
		Public:    common.HexToHash("0xb84068097e7879eb9c45e6494ffb5cc24a91bec4916c5e6afa7ffaf71b44f6ff"),
		Canonical: canonical, Merged: canonical,
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, " ", "\r\n"), strings.Replace(text, "_", `\u005f`, 1)} {
		got, err := (&document{data: []byte(saved)}).hashes()
		if saved != text && got.Bytes != want.Bytes {
			// Only the hash of the bytes may differ.
			got.Bytes = want.Bytes
		}
		if err != nil || got != want {
			t.Errorf("%q gives %+v, %v", saved, got, err)
		}
	}
}

func TestNothingUnderAPrivateKeyIsPublic(t *testing.T) {
	d := load(t, "a.json", `{'context': {'contract': {`+deployed+`}}, 'metadata': {'enums': {'e': {'1': 'One'}}, '_note': 'Harmless'},
		'display': {'formats': {'f(uint256 a)': {'intent': {'Do': 'it', '_Trust': 'me'}}, '_g(uint256 a)': {'intent': 'Hidden'}}}}`)
	got := showCall(t, d.Public, "f(uint256)", "1") + showCall(t, d.Public, "_g(uint256)", "1")
	if strings.Contains(got, "Trust") || !strings.HasSuffix(got, "no format") {
		t.Errorf("got %s", got)
	}
	d = load(t, "a.json", `{'context': {'contract': {`+deployed+`}}, 'metadata': {'enums': {'_e': {'1': 'Harmless'}}},
		'display': {'formats': {'f(uint256 a)': {'fields': [
			{'path': 'a', 'label': 'A', 'format': 'enum', 'params': {'$ref': '$.metadata.enums._e'}}]}}}}`)
	if d.Public != nil {
		t.Error("a file that refers to a private key has a public form")
	}
}
