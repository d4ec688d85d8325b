//go:build interop

package interop

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// TestReadingFeeds prices DAI by a feed in ETH, on a chain with a sequencer, as wstETH is priced on Base.
func TestReadingFeeds(t *testing.T) {
	sequencer := priceFeed{"L2 Sequencer Uptime Status Feed", common.Address{0x5e}}
	inEther := priceFeed{"dai/eth", daiFeed.address}
	for name, tc := range map[string]struct {
		change  func(m *mainnet)
		problem string
	}{
		"fresh":              {func(m *mainnet) { m.setFeed(ethFeed, 2000_00, 90*time.Minute) }, ""},
		"the coin is stale":  {func(m *mainnet) { m.setFeed(ethFeed, 2000_00, 90*time.Minute+time.Second) }, "1h30m1s old"},
		"another pair":       {func(m *mainnet) { m.setFeed(daiFeed, 1_50, 0) }, "calls itself"},
		"zero":               {func(m *mainnet) { m.setFeed(inEther, 0, 0) }, "no price"},
		"negative":           {func(m *mainnet) { m.setFeed(inEther, -1, 0) }, "no price"},
		"sequencer down":     {func(m *mainnet) { m.setFeed(sequencer, 1, 2*time.Hour) }, "is down"},
		"sequencer restarts": {func(m *mainnet) { m.setFeed(sequencer, 0, time.Hour) }, "came back"},
	} {
		t.Run(name, func(t *testing.T) {
			m := onMainnet(t)
			m.setFeed(ethFeed, 2000_00, 0)
			m.setFeed(inEther, 1_50, 0)
			m.setFeed(sequencer, 0, 2*time.Hour)
			tc.change(m)
			network := chain.Known().ByID(1)
			network.Endpoints = []chain.Endpoint{{Label: "anvil", URL: shared.url}}
			network.MaxHeadAge = 0
			network.SequencerFeed = sequencer.address
			network.PriceFeeds[verdict.Asset(dai)] = chain.PriceFeed{
				Address: inEther.address, Description: "DAI / ETH", MaxAge: time.Hour, InCoin: true,
			}
			client := chain.NewClient(network)
			price := must(client.At(must(client.Head(t.Context()))).Prices(t.Context(), verdict.Asset(dai)))[0]
			if tc.problem == "" && (price.Problem != "" || price.USD != "3000") || !strings.Contains(price.Problem, tc.problem) {
				t.Errorf("got %+v, want the problem %q", price, tc.problem)
			}
		})
	}
}

func TestPricesCostNoRoundTrip(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedWallet(nil)
	m.trust("friend", friend)
	for name, p := range map[string]proposal{
		"coin":    w.propose(gt.Tx{To: friend, Value: milliether(1)}),
		"token":   w.proposePaying(dollars(1)),
		"swap":    w.proposeBuyingEther(dollars(100), for100USDC),
		"batch":   w.propose(transfer(usdc, friend, dollars(1)), transfer(dai, friend, ether(1))),
		"payment": w.proposePayment(friend, dollars(1)),
	} {
		endpoint := relay.Start(t, shared.url)
		m.startGuard(endpoint.URL, neverPolls)
		endpoint.Take()
		if v := m.allowed(p); len(v.Evidence.Prices) == 0 {
			t.Errorf("%s: no price was read", name)
		}
		for _, batch := range endpoint.Take() {
			isOfFeed := func(call relay.Call) bool {
				text := strings.ToLower(string(gt.JSON(t, call.Params)))
				return slices.ContainsFunc([]priceFeed{ethFeed, usdcFeed, daiFeed}, func(feed priceFeed) bool {
					return strings.Contains(text, strings.ToLower(feed.address.Hex()))
				})
			}
			if len(slices.DeleteFunc(slices.Clone(batch), isOfFeed)) == 0 {
				t.Errorf("%s: a round trip asks nothing but feeds: %s", name, gt.JSON(t, batch))
			}
		}
	}
}

func TestAnUnpricedTokenIsCountedOnce(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	w := eoa{m.newKey("wallet"), m}
	m.rpc(nil, "anvil_setBalance", w.Address, quantity(ether(1)))
	m.configure(&m.wallets, "agent", w.Address)
	m.limitDollars(w.Address, object{"per_day": 30})
	m.send(w.Account, approve(dai, swapRouter02, abi.MaxUint256))
	m.startGuard(betweenBlocks(t), `poll: 50ms, feeds: {DAI: {address: "off"}}`)
	watch := watch{t: t, client: m.guard.Client(t, home.Operator)}
	watch.awaitWatchers(watchers.Watching)

	buy := w.propose(call(swapRouter02, exactInputSingle02, list{weth, dai, poolFee, w.Address, milliether(10), ether(25), 0}).
		Paying(milliether(10)))
	v := m.allowed(buy)
	buy.execute()
	watch.until("the purchase", func() bool { return watch.progress(v.ID).State == verdict.Mined })
	m.expectOverLimit(w.propose(gt.Tx{To: friend, Value: milliether(2)}), verdict.Review, "$30.84")
	all := m.number(call(dai, "balanceOf(address)", w.Address))
	m.allowed(w.propose(call(swapRouter02, exactInputSingle02, list{dai, weth, poolFee, w.Address, all, devnet.Units(99, 14), 0})))
}

func TestTheConsoleShowsDollars(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 500, "per_week": 2000})
	v := m.allowed(w.proposePaying(dollars(25)))
	key := gt.ConsoleKey(t, m.guard.SignIn())
	for path, words := range map[string][]string{
		"/":                 {"$25.00", "$500", "$2,000"},
		"/verdicts/" + v.ID: {`<p class="meta">about $25.00</p>`, usdcFeed.address.Hex()},
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, m.guard.URL+path, nil))
		request.Header.Set(console.SessionHeader, key)
		response, err := http.DefaultClient.Do(request)
		gt.Must(t, err)
		page := string(must(io.ReadAll(response.Body)))
		gt.Must(t, response.Body.Close())
		for _, word := range words {
			if !strings.Contains(page, word) {
				t.Errorf("%s lacks %q", path, word)
			}
		}
	}
}
