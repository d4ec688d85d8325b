package scenarios

import (
	"fmt"
	"strings"
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestAWalletThatIsRemovedAndAddedAgainKeepsWhatItReserved(t *testing.T) {
	t.Parallel()
	for _, namesNonce := range []bool{true, false} {
		t.Run(fmt.Sprint("names its nonce: ", namesNonce), func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			config := cappedTrusting(node)
			w := watchWith(t, node, config)
			payment := pay(90)
			if namesNonce {
				payment = w.withNonce(payment, 0)
			}
			w.allowed(payment)
			w.reload(strings.Replace(config, wallet.Hex(), stranger.Hex(), 1))
			w.catchUp()
			node.Mined(t, payment)
			w.catchUp()
			w.reload(config)
			w.pass(expired)
			w.catchUp()
			w.catchUp()
			w.expectLeft(usdc, 10)
		})
	}
}

// Its signature is as good as before, and nothing can show that it has ended.
func TestAReservationOnARemovedChainCountsUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	c := startTwoChains(t, "50ms", "per_day: 100")
	reserved := c.askOn("there", 30, false)
	gt.Expect(t, reserved, safe)
	gt.Must(t, c.guard.Stop())

	const config = "chains: {here: {id: 1337, rpc: %q, safe_api: off, feeds: {%q: {address: %s}}}}\n" +
		"wallets: [{address: %s, limits: [{asset: usd, per_day: 100}]}]"
	c.guard = gt.StartIn(t, c.guard.Home, gt.Config(config, c.nodes["here"].URL, usdc, feedAddress, wallet))
	c.passOnBoth(expired)
	gt.Expect(t, c.askOn("here", 71, true), review, "spend-limit")
	c.operate("/v1/verdicts/"+reserved.ID+"/revoke?unsigned=true", "")
	gt.Expect(t, c.askOn("here", 100, true), safe)
}
