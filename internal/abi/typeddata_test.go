package abi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	json "github.com/go-json-experiment/json/v1"
	"pgregory.net/rapid"
)

// The example of EIP-712, and the hash that it gives.
const (
	mailDomainType = `"EIP712Domain": [{"name": "name", "type": "string"}, {"name": "version", "type": "string"},
		{"name": "chainId", "type": "uint256"}, {"name": "verifyingContract", "type": "address"}],`
	mail = `{"types": {` + mailDomainType + `
		"Person": [{"name": "name", "type": "string"}, {"name": "wallet", "type": "address"}],
		"Mail": [{"name": "from", "type": "Person"}, {"name": "to", "type": "Person"}, {"name": "contents", "type": "string"}]},
	"primaryType": "Mail",
	"domain": {"name": "Ether Mail", "version": "1", "chainId": 1, "verifyingContract": "0xCcCCccccCCCCcCCCCCCcCcCccCcCCCcCcccccccC"},
	"message": {"from": {"name": "Cow", "wallet": "0xCD2a3d9F938E13CD947Ec05AbC7FE734Df8DD826"},
		"to": {"name": "Bob", "wallet": "0xbBbBBBBbbBBBbbbBbbBbbbbBBbBbbbbBbBbbBBbB"}, "contents": "Hello, Bob!"}}`
	mailHash = "0xbe609aee343fb3c4b28e1df9e632fca64fcfaede20f02e86244efddf30957bd2"
)

func mailWith(old, replacement string) string { return strings.Replace(mail, old, replacement, 1) }

// messageOf is a message of one value.
func messageOf(typ, value string) string {
	return fmt.Sprintf(`{"types": {"M": [{"name": "v", "type": %q}]}, "primaryType": "M", "domain": {}, "message": {"v": %s}}`, typ, value)
}

func TestSpellingsOfOneMessage(t *testing.T) {
	for name, text := range map[string]string{
		"as published":       mail,
		"decimal string":     mailWith(`"chainId": 1`, `"chainId": "1"`),
		"hex string":         mailWith(`"chainId": 1`, `"chainId": "0x1"`),
		"lower-case address": mailWith("CD2a3d9F938E13CD947Ec05AbC7FE734Df8DD826", "cd2a3d9f938e13cd947ec05abc7fe734df8dd826"),
		"no domain type":     mailWith(mailDomainType, ""),
		"undeclared field":   mailWith(`"contents": "`, `"decoy": [1], "contents": "`),
		"undeclared domain":  mailWith(`"chainId": 1`, `"chainId": 1, "salt": "decoy"`),
		"unused type":        mailWith(`"Person": [`, `"decoy": [{"name": "a", "type": "decoy"}], "Person": [`),
	} {
		t.Run(name, func(t *testing.T) {
			data, err := ParseTypedData([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			contract, _ := data.VerifyingContract()
			if data.Hash().Hex() != mailHash || data.ChainID().Int64() != 1 || contract[0] != 0xcc ||
				data.EncodedType != "Mail(Person from,Person to,string contents)Person(string name,address wallet)" {
				t.Errorf("got %s of %v", data.Hash(), data)
			}
			if normal := checkNormalForm(t, data); strings.Contains(normal, "decoy") || !strings.Contains(normal, `"chainId":"1"`) {
				t.Errorf("normal form = %s", normal)
			}
		})
	}
}

func checkNormalForm(t *testing.T, data *TypedData) string {
	t.Helper()
	normal, err := json.Marshal(data)
	var again TypedData
	if err == nil {
		err = json.Unmarshal(normal, &again)
	}
	if err != nil || again.Hash() != data.Hash() {
		t.Fatalf("%s does not read back: %v", normal, err)
	}
	return string(normal)
}

func TestAmbiguousMessagesAreRefused(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"duplicate key":       {mailWith(`"contents": "`, `"contents": "", "contents": "`), `duplicate key "/message/contents"`},
		"bad checksum":        {mailWith("0xCD2a", "0xcD2a"), `"message.from.wallet": address 0xcD2a`},
		"missing field":       {mailWith(`"name": "Bob", `, ""), `"message.to": the field "name" is missing`},
		"missing chain":       {mailWith(`"chainId": 1,`, ""), `"chainId" is missing`},
		"key in another case": {mailWith(`"message"`, `"Message"`), "it needs"},
		"chain as text":       {strings.Replace(mailWith("uint256", "string"), `: 1,`, `: "1",`, 1), "domain.chainId"},
		"domain as primary":   {mailWith(`: "Mail"`, `: "EIP712Domain"`), "primary type"},
		"cyclic type":         {messageOf("M[]", "[]"), "contains itself"},
		"shadowed type":       {mailWith(`"Person": [`, `"address": [], "Person": [`), "name of a struct"},
		"forged member":       {mailWith(`"contents", `, `"a,string b", `), "malformed or repeated"},
		"alias":               {messageOf("uint", "1"), "not declared"},
		"spaced type":         {messageOf("bool[ ]", "[]"), "malformed"},
		"too deep":            {messageOf("bool"+strings.Repeat("[]", MaxDepth), "[]"), "32 deep"},
		"decimal address":     {messageOf("address", `"1234567890123456789012345678901234567890"`), "starts with 0x"},
		"numeric address":     {messageOf("address", "1"), "wrong kind"},
		"short address":       {messageOf("address", `"0x01"`), "has 1 bytes"},
		"short bytes32":       {messageOf("bytes32", `"0x01"`), "has 1 bytes"},
		"odd hex":             {messageOf("bytes[]", `["0x", "0x123"]`), `"message.v[1]": "0x123" has an odd`},
		"exponent":            {messageOf("uint256", "1e18"), "not a whole number"},
		"half a BigNumber":    {messageOf("uint256", `{"type": "BigNumber", "hex": "0x01", "x": 2}`), "wrong kind"},
		"two roots":           {`{"types": {"A": [], "B": []}, "domain": {}, "message": {}}`, "2 of its types"},
		"two messages":        {`{"types": {"A": []}, "domain": {}, "message": {}, "values": {"a": 1}}`, "more than one"},
		"version 1":           {`[{"type": "string", "name": "a", "value": "b"}]`, "version 1"},
		"fraction":            {messageOf("uint256", "1.5"), "not a whole number"},
		"empty integer":       {messageOf("uint256", `""`), "not a whole number"},
		"above the range":     {messageOf("uint8", "256"), "out of range"},
		"negative":            {messageOf("uint8", "-1"), "out of range"},
		"below the range":     {messageOf("int8", "-129"), "out of range"},
		"sign bit":            {messageOf("int8", "128"), "out of range"},
		"boolean as text":     {messageOf("bool", `"false"`), "wrong kind"},
		"null":                {messageOf("string", "null"), "wrong kind"},
		"wrong array length":  {messageOf("bool[2]", "[true]"), "has 1 items"},
		"not JSON":            {"\x1b[2J", "invalid JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ParseTypedData([]byte(tc.text))
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("error = %v, want %s", err, tc.want)
			}
		})
	}
}

