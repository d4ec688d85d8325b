//go:build interop

package interop

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// priceFeed is one of Chainlink's feeds on Ethereum.
type priceFeed struct {
	description string
	address     common.Address
}

// The addresses are written out here, and not taken from the product's tables, so that a mistake in those shows.
var (
	ethFeed  = priceFeed{"ETH / USD", common.HexToAddress("0x5f4eC3Df9cbd43714FE2740f5E3616155c5b8419")}
	usdcFeed = priceFeed{"USDC / USD", common.HexToAddress("0x8fFfFfd4AfB6115b954Bd326cbe7B4BA576818f6")}
	daiFeed  = priceFeed{"DAI / USD", common.HexToAddress("0xAed0c38402a5d19df6E4c03F4E2DceD6e29c1ee9")}
)

// deployFeeds gives ETH, USDC and DAI the prices that the pools have, until the test ends.
func (m *mainnet) deployFeeds() {
	m.t.Helper()
	m.setFeed(ethFeed, 2570_00, 0)
	m.setFeed(usdcFeed, 1_00, 0)
	m.setFeed(daiFeed, 1_00, 0)
}

// setFeed has a feed answer with a price in cents, which is always of the given age, until the test ends.
// It mines a block, so a guard that is running sees the change once it sees that.
func (m *mainnet) setFeed(feed priceFeed, priceInCents int64, age time.Duration) {
	m.t.Helper()
	var code hexutil.Bytes
	m.rpc(&code, "eth_getCode", feed.address, "latest")
	if len(code) == 0 {
		m.construct(feed.address, shared.ours["PriceFeed"])
		m.t.Cleanup(func() {
			// The test's own context has ended by now.
			ctx := context.WithoutCancel(m.t.Context())
			gt.Must(m.t, shared.eth.Client().CallContext(ctx, nil, "anvil_setCode", feed.address, "0x"))
			gt.Must(m.t, shared.eth.Client().CallContext(ctx, nil, "anvil_mine", 1))
		})
	}
	answer := devnet.Units(priceInCents, 6)
	m.send(relayer, call(feed.address, "set(string,uint8,int256,uint256)", feed.description, 8, answer, int64(age.Seconds())))
}

// limitDollars gives a wallet or Safe a usd limit with the given keys, such as per_day.
func (m *mainnet) limitDollars(address common.Address, bounds object) {
	bounds["asset"] = "usd"
	for _, entry := range slices.Concat(m.wallets, m.safes) {
		if entry["address"] == address {
			entry["limits"] = list{bounds}
		}
	}
}
