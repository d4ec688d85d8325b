package daemon_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The stages go by the trusted list too, so what they found under the old one must not be signed under the new.
func TestAReloadStartsAJobAgain(t *testing.T) {
	t.Parallel()
	chain := gt.StartNode(t, devnet.Options{})
	token := devnet.At("Token")
	chain.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, 1000)
	node := relay.Start(t, chain.URL)
	local := gt.LocalConfig(node.URL)
	guard := gt.Start(t, local+fmt.Sprintf("trusted: [{name: payroll, address: %q}]", friend))
	without := parseConfig(t, local)
	reload := sync.OnceValue(func() error { return guard.Reload(local) })
	node.OnCall(func(call *relay.Call) string {
		// A token's recipient is not looked at before decode has begun.
		if call.Method == "eth_getCode" && strings.EqualFold(string(call.Params[0]), fmt.Sprintf("%q", friend.Hex())) {
			// The error is read below.
			_ = reload()
		}
		return ""
	})
	v := guard.Check(t, gt.Call(token, "transfer(address,uint256)", friend, 1))
	gt.Must(t, reload())
	if v.Evidence.PolicyHash != without.Policy.Hash || strings.Contains(v.Summary, "payroll") {
		t.Errorf("%q was signed; under the new policy: %t", v.Summary, v.Evidence.PolicyHash == without.Policy.Hash)
	}
}
