package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestTheOverviewPagesThroughManyWallets(t *testing.T) {
	t.Parallel()
	var others strings.Builder
	for i := range 29 {
		fmt.Fprintf(&others, "{address: %q}, ", devnet.NewAccount(fmt.Sprint(i)).Address)
	}
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_day: 10}")
	b := newBrowser(t, gt.Start(t, strings.Replace(config, "wallets: [", "wallets: ["+others.String(), 1)))
	b.signIn()

	const budgetOfTheLast = "left of 10 ETH a day"
	for _, path := range []string{"/", "/?wallets=31", "/?wallets=-1", "/?wallets=x"} {
		page := b.visit(path, nil, http.StatusOK)
		if !strings.Contains(page, "1 to 25 of 30") || strings.Contains(page, budgetOfTheLast) {
			t.Errorf("%s does not show the first wallets alone", path)
		}
	}
	next := find(b.visit("/", nil, http.StatusOK), `href="([^"]+)#wallets">Next`)
	page := b.visit(next, nil, http.StatusOK)
	if !strings.Contains(page, "26 to 30 of 30") || !strings.Contains(page, budgetOfTheLast) {
		t.Errorf("the next page is %s", page)
	}
}
