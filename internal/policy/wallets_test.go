package policy

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestTheIndexFindsWhatTheListHas(t *testing.T) {
	first := common.Address{1}
	second := common.Address{2}
	indexed := Policy{Wallets: Parties{
		{Address: first, Chains: []uint64{1}},
		{Address: second},
		{Address: first, Chains: []uint64{10}, Name: "on ten"},
	}}
	indexed.IndexWallets()
	if !indexed.HasWallet(1, first) || !indexed.HasWallet(10, first) || indexed.HasWallet(5, first) || !indexed.HasWallet(5, second) {
		t.Error("the index differs from the list")
	}
	if name := indexed.WalletName(first); name != "on ten" {
		t.Errorf("the name is %q", name)
	}

	narrowed := indexed
	narrowed.Wallets = Parties{{Address: second}, {Address: common.Address{3}}, {Address: common.Address{4}}}
	if narrowed.HasWallet(1, first) || !narrowed.HasWallet(1, common.Address{3}) {
		t.Error("a copy with other wallets answers from the original's index")
	}
}
