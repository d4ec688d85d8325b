package decode_test

import (
	"bytes"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/test/decoded"
)

// Each token of a V2 path is a field. A swap that is too long to show still lets the router take its signed maximum.
func TestACallThatIsTooLongToShowHasNoBound(t *testing.T) {
	const pathOffset = 5 * 32
	selector := chain.Selector("swapTokensForExactTokens(uint256,uint256,address[],address,uint256)")
	router := common.HexToAddress("0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D")
	word := func(number int) []byte { return common.BigToHash(big.NewInt(int64(number))).Bytes() }
	address := word(0xabcdef)
	for tokens, wantsBound := range map[int]bool{1000: true, 1101: false} {
		path := slices.Concat(word(tokens), bytes.Repeat(address, tokens))
		swap := slices.Concat(selector, word(1), word(2570), word(pathOffset), address, word(0), path)
		hasBound := len(decoded.Call(t, router, 0, swap).Meaning.UnreadOffers) == 0
		if hasBound != wantsBound {
			t.Errorf("a path of %d tokens: has a bound = %t, want %t", tokens, hasBound, wantsBound)
		}
	}
}
