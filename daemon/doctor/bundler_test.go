//go:build unix

package doctor

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func TestBundler(t *testing.T) {
	const entryPoint07 = `["0x0000000071727De22E5E9d8BAf0edAc6f37da032"]`
	node := gt.StartNode(t, devnet.Options{})
	for name, tc := range map[string]struct {
		chainID, entryPoints string
		hasGate              bool
		line, words          string
	}{
		"all is well":   {`"0x539"`, relay.Result(entryPoint07), true, "local bundler ok", "EntryPoint 0.7"},
		"no gate":       {`"0x539"`, relay.Result(entryPoint07), false, "local bundler warning", "gate: {enabled: true}"},
		"another chain": {`"0x1"`, relay.Result(entryPoint07), true, "local bundler failed", "a bundler of chain 1337"},
		"no EntryPoint": {`"0x539"`, relay.Result("[]"), true, "local bundler failed", "no EntryPoint"},
		"a wrong key":   {`"0x539"`, relay.Error(-32000, "unknown key hush-hush"), true, "local bundler failed", "chains.local.bundler"},
	} {
		t.Run(name, func(t *testing.T) {
			bundler := relay.Start(t, node.URL)
			bundler.OnCall(func(call *relay.Call) string {
				if call.Method == "eth_chainId" {
					return relay.Result(tc.chainID)
				}
				return tc.entryPoints
			})
			const config = "chains: {local: {id: 1337, rpc: %q, bundler: %q}}\nmetadata: {registry: off}\ngate: {enabled: %t}"
			expect(t, setUp(t, config, node.URL, bundler.URL+"/hush-hush", tc.hasGate), map[string]string{tc.line: tc.words})
		})
	}
}
