package aerodrome_test

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/test/decoded"
)

var (
	router     = common.HexToAddress("0xcF77a3Ba9A5CA399B7c97c74d54e5b1Beb874E43")
	slipstream = common.HexToAddress("0xBE6D8f0d05cC4be24d5167a3eF062215bE6D18a5")
	usdc       = common.HexToAddress("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913")
	weth       = common.HexToAddress("0x4200000000000000000000000000000000000006")
	dai        = common.HexToAddress("0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb")
	stranger   = common.Address{0xbb}
)

// words writes out calldata, from a selector and each word of its arguments.
func words(selector string, values ...any) []byte {
	for _, value := range values {
		if address, isAddress := value.(common.Address); isAddress {
			value = address.Big()
		}
		selector += fmt.Sprintf("%064x", value)
	}
	return common.FromHex(selector)
}

func TestSwaps(t *testing.T) {
	me := decoded.Wallet
	for _, tc := range []struct {
		name          string
		to, recipient common.Address
		value         uint64
		data          []byte
		want          string
	}{
		{
			name: "two hops", to: router, recipient: me, want: "5000000 USDC for 49 DAI",
			data: words("cac88ea9", 5_000_000, 49, 160, me, 9, 2, usdc, weth, 0, 0, weth, dai, 1, 0),
		},
		{
			name: "from the coin", to: router, recipient: stranger, value: 7, want: "7 ETH for 49 USDC",
			data: words("903638a4", 49, 128, stranger, 9, 1, weth, usdc, 0, 0),
		},
		{
			name: "to the coin", to: router, recipient: me, want: "5 USDC for 49 ETH",
			data: words("c6b7f1b6", 5, 49, 160, me, 9, 1, usdc, weth, 0, 0),
		},
		{
			name: "Slipstream", to: slipstream, recipient: me, want: "5 USDC for 49 WETH",
			data: words("a026383e", usdc, weth, 100, me, 9, 5, 49, 0),
		},
		{
			name: "left in Slipstream's router", to: slipstream, recipient: slipstream, want: "5 USDC for nothing",
			data: words("a026383e", usdc, weth, 100, 0, 9, 5, 49, 0),
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			meaning := decoded.CallOn(t, protocol.Base, tc.to, tc.value, tc.data).Meaning
			if len(meaning.Exchanges) != 1 || len(meaning.Credits) != 1 || meaning.Credits[0].To != tc.recipient {
				t.Fatalf("got %+v and %+v", meaning.Exchanges, meaning.Credits)
			}
			swap := meaning.Exchanges[0]
			gets := "nothing"
			for _, receipt := range swap.Gets {
				gets = fmt.Sprint(receipt.Least, " ", receipt.Symbol)
			}
			if got := fmt.Sprint(swap.Gives[0].Most, " ", swap.Gives[0].Symbol, " for ", gets); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

// An unlisted token can raise the balance by which the router checks its minimum. The last pool still pays one base unit.
func TestEachTokenOfTheRoutesIsOnThePath(t *testing.T) {
	const swapByBalances = "88cd821e"
	for second, want := range map[common.Address]string{weth: "0", stranger: "48"} {
		data := words(swapByBalances, 5, 49, 160, decoded.Wallet, 9, 2, usdc, weth, 0, 0, second, dai, 0, 0)
		receipt := decoded.CallOn(t, protocol.Base, router, 0, data).Meaning.Exchanges[0].Gets[0]
		if receipt.Unchecked.String() != want {
			t.Errorf("from %s, %s of the minimum is unchecked, want %s", second, receipt.Unchecked, want)
		}
	}
}

func TestLiquidityNamesItsMaximaAndOwner(t *testing.T) {
	meaning := decoded.CallOn(t, protocol.Base, router, 0, words("5a47ddc3", usdc, dai, 1, 5, 6, 1, 2, stranger, 9)).Meaning
	if len(meaning.Ceilings) != 2 || meaning.Ceilings[0].Most.String() != "5" || meaning.Ceilings[1].Most.String() != "6" {
		t.Errorf("the maxima are %+v", meaning.Ceilings)
	}
	if len(meaning.Credits) != 1 || meaning.Credits[0].To != stranger {
		t.Errorf("the credits are %+v", meaning.Credits)
	}
}
