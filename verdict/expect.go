package verdict

import (
	"fmt"
	"math/big"
	"regexp"

	"github.com/ethereum/go-ethereum/common"
)

// Expect is what an agent says that its request does. Anything else that the request does is a mismatch.
type Expect struct {
	Out       []Expected `json:"out"`
	In        []Expected `json:"in"`
	Approvals []Expected `json:"approvals"`
}

// Expected is one bound of an Expect.
type Expected struct {
	Asset   Asset           `json:"asset"`
	Max     DecimalAmount   `json:"max,omitempty"`
	Min     DecimalAmount   `json:"min,omitempty"`
	To      *common.Address `json:"to,omitempty"`
	Spender *common.Address `json:"spender,omitempty"`
}

// DecimalAmount is an amount in whole tokens, as people write it: 1.5. It is empty where none was given.
type DecimalAmount string

var decimalNumber = regexp.MustCompile(`^([0-9]{1,80}(\.[0-9]{1,80})?|\.[0-9]{1,80})$`)

// ParseWhole reads an amount. It refuses separators, since 1,500 means 1500 in one country and 1.5 in another.
func ParseWhole(text string) (DecimalAmount, error) {
	if !decimalNumber.MatchString(text) {
		return "", fmt.Errorf("%s is not an amount in whole tokens; write plain digits with a point, such as 1500.25", Quote(text))
	}
	if text[0] == '.' {
		text = "0" + text
	}
	return DecimalAmount(text), nil
}

// Units converts to the token's base units, exactly. It fails if the token has
// not told its decimals. An NFT counts in pieces.
func (w DecimalAmount) Units(token Token) (units *big.Rat, ok bool) {
	units, ok = new(big.Rat).SetString(string(w))
	if !ok {
		return nil, false
	}
	if token.TokenID != nil {
		return units, true
	}
	if token.Decimals == nil {
		return nil, false
	}
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(*token.Decimals)), nil)
	return units.Mul(units, new(big.Rat).SetInt(scale)), true
}
