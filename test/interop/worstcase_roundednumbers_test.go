//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

// JavaScript writes the number 2^60 as 1152921504606847000, and viem signs it as 2^60. So one text stands for two nonces,
// and a request that looks like the repeat of another gives a second signature.
func TestARoundedNonceIsNoRepeatOfAnother(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(100)
	m.trust("Relayer", relayer.Address)
	m.send(agent.Account, approve(usdc, permit2, abi.MaxUint256))
	m.startGuard(shared.url, neverPolls)
	before := m.number(call(usdc, "balanceOf(address)", agent.Address))
	deadline := m.after(10 * time.Minute)
	withNonce := func(nonce any) object {
		data := permit2Transfer(relayer.Address, dollars(90), 0, deadline)
		data["message"].(object)["nonce"] = nonce
		return data
	}
	written := big.NewInt(1152921504606847000)
	held := big.NewInt(1 << 60)
	asText := withNonce(written.String())
	asNumber := withNonce(written)

	m.expectSafe(m.check(agent.proposeSigning(asText, nil)))
	m.expectRefused(object{"chainId": 1, "from": agent.Address, "typedData": asNumber}, "put it in quotes")

	// Both of viem's signatures can be used.
	for nonce, data := range map[*big.Int]object{written: asText, held: asNumber} {
		signature := sign(agent.Account, viem[common.Hash](m, "hashTypedData", data))
		m.send(relayer, call(permit2, "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
			list{list{usdc, dollars(90)}, nonce, deadline}, list{relayer.Address, dollars(90)}, agent.Address, signature))
	}
	lost := new(big.Int).Sub(before, m.number(call(usdc, "balanceOf(address)", agent.Address)))
	if lost.Cmp(dollars(180)) != 0 {
		t.Errorf("the two signatures took %s", lost)
	}
}
