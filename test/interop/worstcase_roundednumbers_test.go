//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// viem signs a large JSON number as JavaScript rounds it. So one text stands for two nonces,
// and a request that looks like the repeat of another gives a second signature.
func TestARoundedNonceIsNoRepeatOfAnother(t *testing.T) {
	m := onMainnet(t)
	m.run("as JavaScript writes 2^60", func(m *mainnet) {
		m.signBothNonces(big.NewInt(1152921504606847000), func(request object) { m.expectRefused(request, "put it in quotes") })
	})
	m.run("as Python writes one more", func(m *mainnet) {
		m.signBothNonces(big.NewInt(1<<60+1), func(request object) {
			m.expectFinding(m.guard.Check(m.t, request), verdict.Reject, "spend-limit")
		})
	})
}

// signBothNonces has a transfer pass with a nonce in quotes, and gives expectStop its request with the nonce as a number.
func (m *mainnet) signBothNonces(written *big.Int, expectStop func(request object)) {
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
	held := big.NewInt(1 << 60)
	asText := withNonce(written.String())
	asNumber := withNonce(written)

	m.expectSafe(m.check(agent.proposeSigning(asText, nil)))
	expectStop(object{"chainId": 1, "from": agent.Address, "typedData": asNumber})

	// Both of viem's signatures can be used.
	for nonce, data := range map[*big.Int]object{written: asText, held: asNumber} {
		signature := sign(agent.Account, viem[common.Hash](m, "hashTypedData", data))
		m.send(relayer, call(permit2, "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
			list{list{usdc, dollars(90)}, nonce, deadline}, list{relayer.Address, dollars(90)}, agent.Address, signature))
	}
	lost := new(big.Int).Sub(before, m.number(call(usdc, "balanceOf(address)", agent.Address)))
	if lost.Cmp(dollars(180)) != 0 {
		m.t.Errorf("the two signatures took %s", lost)
	}
}
