//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// A wallet passes over a member that it does not know. With no to, it runs the data of a payment as a contract's creation.
func TestAWalletsCallTakesNoAlias(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	savings := m.newWallet()
	m.startGuard(shared.url, neverPolls)

	// As code, this memo creates an empty contract.
	memo := hexutil.Bytes("00000")
	tx := object{"from": agent.Address, "target": savings.Address, "value": quantity(ether(5)), "data": memo}
	m.expectRefused(object{"chainId": 1, "method": "eth_sendTransaction", "params": list{tx}}, "params[0].target")

	m.rpc(nil, "anvil_impersonateAccount", agent.Address)
	mining.Lock()
	defer mining.Unlock()
	var hash common.Hash
	m.rpc(&hash, "eth_sendTransaction", tx)
	created := awaitReceipt(t, shared.eth, hash).ContractAddress
	if locked := must(shared.eth.BalanceAt(t.Context(), created, nil)); locked.Cmp(ether(5)) != 0 {
		t.Errorf("anvil's wallet has locked up %s wei", locked)
	}
}

// MetaMask puts 0x before a quantity that has none, so it would send 1.15 ETH for this thousandth.
func TestAWalletsCallTakesNoDecimalText(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.startGuard(shared.url, neverPolls)
	tx := object{"from": agent.Address, "to": friend, "value": "1000000000000000"}
	m.expectRefused(object{"chainId": 1, "method": "eth_sendTransaction", "params": list{tx}}, "0x38d7ea4c68000")
}
