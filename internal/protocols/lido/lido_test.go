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

func TestWithdrawalIsCreditedToItsOwner(t *testing.T) {
	queue := common.Address{0x01}
	owner := common.Address{0x02}
	for name, tc := range map[string]struct {
		named common.Address
		want  []job.Credit
	}{
		"another owner":                     {named: owner, want: []job.Credit{{Payer: decoded.Wallet, To: owner}}},
		"zero, which stands for the caller": {},
	} {
		data := devnet.Calldata("requestWithdrawals(uint256[],address)", []*big.Int{big.NewInt(5)}, tc.named)
		got := decoded.Call(t, queue, 0, data).Meaning.Credits
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
