package lido_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/decoded"
)

var (
	realQueue = common.HexToAddress("0x889edC2eDab5f40e902b864aD4d7AdE8E412F9B1")
	wrapped   = common.HexToAddress("0x7f39C581F595B53c5cb19bD0b3f8dA6c935E2Ca0")
)

func TestWrappedStakeIsGivenBackForTheWalletsOwnPosition(t *testing.T) {
	amounts := []*big.Int{devnet.Units(1, 18), devnet.Units(2, 18)}
	for summary, read := range map[string]*job.Job{
		"Unwrap 3 wstETH into stETH": decoded.Call(t, wrapped, 0, devnet.Calldata("unwrap(uint256)", devnet.Units(3, 18))),
		"Request the withdrawal of 3 wstETH from Lido": decoded.Call(t, realQueue, 0,
			devnet.Calldata("requestWithdrawalsWstETH(uint256[],address)", amounts, common.Address{})),
	} {
		deposits := read.Meaning.Deposits
		if read.Summary != summary || len(deposits) != 1 {
			t.Fatalf("got %q with %+v, want %q with one deposit", read.Summary, deposits, summary)
		}
		if got := deposits[0]; got.Owner != decoded.Wallet || got.Quantity(got.Most) != "3 wstETH" {
			t.Errorf("%s: the deposit is %+v", summary, got)
		}
	}
}

func TestAClaimNamesItsRecipient(t *testing.T) {
	other := common.Address{0x02}
	ids := []*big.Int{big.NewInt(7)}
	for to, data := range map[common.Address][]byte{
		decoded.Wallet: devnet.Calldata("claimWithdrawals(uint256[],uint256[])", ids, ids),
		other:          devnet.Calldata("claimWithdrawalsTo(uint256[],uint256[],address)", ids, ids, other),
	} {
		want := []job.Credit{{Payer: decoded.Wallet, To: to, Unbounded: true}}
		if got := decoded.Call(t, realQueue, 0, data).Meaning.Credits; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
