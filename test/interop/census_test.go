//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

func TestACensusOnAnvil(t *testing.T) {
	node := startAnvil(t)
	network := &chain.Network{ID: 1337, Stack: chain.Ethereum, Endpoints: []chain.Endpoint{{URL: node.url}}}
	client := chain.NewClient(network)
	census := chain.Census{Client: client, Block: must(client.Head(t.Context())).Hash}
	nonce := node.number("nonce", wallet).Uint64()
	balance := node.number("balance", wallet)
	// The census must read its own block, and not the newest.
	node.send(friend, "--value", 1)

	addresses := []common.Address{wallet, usdc}
	for i := range 500 {
		addresses = append(addresses, numbered(i))
	}
	atLeast := map[common.Address]uint64{}
	for _, address := range addresses {
		atLeast[address] = 0
	}
	nonces := must(census.Nonces(t.Context(), atLeast))
	if len(nonces) != len(addresses) || nonces[wallet] != nonce {
		t.Errorf("%d nonces were read, and the wallet's is %d, want %d", len(nonces), nonces[wallet], nonce)
	}
	balances := must(census.Balances(t.Context(), addresses))
	if len(balances) != len(addresses) || balances[wallet].Amount.Cmp(balance) != 0 || !balances[usdc].HasCode {
		t.Errorf("%d balances were read, and the wallet's is %v, want %s", len(balances), balances[wallet], balance)
	}
}