func TestExamplesAreReadAsMeant(t *testing.T) {
	for text, want := range map[string]string{
		messageOf("address", `"0xcD2a3d9F938E13CD947Ec05AbC7FE734Df8DD826"`): "0xCD2a3d9F938E13CD947Ec05AbC7FE734Df8DD826",
		messageOf("uint8", "1000000000000000000"):                            "1000000000000000000",
		messageOf("bytes32", `"0xAB"`):                                       "0xab",
		messageOf("string", "1"):                                             "1",
	} {
		if data, err := ParseExample([]byte(text)); err != nil || data.Message.Field("v").String() != want {
			t.Errorf("%s: got %v, %v", text, data, err)
		}
	}
}

func TestHashAgreesWithGeth(t *testing.T) {
	const order = `{"types": {"EIP712Domain": [{"name": "chainId", "type": "uint256"}],
		"Order": [{"name": "legs", "type": "Leg[]"}, {"name": "note", "type": "string"}, {"name": "last", "type": "Asset"}],
		"Leg": [{"name": "asset", "type": "Asset"}, {"name": "delta", "type": "int64"}, {"name": "data", "type": "bytes"}],
		"Asset": [{"name": "token", "type": "address"}, {"name": "tag", "type": "bytes4"}, {"name": "flags", "type": "bool[]"}]},
		"primaryType": "Order", "domain": {"chainId": "%d"}, "message": {"legs": [%s], "note": %s, "last": %s}}`
	hex := func(t *rapid.T, least, most int) string {
		return hexutil.Encode(rapid.SliceOfN(rapid.Byte(), least, most).Draw(t, "bytes"))
	}
	asset := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{"token": %q, "tag": %q, "flags": [true, %t]}`, hex(t, 20, 20), hex(t, 4, 4), rapid.Bool().Draw(t, "flag"))
	})
	leg := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{"asset": %s, "delta": "%d", "data": %q}`,
			asset.Draw(t, "asset"), rapid.Int64().Draw(t, "delta"), hex(t, 0, 70))
	})
	rapid.Check(t, func(t *rapid.T) {
		note, _ := json.Marshal(rapid.String().Draw(t, "note"))
		chainID := rapid.Uint64().Draw(t, "chain")
		legs := rapid.SliceOfN(leg, 0, 3).Draw(t, "legs")
		text := fmt.Appendf(nil, order, chainID, strings.Join(legs, ","), note, asset.Draw(t, "last"))
		var theirs apitypes.TypedData
		if err := json.Unmarshal(text, &theirs); err != nil {
			t.Fatal(err)
		}
		want, _, err := apitypes.TypedDataAndHash(theirs)
		if err != nil {
			t.Fatal(err)
		}
		if ours, err := ParseTypedData(text); err != nil || ours.Hash() != common.Hash(want) {
			t.Fatalf("%s: %v, or another hash", text, err)
		}
	})
}

func FuzzTypedData(f *testing.F) {
	f.Add(mail)
	f.Add(messageOf("int8[2][]", `[[-128, "0x7f"]]`))
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseExample([]byte(text))
		_, _ = ParseEncodedType(text)
		if data, err := ParseTypedData([]byte(text)); err == nil {
			checkNormalForm(t, data)
		}
	})
}
