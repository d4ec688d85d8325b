package guardtest

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/config"
)

// These configs are only parsed.
func TestOnlyLoopback(t *testing.T) {
	for text, isAllowed := range map[string]bool{
		LocalConfig("http://127.0.0.1:1"):                              true,
		Config(`chains: {base: {safe_api: "off"}}`):                    false,
		Config(`chains: {base: {rpc: ["http://127.0.0.1:1"]}}`):        false,
		`chains: {base: {rpc: ["http://127.0.0.1:1"], safe_api: off}}`: false,
	} {
		cfg, err := config.Parse([]byte(text))
		Must(t, err)
		if err := OnlyLoopback(cfg); (err == nil) != isAllowed {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}
