package chain_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestIdentify(t *testing.T) {
	token := devnet.At("Token")
	beacon := devnet.At("Beacon")
	eip1967 := func(name string) common.Hash {
		return common.BigToHash(new(big.Int).Sub(crypto.Keccak256Hash([]byte("eip1967.proxy."+name)).Big(), common.Big1))
	}
	upgradeable := common.Address{1}
	zeppelin := common.Address{2}
	beaconed := common.Address{3}
	safeLike := common.Address{4}
	slotZero := common.Address{5}
	clone := common.Address{6}
	delegated := common.Address{7}
	proxy := devnet.Code("Proxy")
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		upgradeable: proxy,
		zeppelin:    proxy,
		beaconed:    proxy,
		safeLike:    proxy,
		slotZero:    proxy,
		clone:       common.FromHex(fmt.Sprintf("363d3d373d3d3d363d73%x5af43d82803e903d91602b57fd5bf3", token)),
		delegated:   types.AddressToEIP7702Delegation(token),
	}})
	node.Do(t, beacon, "set(address)", token)
	const point = "point(bytes32,address)"
	node.Do(t, upgradeable, point, eip1967("implementation"), token)
	node.Do(t, zeppelin, point, crypto.Keccak256Hash([]byte("org.zeppelinos.proxy.implementation")), token)
	node.Do(t, beaconed, point, eip1967("beacon"), beacon)
	node.Do(t, safeLike, point, common.Hash{}, beacon)
	node.Do(t, slotZero, point, common.Hash{}, token)

	state := newest(t, clientOf(node.URL))
	for address, want := range map[common.Address]string{
		devnet.Wallet.Address:   "eoa ",
		devnet.At("Gadget"):     "contract ",
		token:                   "contract erc20",
		devnet.At("Collection"): "contract erc721",
		devnet.At("Editions"):   "contract erc1155",
		upgradeable:             "contract erc20 eip-1967 " + token.Hex(),
		zeppelin:                "contract erc20 zeppelinos " + token.Hex(),
		beaconed:                "contract  eip-1967-beacon " + token.Hex(),
		safeLike:                "contract  safe " + beacon.Hex(),
		slotZero:                "contract erc20",
		clone:                   "contract erc20 eip-1167 " + token.Hex(),
		delegated:               "eoa  eip-7702 " + token.Hex(),
	} {
		account, err := state.Identify(t.Context(), address)
		gt.Must(t, err)
		got := fmt.Sprint(account.Kind, " ", account.Standard)
		if account.Proxy != nil {
			got += fmt.Sprint(" ", account.Proxy.Pattern, " ", account.Proxy.Implementation)
		}
		if got != want {
			t.Errorf("%s is %q, want %q", address, got, want)
		}
	}
}
