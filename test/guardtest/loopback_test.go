package guardtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/config"
)

// These configs are only parsed.
func TestOnlyLoopback(t *testing.T) {
	withNATS := func(url string) string {
		return strings.Replace(LocalConfig("http://127.0.0.1:1"), `listen: "127.0.0.1:0"`, fmt.Sprintf("url: %q", url), 1)
	}
	withKaiSign := strings.Replace(LocalConfig("http://127.0.0.1:1"), "metadata: {",
		`metadata: {kaisign: {chain: local, address: "0x0000000000000000000000000000000000000001", descriptors: published}, `, 1)
	withOFAC := func(sources string) string {
		return strings.Replace(LocalConfig("http://127.0.0.1:1"), "metadata: {", "metadata: {ofac: "+sources+", ", 1)
	}
	withBundler := func(url string) string {
		return strings.Replace(LocalConfig("http://127.0.0.1:1"), "poll:", fmt.Sprintf("bundler: %q, poll:", url), 1)
	}
	for text, isAllowed := range map[string]bool{
		LocalConfig("http://127.0.0.1:1"):                              true,
		Config(`chains: {base: {safe_api: "off"}}`):                    false,
		Config(`chains: {base: {rpc: ["http://127.0.0.1:1"]}}`):        false,
		`chains: {base: {rpc: ["http://127.0.0.1:1"], safe_api: off}}`: false,
		withKaiSign:                      false,
		withNATS("tls://127.0.0.1:1"):    true,
		withNATS("tls://nats.invalid:1"): false,

		withBundler("http://127.0.0.1:1"):      true,
		withBundler("https://bundler.invalid"): false,

		withOFAC("published"):                            false,
		withOFAC(`[list.txt, "https://list.invalid/a"]`): false,
		withOFAC(`[list.txt, "http://127.0.0.1:1/a"]`):   true,
	} {
		cfg, err := config.Parse([]byte(text))
		Must(t, err)
		if err := OnlyLoopback(cfg); (err == nil) != isAllowed {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}
