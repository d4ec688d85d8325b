package daemon_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The stages go by the trusted list too, so what they found under the old one must not be signed under the new.
func TestAReloadStartsAJobAgain(t *testing.T) {
	t.Parallel()
	direct := gt.StartNode(t, devnet.Options{})
	token := devnet.At("Token")
	direct.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, 1000)
	node := relay.Start(t, direct.URL).WithoutOverrides()
	local := gt.LocalConfig(node.URL)
	guard := gt.Start(t, local+fmt.Sprintf("trusted: [{name: payroll, address: %q}]", friend))
	without := parseConfig(t, local)
	reload := sync.OnceValue(func() error { return guard.Reload(local) })
	node.OnCall(func(call *relay.Call) string {
		switch call.Method {
		case "debug_traceCall", "eth_createAccessList":
			return relay.Error(-32601, "no such method")
		case "eth_getStorageAt":
			// With no hint, a balance is not read before decode has ended. The error is read below.
			isAsked := func(slot chain.Slot) bool { return strings.Contains(string(call.Params[1]), slot.Key.Hex()) }
			if !slices.ContainsFunc(chain.IdentityReads(token).Slots, isAsked) {
				_ = reload()
			}
		}
		return ""
	})
	v := guard.Check(t, gt.Call(token, "transfer(address,uint256)", friend, 1))
	gt.Must(t, reload())
	if v.Evidence.PolicyHash != without.Policy.Hash || strings.Contains(v.Summary, "payroll") {
		t.Errorf("%q was signed; under the new policy: %t", v.Summary, v.Evidence.PolicyHash == without.Policy.Hash)
	}
}
