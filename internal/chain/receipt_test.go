package chain_test

import (
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

func TestReceiptFeeHasTheOperatorFee(t *testing.T) {
	// These are 21,000 gas at 10 wei, and 5,000 wei for L1.
	const usual = `"gasUsed": "0x5208", "effectiveGasPrice": "0xa", "l1Fee": "0x1388"`
	// These are a scalar of 2,000,000 and a constant of 7.
	const operator = `, "operatorFeeScalar": "0x1e8480", "operatorFeeConstant": "0x7"`
	for name, tc := range map[string]struct{ fields, want string }{
		"no operator fee": {usual, "215000"},
		"Isthmus":         {usual + operator, "257007"},
		"Jovian":          {usual + operator + `, "daFootprintGasScalar": "0x190", "blobGasUsed": "0x9c40"`, "4200000215007"},
	} {
		t.Run(name, func(t *testing.T) {
			var receipt chain.Receipt
			if err := json.Unmarshal([]byte("{"+tc.fields+"}"), &receipt); err != nil {
				t.Fatal(err)
			}
			if _, _, total := receipt.Fee(); total.String() != tc.want {
				t.Errorf("the fee is %s, want %s", total, tc.want)
			}
		})
	}
}
