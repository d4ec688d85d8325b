package scenarios

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestAHeaderFromAnUnknownFork(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		inHash   bool
		settings string
		decision verdict.Decision
		codes    []string
	}{
		"a fork's field":            {inHash: true, decision: verdict.Review, codes: []string{"simulation-failed"}},
		"a provider's own note":     {decision: verdict.Safe},
		"rules that the config set": {inHash: true, settings: ", fork: osaka", decision: verdict.Safe},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
			endpoint.AddHeadField(t, "futureRoot", tc.inHash)
			const config = "chains: {local: {id: 1337, rpc: [%q], poll: 24h, safe_api: off%s}}\nwallets: [{address: %q}]"
			guard := gt.Start(t, gt.Config(config, endpoint.URL, tc.settings, devnet.Wallet.Address))
			payment := map[string]any{"from": devnet.Wallet.Address, "to": common.Address{0x77, 1}, "value": "0x1", "chainId": 1337}
			gt.Expect(t, guard.Check(t, payment), tc.decision, tc.codes...)
		})
	}
}
