//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// escrowHolder is a Safe that has 1,000 of a token with no price in an escrow. The token has a V2 pair with USDC, at a price of 1.
type escrowHolder struct {
	safe
	token, escrow, pair common.Address
}

func (m *mainnet) newEscrowHolder() escrowHolder {
	m.deployFeeds()
	b := escrowHolder{safe: m.newSafe(safe141), token: m.newContract("VotesToken"), escrow: m.newContract("Escrow")}
	m.trust("Escrow", b.escrow)
	m.trust("Friend", friend)
	m.send(relayer, mintTo(b.token, b.address, dollars(1000)), mintTo(b.token, relayer.Address, dollars(1e6)),
		approve(b.token, v2Router, abi.MaxUint256),
		call(v2Router, v2AddLiquidity, usdc, b.token, dollars(1e6), dollars(1e6), 0, 0, relayer.Address, never))
	b.pair = m.address(call(v2Factory, "getPair(address,address)", usdc, b.token))
	b.propose(approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, universal2, maxUint160, never),
		approve(b.token, b.escrow, dollars(1000)), call(b.escrow, "lock(address,uint256)", b.token, dollars(1000))).execute()
	return b
}

// If a swap pays nothing at all, the smallest transfer to the wallet is not the swap's.
func TestASwapThatMayPayNothingBuysNothing(t *testing.T) {
	m := onMainnet(t)
	m.run("beside the release of an escrow", func(m *mainnet) {
		b := m.newEscrowHolder()
		watch := m.startWatching(overWebSocket)
		optional := subPlan(v2In(msgSender, dollars(20_500), dollars(20_000), byWallet, usdc, b.token))
		optional.code |= mayFail
		batch := b.propose(call(b.escrow, "release(address,address,uint256)", b.token, b.address, dollars(1000)),
			route(universal2, optional))
		m.allowed(batch)
		m.send(relayer, mintTo(usdc, b.pair, dollars(1e6)), call(b.pair, "sync()"))
		batch.execute()
		watch.catchUp()

		givingAll := b.propose(transfer(b.token, friend, dollars(1000)))
		if m.check(givingAll).Decision == verdict.Safe {
			givingAll.execute()
		}
		m.expectAtMostLost(new(big.Int).Sub(dollars(1000), m.held(b.token, b.address)), dollars(250))
	})
	m.run("but a V2 pair always pays something", func(m *mainnet) {
		b := m.newEscrowHolder()
		watch := m.startWatching(overWebSocket)
		buying := b.propose(route(universal2, v2In(msgSender, dollars(1020), dollars(1000), byWallet, usdc, b.token)))
		m.allowed(buying)
		buying.execute()
		watch.catchUp()
		m.allowed(b.propose(transfer(b.token, friend, dollars(1000))))
	})
}
