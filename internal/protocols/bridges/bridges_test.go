package bridges_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestStandardBridge(t *testing.T) {
	decoded.Check(t, "0x3154Cf16ccdb4C6d922629664174b904d80F2C35", []decoded.Case{
		{
			Name: "the coin", Value: 1e18,
			Summary: "Bridge 1 ETH to 0xaa00000000000000000000000000000000000000 on base via Base Bridge, for at least 1 ETH",
			Terms:   []string{"bridge", "gives 1 ETH", "wallet gets 1 ETH on base"},
		},
		{Name: "the coin for a stranger", Value: 1e18, Terms: []string{"bridge", "gives 1 ETH", "0x55 gets 1 ETH on base"}},
		{Name: "a token for its counterpart", Terms: []string{"bridge", "gives 100 USDC", "wallet gets 100 USDbC on base"}},
		{Name: "for USDC that the bridge cannot mint", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on base"}},
	})
}

func TestPortal(t *testing.T) {
	decoded.Check(t, "0xbEb5Fc579115071764c7423A4f12eDde41f106Ed", []decoded.Case{
		{Name: "a tagged deposit", Value: 1e18, Terms: []string{"bridge", "gives 1 ETH", "wallet gets 1 ETH on optimism"}},
		{Name: "more than is sent", Value: 1e18, Terms: []string{"open", "unbounded"}},
		{Name: "a call on the rollup", Terms: []string{"open", "unbounded"}},
	})
}

func TestInbox(t *testing.T) {
	decoded.Check(t, "0x4Dbd4fc535Ac27206064B68FfCf827b0A60BAB3f", []decoded.Case{
		{Name: "from a key", Value: 1e18, Terms: []string{"bridge", "gives 1 ETH", "wallet gets 1 ETH on arbitrum"}},
	})
}

func TestGatewayRouter(t *testing.T) {
	decoded.Check(t, "0x72Ce9c846789fdB6fC1f34aC4AD25Dd9ef7031ef", []decoded.Case{
		{
			Name: "a token and its gas", Value: 1e15,
			Terms: []string{"bridge", "gives 100 USDC", "gives 0.001 ETH", "wallet gets 100 USDC.e on arbitrum"},
		},
		{
			Name:  "gas refunded to a stranger",
			Terms: []string{"bridge", "gives 100 USDC", "wallet gets 100 USDC.e on arbitrum", "0x55 gets refunds on arbitrum"},
		},
	})
}
