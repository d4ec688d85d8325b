package abi

import (
	"strings"
	"testing"
)

func TestWhatEthersWouldSignOtherwise(t *testing.T) {
	const (
		contractMember = `{"name": "verifyingContract", "type": "address"}`
		contract       = `"0xCcCCccccCCCCcCCCCCCcCcCccCcCCCcCcccccccC"`
		parcelType     = `"Parcel": [{"name": "to", "type": "Person"}, {"name": "letter", "type": "Mail"},
			{"name": "isPaid", "type": "bool"}], `
	)
	contractAsText := mailWith(contractMember, `{"name": "verifyingContract", "type": "string"}`)
	withParcelType := mailWith(`"Person": [`, parcelType+`"Person": [`)
	parcel := strings.Replace(withParcelType, `"contents": "`, `"letter": {}, "contents": "`, 1)
	parcelInAnother := strings.Replace(parcel, `"Person": [`, `"__proto__": [{"name": "a", "type": "Parcel"}], "Person": [`, 1)
	inCycle := mailWith(`"Person": [`, `"Hen": [{"name": "letter", "type": "Mail"}, {"name": "egg", "type": "Egg"}],
		"Egg": [{"name": "hen", "type": "Hen"}], "Person": [`)
	withUnusedType := mailWith(`"Person": [`, `"Group": [{"name": "members", "type": "Person[]"}], "Person": [`)

	for name, tc := range map[string]struct{ text, want string }{
		"as published":          {mail, ""},
		"no domain type":        {mailWith(mailDomainType, ""), ""},
		"undeclared chain":      {mailWith(`{"name": "chainId", "type": "uint256"},`, ""), "domain.chainId"},
		"undeclared salt":       {mailWith(`"chainId": 1`, `"chainId": 1, "salt": "0x01"`), "domain.salt"},
		"empty salt":            {mailWith(`"chainId": 1`, `"chainId": 1, "salt": ""`), ""},
		"null salt":             {mailWith(`"chainId": 1`, `"chainId": 1, "salt": null`), ""},
		"key of no standard":    {mailWith(`"chainId": 1`, `"chainId": 1, "site": "a"`), ""},
		"narrow chain":          {mailWith("uint256", "uint64"), ""},
		"address as text":       {contractAsText, "domain.verifyingContract"},
		"ENS name as text":      {strings.Replace(contractAsText, contract, `"permit2.eth"`, 1), "domain.verifyingContract"},
		"word as text":          {strings.Replace(contractAsText, contract, `"cosmos"`, 1), ""},
		"unused outer type":     {withParcelType, ""},
		"outer type that fits":  {parcel, `"Parcel"`},
		"outer type in another": {parcelInAnother, `"Parcel"`},
		"outer type in a cycle": {inCycle, "contains itself"},
		"unused type beside it": {withUnusedType, ""},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := ParseTypedData([]byte(tc.text))
			if err != nil {
				t.Fatal(err)
			}
			isAmbiguous := data.Ambiguity != nil
			if isAmbiguous != (tc.want != "") || isAmbiguous && !strings.Contains(data.Ambiguity.Error(), tc.want) {
				t.Errorf("ambiguity = %v, want %q", data.Ambiguity, tc.want)
			}
		})
	}
}
