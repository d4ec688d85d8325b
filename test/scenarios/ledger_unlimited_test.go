package scenarios

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// approveUnlimited has the operator approve an unlimited allowance, which counts as the wallet's 1,000 USDC.
func approveUnlimited(t *testing.T) *watched {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	w.giveUnlimited()
	return w
}

func (w *watched) giveUnlimited() {
	w.t.Helper()
	allowing := fromWallet(gt.Call(usdc, approve, gadget, new(big.Int).Lsh(common.Big1, 255)))
	settle(w.t, w.guard, w.guard.Check(w.t, allowing), true)
	w.node.Mined(w.t, allowing)
	w.catchUp()
}

func TestARefillRenewsNoUnlimitedAllowance(t *testing.T) {
	t.Parallel()
	w := approveUnlimited(t)
	drawn := 0
	for drawn < 2500 && w.guard.Check(t, fromWallet(routedDrawing(500))).Authorises {
		w.node.Mined(t, routedDrawing(500))
		drawn += 500
		w.byOther(gt.Call(usdc, mint, wallet, dollars(500)))
		w.catchUp()
	}
	if drawn != 1000 {
		t.Errorf("%d USDC left in a day under an approval of 1,000", drawn)
	}
}

// Each request is judged on the same 200 USDC, and a refill would let all of them be mined.
func TestDrawsThatWaitForARefillShareWhatIsLeftOfAnUnlimitedAllowance(t *testing.T) {
	t.Parallel()
	w := approveUnlimited(t)
	w.allowed(routedDrawing(800))
	w.node.Mined(t, routedDrawing(800))
	w.catchUp()
	w.allowed(routedDrawing(200))
	gt.Expect(t, w.guard.Check(t, fromWallet(routedDrawing(200))), review, "spend-limit")
}

func TestANewDayRenewsNoUnlimitedAllowanceUnderAWeeklyLimit(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget"), feedAddress: dollarFeed()}})
	fund(t, node, usdc, "USDC", 6)
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", router, friend)
	config := watchingConfig(node, "limits: [{asset: usd, per_week: 100}]", trusted)
	feeds := fmt.Sprintf("safe_api: off, feeds: {%q: {address: %s}}", usdc, feedAddress)
	w := watchWith(t, node, strings.Replace(config, "safe_api: off", feeds, 1))
	w.giveUnlimited()
	drawn := 0
	for drawn < 2000 && w.guard.Check(t, fromWallet(routedDrawing(500))).Authorises {
		node.Mined(t, routedDrawing(500))
		drawn += 500
		w.byOther(gt.Call(usdc, mint, wallet, dollars(500)))
		w.catchUp()
		w.pass(25 * time.Hour)
	}
	if drawn != 1000 {
		t.Errorf("%d USDC left in a week under an approval of 1,000", drawn)
	}
}
